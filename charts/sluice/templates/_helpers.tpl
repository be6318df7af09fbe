{{- define "sluice.image" -}}
{{- with .Values.image -}}
{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end -}}
{{- end }}

{{/* The labels of one Deployment's pods, given its name. */}}
{{- define "sluice.selector" -}}
app.kubernetes.io/name: sluice
app.kubernetes.io/component: {{ trimPrefix "sluice-" . }}
{{- end }}

{{/* The flags that the controller and its shards share. */}}
{{- define "sluice.args" -}}
- --leader-elect
- --listen=:8080
- --cache-dir=/var/cache/sluice/git
{{- with .Values.controller }}
{{- range $flag, $value := dict
  "log-level" .logLevel
  "policy-namespaces" (join "," .policyNamespaces)
  "poll-interval" .pollInterval
  "rate-limit" (int .rateLimit)
  "cache-size" (int .cacheSize)
  "allow-remote-sources" (join "," .allowRemoteSources)
  "allow-local-git" .allowLocalGit
  "allow-loopback" .allowLoopback
  "allow-link-local" .allowLinkLocal
  "default-provisioner" .defaultProvisioner
  "cluster-deletion-timeout" .clusterDeletionTimeout
}}
{{- if $value }}
- {{ printf "--%s=%v" $flag $value | quote }}
{{- end }}
{{- end }}
{{- end }}
{{- if .Values.tls.secretName }}
- --tls-cert-file=/etc/sluice/tls/tls.crt
- --tls-key-file=/etc/sluice/tls/tls.key
{{- end }}
{{- end }}
