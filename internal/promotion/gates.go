package promotion

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion/gate"
)

// recentReleases is how many verdicts upstream[env].recent*Count look back over.
const recentReleases = 10

// Policy is what may stand between a Pipeline's releases and its environments.
type Policy struct {
	// PolicyNamespaces hold the organisation's gates.
	PolicyNamespaces []string
	// Gates are those of the Pipeline's namespace and of the policy namespaces,
	// by namespace and name.
	Gates []v1alpha1.PolicyGate
	// Metrics are of the same namespaces.
	Metrics []v1alpha1.MetricCheck
	Windows []v1alpha1.ChangeWindow
	// Others are the Pipelines of the Pipeline's namespace that the gates name, itself perhaps among them.
	Others []v1alpha1.Pipeline
	// NamespaceLabels are those of the Pipeline's namespace.
	NamespaceLabels map[string]string
	// Hidden names what the reader was not allowed to see. The controller's
	// snapshots hide nothing.
	Hidden []string
}

// Answer is what a gate says to one release at one environment.
type Answer struct {
	gate.Result
	// Override is set where that, and not the expression, opens the gate.
	Override *v1alpha1.GateOverride
	// OpensAt is when time alone opens a closed gate. It is zero if it never does.
	OpensAt time.Time
	// Recheck is when to ask again if nothing else changes. It is zero for never.
	Recheck time.Time
}

// GatesAt returns the gates of one of the Pipeline's environments. A ChangeWindow
// that blocks by itself is among them, as a gate with no namespace.
func (s *Snapshot) GatesAt(env string) []*v1alpha1.PolicyGate {
	return slices.DeleteFunc(s.applying(env, nil), func(g *v1alpha1.PolicyGate) bool { return g.Spec.SkipPermission })
}

// GatesFor returns the gates that one release meets at an environment, before or
// after it is written.
func (s *Snapshot) GatesFor(r *Release, env string, when v1alpha1.GateTiming) []*v1alpha1.PolicyGate {
	return slices.DeleteFunc(s.applying(env, r.Steps[env]), func(g *v1alpha1.PolicyGate) bool {
		return g.Spec.SkipPermission || cmp.Or(g.Spec.When, v1alpha1.GatePreDeploy) != when || s.exempt(r, env, g)
	})
}

// ChangeRead returns the parts of a release's change that its gates at an environment read.
func (s *Snapshot) ChangeRead(r *Release, env string) (parts gate.Parts) {
	if !slices.ContainsFunc(s.Gates, func(g v1alpha1.PolicyGate) bool { return gate.ReadsChange(g.Spec.GateRule).Any() }) {
		return parts
	}
	for _, g := range slices.Concat(s.GatesFor(r, env, v1alpha1.GatePreDeploy), s.GatesFor(r, env, v1alpha1.GatePostDeploy)) {
		parts = parts.With(gate.ReadsChange(g.Spec.GateRule))
	}
	return parts
}

// Change returns what has been worked out of the release's change to an environment, or nil.
func (r *Release) Change(env string) *v1alpha1.Change {
	if step := r.Steps[env]; step != nil {
		return step.Status.Change
	}
	return nil
}

// BypassedGates returns the gates that were closed when the release's pull request
// into an environment was merged.
func (s *Snapshot) BypassedGates(r *Release, env string) []*v1alpha1.PolicyGate {
	step := r.Steps[env]
	return slices.DeleteFunc(s.GatesFor(r, env, v1alpha1.GatePreDeploy), func(g *v1alpha1.PolicyGate) bool {
		return step == nil || !slices.Contains(step.Status.Bypassed, GateID(g.Namespace, g.Name))
	})
}

