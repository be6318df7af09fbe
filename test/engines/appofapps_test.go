package engines_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/sluice-cd/sluice/internal/testkit/enginetest"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

// parent syncs the manifest of app, which holds the values that Sluice edits.
var parent = object{"Application", "argocd", "$NS-parent"}

const childFile = "environments/prod/shop.yaml"

func appOfApps(t *testing.T, checked object) *team {
	t.Helper()
	tm := newTeam(t, enginetest.ArgoCD)
	child := application(app.name, autoSync) + `  source:
    repoURL: $URL
    targetRevision: main
    path: charts/shop
    helm:
      valuesObject:
` + indent("port: 8080\n"+imageValues, 8)
	tm.useArgoCD(scenario.With(chart(), map[string]string{childFile: child}), application(parent.name, prodSource, autoSync))
	tm.awaitRunning(shop(first))
	tm.pipeline("update: {strategy: helm, helm: {valuesFile: shop.yaml}}", "health: {type: argocd, resource: {name: "+checked.name+"}}")
	return tm
}

// withLateParent starts a release, and keeps the parent from syncing it until the
// child has been at its commit for a while. That happens whenever the child polls first.
func (tm *team) withLateParent(release func() string) (bundle string) {
	tm.T.Helper()
	tm.patch(parent, fmt.Sprintf("spec: {source: {targetRevision: %q}}", tm.Repo.Tip(tm.T, "main")))
	bundle = release()
	commit := tm.landed(bundle)
	tm.refresh(app)
	tm.await(app, "{.status.sync.status} at {.status.sync.revision}", "Synced at "+commit)
	tm.wantNoVerdictFor(bundle, 5*time.Second)
	tm.patch(parent, "spec: {source: {targetRevision: main}}")
	return bundle
}

func TestAppOfAppsIsFollowedFromTheParent(t *testing.T) {
	tm := appOfApps(t, parent)
	tm.wantGivenUp(tm.Release(broken), "Deployment", "ImagePullBackOff")
	tm.wantRunning(tm.Namespace, shop(first))
	tm.promote("1.3.0")
}

func TestAppOfAppsChildIsRefusedItsNewSpec(t *testing.T) {
	tm := appOfApps(t, app)
	tm.patch(app, retriesOnce)
	bundle := tm.withLateParent(func() string { return tm.releaseConfig(childFile, "port: 8080", "port: 80808") })
	tm.wantFailed(bundle, "Unhealthy", "containerPort")
	tm.wantRunning(tm.Namespace, shop(first))
}

// The child reaches the rollback's commit while it is still Degraded on the broken values.
func TestAppOfAppsChildRollsBack(t *testing.T) {
	tm := appOfApps(t, app)
	tm.promote(first)
	failing := tm.Release(broken)
	tm.landed(failing)
	tm.refresh(parent)
	tm.wantGivenUp(failing)

	tm.wantVerified(tm.withLateParent(func() string {
		tm.run("rollback", scenario.App, "--env", prod)
		return tm.rollback()
	}), shop(first))
}
