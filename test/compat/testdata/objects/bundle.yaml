apiVersion: sluice.dev/v1alpha1
kind: Bundle
metadata:
  labels:
    sluice.dev/pipeline: demo
  name: demo-1-2-0-xzsd8
spec:
  images:
  - repository: registry.example/shop
    tag: 1.2.0
  pipeline: demo
  provenance:
    author: Sluice demo
  type: image
status:
  conditions:
  - lastTransitionTime: '2026-12-25T17:17:14Z'
    message: verified in test, uat, prod
    observedGeneration: 1
    reason: Verified
    status: 'True'
    type: Ready
  environments:
  - commit: f1c0a1712615b4587ecab50377508b2ba5b688ae
    completedAt: '2026-12-25T17:16:34Z'
    message: Deployment demo-test/shop has 1 of 1 replicas updated and available
    name: test
    phase: Verified
    reason: Verified
  - commit: fe2e93930304b24ae8c01d934c4a3f9bcd31190c
    completedAt: '2026-12-25T17:16:37Z'
    message: Deployment demo-uat/shop has 2 of 2 replicas updated and available
    name: uat
    phase: Verified
    reason: Verified
  - commit: 3d4f7342b414d8695080b0ed9b47ce334f979cf5
    completedAt: '2026-12-25T17:17:13Z'
    message: Deployment demo-prod/shop has 3 of 3 replicas updated and available
    name: prod
    phase: Verified
    reason: Verified
  observedGeneration: 1
  phase: Verified
  sequence: 2
  version: 1.2.0
---
apiVersion: sluice.dev/v1alpha1
kind: Bundle
metadata:
  labels:
    sluice.dev/pipeline: demo
  name: demo-rollback-prod-pm895
spec:
  images:
  - repository: registry.example/shop
    tag: 1.1.0
  intent:
    targetEnvironment: prod
  pipeline: demo
  provenance:
    author: Sluice demo
    rollbackOf: demo-1-2-0-xzsd8
    timestamp: '2026-12-25T17:16:20Z'
  type: image
status:
  conditions:
  - lastTransitionTime: '2026-12-25T17:17:56Z'
    message: 'prod: the Pipeline is paused; resume it with: sluice resume demo -n demo'
    observedGeneration: 1
    reason: Paused
    status: 'False'
    type: Ready
  - lastTransitionTime: '2026-12-25T17:17:44Z'
    message: 'prod: the Pipeline is paused; resume it with: sluice resume demo -n demo'
    observedGeneration: 1
    reason: Paused
    status: 'True'
    type: Reconciling
  environments:
  - message: 'the Pipeline is paused; resume it with: sluice resume demo -n demo'
    name: prod
    phase: Pending
    reason: Paused
  observedGeneration: 1
  phase: Promoting
  sequence: 4
  version: 1.1.0
