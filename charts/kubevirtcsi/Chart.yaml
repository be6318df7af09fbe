apiVersion: v2
name: kubevirt-csi
description: Volumes for a cluster of KubeVirt VMs, from the storage of the cluster that runs them
version: 0.1.0
