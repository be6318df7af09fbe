{{/* The variables for the proxy and the private authorities, given the values. Those of an older chart have neither. */}}
{{- define "sluice.networkEnv" -}}
{{- $proxy := default dict .proxy }}
{{- if and $proxy.url $proxy.secretName }}{{ fail "set proxy.url or proxy.secretName, not both" }}{{ end }}
{{- range $name := list "HTTPS_PROXY" "HTTP_PROXY" }}
{{- with $proxy.url }}
- {name: {{ $name }}, value: {{ quote . }}}
{{- end }}
{{- with $proxy.secretName }}
- {name: {{ $name }}, valueFrom: {secretKeyRef: {name: {{ quote . }}, key: url}}}
{{- end }}
{{- end }}
{{- with $proxy.noProxy }}
- {name: NO_PROXY, value: {{ join "," . | quote }}}
{{- end }}
{{- if (.privateAuthorities).configMapName }}
- {name: SSL_CERT_DIR, value: "/etc/ssl/certs:/etc/sluice/authorities"}
{{- end }}
{{- end }}

{{/* The container's env, given the values. An entry of env would undo the variable that it repeats, in either case of letters. */}}
{{- define "sluice.env" -}}
{{- $network := include "sluice.networkEnv" . | fromYamlArray }}
{{- range $own := .env }}{{ range $network }}
{{- if eq .name (upper (toString $own.name)) }}{{ fail (printf "env has %s, which proxy or privateAuthorities sets too; take it out of env" $own.name) }}{{ end }}
{{- end }}{{ end }}
{{- $memory := list (dict "name" "SLUICE_MEMORY_LIMIT" "valueFrom" (dict "resourceFieldRef" (dict "resource" "limits.memory" "divisor" "1"))) }}
{{- range .env }}{{ if eq (toString .name) "SLUICE_MEMORY_LIMIT" }}{{ $memory = list }}{{ end }}{{ end }}
{{- concat $memory $network (default list .env) | toJson }}
{{- end }}
