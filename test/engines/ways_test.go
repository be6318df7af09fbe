package engines_test

import (
	"strings"
	"testing"

	"github.com/sluice-cd/sluice/internal/testkit/enginetest"
)

// way is one way from a commit to the cluster, for the scenarios that are the same under each.
type way struct {
	engine *enginetest.Engine
	// object is what health names, with the fields in check.
	object object
	check  string
	setUp  func(*team, map[string]string)
	// look tells the engine of a person's commit.
	look func(*team)
	// stop leaves delivery to a person, and deliver is what that person does.
	stop, deliver func(*team)
}

var (
	viaArgoCD = way{
		engine: enginetest.ArgoCD, object: app, check: argoCDHealth,
		setUp:   (*team).underArgoCD,
		look:    func(tm *team) { tm.refresh(app) },
		stop:    func(tm *team) { tm.patch(app, "spec: {syncPolicy: null}") },
		deliver: func(tm *team) { tm.sync(app) },
	}
	viaFlux = way{
		engine: enginetest.Flux, object: kustomization, check: fluxHealth,
		setUp: func(tm *team, files map[string]string) { tm.underFlux(files) },
		look:  func(tm *team) { tm.reconcile(gitRepository) },
		stop:  func(tm *team) { tm.patch(kustomization, "spec: {suspend: true}") },
		deliver: func(tm *team) {
			tm.reconcile(gitRepository)
			tm.patch(kustomization, "spec: {suspend: false}")
		},
	}
)

// start returns a team whose files the engine has applied.
func (w way) start(t *testing.T, files map[string]string) *team {
	t.Helper()
	tm := newTeam(t, w.engine)
	w.setUp(tm, files)
	return tm
}

// health returns that field of an environment, given more of its own.
func (w way) health(fields ...string) string {
	return "health: {" + strings.Join(append(fields, w.check), ", ") + "}"
}

// eachWay runs a scenario under Argo CD and under Flux.
func eachWay(t *testing.T, play func(*testing.T, way)) {
	t.Parallel()
	t.Run("Argo CD", func(t *testing.T) { play(t, viaArgoCD) })
	t.Run("Flux", func(t *testing.T) { play(t, viaFlux) })
}