// applying matches scopes against what the environment is set to write, and
// against the files that a promotion, if given, has found it really does.
func (s *Snapshot) applying(env string, step *v1alpha1.PromotionStep) []*v1alpha1.PolicyGate {
	if len(s.Gates)+len(s.Windows) == 0 {
		return nil
	}
	plan := s.planOf(env, step)
	if plan == nil {
		return nil
	}
	candidates := make([]*v1alpha1.PolicyGate, len(s.Gates))
	for i := range s.Gates {
		candidates[i] = &s.Gates[i]
	}
	for i := range s.Windows {
		if window := &s.Windows[i]; window.Spec.AppliesTo != nil {
			candidates = append(candidates, &v1alpha1.PolicyGate{
				ObjectMeta: metav1.ObjectMeta{Name: window.Name},
				Spec:       v1alpha1.PolicyGateSpec{GateRule: gate.WindowRule(window), AppliesTo: window.Spec.AppliesTo},
			})
		}
	}
	var written []string
	if step != nil {
		written = step.Status.Paths
	}
	return slices.DeleteFunc(candidates, func(g *v1alpha1.PolicyGate) bool { return !s.applies(g, plan, written) })
}

// planOf returns the plan that gates judge. Once a release is written that is the
// one it followed, so that no later edit can take it out of a gate's scope.
func (s *Snapshot) planOf(env string, step *v1alpha1.PromotionStep) *v1alpha1.Plan {
	switch {
	case s.Pipeline == nil:
		return nil
	case step.Written() && step.Status.Plan != nil:
		return step.Status.Plan
	case s.Pipeline.Environment(env) == nil:
		return nil
	}
	return &v1alpha1.Plan{Git: s.Pipeline.Spec.Git, Environment: *s.Pipeline.Environment(env)}
}

func (s *Snapshot) applies(g *v1alpha1.PolicyGate, plan *v1alpha1.Plan, written []string) bool {
	env := &plan.Environment
	place := gate.Place{
		Environment:     env.Name,
		Placement:       cmp.Or(env.Placement, v1alpha1.ManagementPlane),
		Repo:            plan.Git.URL,
		Branch:          plan.Git.Branch,
		Paths:           append([]string{env.Dir(), plan.DeployedDir(), path.Join(env.Dir(), valuesFile(env))}, written...),
		PipelineLabels:  s.Pipeline.Labels,
		NamespaceLabels: s.NamespaceLabels,
	}
	if g.Spec.SkipPermission {
		// An unknown branch matches any, which is safe for a guard and not for a permission.
		place.Branch = cmp.Or(place.Branch, "HEAD")
	}
	if gate.Applies(g, place) {
		return true
	}
	place.Branch = plan.RenderedBranch()
	return plan.Layout() == v1alpha1.LayoutBranch && gate.Applies(g, place)
}

// Organisational reports whether a gate is the organisation's and not a team's.
func (p *Policy) Organisational(g *v1alpha1.PolicyGate) bool {
	return g.Namespace == "" || slices.Contains(p.PolicyNamespaces, g.Namespace)
}

// Ask evaluates a gate for a release at one of the Pipeline's environments.
func (s *Snapshot) Ask(r *Release, env string, g *v1alpha1.PolicyGate, now time.Time) Answer {
	input := s.GateInput(r, env, g, now)
	var answer Answer
	badScope := gate.CheckScope(g)
	if badScope != nil {
		answer.Invalid, answer.Reason = true, badScope.Error()
	} else {
		answer.Result = r.evaluate(env, g, input)
	}
	if answer.Open {
		return answer
	}

	if override := r.override(env, g, now); override != nil {
		answer.Open, answer.Invalid, answer.Override, answer.Recheck = true, false, override, override.Spec.ExpiresAt.Time
		answer.Reason = fmt.Sprintf("overridden by %s until %s: %s",
			Actor(override.Spec.CreatedBy), override.Spec.ExpiresAt.UTC().Format(time.RFC3339), override.Spec.Reason)
		return answer
	}
	if badScope != nil || g.Spec.Verify != nil && !r.signed(env, g).Open {
		return answer
	}
	if at, ok := gate.NextChange(g.Spec.GateRule, input); ok {
		answer.OpensAt = at
	}
	if at, ok := gate.NextLook(g.Spec.GateRule, input); ok {
		answer.Recheck = at
	}
	return answer
}

