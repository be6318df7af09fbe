{{/* Names are fixed, because a cluster has one kpssh. */}}
{{- define "kpssh.selector" -}}
app.kubernetes.io/name: kpssh
{{- end }}

{{- define "kpssh.labels" -}}
{{ include "kpssh.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "kpssh.poolNamespace" -}}
{{ .Values.poolNamespace | default .Release.Namespace }}
{{- end }}

{{/* A Role with its binding to the controller. Takes root, name, namespace and rules. */}}
{{- define "kpssh.role" -}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ .name }}
  namespace: {{ .namespace | quote }}
  labels: {{- include "kpssh.labels" .root | nindent 4 }}
rules: {{ .rules }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ .name }}
  namespace: {{ .namespace | quote }}
  labels: {{- include "kpssh.labels" .root | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ .name }}}
subjects:
- {kind: ServiceAccount, name: kpssh-controller, namespace: {{ .root.Release.Namespace | quote }}}
{{- end }}
