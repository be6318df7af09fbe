#!/usr/bin/env bash
# Usage: run.sh BIN
#
# Builds what the scenario needs, and runs it with the programs in BIN. It writes only to its cache and
# a temporary folder, and its mounts, addresses and processes are in namespaces that end with it.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
cache=${SLUICE_VM_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/sluice-vm}
export PATH=$1:$cache/conda/bin:$PATH:/usr/sbin:/sbin

((EUID == 0)) || { echo 'make vm needs root, for debootstrap and buildah.' >&2 && exit 2; }
for program in buildah busybox debootstrap dpkg-scanpackages gcc gpg helm ip kubectl micromamba mkfs.ext4 qemu-system-x86_64 sshd; do
	command -v "$program" >/dev/null || { echo "make vm needs $program; see CONTRIBUTING.md." >&2 && exit 2; }
done

mkdir -p "$cache"
[[ -x $cache/conda/bin/kubelet ]] || micromamba create -q -y -p "$cache/conda" -c conda-forge kubernetes-server=1.34 kubernetes-node=1.34 etcd
[[ $cache/guest -nt $here/disk.sh ]] || "$here/disk.sh" "$cache"
[[ $cache/packages -nt $here/packages.sh ]] || "$here/packages.sh" "$cache"
unshare --mount --pid --fork --kill-child --mount-proc "$here/images.sh" "$cache"

work=$(mktemp -d)
if ! TMPDIR=$work unshare --net --mount --pid --fork --kill-child --mount-proc "$here/scenario.sh" "$cache" "$work"; then
	echo "The logs are in $work." >&2
	exit 1
fi
rm -rf "$work"
