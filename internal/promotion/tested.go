package promotion

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/manifest/image"
	"github.com/sluice-cd/sluice/internal/promotion/artifact"
	"github.com/sluice-cd/sluice/internal/promotion/gate"
	"github.com/sluice-cd/sluice/internal/promotion/ledger"
)

// TestedSet is all that is live and verified in an environment, as one release.
type TestedSet struct {
	// Spec is that of a Bundle which starts after the environment.
	Spec v1alpha1.BundleSpec
	// LeftOut says what the environment has and the Bundle lacks, and why.
	LeftOut []string
}

// TestedSet returns the release of what is live in the environment that an intent starts after.
// It refuses where a part of what runs there could not go along, since the rest was not tested alone.
func (s *Snapshot) TestedSet(intent v1alpha1.Intent) (TestedSet, *Block) {
	route, block := s.route(intent, nil)
	if block != nil {
		return TestedSet{}, block
	}
	env := intent.StartAfter
	record := s.Record(env)
	verified, replacing, unreleased := record.Tested()
	used := func(a artifact.Artifact) bool { return inUse(record.Uses, a) }
	if replacing = replacing.Where(used); len(replacing) > 0 {
		return TestedSet{}, stalled(ReasonNotTested, fmt.Sprintf("%s has %s, which no release has verified there; release it to %s, or roll it back", env, replacing, env))
	}

	var tested TestedSet
	leave := func(set artifact.Set, why string) {
		if len(set) > 0 {
			tested.LeftOut = append(tested.LeftOut, fmt.Sprintf("%s: %s", set, why))
		}
	}
	leave(unreleased.Where(used), "found in Git, and never released to "+env)
	leave(verified.Without(verified.Where(used), artifact.SameSlot), "not used in "+env)
	lacking, early := s.configLacking(record, route)
	if leave(early, "merged in "+env+" before Sluice knew a later environment"); len(lacking) > 1 {
		return TestedSet{}, stalled(ReasonNotTested, fmt.Sprintf(
			"%s has the config commits %s, which later environments lack, and a Bundle carries one; release the earlier ones first: sluice create bundle %s --from %s --config-commit %s -n %s",
			env, lacking, s.Name.Name, env, lacking[0].Version, s.Name.Namespace))
	}
	set := slices.Concat(verified.Where(used), lacking)
	if len(record.Witnesses(set)) == 0 {
		return TestedSet{}, stalled(ReasonNotTested, "nothing that is live in "+env+" has been released and verified there")
	}
	tested.Spec = *set.Spec()
	tested.Spec.Pipeline, tested.Spec.Intent = s.Name.Name, intent
	// The provenance is that of the artifact which gives the version.
	tested.Spec.Provenance = *record.Witnesses(artifact.Of(&tested.Spec)[:1])[0].Provenance.DeepCopy()
	tested.Spec.Provenance.RollbackOf = ""
	return tested, nil
}

// Ahead reports whether an environment has something verified that one which waits for it lacks.
func (s *Snapshot) Ahead(route *Route, env string) bool {
	next := slices.DeleteFunc(slices.Clone(route.Order), func(name string) bool { return !slices.Contains(route.Upstream[name], env) })
	if len(next) == 0 {
		return false
	}
	record := s.Record(env)
	verified, _, _ := record.Tested()
	verified = append(verified, record.Merged()...)
	return slices.ContainsFunc(next, func(name string) bool { return !s.Record(name).State().Covers(verified, artifact.Same) })
}

// inUse is false only for an image that an environment is known not to use.
func inUse(uses *v1alpha1.Uses, a artifact.Artifact) bool {
	return a.Kind != v1alpha1.ArtifactImage || uses == nil || uses.Partial ||
		slices.ContainsFunc(uses.Images, func(name string) bool { return image.Split(name).Name() == artifact.Slot(a) })
}

