apiVersion: sluice.dev/v1alpha1
kind: ScheduleClock
metadata:
  name: clock
spec:
  interval: 5m
status:
  conditions:
  - lastTransitionTime: '2026-12-25T17:17:03Z'
    message: ticks every 5m0s
    observedGeneration: 1
    reason: Ticking
    status: 'True'
    type: Ready
  observedGeneration: 1
  tick: '2026-12-25T17:17:03Z'
