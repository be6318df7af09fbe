# Two machines that Karpenter joins when pods are pending, and releases when idle.
#
#   kubectl -n kpssh-system create secret generic pool-key --from-file=privateKey=./pool
#
# Each host's key is pinned when it is first seen. "sluice host add" shows it first.
apiVersion: karpenter.dklesev.github.io/v1beta1
kind: SSHHost
metadata:
  name: rack-1
  namespace: kpssh-system
  labels: {karpenter.dklesev.github.io/host-class: large}
spec:
  address: 192.0.2.11
  sshKeySecretRef: {name: pool-key}
  capacity: {cpu: "16", memory: 62Gi}
---
apiVersion: karpenter.dklesev.github.io/v1beta1
kind: SSHHost
metadata:
  name: rack-2
  namespace: kpssh-system
  labels: {karpenter.dklesev.github.io/host-class: large}
spec:
  address: 192.0.2.12
  sshKeySecretRef: {name: pool-key}
  capacity: {cpu: "16", memory: 62Gi}
---
apiVersion: karpenter.dklesev.github.io/v1beta1
kind: SSHNodeClass
metadata:
  name: large
spec:
  hostSelector:
    matchLabels: {karpenter.dklesev.github.io/host-class: large}
  joinProfileRef: {name: tls-bootstrap}
  vars: {k8sMinor: "1.37"} # the cluster's version
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: large
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.dklesev.github.io, kind: SSHNodeClass, name: large}
      requirements: []
      expireAfter: Never
  disruption:
    consolidateAfter: 10m
