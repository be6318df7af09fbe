apiVersion: sluice.dev/v1alpha1
kind: GateOverride
metadata:
  labels:
    sluice.dev/environment: uat
    sluice.dev/pipeline: demo
  name: demo-override-uat-mz6wl
spec:
  bundle: demo-1-3-0-l92n6
  bundleUID: 654bed46-58d8-4083-9755-c0dd07857258
  createdBy: sluice-admin
  environment: uat
  expiresAt: '2026-12-25T18:17:29Z'
  gate:
    kind: PolicyGate
    name: few-errors
    namespace: demo
  reason: the errors are a load test
