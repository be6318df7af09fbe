apiVersion: v1
kind: ServiceAccount
metadata:
  name: sluice-controller
  namespace: sluice-system
  labels:
    app.kubernetes.io/name: sluice
  {{- with .Values.serviceAccount.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
---
# What promotions need. There is no right on any workload, and none to approve,
# override or edit a Pipeline. The HTTP port acts with its callers' rights.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sluice-controller
  labels:
    app.kubernetes.io/name: sluice
rules:
- apiGroups: [sluice.dev]
  resources:
  - approvals
  - bundles
  - changewindows
  - gateoverrides
  - graphs
  - ledgers
  - metricchecks
  - notificationhooks
  - pipelines
  - policygateinstances
  - policygates
  - promotionactions
  - promotionsteps
  - prstatuses
  - rollbackpolicies
  - scheduleclocks
  - subscriptions
  verbs: [get, list, watch]
- apiGroups: [sluice.dev]
  resources:
  - bundles/status
  - changewindows/status
  - graphs/status
  - metricchecks/status
  - notificationhooks/status
  - pipelines/status
  - policygates/status
  - prstatuses/status
  - rollbackpolicies/status
  - scheduleclocks/status
  - subscriptions/status
  verbs: [update]
# The admission policy sluice-controller-only knows the controller by the verb
# update, on these even where it only creates or patches.
- apiGroups: [sluice.dev]
  resources: [graphs, ledgers, policygateinstances, promotionsteps, prstatuses]
  verbs: [create, update]
# Subscriptions and rollbacks make Bundles.
- apiGroups: [sluice.dev]
  resources: [bundles]
  verbs: [create]
# Owner references, a pull request's finalizer, and webhooks' hints.
- apiGroups: [sluice.dev]
  resources: [approvals, bundles, gateoverrides, promotionactions, prstatuses, subscriptions]
  verbs: [patch]
# History past its limit, and what a Pipeline no longer has.
- apiGroups: [sluice.dev]
  resources: [bundles, graphs, policygateinstances, promotionactions, promotionsteps]
  verbs: [delete]
# Gates select namespaces by their labels.
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get, list, watch]
# Credentials are in the teams' namespaces, and a NotificationHook gets a signing key there.
- apiGroups: [""]
  resources: [secrets]
  verbs: [get, list, watch, create]
- apiGroups: [""]
  resources: [serviceaccounts]
  verbs: [impersonate] # sluice:ignore rbac-escalation a Pipeline acts as the account that it names, which cannot be known here
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: sluice-controller
  labels:
    app.kubernetes.io/name: sluice
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: sluice-controller}
subjects:
- {kind: ServiceAccount, name: sluice-controller, namespace: sluice-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: sluice-leader-election
  namespace: sluice-system
  labels:
    app.kubernetes.io/name: sluice
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, create, update]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: sluice-leader-election
  namespace: sluice-system
  labels:
    app.kubernetes.io/name: sluice
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: sluice-leader-election}
subjects:
- {kind: ServiceAccount, name: sluice-controller, namespace: sluice-system}
