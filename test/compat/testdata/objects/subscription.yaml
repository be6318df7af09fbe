apiVersion: sluice.dev/v1alpha1
kind: Subscription
metadata:
  name: config
spec:
  git:
    interval: 5m
    pathGlob: config
    repoURL: https://git.example.com/team/deploy.git
  pipeline: demo
  type: git
status:
  conditions:
  - lastTransitionTime: '2026-12-25T17:17:03Z'
    message: up to date with commit fe2e939
    observedGeneration: 1
    reason: Watching
    status: 'True'
    type: Ready
  lastSeen:
    commit: fe2e93930304b24ae8c01d934c4a3f9bcd31190c
    source: 694a5b2b30
  observedGeneration: 1
