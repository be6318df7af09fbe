apiVersion: sluice.dev/v1alpha1
kind: IsolationProfile
metadata:
  name: standard
  labels:
    app.kubernetes.io/name: sluice
spec:
  network:
    egress: open
---
# Nodes can pull no image until network.platformEgress names a registry.
apiVersion: sluice.dev/v1alpha1
kind: IsolationProfile
metadata:
  name: sandbox
  labels:
    app.kubernetes.io/name: sluice
spec:
  managedDataplane: true
  podSecurity: restricted
  network:
    egress: scoped
  provisioners: [kamaji, local]
---
# As for the sandbox, network.platformEgress must name a registry.
apiVersion: sluice.dev/v1alpha1
kind: IsolationProfile
metadata:
  name: cluster-meshed
  labels:
    app.kubernetes.io/name: sluice
spec:
  network:
    egress: scoped
    mesh: true
---
apiVersion: sluice.dev/v1alpha1
kind: ComponentProfile
metadata:
  name: minimal
  labels:
    app.kubernetes.io/name: sluice
spec:
  version: v1.34.1
  nodeGroups:
    # With no autoscaler, nothing would add a first node.
    workers: {cpu: 2, memory: 4Gi, minReplicas: 1, maxReplicas: 10}
  components:
  # An adopted cluster has its own network, which a second CNI would break.
  - name: cilium
    chart: https://helm.cilium.io/cilium
    version: 1.19.4
    namespace: kube-system
    provisioners: [kamaji]
    values:
      ipam: {mode: kubernetes}
      operator: {replicas: 1}
      # The management cluster's own overlay may drop traffic on the usual port.
      tunnelPort: 8473
---
apiVersion: sluice.dev/v1alpha1
kind: ComponentProfile
metadata:
  name: standard-addons
  labels:
    app.kubernetes.io/name: sluice
spec:
  include: [minimal]
  nodeGroups:
    workers: {cpu: 2, memory: 4Gi, minReplicas: 0, maxReplicas: 10}
  components:
  # It scales MachineDeployments, so it runs beside them: the cluster itself may
  # have no path to the management API, and no node yet.
  - name: cluster-autoscaler
    chart: https://kubernetes.github.io/autoscaler/cluster-autoscaler
    version: 9.52.1
    runsOn: management
    provisioners: [kamaji]
    values:
      cloudProvider: clusterapi
      clusterAPIMode: kubeconfig-incluster
      clusterAPIKubeconfigSecret: ${CLUSTER_NAME}-kubeconfig
      autoDiscovery:
        clusterName: ${CLUSTER_NAME}
        namespace: ${MACHINERY_NAMESPACE}
      podLabels:
        sluice.dev/role: add-on
      rbac:
        clusterScoped: false
        additionalRules:
        - apiGroups: [infrastructure.cluster.x-k8s.io]
          resources: [kubevirtmachinetemplates]
          verbs: [get, list, watch]
  # It makes disks in the management cluster, so its credential stays there.
  - name: volumes-controller
    chart: builtin:kubevirt-csi
    runsOn: management
    provisioners: [kamaji]
    values:
      cluster: ${CLUSTER_NAME}
  - name: volumes
    chart: builtin:kubevirt-csi
    namespace: kube-system
    dependsOn: [cilium]
    provisioners: [kamaji]
  - name: cert-manager
    chart: oci://quay.io/jetstack/charts/cert-manager
    version: v1.20.2
    dependsOn: [cilium]
    provisioners: [kamaji, existing]
    values:
      crds: {enabled: true}
  # An adopted cluster often has Traefik, whose class and CRDs a second one would take over.
  - name: traefik
    chart: https://traefik.github.io/charts/traefik
    version: 41.3.0
    dependsOn: [cilium]
    provisioners: [kamaji]
    values:
      global: {checkNewVersion: false}
      # It serves only the Ingresses that name it, so it can run beside another controller.
      ingressClass: {isDefaultClass: false}
      providers:
        kubernetesIngress: {ingressClass: traefik}
  # Its project has ended, and it gets no more security fixes.
  - name: ingress-nginx
    retired: true
    chart: https://kubernetes.github.io/ingress-nginx/ingress-nginx
    version: 4.15.1
    dependsOn: [cilium]
    provisioners: [kamaji, existing]
    values:
      controller:
        service: {type: NodePort}
  - name: kube-state-metrics
    chart: https://prometheus-community.github.io/helm-charts/kube-state-metrics
    version: 7.0.0
    namespace: monitoring
    dependsOn: [cilium]
    provisioners: [kamaji, existing]
  - name: node-exporter
    chart: https://prometheus-community.github.io/helm-charts/prometheus-node-exporter
    version: 4.49.2
    namespace: monitoring
    dependsOn: [cilium]
    provisioners: [kamaji, existing]
  # It finds the two exporters by the annotations on their Services.
  - name: prometheus
    chart: https://prometheus-community.github.io/helm-charts/prometheus
    version: 29.27.0
    namespace: monitoring
    dependsOn: [cilium]
    provisioners: [kamaji, existing]
    values:
      alertmanager: {enabled: false}
      kube-state-metrics: {enabled: false}
      prometheus-node-exporter: {enabled: false}
      prometheus-pushgateway: {enabled: false}
      server:
        # An adopted cluster may have no storage class.
        persistentVolume: {enabled: false}
        retentionSize: 2GB
---
apiVersion: sluice.dev/v1alpha1
kind: ComponentProfile
metadata:
  name: notebooks
  labels:
    app.kubernetes.io/name: sluice
spec:
  include: [standard-addons]
  components:
  # In default it is under Pod Security, and a sandbox's tenant can read its log for the token.
  - name: jupyter
    chart: builtin:jupyter
    namespace: default
    dependsOn: [cilium]
    values: {serviceType: LoadBalancer}
---
apiVersion: sluice.dev/v1alpha1
kind: ComponentProfile
metadata:
  name: gpu
  labels:
    app.kubernetes.io/name: sluice
spec:
  include: [standard-addons]
  nodeGroups:
    # The device must be one that the management cluster's KubeVirt permits.
    gpu: {cpu: 8, memory: 32Gi, gpus: [nvidia.com/gpu], minReplicas: 0, maxReplicas: 4}
  components:
  - name: gpu-operator
    chart: https://helm.ngc.nvidia.com/nvidia/gpu-operator
    version: v25.10.0
    dependsOn: [cilium]
    provisioners: [kamaji, existing]
---
apiVersion: sluice.dev/v1alpha1
kind: ComponentProfile
metadata:
  name: ssh-nodes
  labels:
    app.kubernetes.io/name: sluice
spec:
  include: [minimal]
  components:
  - name: kpssh
    chart: builtin:kpssh
    namespace: kpssh-system
    dependsOn: [cilium]
