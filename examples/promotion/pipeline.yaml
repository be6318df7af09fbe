# A release is committed to environments/test, applied and found healthy, and then
# the same happens in environments/prod. ../repository has that layout.
#
#   kubectl -n team-a create secret generic git --from-file=token=./token
apiVersion: sluice.dev/v1alpha1
kind: Pipeline
metadata:
  name: shop
  namespace: team-a
spec:
  git:
    url: https://git.example.com/team-a/deploy.git
    secretRef: {name: git}
  serviceAccountName: sluice
  environments:
  - name: test
    apply: {}
  - name: prod
    apply: {}
---
# Sluice applies and checks health as this account. No pod runs as it.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: sluice
  namespace: team-a
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: sluice-apply
  namespace: team-a
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
subjects:
- {kind: ServiceAccount, name: sluice, namespace: team-a}
