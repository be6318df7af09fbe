package promotion

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/condition"
)

const defaultFailureThreshold = 3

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
// account for all. A config commit that was rolled back since is no longer there to
// go back to.
func (s *Snapshot) provers(r *Release, env string) []*Release {
	var provers []*Release
	plan, own := s.Plan(env), versions(&r.Bundle.Spec)
	unproved, undoneDownTo := own, ""
	for _, other := range s.Written(env) {
		step := other.Steps[env]
		if other.Bundle.Name == undoneDownTo {
			undoneDownTo = ""
		}
		undone := undoneDownTo != "" && other.Bundle.Spec.ConfigRef != nil
		undoneDownTo = cmp.Or(undoneDownTo, step.Status.Restores)
		if undone || step.Phase() != v1alpha1.StepVerified || !sameDestination(plan, step.Status.Plan) {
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

// RollbackTarget returns the last release verified in an environment that
// differs from the one that is live there and was not itself rolled back, or nil.
func (s *Snapshot) RollbackTarget(env string) *Release {
	written := s.Written(env)
	var bad []*Release
	for i, r := range written {
		if i == 0 {
			bad = append(bad, r)
		}
		if r.Steps[env].Phase() == v1alpha1.StepVerified && !slices.ContainsFunc(bad, func(b *Release) bool { return sameVersions(b, r) }) {
			return r
		}
		if undone := s.Undone(r); undone != nil {
			bad = append(bad, undone)
		}
	}
	return nil
}

// NewRollback returns the Bundle, without a name, that takes an environment from
// its live release back to an earlier one. An artifact that only the live release
// has goes back to its last verified version, where there is one.
func (s *Snapshot) NewRollback(env string, to *Release) *v1alpha1.Bundle {
	written := s.Written(env)
	live := written[0]
	spec := v1alpha1.BundleSpec{
		Pipeline:   s.Name.Name,
		Provenance: *to.Bundle.Spec.Provenance.DeepCopy(),
		Intent:     v1alpha1.Intent{TargetEnvironment: env},
	}
	spec.Provenance.RollbackOf = live.Bundle.Name

	missing := without(artifacts(live.Bundle), artifacts(to.Bundle))
	for i, r := range slices.Concat([]*Release{to}, written[1:]) {
		if r.Steps[env].Phase() != v1alpha1.StepVerified {
			continue
		}
		for _, ref := range r.Images(env) {
			if i == 0 || slices.Contains(missing, ref.Name()) {
				spec.Images = append(spec.Images, v1alpha1.Image(ref))
				missing = without(missing, []string{ref.Name()})
			}
		}
		if spec.ConfigRef == nil && (i == 0 || live.Bundle.Spec.ConfigRef != nil) {
			spec.ConfigRef = r.Bundle.Spec.ConfigRef.DeepCopy()
		}
	}
	switch {
	case spec.ConfigRef == nil:
		spec.Type = v1alpha1.BundleImage
	case len(spec.Images) == 0:
		spec.Type = v1alpha1.BundleConfig
	default:
		spec.Type = v1alpha1.BundleMixed
	}
	return &v1alpha1.Bundle{Spec: spec, ObjectMeta: metav1.ObjectMeta{
		Namespace:       s.Name.Namespace,
		Labels:          map[string]string{v1alpha1.LabelPipeline: s.Name.Name},
		OwnerReferences: []metav1.OwnerReference{OwnedBy(s.Pipeline, "Pipeline")},
	}}
}

// ConfigUndone returns the config commits that a rollback takes out of an
// environment, the latest first: those written there since the release that it restores.
func (s *Snapshot) ConfigUndone(r *Release, env string) []v1alpha1.ConfigRef {
	restored := s.Release(s.Restores(r))
	if restored == nil {
		return nil
	}
	var refs []v1alpha1.ConfigRef
	for _, other := range s.Written(env) {
		if other == restored {
			break
		}
		if ref := other.Bundle.Spec.ConfigRef; ref != nil && s.Restores(other) == "" {
			refs = append(refs, *ref)
		}
	}
	return refs
}

// RollsBack reports whether an environment rolls back by itself, and how many
// failed checks in a row end a bake there.
func (s *Snapshot) RollsBack(env *v1alpha1.Environment) (enabled bool, failureThreshold int32) {
	enabled, failureThreshold = env.OnHealthFailure == v1alpha1.FailureRollback, defaultFailureThreshold
	for _, policy := range s.RollbackPolicies {
		if policy.Spec.Environment == "" || policy.Spec.Environment == env.Name {
			enabled, failureThreshold = true, max(1, policy.Spec.FailureThreshold)
		}
	}
	if env.AutoRollback != nil && env.AutoRollback.FailureThreshold > 0 {
		failureThreshold = env.AutoRollback.FailureThreshold
	}
	return enabled, failureThreshold
}

// Aftermath says what will follow when the release, which is written to an
// environment, fails there for a reason. It is empty if nothing will.
func (s *Snapshot) Aftermath(r *Release, env *v1alpha1.Environment, reason string) string {
	enabled, _ := s.RollsBack(env)
	rollback := s.automatic(env.Name)
	switch {
	case !enabled || !releaseAtFault(reason):
		return ""
	case s.Restores(r) != "":
		return "this was itself a rollback, so no other is started"
	case rollback == nil:
		return "there is no earlier verified release to roll back to"
	default:
		return "rolling back to " + rollback.Spec.Version()
	}
}

// automatic returns the Bundle that would roll an environment back, or nil if
// there is nothing that it can go back to.
func (s *Snapshot) automatic(env string) *v1alpha1.Bundle {
	if target := s.RollbackTarget(env); target != nil {
		if bundle := s.NewRollback(env, target); s.Restores(NewRelease(bundle)) != "" {
			return bundle
		}
	}
	return nil
}

// Rollback is a Bundle to create, and the failure that it answers.
type Rollback struct {
	// Bundle has the same name however often it is asked for.
	Bundle *v1alpha1.Bundle
	// Failed is to get [v1alpha1.AnnotationRollback] once the Bundle exists.
	Failed *v1alpha1.PromotionStep
}

// DueRollbacks returns the rollbacks that should be started and have not been.
func (s *Snapshot) DueRollbacks() []Rollback {
	if s.Pipeline == nil {
		return nil
	}
	var due []Rollback
	for i := range s.Pipeline.Spec.Environments {
		env := &s.Pipeline.Spec.Environments[i]
		written := s.Written(env.Name)
		if enabled, _ := s.RollsBack(env); !enabled || len(written) == 0 {
			continue
		}
		step := written[0].Steps[env.Name]
		name := hashed(s.Name.Name+"-rollback-"+env.Name, fmt.Sprint(step.UID, step.Status.Attempt), validation.LabelValueMaxLength)
		if !unhealthy(step) || step.Annotations[v1alpha1.AnnotationRollback] == name || s.Restores(written[0]) != "" || s.beingReplaced(env.Name) {
			continue
		}
		if bundle := s.automatic(env.Name); bundle != nil {
			bundle.Name = name
			due = append(due, Rollback{bundle, step})
		}
	}
	return due
}

// beingReplaced reports whether another release is writing to the environment.
func (s *Snapshot) beingReplaced(env string) bool {
	return slices.ContainsFunc(s.Releases, func(r *Release) bool {
		step := r.Steps[env]
		return step.Phase() == v1alpha1.StepPromoting && condition.Of(step).Reason == ReasonPromoting
	})
}

func unhealthy(step *v1alpha1.PromotionStep) bool {
	return step.Phase() == v1alpha1.StepFailed && releaseAtFault(condition.Of(step).Reason)
}

func releaseAtFault(reason string) bool {
	return reason == ReasonUnhealthy || reason == ReasonHealthTimeout || reason == ReasonBakeFailed
}

// abandonedAt returns the environment whose failure stops the release everywhere, or "".
func (r *Release) abandonedAt() string {
	var at string
	for env, step := range r.Steps {
		if unhealthy(step) && step.Status.Plan != nil && step.Status.Plan.Environment.OnHealthFailure == v1alpha1.FailureAbort {
			at = max(at, env)
		}
	}
	return at
}
