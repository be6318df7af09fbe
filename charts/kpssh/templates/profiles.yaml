{{- range $name, $wanted := .Values.profiles }}
{{- if $wanted }}
---
apiVersion: karpenter.dklesev.github.io/v1beta1
kind: SSHJoinProfile
metadata:
  name: {{ $name }}
  labels: {{- include "kpssh.labels" $ | nindent 4 }}
spec:
  version: {{ $.Values.profileVersion | quote }}
  scripts:
    {{- range $phase := list "install" "join" "leave" "uninstall" }}
    {{ $phase }}: |
      {{- $.Files.Get (printf "profiles/%s/%s.sh" $name $phase) | default ($.Files.Get (printf "profiles/common/%s.sh" $phase)) | trim | nindent 6 }}
    {{- end }}
{{- end }}
{{- end }}