// Follow is [Snapshot.Ask] that also works out when an open gate may close, which
// costs a search through time.
func (s *Snapshot) Follow(r *Release, env string, g *v1alpha1.PolicyGate, now time.Time) Answer {
	answer := s.Ask(r, env, g, now)
	if answer.Open && answer.Override == nil {
		if at, ok := gate.NextLook(g.Spec.GateRule, s.GateInput(r, env, g, now)); ok {
			answer.Recheck = at
		}
	}
	return answer
}

func (r *Release) override(env string, g *v1alpha1.PolicyGate, now time.Time) *v1alpha1.GateOverride {
	for _, override := range r.Overrides {
		if now.Before(override.Spec.ExpiresAt.Time) && Overrides(override, env, g.Namespace, g.Name) {
			return override
		}
	}
	return nil
}

// Overrides reports whether an override is for a gate at an environment, in force or not.
func Overrides(override *v1alpha1.GateOverride, env, namespace, name string) bool {
	ref := override.Spec.Gate
	ref.Namespace = cmp.Or(ref.Namespace, override.Namespace)
	if ref.Kind == "ChangeWindow" {
		ref.Namespace = ""
	}
	return override.Spec.Environment == env && ref.Name == name && ref.Namespace == namespace
}

// Reconsider evaluates one of the release's gate instances. It returns false
// where the recorded answer stands, or the instance is about to be replaced.
func (s *Snapshot) Reconsider(r *Release, instance *v1alpha1.PolicyGateInstance, now time.Time) (Answer, bool) {
	env, bound := instance.Spec.Environment, instance.Spec.Gate
	overtaken := r.overtook(instance)
	if r.settled(env, &bound) && !overtaken {
		return Answer{}, false
	}
	for _, g := range s.GatesFor(r, env, timing(&bound)) {
		switch {
		case bind(g) != bound:
		case overtaken:
			answer := s.Ask(r, env, g, now)
			return answer, answer.Open
		default:
			return s.Follow(r, env, g, now), true
		}
	}
	return Answer{}, false
}

// overtook reports whether the verdict, or the write of a change that was built a moment before,
// came before the record of the answer that allowed it.
func (r *Release) overtook(instance *v1alpha1.PolicyGateInstance) bool {
	g, step := &instance.Spec.Gate, r.Steps[instance.Spec.Environment]
	switch {
	case instance.Status.Ready:
		return false
	case timing(g) == v1alpha1.GatePostDeploy:
		return step.Phase() == v1alpha1.StepVerified
	}
	return step.Written() && step.Status.Change != nil && !slices.Contains(step.Status.Bypassed, GateID(g.Namespace, g.Name)) && gate.ReadsChange(g.GateRule).Any()
}

// Answered reports whether every gate instance of the release has its last answer.
func (r *Release) Answered() bool {
	for _, instance := range r.Gates {
		if !r.settled(instance.Spec.Environment, &instance.Spec.Gate) || r.overtook(instance) {
			return false
		}
	}
	return true
}

// settled reports whether a gate can no longer affect the release at an environment.
func (r *Release) settled(env string, g *v1alpha1.BoundGate) bool {
	step := r.Steps[env]
	return step.Phase().Finished() ||
		step.Written() && timing(g) == v1alpha1.GatePreDeploy && !slices.Contains(step.Status.Bypassed, GateID(g.Namespace, g.Name))
}

// GateID names a gate among all others.
func GateID(namespace, name string) string { return namespace + "/" + name }

func timing(g *v1alpha1.BoundGate) v1alpha1.GateTiming { return cmp.Or(g.When, v1alpha1.GatePreDeploy) }

func bind(g *v1alpha1.PolicyGate) v1alpha1.BoundGate {
	return v1alpha1.BoundGate{Name: g.Name, Namespace: g.Namespace, GateRule: g.Spec.GateRule}
}

// Actor names whoever made an object. Only a cluster's administrator may leave
// that out.
func Actor(createdBy string) string { return cmp.Or(createdBy, "a cluster administrator") }
