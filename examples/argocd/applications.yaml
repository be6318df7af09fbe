apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop-test
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/team-a/deploy.git
    targetRevision: main
    path: environments/test
  destination:
    server: https://kubernetes.default.svc
    namespace: team-a
  syncPolicy:
    automated: {prune: true}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop-prod
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/team-a/deploy.git
    targetRevision: main
    path: environments/prod
  destination:
    server: https://kubernetes.default.svc
    namespace: team-a
  syncPolicy:
    automated: {prune: true}
