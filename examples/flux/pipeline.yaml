# Sluice commits, Flux applies, and the Kustomizations shop-test and shop-prod in
# the namespace flux-system say whether the release is healthy.
apiVersion: sluice.dev/v1alpha1
kind: Pipeline
metadata:
  name: shop
  namespace: team-a
spec:
  git:
    url: https://git.example.com/team-a/deploy.git
    secretRef: {name: git}
  environments:
  - name: test
    health: {type: flux}
  - name: prod
    health: {type: flux, timeout: 15m}
    onHealthFailure: rollback
