apiVersion: sluice.dev/v1alpha1
kind: ChangeWindow
metadata:
  name: office-hours
spec:
  schedule:
    allowedDays:
    - Mon
    - Tue
    allowedHours: 09:00-17:00
    timezone: Europe/Berlin
  type: recurring
status:
  blocked: true
  conditions:
  - lastTransitionTime: '2026-12-25T17:17:03Z'
    message: ChangeWindow "office-hours" allows changes only on Mon, Tue at 09:00-17:00 (Europe/Berlin)
    observedGeneration: 1
    reason: Blocked
    status: 'True'
    type: Ready
  nextTransitionAt: '2026-12-28T08:00:00Z'
  observedGeneration: 1
---
apiVersion: sluice.dev/v1alpha1
kind: ChangeWindow
metadata:
  name: year-end
spec:
  appliesTo:
    environments:
    - prod*
  end: '2031-01-04T08:00:00Z'
  reason: Nobody is on call
  start: '2030-12-20T00:00:00Z'
  type: blackout
status:
  blocked: false
  conditions:
  - lastTransitionTime: '2026-12-25T17:17:03Z'
    message: changes are allowed
    observedGeneration: 1
    reason: Allowed
    status: 'True'
    type: Ready
  nextTransitionAt: '2030-12-20T00:00:00Z'
  observedGeneration: 1
