package engines_test

import (
	"testing"

	"github.com/sluice-cd/sluice/internal/testkit/enginetest"
)

var canary = object{"Canary", "$NS", "shop"}

// canaryManifest is a Canary for the Deployment shop, with the shortest analysis that Flagger allows.
const canaryManifest = `apiVersion: flagger.app/v1beta1
kind: Canary
metadata: {name: shop}
spec:
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: shop}
  service: {port: 8080}
  analysis: {interval: 10s, iterations: 1, threshold: 1}
`

// awaitCanary lets Sluice watch the Canary, and waits until Flagger has taken its target over.
func (tm *team) awaitCanary() {
	tm.T.Helper()
	tm.allow("$NS", "list, watch", "flagger.app", "canaries")
	tm.await(canary, "{.status.phase}", "Initialized")
}

// Until Flagger's next tick the target has the new image and no replicas, and the
// Canary's phase is that of the release before.
func TestCanaryIsAskedWithoutAType(t *testing.T) {
	tm := newTeam(t, enginetest.Flux, enginetest.Flagger)
	tm.underFlux(overlay(deployment(), canaryManifest))
	tm.awaitCanary()
	tm.pipeline("health: {flagger: {name: shop}}")

	tm.promote("1.1.0")
	tm.await(object{"Deployment", "$NS", "shop"}, "{.spec.template.spec.containers[0].image} {.spec.replicas}", shop("1.1.0")+" 0")
}

// The Application is Degraded at the good release's commit, until Flagger's next tick.
func TestCanaryLeftFailedUnderArgoCD(t *testing.T) {
	tm := newTeam(t, enginetest.ArgoCD, enginetest.Flagger)
	tm.underArgoCD(overlay(deployment(), canaryManifest))
	tm.awaitCanary()
	tm.pipeline("health: {" + argoCDHealth + "}")

	tm.wantGivenUp(tm.Release(broken), "Canary")
	tm.wantRunning(tm.Namespace, shop(first))
	tm.await(app, "{.status.health.status}", "Degraded")
	tm.promote("1.3.0")
}
