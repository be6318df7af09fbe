apiVersion: sluice.dev/v1alpha1
kind: Kubernetes
metadata:
  name: dev
spec:
  componentProfile: minimal
  isolationProfile: standard
status:
  components:
  - message: not installed by the provisioner local
    name: cilium
    runsOn: cluster
    state: Skipped
  conditions:
  - lastTransitionTime: '2026-12-25T17:17:36Z'
    message: 'ready; there is no VM or network boundary: the cluster is a process on the machine of sluice-local'
    observedGeneration: 1
    reason: Ready
    status: 'True'
    type: Ready
  endpoint: https://127.0.0.1:36021
  kubeconfigSecret: dev-admin-kubeconfig
  limitations:
  - 'there is no VM or network boundary: the cluster is a process on the machine of sluice-local'
  - it has no real nodes, and runs sluice-local's version of Kubernetes
  namespace: sluice-cluster-dev-821495ddcc311944
  observedGeneration: 1
  provisioner: local
  version: v1.37.2
