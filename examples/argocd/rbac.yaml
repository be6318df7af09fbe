# Sluice reads health as the Pipeline's service account.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: sluice-team-a
  namespace: argocd
rules:
- apiGroups: [argoproj.io]
  resources: [applications]
  resourceNames: [shop-test, shop-uat, shop-prod]
  verbs: [list, watch]
# This is optional. With it Sluice asks Argo CD to look after a push. The verb
# patch also lets the account change these Applications' specs.
- apiGroups: [argoproj.io]
  resources: [applications]
  resourceNames: [shop-test, shop-uat, shop-prod]
  verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: sluice-team-a
  namespace: argocd
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: sluice-team-a}
subjects:
- {kind: ServiceAccount, name: default, namespace: team-a}
---
# The account also watches the workloads, Jobs and pods of each environment.
apiVersion: v1
kind: Namespace
metadata:
  name: team-a-test
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: sluice-view
  namespace: team-a-test
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
subjects:
- {kind: ServiceAccount, name: default, namespace: team-a}
---
apiVersion: v1
kind: Namespace
metadata:
  name: team-a-uat
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: sluice-view
  namespace: team-a-uat
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
subjects:
- {kind: ServiceAccount, name: default, namespace: team-a}
---
apiVersion: v1
kind: Namespace
metadata:
  name: team-a-prod
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: sluice-view
  namespace: team-a-prod
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
subjects:
- {kind: ServiceAccount, name: default, namespace: team-a}
