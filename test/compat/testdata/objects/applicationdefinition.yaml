apiVersion: sluice.dev/v1alpha1
kind: ApplicationDefinition
metadata:
  name: cache
spec:
  chart: oci://registry.example/charts/cache
  kind: Cache
  placement: ManagementPlane
  schema:
    properties:
      replicas:
        default: 1
        maximum: 5
        minimum: 1
        type: integer
  version: 3.1.0
status:
  conditions:
  - lastTransitionTime: '2026-12-25T17:17:06Z'
    message: serving caches.apps.sluice.dev
    observedGeneration: 1
    reason: Served
    status: 'True'
    type: Ready
  observedGeneration: 1
  resource: caches.apps.sluice.dev
