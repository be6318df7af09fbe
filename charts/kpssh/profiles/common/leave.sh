#!/usr/bin/env bash
# Takes the machine out of the cluster, across reboots too. Packages and images stay.
set -euo pipefail

# A failed install may have left either unit missing.
turn_off() {
  if systemctl cat "$1" >/dev/null 2>&1; then
    systemctl disable --now "$1"
  fi
}

turn_off kubelet
if command -v crictl >/dev/null && systemctl is-active --quiet containerd; then
  # Without its CNI a sandbox cannot be removed cleanly. Stopping the slice ends what remains.
  crictl --runtime-endpoint unix:///run/containerd/containerd.sock rmp --all --force || true
fi
if systemctl is-active --quiet kubepods.slice; then
  systemctl stop kubepods.slice
fi
turn_off containerd

# Unmounting comes first, or removing the folder would delete the data on volumes.
awk '$2 ~ "^/var/lib/kubelet/" { print $2 }' /proc/mounts | sort --reverse | xargs --no-run-if-empty umount
if [[ -d /var/lib/kubelet ]]; then
  find /var/lib/kubelet -xdev -mindepth 1 -delete
fi
rm -rf /etc/kubernetes/kpssh
rm -f /etc/kubernetes/{kubelet.conf,bootstrap-kubelet.conf,pki/ca.crt} /etc/systemd/system/kubelet.service.d/90-kpssh.conf
systemctl daemon-reload
