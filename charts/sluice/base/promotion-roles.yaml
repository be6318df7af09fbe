# Whoever may view or edit a namespace may do the same with its promotions.
# No role here writes a status, a Graph, a PromotionStep or a
# PolicyGateInstance: those are the controller's.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sluice-viewer
  labels:
    app.kubernetes.io/name: sluice
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
- apiGroups: [sluice.dev]
  resources: [pipelines, bundles, graphs, promotionsteps, policygates, policygateinstances]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sluice-editor
  labels:
    app.kubernetes.io/name: sluice
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
- apiGroups: [sluice.dev]
  resources: [pipelines, bundles, graphs, promotionsteps, policygates, policygateinstances]
  verbs: [get, list, watch]
- apiGroups: [sluice.dev]
  resources: [pipelines, bundles, policygates]
  verbs: [create, update, patch, delete, deletecollection]
---
# For CI: create a Bundle and follow it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sluice-releaser
  labels:
    app.kubernetes.io/name: sluice
rules:
- apiGroups: [sluice.dev]
  resources: [pipelines, bundles, graphs, promotionsteps, policygates, policygateinstances]
  verbs: [get, list, watch]
- apiGroups: [sluice.dev]
  resources: [bundles]
  verbs: [create]
