# Sluice commits, Argo CD syncs, and the Applications shop-test and shop-prod in
# the namespace argocd say whether the release is healthy.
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
    health: {type: argocd}
  - name: prod
    health: {type: argocd, timeout: 15m}
    onHealthFailure: rollback
