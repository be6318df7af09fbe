apiVersion: karpenter.dklesev.github.io/v1beta1
kind: SSHHost
metadata:
  name: rack-1
spec:
  address: 192.0.2.11
  port: 22
  user: root
  sshKeySecretRef: {name: pool-key}
  capacity: {cpu: "16", memory: 62Gi}
status:
  observedGeneration: 1
  state: Claimed
  claimRef: {name: large-x7k2p, uid: 6f0c1c1e-52a7-4d0b-8f37-0b1d5c6f7a10, instanceType: large, providerID: "kpssh://kpssh-system/rack-1"}
  join:
    phase: Joined
    profile: prebuilt
    nodeClassHash: 5d41402a
    claimCreated: "2026-12-01T09:00:00Z"
    variables: {KPSSH_NODE_NAME: rack-1}
    leave: {text: "systemctl disable --now kubelet\n", timeout: 3m}
  lastFailure: {count: 1, time: "2026-11-30T09:00:00Z", reason: JoinFailed, message: exit status 1}
  bootstrapTokenIDs: [abc123]
  installedProfile: prebuilt
  observedCapacity: {cpu: "16", memory: 62Gi}
  observedArch: amd64
---
apiVersion: karpenter.dklesev.github.io/v1beta1
kind: SSHJoinProfile
metadata:
  name: prebuilt
spec:
  version: "3"
  scripts:
    join: |
      systemctl enable --now kubelet
    leave: |
      systemctl disable --now kubelet
  timeouts: {join: 2m}
---
apiVersion: karpenter.dklesev.github.io/v1beta1
kind: SSHNodeClass
metadata:
  name: large
spec:
  hostSelector:
    matchLabels: {karpenter.dklesev.github.io/host-class: large}
  joinProfileRef: {name: prebuilt}
  vars: {k8sMinor: "1.37"}
status:
  observedGeneration: 1
  profile: prebuilt
  hosts: 2
