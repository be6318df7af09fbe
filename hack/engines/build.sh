#!/bin/sh
# Usage: build.sh DIR [MODULE]
#
# Gives DIR a link to a folder for MODULE, or for each module beside this script, with the
# module's programs in bin/ and its CRDs in crds/. The folders are kept in the
# user's cache, so a module is built again only when its go.mod or go.sum changes.
set -eu

mkdir -p "$1"
links=$(cd "$1" && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/sluice-engines
mkdir -p "$cache"
cd "$(dirname "$0")"

sources() { go list -m -f '{{.Dir}}' "$1"; }

# furnish MODULE DIR adds what the module's programs need beside them.
furnish() {
	case $1 in
	argocd)
		from=$(sources github.com/argoproj/argo-cd/v3)
		cp "$from"/manifests/crds/*-crd.yaml "$2/crds/"
		# The repo server runs both of these by name.
		mv "$2/bin/cmd" "$2/bin/argocd"
		install -m 755 "$from/hack/git-verify-wrapper.sh" "$2/bin/"
		;;
	clusterapi)
		# Not in crds/, which every scenario waits for.
		from=$(sources sigs.k8s.io/cluster-api)
		for program in core bootstrap/kubeadm; do
			to=$2/${program##*/}
			mkdir -p "$to/crds"
			cp "$from/$program"/config/crd/bases/*.yaml "$to/crds/"
			cp "$from/$program/config/webhook/manifests.yaml" "$to/webhooks.yaml"
		done
		;;
	flagger)
		cp "$(sources github.com/fluxcd/flagger)/artifacts/flagger/crd.yaml" "$2/crds/"
		;;
	flux)
		for controller in source kustomize helm; do
			cp "$(sources "github.com/fluxcd/$controller-controller")"/config/crd/bases/*.yaml "$2/crds/"
		done
		;;
	rollouts)
		cp "$(sources github.com/argoproj/argo-rollouts)"/manifests/crds/*-crd.yaml "$2/crds/"
		;;
	esac
}

# build MODULE DIR makes DIR appear whole or not at all.
build() (
	echo "Building $1 into $2; a first build takes minutes"
	cd "$1"
	GOTOOLCHAIN=go$(sed -n 's/^go //p' go.mod)
	export GOTOOLCHAIN
	rm -rf "$2.partial"
	mkdir -p "$2.partial/bin" "$2.partial/crds"
	go build -o "$2.partial/bin/" tool
	furnish "$1" "$2.partial"
	mv "$2.partial" "$2"
)

# Another checkout may be building the same.
exec 9>"$cache/lock"
flock 9

for file in ${2:-*}/go.mod; do
	module=${file%/*}
	kept=$cache/$module-$(cat "$module/go.mod" "$module/go.sum" | sha256sum | cut -c1-16)
	[ -d "$kept" ] || build "$module" "$kept"
	ln -sfn "$kept" "$links/$module"
done
