apiVersion: sluice.dev/v1alpha1
kind: RollbackPolicy
metadata:
  name: demo
spec:
  environment: prod
  failureThreshold: 3
  pipelineName: demo
status:
  conditions:
  - lastTransitionTime: '2026-12-25T17:17:03Z'
    message: in force
    observedGeneration: 1
    reason: Valid
    status: 'True'
    type: Ready
  lastRollback: demo-rollback-prod-pm895
  observedGeneration: 1
