apiVersion: sluice.dev/v1alpha1
kind: MetricCheck
metadata:
  name: error-rate
spec:
  interval: 1m
  prometheusURL: https://prometheus.example.com
  provider: prometheus
  query: sum(rate(http_errors_total[5m]))
  threshold:
    operator: lt
    value: 0.01
status:
  conditions:
  - lastTransitionTime: '2026-12-25T17:17:02Z'
    message: the value is lt 0.01
    observedGeneration: 1
    reason: Pass
    status: 'True'
    type: Ready
  lastEvaluatedAt: '2026-12-25T17:17:20Z'
  observedGeneration: 1
  result: Pass
  value: '0.002'
