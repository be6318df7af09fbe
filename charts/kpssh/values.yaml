image:
  # No image is published yet. Build one from Sluice's Dockerfile, and name it here.
  repository: sluice-cd/sluice
  # Empty means the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# One replica leads, and the others stand by.
replicas: 1

# Where the SSHHosts and their Secrets are. Empty means the release's namespace.
poolNamespace: ""

# How often each host is probed.
probeInterval: 1m
# How long leave is retried before a host is parked as Unhealthy.
leaveDeadline: 10m
# More flags for kpssh-controller, such as --feature-gates=NodeRepair=true.
extraArgs: []

# Let the holders of kpssh's bootstrap tokens get and renew kubelet certificates.
bootstrapRBAC: true

# The SSHJoinProfiles to install.
profiles:
  tls-bootstrap: true
  kubeadm: true
# Their version. A new one repeats install, and replaces their nodes.
profileVersion: "1"

resources:
  requests:
    cpu: 100m
    memory: 256Mi
  limits:
    memory: 1Gi
priorityClassName: system-cluster-critical
nodeSelector: {}
tolerations:
- key: node-role.kubernetes.io/control-plane
  operator: Exists
- key: CriticalAddonsOnly
  operator: Exists
