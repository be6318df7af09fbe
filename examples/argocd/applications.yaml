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
    namespace: team-a-test
  syncPolicy:
    automated: {prune: true}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop-uat
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/team-a/deploy.git
    targetRevision: main
    path: environments/uat
  destination:
    server: https://kubernetes.default.svc
    namespace: team-a-uat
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
    namespace: team-a-prod
  syncPolicy:
    automated: {prune: true}
