# The chart is installed twice. With a cluster's name it is the controller, for the
# management side. Without one it is the nodes' part, with the StorageClass.
cluster: ""

# KubeVirt publishes the driver under no other tag, and old digests are deleted.
# To pin it, copy it to a registry of your own.
image: quay.io/kubevirt/kubevirt-csi-driver:latest
provisionerImage: registry.k8s.io/sig-storage/csi-provisioner:v5.2.0
attacherImage: registry.k8s.io/sig-storage/csi-attacher:v4.8.1
registrarImage: registry.k8s.io/sig-storage/csi-node-driver-registrar:v2.13.0

# The most that the cluster's volumes may take of the management cluster's storage.
quota: 500Gi
