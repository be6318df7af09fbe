apiVersion: sluice.dev/v1alpha1
kind: PRStatus
metadata:
  labels:
    sluice.dev/bundle: demo-1-2-0-xzsd8
    sluice.dev/environment: prod
    sluice.dev/pipeline: demo
  name: demo-1-2-0-xzsd8-prod-509ea2fc
spec:
  base: main
  branch: sluice/demo/prod/879497f6
  bundle: demo-1-2-0-xzsd8
  bundleUID: 879497f6-081c-4c58-976b-c037605a0b9a
  commit: 6d3d619985b7281a3754271741280814553c3214
  environment: prod
  git:
    url: https://git.example.com/team/deploy.git
  pipeline: demo
status:
  approvalCount: 0
  approved: false
  conditions:
  - lastTransitionTime: '2026-12-25T17:17:09Z'
    message: merged as 3d4f7342b414d8695080b0ed9b47ce334f979cf5
    observedGeneration: 1
    reason: Merged
    status: 'True'
    type: Ready
  handledRefresh: '2026-12-25T17:17:09.383830258Z'
  mergeCommit: 3d4f7342b414d8695080b0ed9b47ce334f979cf5
  merged: true
  observedGeneration: 1
  open: false
