package discover

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion/onboard/stage"
)

// Settings are what a Pipeline needs that the files do not say. URL is required.
type Settings struct {
	Namespace, URL, Secret string
	// Approvals are by environment. A stage's name stands for all its environments, and the closest key wins.
	Approvals map[string]v1alpha1.ApprovalMode
	// Rollback undoes a release that fails its health check.
	Rollback bool
	// NoHealth leaves out every health check.
	NoHealth bool
}

// Configure gives the applications' environments what the settings ask for. It fails
// on an approval that fits none, since that one would be promoted with no review.
func (s Settings) Configure(apps []*App) error {
	var all []*Environment
	for _, app := range apps {
		all = append(all, app.Environments...)
	}
	closest := map[*Environment]int{}
	for _, key := range slices.Sorted(maps.Keys(s.Approvals)) {
		named := keep(all, func(e *Environment) bool { return e.fit(key) > 0 })
		if len(named) == 0 {
			return fmt.Errorf("there is no environment %q; there are %s", key, strings.Join(namesOf(all), ", "))
		}
		for _, env := range named {
			if fit := env.fit(key); fit > closest[env] || fit == closest[env] && (s.Approvals[key] == v1alpha1.ApprovalPRReview || s.Approvals[key] == v1alpha1.ApprovalManual) {
				env.Approval, closest[env] = s.Approvals[key], fit
			}
		}
	}
	for _, env := range all {
		if s.Rollback {
			env.OnHealthFailure = v1alpha1.FailureRollback
		}
		if s.NoHealth {
			env.Health, env.watched = v1alpha1.Health{Type: v1alpha1.HealthNone}, nil
		}
	}
	for _, app := range apps {
		app.checkIncludes()
		app.noteSettings(s)
	}
	return nil
}

// fit says how closely a key of the approvals names an environment, or 0 if it does not.
func (e *Environment) fit(key string) int {
	starts, named := strings.HasPrefix(e.Name+"-", key+"-"), stage.Exactly(key)
	switch own := named != stage.Unknown && named == e.stage(); {
	case e.Name == key, starts && named == stage.Unknown:
		return 3 + len(key)
	case starts && own:
		return 3
	case own:
		return 2
	case starts:
		return 1 // As prod names prod-canary.
	}
	return 0
}

func (e *Environment) approval() v1alpha1.ApprovalMode {
	return cmp.Or(e.Approval, v1alpha1.ApprovalAuto)
}

// Unchecked returns the environments that have no health check.
func (a *App) Unchecked() []*Environment {
	return keep(a.Environments, func(e *Environment) bool { return e.Health.Type == v1alpha1.HealthNone })
}

func (a *App) noteSettings(s Settings) {
	for _, env := range a.Environments {
		if wave := keep(a.Environments, func(e *Environment) bool { return e.turn == env.turn }); len(distinct(wave, (*Environment).approval)) > 1 {
			a.note("%s go side by side, but have different approvals", Some(namesOf(wave)))
		}
	}
	if secrets := distinct(a.Environments, func(e *Environment) string { return e.Health.Cluster }); len(secrets) > 0 {
		a.note("health is read in each environment's own cluster; put the kubeconfigs in the Secrets %s", strings.Join(secrets, ", "))
	}
	unchecked := a.Unchecked()
	if len(unchecked) == 0 {
		return
	}
	why := "no Flux Kustomization or Argo CD Application to check"
	if s.NoHealth {
		why = "as asked"
	}
	effect := "a release counts as verified once it is committed"
	if s.Rollback {
		effect += ", and is never rolled back"
	}
	a.note("health is none in %s (%s), so %s", a.where(unchecked), why, effect)
}
