# Sluice watches the workloads itself, so these need no wait.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: shop-test
  namespace: flux-system
spec:
  interval: 10m
  sourceRef: {kind: GitRepository, name: shop}
  path: environments/test
  targetNamespace: team-a-test
  prune: true
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: shop-uat
  namespace: flux-system
spec:
  interval: 10m
  sourceRef: {kind: GitRepository, name: shop}
  path: environments/uat
  targetNamespace: team-a-uat
  prune: true
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: shop-prod
  namespace: flux-system
spec:
  interval: 10m
  sourceRef: {kind: GitRepository, name: shop}
  path: environments/prod
  targetNamespace: team-a-prod
  prune: true
