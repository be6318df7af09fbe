package promotion

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

// Restores returns the name of the Bundle that r brings back, or "" if r is not
// a rollback. Anyone can set rollbackOf, so it counts only where every artifact
// was verified by an older Bundle in the very files that r would write.
func (s *Snapshot) Restores(r *Release) string {
	env := r.Bundle.Spec.Intent.TargetEnvironment
	if r.Bundle.Spec.Provenance.RollbackOf == "" || env == "" {
		return ""
	}
	if step := r.Steps[env]; step.Written() || step.Phase().Finished() {
		return step.Status.Restores
	}

	provers := s.provers(r, env)
	if len(provers) == 0 {
		return ""
	}
	// One that only shares an artifact with r may be the very release that r undoes.
	own := versions(&r.Bundle.Spec)
	for _, other := range provers {
		if len(without(other.proved(env), own)) == 0 {
			return other.Bundle.Name
		}
	}
	return provers[len(provers)-1].Bundle.Name
}

// provers returns the releases that had some of r's artifacts verified in an
// environment's present files, the latest first. It returns none unless they
// account for all.
func (s *Snapshot) provers(r *Release, env string) []*Release {
	var provers []*Release
	plan, own := s.Plan(env), versions(&r.Bundle.Spec)
	unproved := own
	for _, other := range standing(s.Written(env), env) {
		if step := other.Steps[env]; step.Phase() != v1alpha1.StepVerified || !sameDestination(plan, step.Status.Plan) {
			continue
		}
		if proved := other.proved(env); len(without(own, proved)) < len(own) {
			provers, unproved = append(provers, other), without(unproved, proved)
		}
	}
	if len(unproved) > 0 {
		return nil
	}
	return provers
}

// standing takes written releases, the latest first, and leaves out those whose
// config commit one of them has rolled back: it is no longer there to go back to.
func standing(written []*Release, env string) (kept []*Release) {
	var undoneDownTo string
	for _, r := range written {
		if r.Bundle.Name == undoneDownTo {
			undoneDownTo = ""
		}
		if undoneDownTo == "" || r.Bundle.Spec.ConfigRef == nil {
			kept = append(kept, r)
		}
		undoneDownTo = cmp.Or(undoneDownTo, r.Steps[env].Status.Restores)
	}
	return kept
}

// exempt reports whether a gate lets a rollback pass. It does only what has been
// through that gate's scope before: a folder may have been linked elsewhere since.
func (s *Snapshot) exempt(r *Release, env string, g *v1alpha1.PolicyGate) bool {
	if !g.Spec.ExemptRollbacks || s.Restores(r) == "" {
		return false
	}
	unproved := versions(&r.Bundle.Spec)
	for _, other := range s.provers(r, env) {
		if s.applies(g, other.Steps[env].Status.Plan, other.Steps[env].Status.Paths) {
			unproved = without(unproved, other.proved(env))
		}
	}
	return len(unproved) == 0 || r.Steps[env].Written()
}

// proved returns the versions that a verified promotion carried to an environment.
func (r *Release) proved(env string) []string {
	spec := v1alpha1.BundleSpec{ConfigRef: r.Bundle.Spec.ConfigRef}
	for _, ref := range r.Images(env) {
		spec.Images = append(spec.Images, v1alpha1.Image(ref))
	}
	return versions(&spec)
}

func sameDestination(a, b *v1alpha1.Plan) bool {
	return a != nil && b != nil && a.Git.URL == b.Git.URL && a.Git.Branch == b.Git.Branch && a.Layout() == b.Layout() &&
		a.Environment.Dir() == b.Environment.Dir() && a.Environment.Placement == b.Environment.Placement &&
		valuesFile(&a.Environment) == valuesFile(&b.Environment)
}

func valuesFile(env *v1alpha1.Environment) string {
	if env.Update.Helm == nil {
		return ""
	}
	return env.Update.Helm.ValuesFile
}

// original follows a rollback back to the release that crossed the Pipeline.
func (s *Snapshot) original(r *Release) *Release {
	for range s.Releases {
		restored := s.Release(s.Restores(r))
		if restored == nil {
			break
		}
		r = restored
	}
	return r
}

// urgent reports whether the release takes an environment at once.
func (s *Snapshot) urgent(r *Release) bool {
	return r.Bundle.Spec.Intent.Preempt || s.Restores(r) != ""
}

// Undone returns the release that a rollback undoes, or nil.
func (s *Snapshot) Undone(rollback *Release) *Release {
	bad := s.Release(rollback.Bundle.Spec.Provenance.RollbackOf)
	if bad == nil || s.Restores(rollback) == "" || sameVersions(bad, rollback) {
		return nil
	}
	return bad
}

// heldBack returns why a release that was rolled back, or another Bundle of the
// same artifacts, may not enter that environment or one downstream of it.
func (s *Snapshot) heldBack(r *Release, env string) *Block {
	whole, err := NewRoute(s.Pipeline.Spec.Environments)
	if err != nil || s.Restores(r) != "" {
		return nil
	}
	upTo, _ := whole.For(v1alpha1.Intent{TargetEnvironment: env})
	for _, rollback := range slices.Backward(s.Releases) {
		at := rollback.Bundle.Spec.Intent.TargetEnvironment
		bad := s.Undone(rollback)
		if bad == nil || !sameVersions(bad, r) || upTo == nil || !upTo.Has(at) || r.insistedSince(rollback.Bundle.CreationTimestamp) {
			continue
		}
		if step := rollback.Steps[at]; step.Phase().Finished() && !step.Written() {
			continue
		}
		return waiting(ReasonHeldBack, fmt.Sprintf("%s was rolled back in %s by Bundle %s; to promote it all the same: sluice promote %s --env %s --bundle %s -n %s",
			r.Bundle.Spec.Version(), at, rollback.Bundle.Name, s.Name.Name, env, r.Bundle.Name, s.Name.Namespace))
	}
	return nil
}
