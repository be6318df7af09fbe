# A release enters prod only while under 1% of test's requests fail. The soak
# makes sure that the query's ten minutes are all this release's.
apiVersion: sluice.dev/v1alpha1
kind: MetricCheck
metadata:
  name: test-errors
  namespace: team-a
spec:
  prometheusURL: https://prometheus.example.com
  query: >-
    (sum(rate(http_requests_total{job="shop-test", code=~"5.."}[10m])) or vector(0))
    / sum(rate(http_requests_total{job="shop-test"}[10m]))
  threshold: {operator: lt, value: 0.01}
---
apiVersion: sluice.dev/v1alpha1
kind: PolicyGate
metadata:
  name: few-errors
  namespace: team-a
spec:
  expression: bundle.upstreamSoakMinutes >= 10 && metrics["test-errors"].result == "Pass"
  exemptRollbacks: true
  appliesTo:
    environments: [prod]
