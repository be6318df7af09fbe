package engines_test

import (
	"fmt"
	"time"

	"github.com/sluice-cd/sluice/internal/testkit/forgetest"
)

// The Flux objects of a scenario that has one of each.
var (
	gitRepository = object{"GitRepository", "$NS", "deploy"}
	kustomization = object{"Kustomization", "$NS", "shop"}
	helmRelease   = object{"HelmRelease", "$NS", "shop"}
)

const (
	fluxHealth = "type: flux, resource: {name: shop, namespace: $NS}"

	fluxGroups = "source.toolkit.fluxcd.io, kustomize.toolkit.fluxcd.io, helm.toolkit.fluxcd.io"
	fluxKinds  = "gitrepositories, ocirepositories, kustomizations, helmreleases"
)

// gitRepositoryManifest polls often, so Sluice need not ask it to.
const gitRepositoryManifest = `apiVersion: v1
kind: Secret
metadata: {name: flux, namespace: $NS}
stringData: {username: ` + forgetest.Bot + `, password: $TOKEN}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: deploy, namespace: $NS}
spec: {interval: 10s, url: $URL, ref: {branch: main}, secretRef: {name: flux}}
`

// kustomizationManifest returns a Kustomization that applies a folder of the
// GitRepository, given the rest of its spec.
func kustomizationManifest(name, path string, fields ...string) string {
	return withSpec(fmt.Sprintf(`apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: %s
  namespace: $NS
spec:
  interval: 10m
  sourceRef: {kind: GitRepository, name: deploy}
  path: %s
  targetNamespace: $NS
  prune: true
`, name, path), fields...)
}

// useFlux commits the files, grants the rights that the guide requires, and applies
// the GitRepository and Flux's other objects.
func (tm *team) useFlux(files map[string]string, objects ...string) {
	tm.T.Helper()
	tm.commit("Start the repository", files)
	tm.Grant("default", "view")
	tm.allow("$NS", "list, watch", fluxGroups, fluxKinds)
	tm.apply(append([]string{gitRepositoryManifest}, objects...)...)
}

// underFlux has one Kustomization apply the files of prod, and waits until it is ready.
func (tm *team) underFlux(files map[string]string, fields ...string) {
	tm.T.Helper()
	tm.useFlux(files, kustomizationManifest(kustomization.name, "environments/prod", fields...))
	tm.await(kustomization, conditionField("Ready", "status"), "True")
}

// letSluiceAskFlux grants the optional right.
func (tm *team) letSluiceAskFlux() {
	tm.T.Helper()
	tm.allow("$NS", "patch", fluxGroups, fluxKinds)
}

// reconcile asks Flux to look at an object, as `flux reconcile` does, and waits for its answer.
func (tm *team) reconcile(o object) {
	tm.T.Helper()
	now := time.Now().Format(time.RFC3339Nano)
	tm.patch(o, fmt.Sprintf("metadata: {annotations: {reconcile.fluxcd.io/requestedAt: %q}}", now))
	tm.await(o, "{.status.lastHandledReconcileAt}", now)
}
