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

# The folder is often a link to another disk, and mounts are listed by their real paths.
root=$(realpath --canonicalize-missing /var/lib/kubelet)
if [[ -d $root ]]; then
  # Unmounting comes first, or emptying the folder would delete the data on volumes.
  awk -v root="$root/" 'index($2, root) == 1 { print $2 }' /proc/mounts | sort --reverse | xargs --no-run-if-empty umount
  find "$root" -xdev -mindepth 1 -delete
fi

# The next Node gets another range of pod addresses, which the CNI's state would contradict.
dir=/etc/kubernetes/kpssh
if [[ -e $dir/started ]]; then
  if [[ -d /etc/cni/net.d ]]; then
    find /etc/cni/net.d/ -type f -newer "$dir/started" -delete
  fi
  rm -rf /var/lib/cni/networks /run/flannel/subnet.env
  for link in cni0 kube-bridge flannel.1; do
    if [[ -e /sys/class/net/$link ]]; then
      ip link delete "$link"
    fi
  done
fi
rm -rf "$dir"
rm -f /etc/kubernetes/{kubelet.conf,bootstrap-kubelet.conf,pki/ca.crt} /etc/systemd/system/kubelet.service.d/90-kpssh.conf
systemctl daemon-reload
