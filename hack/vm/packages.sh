#!/usr/bin/env bash
# Usage: packages.sh DIR
#
# Makes DIR/packages, a signed repository with the kubelet and kubeadm on PATH. They are laid out
# as Kubernetes' own packages are, so that the shipped scripts run unchanged.
set -euo pipefail
out=$1/packages.new
work=$(mktemp -d)
trap 'gpgconf --homedir "$work" --kill all; rm -rf "$work"' EXIT
rm -rf "$out" "$1/packages"
mkdir "$out"
version=$(kubelet --version | sed 's/.* v\([0-9.]*\).*/\1/')-1

put() { install -D -m "${2:-644}" /dev/stdin "$work/$1"; }

put kubelet/usr/bin/kubelet 755 <"$(command -v kubelet)"
put kubelet/lib/systemd/system/kubelet.service <<'UNIT'
[Unit]
After=network-online.target
[Service]
ExecStart=/usr/bin/kubelet
Restart=always
RestartSec=10
StartLimitInterval=0
[Install]
WantedBy=multi-user.target
UNIT
mkdir -p "$work/kubelet/etc/kubernetes/manifests" "$work/kubelet/opt/cni"
# This stands for the package kubernetes-cni, on which the real one depends.
ln -s /usr/lib/cni "$work/kubelet/opt/cni/bin"

put kubeadm/usr/bin/kubeadm 755 <"$(command -v kubeadm)"
put kubeadm/lib/systemd/system/kubelet.service.d/10-kubeadm.conf <<'UNIT'
[Service]
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
ExecStart=
ExecStart=/usr/bin/kubelet --config=/var/lib/kubelet/config.yaml $KUBELET_KUBEADM_ARGS \
  --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --kubeconfig=/etc/kubernetes/kubelet.conf
UNIT

# conda-forge has no crictl. Without one on PATH the package is empty, and leave ends the pods by their slice.
if crictl=$(command -v crictl); then put cri-tools/usr/bin/crictl 755 <"$crictl"; fi

for package in kubelet kubeadm cri-tools; do
	printf 'Package: %s\nVersion: %s\nArchitecture: amd64\nMaintainer: Sluice\nDescription: for a test\n' "$package" "$version" | put "$package/DEBIAN/control"
	# An emulated machine unpacks slowly.
	dpkg-deb -Znone --root-owner-group --build "$work/$package" "$out/$package.deb" >/dev/null
done

cd "$out"
dpkg-scanpackages . >Packages
printf 'Date: %s\nSHA256:\n %s %s Packages\n' "$(LC_ALL=C date -Ru -d yesterday)" "$(sha256sum Packages | cut -d' ' -f1)" "$(wc -c <Packages)" >Release
export GNUPGHOME=$work
gpg --quiet --batch --passphrase '' --quick-generate-key packages ed25519 sign never
gpg --armor --export >Release.key
gpg --clearsign --output InRelease Release
mv "$out" "$1/packages"
