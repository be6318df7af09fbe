#!/bin/sh
# Writes the outline of Flux's and Argo CD's kinds that sluice review knows, from their Go modules.
# Run it from the root, after a change of the versions below and in docs/review.md.
set -eu

flux='source-controller@v1.10.3 kustomize-controller@v1.10.3 helm-controller@v1.7.3 notification-controller@v1.10.2'
argocd=v3.6.7

# sources MODULE@VERSION downloads a module, and prints its folder.
sources() (
	cd /
	GOTOOLCHAIN=auto go mod download "$1"
	echo "$(go env GOMODCACHE)/$1"
)

from=$(sources "github.com/argoproj/argo-cd/v3@$argocd")
set -- "$from"/manifests/crds/*-crd.yaml
for module in $flux; do
	from=$(sources "github.com/fluxcd/$module")
	set -- "$@" "$from"/config/crd/bases/*.yaml
done
outline=$(go run ./internal/manifest/crd/generate "$@")
printf '%s\n' "$outline" >internal/manifest/crd/known.txt
