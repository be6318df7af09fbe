#!/usr/bin/env bash
# Undoes install on a machine that has left, but keeps containerd. Run it by hand.
set -euo pipefail

if systemctl is-active --quiet kubelet; then
  echo "the kubelet is running: delete the SSHHost first" >&2
  exit 1
fi
DEBIAN_FRONTEND=noninteractive apt-get --quiet --yes --allow-change-held-packages purge kubelet kubeadm cri-tools
if [[ -e /etc/containerd/config.toml.before-kpssh ]]; then
  mv /etc/containerd/config.toml.before-kpssh /etc/containerd/config.toml
fi
rm -f /etc/apt/keyrings/kpssh.asc /etc/apt/sources.list.d/kpssh.list /etc/modules-load.d/kpssh.conf /etc/sysctl.d/90-kpssh.conf
