# When a release turns out unhealthy in prod, Sluice commits the last good one.
apiVersion: sluice.dev/v1alpha1
kind: RollbackPolicy
metadata:
  name: shop-prod
  namespace: team-a
spec:
  pipelineName: shop
  environment: prod
