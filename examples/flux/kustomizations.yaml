# The GitRepository deploy follows the branch that the Pipeline writes.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: shop-test
  namespace: flux-system
spec:
  interval: 10m
  sourceRef: {kind: GitRepository, name: deploy}
  path: environments/test
  targetNamespace: team-a
  prune: true
  wait: true
  timeout: 5m
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: shop-prod
  namespace: flux-system
spec:
  interval: 10m
  sourceRef: {kind: GitRepository, name: deploy}
  path: environments/prod
  targetNamespace: team-a
  prune: true
  wait: true
  timeout: 5m
