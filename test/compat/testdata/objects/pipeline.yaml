apiVersion: sluice.dev/v1alpha1
kind: Pipeline
metadata:
  name: demo
spec:
  environments:
  - apply:
      prune: true
    approval: auto
    health:
      timeout: 30s
      type: resource
    name: test
    onHealthFailure: rollback
    placement: ManagementPlane
    supersede: unlessApproved
    update:
      strategy: kustomize
  - apply:
      prune: true
    approval: auto
    health:
      timeout: 10m
      type: resource
    name: uat
    onHealthFailure: none
    placement: ManagementPlane
    supersede: unlessApproved
    update:
      strategy: kustomize
  - apply:
      prune: true
    approval: pr-review
    health:
      timeout: 10m
      type: resource
    name: prod
    onHealthFailure: none
    placement: ManagementPlane
    supersede: unlessApproved
    update:
      strategy: kustomize
  git:
    url: https://git.example.com/team/deploy.git
  historyLimit: 50
  paused: true
  serviceAccountName: default
status:
  conditions:
  - lastTransitionTime: '2026-12-25T17:16:20Z'
    message: valid, and paused
    observedGeneration: 2
    reason: Paused
    status: 'True'
    type: Ready
  environments:
  - bundle: demo-1-3-0-l92n6
    commit: e92f58415e8f516b9a21f6b6d1cf3ea8eac0be7b
    completedAt: '2026-12-25T17:17:19Z'
    delivery:
      deployments: 3
      failurePercent: 0
      interval: 29s
      leadTime: 2s
    message: Deployment demo-test/shop has 1 of 1 replicas updated and available
    name: test
    phase: Verified
    reason: Verified
    version: 1.3.0
  - bundle: demo-1-3-0-l92n6
    commit: d746222f0225d5319e52288854dd6c22f8d3dd36
    completedAt: '2026-12-25T17:17:36Z'
    delivery:
      deployments: 3
      failurePercent: 0
      interval: 37s
      leadTime: 5s
    message: Deployment demo-uat/shop has 2 of 2 replicas updated and available
    name: uat
    phase: Verified
    reason: Verified
    version: 1.3.0
  - bundle: demo-1-2-0-xzsd8
    commit: 3d4f7342b414d8695080b0ed9b47ce334f979cf5
    completedAt: '2026-12-25T17:17:13Z'
    delivery:
      deployments: 2
      failurePercent: 0
      interval: 41s
      leadTime: 27s
    incoming:
      bundle: demo-rollback-prod-pm895
      message: 'the Pipeline is paused; resume it with: sluice resume demo -n demo'
      phase: Pending
      reason: Paused
      version: 1.1.0
    message: Deployment demo-prod/shop has 3 of 3 replicas updated and available
    name: prod
    phase: Verified
    reason: Verified
    version: 1.2.0
  observedGeneration: 2
  policyNamespaces:
  - platform-policies
  summary: test=1.3.0 uat=1.3.0 prod=1.2.0
