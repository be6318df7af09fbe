apiVersion: v1
kind: ServiceAccount
metadata:
  name: kpssh-controller
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "kpssh.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kpssh-controller
  labels: {{- include "kpssh.labels" . | nindent 4 }}
rules:
- apiGroups: [karpenter.dklesev.github.io]
  resources: [sshnodeclasses, sshjoinprofiles]
  verbs: [get, list, watch]
- apiGroups: [karpenter.dklesev.github.io]
  resources: [sshnodeclasses/status]
  verbs: [update]
# The controller installs and upgrades the CRDs that it was built for.
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames:
  - sshhosts.karpenter.dklesev.github.io
  - sshjoinprofiles.karpenter.dklesev.github.io
  - sshnodeclasses.karpenter.dklesev.github.io
  - nodeclaims.karpenter.sh
  - nodeoverlays.karpenter.sh
  - nodepools.karpenter.sh
  - capacitybuffers.autoscaling.x-k8s.io
  verbs: [get, create, patch]
# What Karpenter reads to simulate the scheduler.
- apiGroups: [""]
  resources: [namespaces, nodes, persistentvolumeclaims, persistentvolumes, pods, podtemplates, replicationcontrollers]
  verbs: [get, list, watch]
- apiGroups: [apps]
  resources: [daemonsets, deployments, replicasets, statefulsets]
  verbs: [get, list, watch]
- apiGroups: [storage.k8s.io]
  resources: [csinodes, storageclasses, volumeattachments]
  verbs: [get, list, watch]
- apiGroups: [resource.k8s.io]
  resources: [deviceclasses, resourceclaims, resourceclaimtemplates, resourceslices]
  verbs: [get, list, watch]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [get, list, watch]
# What Karpenter writes.
- apiGroups: [karpenter.sh]
  resources: [nodeclaims, nodeclaims/status, nodeclaims/finalizers]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [karpenter.sh]
  resources: [nodepools, nodepools/status, nodepools/finalizers, nodeoverlays, nodeoverlays/status]
  verbs: [get, list, watch, update, patch]
- apiGroups: [autoscaling.x-k8s.io]
  resources: [capacitybuffers, capacitybuffers/status]
  verbs: [get, list, watch, update, patch]
- apiGroups: [""]
  resources: [nodes]
  verbs: [update, patch, delete]
- apiGroups: [""]
  resources: [pods]
  verbs: [delete]
- apiGroups: [""]
  resources: [pods/eviction]
  verbs: [create]
- apiGroups: ["", events.k8s.io]
  resources: [events]
  verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kpssh-controller
  labels: {{- include "kpssh.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kpssh-controller}
subjects:
- {kind: ServiceAccount, name: kpssh-controller, namespace: {{ .Release.Namespace | quote }}}
{{ include "kpssh.role" (dict "root" . "name" "kpssh-pool" "namespace" (include "kpssh.poolNamespace" .) "rules" `
- apiGroups: [karpenter.dklesev.github.io]
  resources: [sshhosts, sshhosts/status]
  verbs: [get, list, watch, update, patch]
- apiGroups: [""]
  resources: [secrets]
  verbs: [get, list, watch, patch]`) }}
{{ include "kpssh.role" (dict "root" . "name" "kpssh-leader-election" "namespace" .Release.Namespace "rules" `
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, create, update]`) }}
{{ include "kpssh.role" (dict "root" . "name" "kpssh-bootstrap-tokens" "namespace" "kube-system" "rules" `
- apiGroups: [""]
  resources: [secrets]
  verbs: [create, delete]`) }}
{{ include "kpssh.role" (dict "root" . "name" "kpssh-cluster-dns" "namespace" "kube-system" "rules" `
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [kubelet-config]
  verbs: [get]
- apiGroups: [""]
  resources: [services]
  verbs: [list]`) }}
{{ include "kpssh.role" (dict "root" . "name" "kpssh-cluster-info" "namespace" "kube-public" "rules" `
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [cluster-info]
  verbs: [get]`) }}
