# A cluster of the team's own, and a Pipeline that tests its releases there.
apiVersion: sluice.dev/v1alpha1
kind: Kubernetes
metadata:
  name: dev
  namespace: team-a
spec:
  isolationProfile: standard
  componentProfile: minimal
---
apiVersion: sluice.dev/v1alpha1
kind: Pipeline
metadata:
  name: shop-dev
  namespace: team-a
spec:
  git:
    url: https://git.example.com/team-a/deploy.git
    secretRef: {name: git}
  environments:
  - name: test
    placement: dev
    apply: {}
