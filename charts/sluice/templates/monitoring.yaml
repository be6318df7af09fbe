{{- $ours := dict "app.kubernetes.io/name" "sluice" }}
{{- with .Values.monitoring.serviceMonitor }}{{ if .enabled }}
{{- $scheme := empty $.Values.tls.secretName | ternary "http" "https" }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: sluice
  namespace: sluice-system
  labels: {{ merge dict $ours .labels | toJson }}
spec:
  selector:
    matchLabels: {{ toJson $ours }}
  endpoints:
  - port: {{ $scheme }}
    scheme: {{ $scheme }}
    path: /metrics
    {{- with .tlsConfig }}
    tlsConfig: {{ toJson . }}
    {{- end }}
{{- end }}{{ end }}
{{- with .Values.monitoring.prometheusRule }}{{ if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: sluice
  namespace: sluice-system
  labels: {{ merge dict $ours .labels | toJson }}
spec: {{- $.Files.Get "monitoring/alerts.yaml" | nindent 2 }}
{{- end }}{{ end }}
{{- with .Values.monitoring.dashboard }}{{ if .enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: sluice-dashboard
  namespace: sluice-system
  labels: {{ merge dict $ours .labels | toJson }}
data:
  sluice.json: {{ $.Files.Get "monitoring/dashboard.json" | toJson }}
{{- end }}{{ end }}