// configLacking returns the config commits of a record that some environment on a route lacks,
// oldest first. Those that are older than that environment's Ledger may be in its files, and are early.
func (s *Snapshot) configLacking(record ledger.Record, route *Route) (lacking, early artifact.Set) {
	merged := record.Merged()
	for _, env := range route.Order {
		l := s.Ledger(s.planOf(env, nil))
		for _, commit := range merged.Without(ledger.Record(l.Record).Merged(), artifact.SameSlot) {
			if at := record.Setter(commit).CompletedAt; at.Before(&l.CreationTimestamp) {
				early = append(early, commit)
			} else {
				lacking = append(lacking, commit)
			}
		}
	}
	return merged.Among(lacking, artifact.SameSlot), merged.Among(early, artifact.SameSlot).Without(lacking, artifact.SameSlot)
}

// untested returns why a release may not start after the environment that it names, or nil.
// Anyone can write that field, so the Ledger must bear it out. Only the controller makes a Graph,
// so one that exists shows that the Ledger did, whatever it has forgotten since.
func (s *Snapshot) untested(r *Release) *Block {
	env := r.Bundle.Spec.Intent.StartAfter
	if env == "" || r.Graph != nil {
		return nil
	}
	record, set := s.Record(env), r.Artifacts()
	if len(record.Witnesses(set)) > 0 {
		return nil
	}
	why := "has not had " + set.String() + " at one time"
	if unknown := set.Where(func(a artifact.Artifact) bool { return len(record.Witnesses(artifact.Set{a})) == 0 }); len(unknown) > 0 {
		why = "has not verified " + unknown.String() + ", or has rolled it back"
		if others := record.State().Among(unknown, artifact.SameSlot).Without(unknown, artifact.Identical); len(others) > 0 {
			why += "; it has " + others.String()
		}
	}
	return stalled(ReasonNotTested, fmt.Sprintf("the Bundle starts after %s, which %s", env, why))
}

// Witnesses returns the entries that verified a release's artifacts in an environment that it
// starts after, the latest first. It returns none for any other environment.
func (s *Snapshot) Witnesses(r *Release, env string) []*ledger.Entry {
	if !s.startsAfter(r, env) {
		return nil
	}
	return s.Record(env).Witnesses(r.Artifacts())
}

// startsAfter reports whether an environment is the one that a release starts after, or comes before that.
func (s *Snapshot) startsAfter(r *Release, env string) bool {
	after := r.Bundle.Spec.Intent.StartAfter
	return after != "" && s.Pipeline.Environment(env) != nil && s.leadsTo(env, after)
}

// soaked returns a tested set's history in an environment that it starts after. The set
// has run there as a whole since its last part was verified.
func (s *Snapshot) soaked(r *Release, env string) gate.Upstream {
	witnesses := s.Witnesses(r, env)
	if len(witnesses) == 0 || witnesses[0].CompletedAt == nil {
		return gate.Upstream{}
	}
	at := witnesses[0].CompletedAt
	return gate.Upstream{LiveAt: at.Add(time.Second), VerifiedAt: at.Time}
}

// around returns an environment with all that it waits for, and all that wait for it, directly or not.
func (r *Route) around(env string) (passed, after []string) {
	passed = []string{env}
	for _, name := range slices.Backward(r.Order) {
		if slices.Contains(passed, name) {
			passed = append(passed, without(r.Upstream[name], passed)...)
		}
	}
	for _, name := range r.Order {
		if slices.ContainsFunc(r.Upstream[name], func(before string) bool { return before == env || slices.Contains(after, before) }) {
			after = append(after, name)
		}
	}
	return passed, after
}

// checkStart returns why a Bundle cannot start after an environment, or nil.
func (r *Route) checkStart(intent v1alpha1.Intent) error {
	env, target := intent.StartAfter, intent.TargetEnvironment
	switch _, after := r.around(env); {
	case !r.Has(env):
		return fmt.Errorf("intent.startAfter %q is not one of %s", env, strings.Join(r.Order, ", "))
	case len(after) == 0:
		return fmt.Errorf("no environment comes after %s", env)
	case target != "" && !slices.Contains(after, target):
		return fmt.Errorf("the target %s does not come after %s", target, env)
	}
	return nil
}
