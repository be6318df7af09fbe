# Sluice commits to test and uat, and opens a pull request for prod. Flux applies
# each commit, and Sluice follows the Kustomization shop-<environment> to its pods.
apiVersion: sluice.dev/v1alpha1
kind: Pipeline
metadata:
  name: shop
  namespace: team-a
spec:
  git:
    url: https://git.example.com/team-a/deploy.git
    provider: gitea
    secretRef: {name: git}
  environments:
  - name: test
    path: environments/test
    health: {type: flux}
  - name: uat
    path: environments/uat
    health: {type: flux}
  - name: prod
    path: environments/prod
    approval: pr-review
    health: {type: flux, timeout: 15m}
    onHealthFailure: rollback
