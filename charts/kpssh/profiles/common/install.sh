#!/usr/bin/env bash
# Installs containerd, the kubelet and kubeadm on Debian or Ubuntu, and starts none.
set -euo pipefail

minor=${KPSSH_VAR_k8sMinor:?set vars.k8sMinor of the SSHNodeClass to the version of the cluster, such as 1.34}
minor=${minor#v}
if ! [[ $minor =~ ^1\.[0-9]+$ ]]; then
  echo "vars.k8sMinor must look like 1.34" >&2
  exit 1
fi
repository=${KPSSH_VAR_aptRepository:-https://pkgs.k8s.io/core:/stable:/v$minor/deb}

export DEBIAN_FRONTEND=noninteractive
apt_get() { apt-get --quiet --yes -o DPkg::Lock::Timeout=120 -o DPkg::Options::=--force-confold "$@"; }
# apt reads the repository's key as a user with no rights.
umask 022

# An earlier run may have been cut short, or left a repository whose key has since expired.
dpkg --configure --pending --force-confold || true
rm -f /etc/apt/sources.list.d/kpssh.list
apt_get update
apt_get install ca-certificates conntrack curl iproute2 iptables
command -v containerd >/dev/null || apt_get install containerd

install -d /etc/apt/keyrings
curl --fail --silent --show-error --location --retry 3 --output /etc/apt/keyrings/kpssh.asc "$repository/Release.key"
echo "deb [signed-by=/etc/apt/keyrings/kpssh.asc] $repository/ /" >/etc/apt/sources.list.d/kpssh.list
apt_get update
version=$(apt-cache madison kubelet | awk -v prefix="$minor." 'index($3, prefix) == 1 && !found++ { print $3 }')
apt_get install --allow-downgrades --allow-change-held-packages \
  "kubelet=${version:?the repository has no kubelet $minor}" "kubeadm=$version" cri-tools
apt-mark hold kubelet kubeadm

printf '%s\n' overlay br_netfilter >/etc/modules-load.d/kpssh.conf
modprobe --all overlay br_netfilter
cat >/etc/sysctl.d/90-kpssh.conf <<SYSCTL
net.ipv4.ip_forward = 1
net.bridge.bridge-nf-call-iptables = 1
net.bridge.bridge-nf-call-ip6tables = 1
SYSCTL
sysctl --quiet --load /etc/sysctl.d/90-kpssh.conf

# The packaged configuration turns the CRI off, or looks for CNI plugins elsewhere.
install -d /etc/containerd
if [[ -e /etc/containerd/config.toml && ! -e /etc/containerd/config.toml.before-kpssh ]]; then
  cp /etc/containerd/config.toml /etc/containerd/config.toml.before-kpssh
fi
# Some releases of containerd 2 leave SystemdCgroup out of their defaults.
containerd config default |
  sed -E -e '/SystemdCgroup =/d' -e 's/^( *).*runtimes\.runc\.options]$/&\n\1  SystemdCgroup = true/' -e 's,/usr/lib/cni,/opt/cni/bin,' >/etc/containerd/config.toml

systemctl disable --now kubelet containerd
