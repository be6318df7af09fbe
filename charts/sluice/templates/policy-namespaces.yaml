{{- /*
A policy namespace comes to hold the operator's objects. So it is made only where
a live cluster is known to lack it, and is never deleted.
*/}}
{{- if lookup "v1" "Namespace" "" "kube-system" }}
{{- range without (.Values.controller.policyNamespaces | default (list "platform-policies") | uniq) "sluice-system" .Release.Namespace }}
{{- if not (lookup "v1" "Namespace" "" .) }}
---
apiVersion: v1
kind: Namespace
metadata:
  name: {{ quote . }}
  annotations:
    helm.sh/resource-policy: keep
{{- end }}
{{- end }}
{{- end }}
