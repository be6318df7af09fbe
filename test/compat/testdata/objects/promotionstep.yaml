apiVersion: sluice.dev/v1alpha1
kind: PromotionStep
metadata:
  labels:
    sluice.dev/bundle: demo-1-2-0-xzsd8
    sluice.dev/environment: prod
    sluice.dev/pipeline: demo
  name: demo-1-2-0-xzsd8-prod-fce041d5
spec:
  bundle: demo-1-2-0-xzsd8
  bundleUID: 879497f6-081c-4c58-976b-c037605a0b9a
  environment: prod
  pipeline: demo
status:
  branch: main
  commit: 3d4f7342b414d8695080b0ed9b47ce334f979cf5
  completedAt: '2026-12-25T17:17:13Z'
  conditions:
  - lastTransitionTime: '2026-12-25T17:17:13Z'
    message: Deployment demo-prod/shop has 3 of 3 replicas updated and available
    observedGeneration: 1
    reason: Verified
    status: 'True'
    type: Ready
  diff: |
    --- a/Deployment.apps/demo-prod/shop
    +++ b/Deployment.apps/demo-prod/shop
    @@ -19,7 +19,7 @@
         spec:
           automountServiceAccountToken: false
           containers:
    -      - image: registry.example/shop:1.1.0
    +      - image: registry.example/shop:1.2.0
             name: shop
             ports:
             - containerPort: 8080
  images:
  - registry.example/shop:1.2.0
  inventory:
  - apiVersion: v1
    kind: Service
    name: shop
    namespace: demo-prod
  - apiVersion: apps/v1
    kind: Deployment
    name: shop
    namespace: demo-prod
  observedGeneration: 1
  paths:
  - environments/prod/kustomization.yaml
  phase: Verified
  plan:
    environment:
      apply:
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
  pullRequest:
    base: main
    branch: sluice/demo/prod/879497f6
    commit: 6d3d619985b7281a3754271741280814553c3214
    mergedBy: sluice-admin
  startedAt: '2026-12-25T17:16:37Z'
  steps:
  - completedAt: '2026-12-25T17:16:37Z'
    message: opened branch main
    name: git-clone
    startedAt: '2026-12-25T17:16:37Z'
    state: Succeeded
  - completedAt: '2026-12-25T17:16:37Z'
    message: set registry.example/shop:1.2.0 in environments/prod/kustomization.yaml
    name: kustomize-set-image
    startedAt: '2026-12-25T17:16:37Z'
    state: Succeeded
  - completedAt: '2026-12-25T17:16:37Z'
    message: 'new findings: 0'
    name: review
    startedAt: '2026-12-25T17:16:37Z'
    state: Succeeded
  - completedAt: '2026-12-25T17:16:37Z'
    message: Promote demo 1.2.0 to prod
    name: git-commit
    startedAt: '2026-12-25T17:16:37Z'
    state: Succeeded
  - completedAt: '2026-12-25T17:16:38Z'
    message: pushed 6d3d619 to sluice/demo/prod/879497f6
    name: git-push
    startedAt: '2026-12-25T17:16:37Z'
    state: Succeeded
  - completedAt: '2026-12-25T17:16:38Z'
    message: the change waits on branch sluice/demo/prod/879497f6
    name: open-pr
    startedAt: '2026-12-25T17:16:38Z'
    state: Succeeded
  - completedAt: '2026-12-25T17:17:09Z'
    message: pushed 3d4f734 to main
    name: wait-for-merge
    startedAt: '2026-12-25T17:16:38Z'
    state: Succeeded
  - completedAt: '2026-12-25T17:17:09Z'
    message: 0 created, 1 updated, 1 unchanged
    name: apply
    startedAt: '2026-12-25T17:17:09Z'
    state: Succeeded
  - completedAt: '2026-12-25T17:17:13Z'
    message: Deployment demo-prod/shop has 3 of 3 replicas updated and available
    name: health-check
    startedAt: '2026-12-25T17:17:09Z'
    state: Succeeded
  turn: 2
  workloads:
  - apiVersion: apps/v1
    images:
    - registry.example/shop:1.2.0
    kind: Deployment
    name: shop
    namespace: demo-prod
---
apiVersion: sluice.dev/v1alpha1
kind: PromotionStep
metadata:
  labels:
    sluice.dev/bundle: demo-rollback-prod-pm895
    sluice.dev/environment: prod
    sluice.dev/pipeline: demo
  name: demo-rollback-prod-pm895-prod-25bc5bc5
spec:
  bundle: demo-rollback-prod-pm895
  bundleUID: 600d87c6-675e-49b1-9588-243b3f895bfa
  environment: prod
  pipeline: demo
status:
  conditions:
  - lastTransitionTime: '2026-12-25T17:17:56Z'
    message: 'the Pipeline is paused; resume it with: sluice resume demo -n demo'
    observedGeneration: 1
    reason: Paused
    status: 'False'
    type: Ready
  - lastTransitionTime: '2026-12-25T17:17:48Z'
    message: 'the Pipeline is paused; resume it with: sluice resume demo -n demo'
    observedGeneration: 1
    reason: Paused
    status: 'True'
    type: Reconciling
  observedGeneration: 1
  paths:
  - environments/prod/kustomization.yaml
  phase: Pending
