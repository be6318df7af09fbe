# Health is read as the Pipeline's service account.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: sluice-team-a
  namespace: argocd
rules:
- apiGroups: [argoproj.io]
  resources: [applications]
  resourceNames: [shop-test, shop-prod]
  verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: sluice-team-a
  namespace: argocd
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: sluice-team-a}
subjects:
- {kind: ServiceAccount, name: default, namespace: team-a}
