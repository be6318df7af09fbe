package promotion

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion/gate"
)

// Samples are the MetricChecks that releases wait on, each with the earliest time
// at which a sample counts for all of them.
type Samples map[Sample]time.Time

// Sample names a MetricCheck, and what the variables of its query stand for.
type Sample struct {
	types.NamespacedName
	v1alpha1.MetricSubject
}

// Samples returns the MetricChecks that must be sampled for the releases to go on.
func (s *Snapshot) Samples(now time.Time) Samples {
	samples := Samples{}
	want := func(r *Release, env string, gates []*v1alpha1.PolicyGate) {
		for _, g := range gates {
			for _, name := range gate.Metrics(g.Spec.GateRule) {
				input := s.GateInput(r, env, g, now)
				check, since := Sample{NamespacedName: types.NamespacedName{Namespace: g.Namespace, Name: name}}, input.MetricsSince
				if i := slices.IndexFunc(input.Metrics, func(m v1alpha1.MetricCheck) bool { return m.Name == name }); i >= 0 {
					check.MetricSubject = input.MetricSubject(&input.Metrics[i])
				}
				if known, ok := samples[check]; !ok || since.After(known) {
					samples[check] = since
				}
			}
		}
	}
	for _, r := range s.Releases {
		if r.Graph == nil {
			continue
		}
		for _, node := range r.Graph.Spec.Nodes {
			switch env, step := node.Name, r.Steps[node.Name]; {
			case !node.IsEnvironment():
			case s.entering(r, node):
				want(r, env, s.GatesFor(r, env, v1alpha1.GatePreDeploy))
				for _, skipped := range r.Bundle.Spec.Intent.SkipEnvironments {
					want(r, skipped, s.skipPermissions(skipped))
				}
			case step.Phase().Running():
				want(r, env, s.BypassedGates(r, env))
				if !liveAt(step).IsZero() {
					want(r, env, s.GatesFor(r, env, v1alpha1.GatePostDeploy))
				}
			}
		}
	}
	return samples
}

// entering reports whether a release has come to an environment's node and has yet to write there.
func (s *Snapshot) entering(r *Release, node v1alpha1.GraphNode) bool {
	step := r.Steps[node.Name]
	if s.revived(r, node.Name) {
		return s.Replaced(r, node.Name) == nil
	}
	return !step.Phase().Finished() && !step.Written() && r.abandonedAt() == "" && r.arrived(node)
}

func (s *Snapshot) skipPermissions(env string) []*v1alpha1.PolicyGate {
	return slices.DeleteFunc(s.applying(env, nil), func(g *v1alpha1.PolicyGate) bool { return !g.Spec.SkipPermission || !s.Organisational(g) })
}
