#!/usr/bin/env bash
# Starts a kubelet that trades the bootstrap token for a certificate of its own.
set -euo pipefail

dns=${KPSSH_VAR_clusterDNS:-${KPSSH_CLUSTER_DNS:?no DNS server was found in the cluster: set vars.clusterDNS of the SSHNodeClass}}
dns=${dns//,/\", \"}

dir=/etc/kubernetes/kpssh
install -d -m 0700 "$dir"
# The kubelet would use a certificate from the machine's past, which names another node.
if [[ ! -e $dir/started ]]; then
  rm -rf /var/lib/kubelet/pki
  touch "$dir/started"
fi
install -d /etc/systemd/system/kubelet.service.d
base64 --decode <<<"$KPSSH_CLUSTER_CA_B64" >"$dir/ca.crt"

cat >"$dir/bootstrap.conf" <<KUBECONFIG
apiVersion: v1
kind: Config
current-context: kpssh
contexts: [{name: kpssh, context: {cluster: kpssh, user: kpssh}}]
clusters: [{name: kpssh, cluster: {server: "$KPSSH_CLUSTER_ENDPOINT", certificate-authority: "$dir/ca.crt"}}]
users: [{name: kpssh, user: {token: "$KPSSH_BOOTSTRAP_TOKEN"}}]
KUBECONFIG

# Pods cannot reach the stub that systemd-resolved puts in /etc/resolv.conf.
resolv_conf=/run/systemd/resolve/resolv.conf
[[ -e $resolv_conf ]] || resolv_conf=/etc/resolv.conf

cat >"$dir/kubelet.yaml" <<CONFIG
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication:
  anonymous: {enabled: false}
  webhook: {enabled: true}
  x509: {clientCAFile: "$dir/ca.crt"}
authorization: {mode: Webhook}
cgroupDriver: systemd
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
clusterDNS: ["$dns"]
clusterDomain: "${KPSSH_VAR_clusterDomain:-${KPSSH_CLUSTER_DOMAIN:-cluster.local}}"
resolvConf: $resolv_conf
failSwapOn: false
rotateCertificates: true
serverTLSBootstrap: ${KPSSH_VAR_serverTLSBootstrap:-false}
CONFIG

cat >/etc/systemd/system/kubelet.service.d/90-kpssh.conf <<UNIT
[Unit]
Wants=containerd.service
After=containerd.service

[Service]
ExecStart=
ExecStart=/usr/bin/kubelet --config=$dir/kubelet.yaml \\
  --bootstrap-kubeconfig=$dir/bootstrap.conf --kubeconfig=$dir/kubelet.conf \\
  --hostname-override=$KPSSH_NODE_NAME --provider-id=$KPSSH_PROVIDER_ID --node-ip=$KPSSH_NODE_ADDRESS \\
  --node-labels=$KPSSH_NODE_LABELS --register-with-taints=$KPSSH_TAINTS \\
  --max-pods=$KPSSH_MAX_PODS --kube-reserved=$KPSSH_KUBE_RESERVED
UNIT

systemctl daemon-reload
systemctl enable --now containerd
systemctl enable kubelet
systemctl restart kubelet

# Waiting here turns a kubelet that cannot start into a failed join, with its log.
for _ in {1..120}; do
  [[ -e /var/lib/kubelet/pki/kubelet-client-current.pem ]] && exit 0
  sleep 1
done
journalctl --unit kubelet --lines 20 --no-pager >&2
echo "the kubelet got no certificate within two minutes" >&2
exit 1
