# A Helm chart with a values file for each environment, synced by Argo CD. After
# staging, a person merges the pull request for one region. Once that has stayed
# healthy for an hour, the other two follow side by side, and merge themselves.
apiVersion: sluice.dev/v1alpha1
kind: Pipeline
metadata:
  name: checkout
  namespace: team-a
spec:
  git:
    url: https://git.example.com/team-a/deploy.git
    provider: gitea
    secretRef: {name: git}
  environments:
  - name: staging
    update: &values
      strategy: helm
      helm: {chart: charts/checkout}
    approval: pr-auto
    health: {type: argocd}
  - name: prod-eu
    update: *values
    approval: pr-review
    review: {failOn: P1}
    health: {type: argocd}
    bake: {minutes: 60}
  - name: prod-us
    wave: 1
    update: *values
    approval: pr-auto
    health: {type: argocd}
  - name: prod-ap
    wave: 1
    update: *values
    approval: pr-auto
    health: {type: argocd}
