#!/bin/sh
# Usage: dist.sh DIR VERSION LDFLAGS OS/ARCH...
#
# Writes DIR/sluice_VERSION_OS_ARCH.tar.gz for each platform, and
# DIR/checksums.txt for all the archives of that version in DIR.
set -eu

dist=$1
version=$2
ldflags=$3
shift 3

for platform in "$@"; do
	case $platform in
	linux/amd64 | linux/arm64 | darwin/amd64 | darwin/arm64) ;;
	*)
		echo "PLATFORMS: \"$platform\" is not one of linux/amd64, linux/arm64, darwin/amd64 and darwin/arm64" >&2
		exit 2
		;;
	esac
done

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
trap 'exit 130' INT TERM
mkdir -p "$dist"

# Unpacked by root, the files must not belong to whoever has the builder's id.
if tar --version | grep -q GNU; then
	pack() { tar --owner=0 --group=0 --numeric-owner "$@"; }
else
	pack() { COPYFILE_DISABLE=1 tar --uid 0 --gid 0 --numeric-owner "$@"; }
fi

archive() {
	os=${1%/*}
	arch=${1#*/}
	name=sluice_${version}_${os}_$arch
	# kpssh's programs run on Linux hosts and in pods.
	if [ "$os" = linux ]; then set -- ./cmd/...; else set -- ./cmd/sluice ./cmd/sluice-local ./cmd/sluice-controller; fi
	mkdir -p "$stage/$name/charts"
	GOOS=$os GOARCH=$arch sh hack/build.sh "$stage/$name" "$ldflags" "$@"
	cp -R CHANGELOG.md CONTRIBUTING.md LICENSE README.md docs examples plugin "$stage/$name"
	cp -R charts/sluice charts/kpssh "$stage/$name/charts"
	rm "$stage/$name"/charts/kpssh/*.go
	pack -czf "$stage/$name.tar.gz" -C "$stage" "$name"
	mv "$stage/$name.tar.gz" "$dist"
	rm -r "${stage:?}/$name"
	echo "Wrote $dist/$name.tar.gz"
}

for platform in "$@"; do
	archive "$platform"
done

cd "$dist"
if command -v sha256sum >/dev/null; then set -- sha256sum; else set -- shasum -a 256; fi
"$@" "sluice_${version}_"*.tar.gz >checksums.txt
