{{- if .Values.bootstrapRBAC }}
{{- range $binding := list
  (list "kpssh-request-certificate" "system:node-bootstrapper" "system:bootstrappers:kpssh")
  (list "kpssh-approve-certificate" "system:certificates.k8s.io:certificatesigningrequests:nodeclient" "system:bootstrappers:kpssh")
  (list "kpssh-renew-certificate" "system:certificates.k8s.io:certificatesigningrequests:selfnodeclient" "system:nodes") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ index $binding 0 }}
  labels: {{- include "kpssh.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ index $binding 1 | quote }}}
subjects:
- {apiGroup: rbac.authorization.k8s.io, kind: Group, name: {{ index $binding 2 | quote }}}
{{- end }}
{{- end }}
