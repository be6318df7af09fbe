# Health is read as the Pipeline's service account.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: sluice-team-a
  namespace: flux-system
rules:
- apiGroups: [kustomize.toolkit.fluxcd.io]
  resources: [kustomizations]
  resourceNames: [shop-test, shop-prod]
  verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: sluice-team-a
  namespace: flux-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: sluice-team-a}
subjects:
- {kind: ServiceAccount, name: default, namespace: team-a}
---
# For the workloads that the Kustomizations apply.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: sluice-view
  namespace: team-a
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
subjects:
- {kind: ServiceAccount, name: default, namespace: team-a}
