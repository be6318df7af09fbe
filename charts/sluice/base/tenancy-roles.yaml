# A tenant's two tiers. Bind them in the tenant's namespace. The controller adds
# two roles for each ApplicationDefinition, which these take in by their labels.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sluice-tenant-user
  labels:
    app.kubernetes.io/name: sluice
aggregationRule:
  clusterRoleSelectors:
  - matchLabels:
      sluice.dev/aggregate-to-tenant-user: "true"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sluice-tenant-admin
  labels:
    app.kubernetes.io/name: sluice
aggregationRule:
  clusterRoleSelectors:
  - matchLabels:
      sluice.dev/aggregate-to-tenant-user: "true"
  - matchLabels:
      sluice.dev/aggregate-to-tenant-admin: "true"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sluice-tenancy-view
  labels:
    app.kubernetes.io/name: sluice
    sluice.dev/aggregate-to-tenant-user: "true"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
- apiGroups: [sluice.dev]
  resources:
  - approvals
  - bundles
  - gateoverrides
  - graphs
  - kuberneteses
  - ledgers
  - metricchecks
  - pipelines
  - policygateinstances
  - policygates
  - promotionactions
  - promotionsteps
  - prstatuses
  - rollbackpolicies
  - tenantmeshlinks
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sluice-tenancy-edit
  labels:
    app.kubernetes.io/name: sluice
    sluice.dev/aggregate-to-tenant-user: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
- apiGroups: [sluice.dev]
  resources: [kuberneteses, tenantmeshlinks, pipelines, bundles]
  verbs: [create, update, patch, delete, deletecollection]
# Records of who did what can be made, and not removed.
- apiGroups: [sluice.dev]
  resources: [promotionactions]
  verbs: [create]
---
# Kubernetes' own admin role does not take this in, so a namespace's admin cannot
# grant it either.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sluice-tenancy-privileged
  labels:
    app.kubernetes.io/name: sluice
    sluice.dev/aggregate-to-tenant-admin: "true"
rules:
# No such objects exist. The admission policies ask for this right.
- apiGroups: [sluice.dev]
  resources: [tiers]
  resourceNames: [privileged]
  verbs: [use]
- apiGroups: [sluice.dev]
  resources: [policygates]
  verbs: [create, update, patch, delete, deletecollection]
- apiGroups: [""]
  resources: [secrets]
  verbs: [get, list, watch, create, update, patch, delete]
---
# What is on offer.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sluice-catalog
  labels:
    app.kubernetes.io/name: sluice
rules:
- apiGroups: [sluice.dev]
  resources: [applicationdefinitions, componentprofiles, isolationprofiles]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: sluice-catalog
  labels:
    app.kubernetes.io/name: sluice
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: sluice-catalog}
subjects:
- {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
