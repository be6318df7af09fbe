package promotion

import (
	"cmp"
	"slices"
	"time"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion/gate"
	"github.com/sluice-cd/sluice/internal/promotion/ledger"
)

// GateInput returns what a gate may read about a release at one of the Pipeline's
// environments.
func (s *Snapshot) GateInput(r *Release, env string, g *v1alpha1.PolicyGate, now time.Time) gate.Input {
	spec := &s.planOf(env, r.Steps[env]).Environment
	input := gate.Input{
		Pipeline:     s.Pipeline,
		Bundle:       r.Bundle,
		Environment:  spec,
		Placement:    cmp.Or(spec.Placement, v1alpha1.ManagementPlane),
		Now:          now,
		Windows:      s.Windows,
		Change:       r.Change(env),
		Others:       s.Others,
		Attestations: r.attestations(g),
		Metrics:      slices.DeleteFunc(slices.Clone(s.Metrics), func(m v1alpha1.MetricCheck) bool { return m.Namespace != g.Namespace }),
		PullRequests: map[string]gate.PullRequest{},
		Upstream:     map[string]gate.Upstream{},
	}
	if verified, _ := s.verifiedAs(r); r.Bundle.Spec.Provenance.RollbackOf != "" && verified == nil {
		// Anyone can write the field, or push a version, so gates see it only for what was verified here.
		input.Bundle = r.Bundle.DeepCopy()
		input.Bundle.Spec.Provenance.RollbackOf = ""
	}
	if previous := s.followed(r, env).Last(func(e *ledger.Entry) bool { return !e.Found && !ledger.Is(e, r.Bundle) }); previous != nil {
		input.PreviousVersion = ledger.Artifacts(previous).Spec().Version()
	}

	traveller := s.traveller(r)
	for i := range s.Pipeline.Spec.Environments {
		other := s.Pipeline.Spec.Environments[i].Name
		input.PullRequests[other] = r.reviews(other)
		input.Upstream[other] = s.upstream(traveller, other)
	}
	var before []string
	if route, block := s.route(traveller.Bundle.Spec.Intent, append(traveller.promotedTo(), env)); block == nil {
		before = slices.Concat(route.Upstream[env], route.Passed[env])
	}
	for _, upstream := range before {
		record := input.Upstream[upstream]
		// A release on its way will soak. A rollback or a tested set that has lost its record never will.
		if s.Restores(r) == "" && !s.startsAfter(r, upstream) {
			record.VerifiedAt = cmp.Or(record.VerifiedAt, now)
		}
		input.UpstreamVerifiedAt = append(input.UpstreamVerifiedAt, record.VerifiedAt)
		if record.LiveAt.After(input.MetricsSince) {
			input.MetricsSince = record.LiveAt
		}
	}
	if live := liveAt(r.Steps[env]); g.Spec.When == v1alpha1.GatePostDeploy {
		input.MetricsSince = cmp.Or(live, now)
	}
	return input
}

// traveller returns the release whose way through the Pipeline counts for r. A rollback has
// crossed no environment itself; the release that it restores has, unless it was only found.
func (s *Snapshot) traveller(r *Release) *Release {
	if s.Restores(r) == "" {
		return r
	}
	original, bundle := s.original(r), &v1alpha1.Bundle{}
	if kept := s.releaseOf(original); kept != nil {
		return kept
	} else if original != nil {
		bundle.Name, bundle.UID = original.Name, original.BundleUID
	}
	return NewRelease(bundle)
}

// upstream is a release's history in an environment, and the environment's own. What
// was found in Git is no part of either.
func (s *Snapshot) upstream(r *Release, env string) gate.Upstream {
	record, step := s.Record(env), r.Steps[env]
	upstream := gate.Upstream{LiveAt: liveAt(step), VerifiedAt: verifiedAt(step)}
	if own := record.Of(r.Bundle); own != nil && ledger.Verified(own) && own.CompletedAt != nil && (step == nil || r.recalled || own.Environment != env) {
		upstream = gate.Upstream{LiveAt: own.CompletedAt.Add(time.Second), VerifiedAt: own.CompletedAt.Time}
	}
	if step == nil && s.startsAfter(r, env) {
		upstream = s.soaked(r, env)
	}
	for e := range record.Backward() {
		switch {
		case upstream.RecentSuccesses+upstream.RecentFailures == recentReleases:
			return upstream
		case ledger.Verified(e):
			if upstream.RecentSuccesses++; upstream.LastPromotedAt.IsZero() && e.CompletedAt != nil {
				upstream.LastPromotedAt = e.CompletedAt.Time
			}
		case e.Phase == v1alpha1.StepFailed:
			upstream.RecentFailures++
		}
	}
	return upstream
}

// verifiedAt is zero for a promotion that is not verified.
func verifiedAt(step *v1alpha1.PromotionStep) time.Time {
	if step.Phase() != v1alpha1.StepVerified || step.Status.CompletedAt == nil {
		return time.Time{}
	}
	return step.Status.CompletedAt.Time
}

// liveAt returns when a release was first healthy, or, where that is not checked,
// when it was deployed. The API keeps whole seconds, so it is rounded up: what
// was measured earlier in that second must not count.
func liveAt(step *v1alpha1.PromotionStep) time.Time {
	if !step.Written() {
		return time.Time{}
	}
	var live time.Time
	for _, record := range step.Status.Steps {
		if slices.Contains([]string{StepGitPush, StepWaitForMerge, StepApply, StepHealthCheck}, record.Name) {
			if record.State != v1alpha1.StateSucceeded || record.CompletedAt == nil {
				return time.Time{}
			}
			live = record.CompletedAt.Add(time.Second)
		}
	}
	return live
}

// PullRequest returns the state of the present attempt's pull request, or nil.
func (r *Release) PullRequest(env string) *v1alpha1.PRStatus {
	step := r.Steps[env]
	for _, pr := range r.PullRequests {
		if step != nil && pr.Spec.Environment == env && pr.Spec.Attempt == step.Status.Attempt {
			return pr
		}
	}
	return nil
}
