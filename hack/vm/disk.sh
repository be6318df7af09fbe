#!/usr/bin/env bash
# Usage: disk.sh DIR
#
# Makes DIR/debian, a minimal Debian, and from that DIR/guest: the files, disk, kernel and initrd of a
# machine with systemd, sshd and containerd. It has no package sources, and no part of Kubernetes.
set -euo pipefail
dir=$1

if [[ ! -d $dir/debian ]]; then
	rm -rf "$dir/debian.new"
	debootstrap --variant=minbase bookworm "$dir/debian.new" ${DEBIAN_MIRROR:+"$DEBIAN_MIRROR"}
	mv "$dir/debian.new" "$dir/debian"
fi

root=$dir/root
rm -rf "$root" "$dir/guest" "$dir/guest.new"
cp -a "$dir/debian" "$root"
printf '#!/bin/sh\nexit 101\n' | install -m 755 /dev/stdin "$root/usr/sbin/policy-rc.d"
cp /etc/hosts /etc/resolv.conf "$root/etc/"
mkdir -p "$root/etc/initramfs-tools/conf.d"
printf 'MODULES=list\n' >"$root/etc/initramfs-tools/conf.d/small"
# shellcheck disable=SC2016 # The inner shell expands it.
unshare --mount --pid --fork --mount-proc="$root/proc" chroot "$root" sh -ec '
	export DEBIAN_FRONTEND=noninteractive
	install() { apt-get install --yes --quiet --no-install-recommends -o Dpkg::Options::=--force-unsafe-io "$@"; }
	install initramfs-tools
	printf "%s\n" virtio_pci virtio_blk ext4 crc32c >>/etc/initramfs-tools/modules
	install linux-image-cloud-amd64 systemd-sysv dbus openssh-server containerd containernetworking-plugins \
		ca-certificates conntrack curl iproute2 iptables procps
	apt-get clean
	systemctl enable systemd-networkd
	systemctl mask apt-daily.timer apt-daily-upgrade.timer e2scrub_reap.service'
rm -rf "$root/usr/sbin/policy-rc.d" "$root"/var/lib/apt/lists/*
: >"$root/etc/apt/sources.list"
: >"$root/etc/resolv.conf"
echo "/dev/vdb /var/lib/containerd ext4 defaults" >"$root/etc/fstab"
echo guest >"$root/etc/hostname"
echo '127.0.0.1 localhost guest' >"$root/etc/hosts"
printf '[Match]\nType=ether\nDriver=virtio_net\n[Network]\nAddress=10.0.2.15/24\nGateway=10.0.2.2\n' >"$root/etc/systemd/network/guest.network"

mkdir "$dir/guest.new"
ssh-keygen -q -t ed25519 -N '' -C '' -f "$dir/guest.new/key"
install -D -m 600 "$dir/guest.new/key.pub" "$root/root/.ssh/authorized_keys"
cp -L "$root/vmlinuz" "$root/initrd.img" "$dir/guest.new/"
mkfs.ext4 -q -d "$root" "$dir/guest.new/disk" 12G
mv "$root" "$dir/guest.new/root"
mv "$dir/guest.new" "$dir/guest"
