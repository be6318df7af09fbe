#!/usr/bin/env bash
# Usage: images.sh DIR
#
# Builds the Dockerfile, and makes DIR/images: a disk for containerd with that image and two versions of
# an app. Every base image is made of local files: DIR/debian, and this machine's Go.
set -euo pipefail
dir=$1
cd "$(dirname "$0")/../.."
work=$(mktemp -d)
buildah() { command buildah --root "$dir/buildah" --runroot "$work/run" "$@"; }
trap 'buildah rm --all >/dev/null; rm -rf "$work"' EXIT

# The guest's containerd runs here, since an emulated machine takes minutes to unpack an image.
root=$dir/guest/root
mkdir -p "$work/store" "$root/var/lib/containerd"
mount --bind "$work/store" "$root/var/lib/containerd"
mount -t tmpfs none "$root/run"
mount -t tmpfs none "$root/tmp"
mount -t proc none "$root/proc"
echo 'version = 2
disabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt"]' >"$root/run/containerd.toml"
chroot "$root" containerd --config /run/containerd.toml --log-level error &
containerd=$!
ctr() { chroot "$root" ctr --namespace k8s.io "$@"; }

# base NAME FOLDER [CONFIG...] makes an image of a folder.
base() {
	local container
	container=$(buildah from scratch)
	buildah copy --quiet "$container" "$2" /
	buildah config --env PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin "${@:3}" "$container"
	buildah commit --quiet --rm "$container" "$1" >/dev/null
}
save() {
	buildah push --quiet --disable-compression "$1" "docker-archive:$work/image.tar:$1"
	ctr images import - <"$work/image.tar"
	rm "$work/image.tar"
}

buildah inspect --type image localhost/debian >/dev/null 2>&1 || base localhost/debian "$dir/debian"

# The build stage borrows Go and its caches at the paths that they have here, so Kubernetes is not compiled again.
printf 'FROM localhost/debian\nENV PATH=%s/bin:/usr/bin:/bin GOMODCACHE=%s GOCACHE=/cache GOPROXY=off GOTOOLCHAIN=local\n' \
	"$(go env GOROOT)" "$(go env GOMODCACHE)" >"$work/Dockerfile"
buildah build --quiet --tag localhost/go "$work" >/dev/null
go mod download
buildah build --isolation chroot --build-arg BUILD_IMAGE=localhost/go --build-arg BASE_IMAGE=localhost/debian --build-arg VERSION=vm \
	--volume "$(go env GOROOT):$(go env GOROOT):ro" --volume "$(go env GOMODCACHE):$(go env GOMODCACHE)" --volume "$(go env GOCACHE):/cache" \
	--tag localhost/sluice:vm .
save localhost/sluice:vm

mkdir "$work/app"
cat >"$work/app.c" <<'C'
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int main(void) {
	signal(SIGTERM, _exit);
	puts("running");
	fflush(stdout);
	for (;;) pause();
}
C
gcc -static -o "$work/app/app" "$work/app.c"
for version in 1 2; do
	base "localhost/app:$version" "$work/app" --entrypoint '["/app"]' --label "version=$version"
	save "localhost/app:$version"
done
buildah rmi --prune >/dev/null
ctr images tag localhost/app:1 "$(chroot "$root" containerd config default | sed -n 's/.*sandbox_image = "\(.*\)"/\1/p')"

kill "$containerd"
wait "$containerd"
rm -rf "$dir/images"
mkfs.ext4 -q -d "$work/store" "$dir/images" 8G
