apiVersion: sluice.dev/v1alpha1
kind: PolicyGate
metadata:
  name: cooling-off
spec:
  appliesTo:
    environments:
    - prod
  expression: '!has(bundle.provenance.timestamp) || schedule.now - bundle.provenance.timestamp >= duration(''10s'')'
  message: a build must be ten seconds old before it enters prod
  when: pre-deploy
status:
  conditions:
  - lastTransitionTime: '2026-12-25T17:16:20Z'
    message: valid
    observedGeneration: 1
    reason: Valid
    status: 'True'
    type: Ready
  observedGeneration: 1
---
apiVersion: sluice.dev/v1alpha1
kind: PolicyGate
metadata:
  name: few-errors
spec:
  appliesTo:
    environments:
    - uat
  expression: metrics["error-rate"].value < 0.001
  message: too many errors
  when: pre-deploy
status:
  conditions:
  - lastTransitionTime: '2026-12-25T17:17:03Z'
    message: valid
    observedGeneration: 1
    reason: Valid
    status: 'True'
    type: Ready
  observedGeneration: 1
