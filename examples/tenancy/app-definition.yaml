# The operator offers a chart to tenants as the kind Cache.
apiVersion: sluice.dev/v1alpha1
kind: ApplicationDefinition
metadata:
  name: cache
spec:
  kind: Cache
  chart: oci://registry.example/charts/cache
  version: 3.1.0
  schema:
    properties:
      replicas: {type: integer, minimum: 1, maximum: 5, default: 1}
