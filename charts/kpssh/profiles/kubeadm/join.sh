#!/usr/bin/env bash
# Joins a cluster that kubeadm made.
set -euo pipefail

if [[ -e /etc/kubernetes/kubelet.conf ]] && systemctl is-active --quiet kubelet &&
  [[ -e /etc/kubernetes/kpssh/joined-$KPSSH_NODE_NAME ]]; then
  exit 0
fi

dir=/etc/kubernetes/kpssh
install -d -m 0700 "$dir"
# The kubelet would use a certificate from the machine's past, which names another node.
if [[ ! -e $dir/started ]]; then
  rm -rf /var/lib/kubelet/pki
  touch "$dir/started"
fi
trap 'rm -f "$dir/join.yaml"' EXIT

cat >"$dir/discovery.conf" <<KUBECONFIG
apiVersion: v1
kind: Config
clusters: [{name: "", cluster: {server: "$KPSSH_CLUSTER_ENDPOINT", certificate-authority-data: "$KPSSH_CLUSTER_CA_B64"}}]
KUBECONFIG

# The token goes in a file because anyone can read a command line.
cat >"$dir/join.yaml" <<CONFIG
apiVersion: kubeadm.k8s.io/v1beta4
kind: JoinConfiguration
discovery:
  file: {kubeConfigPath: "$dir/discovery.conf"}
  tlsBootstrapToken: "$KPSSH_BOOTSTRAP_TOKEN"
nodeRegistration:
  name: "$KPSSH_NODE_NAME"
  criSocket: unix:///run/containerd/containerd.sock
  kubeletExtraArgs:
  - {name: provider-id, value: "$KPSSH_PROVIDER_ID"}
  - {name: node-ip, value: "$KPSSH_NODE_ADDRESS"}
  - {name: node-labels, value: "$KPSSH_NODE_LABELS"}
  - {name: register-with-taints, value: "$KPSSH_TAINTS"}
  - {name: max-pods, value: "$KPSSH_MAX_PODS"}
  - {name: kube-reserved, value: "$KPSSH_KUBE_RESERVED"}
  - {name: fail-swap-on, value: "false"}
CONFIG

systemctl enable --now containerd
systemctl enable kubelet

# kubeadm refuses to start on what an interrupted run of its own left behind.
systemctl stop kubelet
rm -f /etc/kubernetes/{kubelet.conf,bootstrap-kubelet.conf,pki/ca.crt}
kubeadm join --config "$dir/join.yaml"
touch "$dir/joined-$KPSSH_NODE_NAME"
