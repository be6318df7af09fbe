apiVersion: sluice.dev/v1alpha1
kind: TenantMeshLink
metadata:
  name: data
spec:
  cluster: dev
  services:
  - name: postgres
    port: 5432
status:
  conditions:
  - lastTransitionTime: '2026-12-25T17:17:04Z'
    message: cluster dev has the isolationProfile standard, which allows no mesh
    observedGeneration: 1
    reason: NotAllowed
    status: 'False'
    type: Ready
  - lastTransitionTime: '2026-12-25T17:17:04Z'
    message: cluster dev has the isolationProfile standard, which allows no mesh
    observedGeneration: 1
    reason: NotAllowed
    status: 'True'
    type: Stalled
  observedGeneration: 1
