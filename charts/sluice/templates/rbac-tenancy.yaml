# What tenant clusters and apps need, beyond the role sluice-controller.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sluice-controller-tenancy
  labels:
    app.kubernetes.io/name: sluice
rules:
- apiGroups: [sluice.dev]
  resources: [applicationdefinitions, componentprofiles, isolationprofiles, kuberneteses, tenantmeshlinks]
  verbs: [get, list, watch]
- apiGroups: [sluice.dev]
  resources: [applicationdefinitions/status, kuberneteses/status, tenantmeshlinks/status]
  verbs: [update]
# Finalizers.
- apiGroups: [sluice.dev]
  resources: [applicationdefinitions, kuberneteses]
  verbs: [patch]
# The policy sluice-restricted would otherwise keep a finalizer off a locked object.
- apiGroups: [sluice.dev]
  resources: [tiers]
  resourceNames: [privileged]
  verbs: [use]

# Each cluster's own namespace, credentials and network rules.
- apiGroups: [""]
  resources: [namespaces]
  verbs: [create, patch, delete]
- apiGroups: [""]
  resources: [secrets]
  verbs: [update, delete]
- apiGroups: [""]
  resources: [services]
  verbs: [get, list, watch]
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  resourceNames: [kubernetes]
  verbs: [get]
- apiGroups: [networking.k8s.io]
  resources: [networkpolicies]
  verbs: [get, list, watch, create, patch, delete]

# The provisioner kamaji.
- apiGroups: [cluster.x-k8s.io]
  resources: [clusters, machinedeployments, machinehealthchecks]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [bootstrap.cluster.x-k8s.io]
  resources: [kubeadmconfigtemplates]
  verbs: [get, create, patch, delete]
- apiGroups: [controlplane.cluster.x-k8s.io]
  resources: [kamajicontrolplanes]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [infrastructure.cluster.x-k8s.io]
  resources: [kubevirtclusters, kubevirtmachinetemplates]
  verbs: [get, create, patch, delete]

# Add-ons and apps, where Flux is installed.
- apiGroups: [helm.toolkit.fluxcd.io]
  resources: [helmreleases]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [source.toolkit.fluxcd.io]
  resources: [gitrepositories, helmrepositories, ocirepositories]
  verbs: [get, list, watch, create, patch, delete]

# The identities that install them: admin in a tenant's namespace, and
# cluster-admin in the namespace of a cluster's machinery. Another, with admin
# there, writes the cluster's load balancers.
- apiGroups: [rbac.authorization.k8s.io]
  resources: [rolebindings]
  verbs: [get, create, patch, delete]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterroles]
  resourceNames: [admin, cluster-admin]
  verbs: [bind]

# A kind and two roles for each ApplicationDefinition. Holding every right that
# those roles grant saves the controller from needing the verb escalate.
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterroles]
  verbs: [get, create, patch, delete]
- apiGroups: [apps.sluice.dev]
  resources: ["*"]
  verbs: [get, list, watch, create, update, patch, delete, deletecollection]

# The policy on who may manage a sandbox follows the IsolationProfiles.
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
  verbs: [get, list, watch, create]
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
  resourceNames: [sluice-managed-clusters]
  verbs: [update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: sluice-controller-tenancy
  labels:
    app.kubernetes.io/name: sluice
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: sluice-controller-tenancy}
subjects:
- {kind: ServiceAccount, name: sluice-controller, namespace: sluice-system}
