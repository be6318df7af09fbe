package ops

import (
	"slices"
	"time"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/gate"
)

// GateCheck is one gate's answer for one release.
type GateCheck struct {
	// Namespace is empty for a ChangeWindow that blocks by itself.
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	v1alpha1.GateRule
	Open bool `json:"open"`
	// Invalid is true where the gate is closed because it cannot be evaluated.
	Invalid bool `json:"invalid,omitempty"`
	// Pending is true where there is no answer yet.
	Pending bool `json:"pending,omitempty"`
	// Recorded is true where the answer is the controller's last, and was not worked out now.
	Recorded bool `json:"recorded,omitempty"`
	// Bypassed is true where the change was merged while the gate was closed.
	Bypassed bool   `json:"bypassed,omitempty"`
	Reason   string `json:"reason"`
	// Values are what the expression read.
	Values []v1alpha1.GateValue `json:"values"`
	// OpensAt is set where the release is at a closed gate that time alone opens.
	OpensAt time.Time `json:"opensAt,omitzero"`
	// Override is set where that, and not the expression, opens the gate.
	Override *Override `json:"override,omitempty"`
}

// Override is a person's word that opens a gate.
type Override struct {
	By        string    `json:"by"`
	Reason    string    `json:"reason"`
	ExpiresAt time.Time `json:"expiresAt"`
}

func newOverride(o *v1alpha1.GateOverride) Override {
	return Override{By: promotion.Actor(o.Spec.CreatedBy), Reason: o.Spec.Reason, ExpiresAt: o.Spec.ExpiresAt.UTC()}
}

// ID names the gate among all others, as [OverrideRequest] takes it.
func (g GateCheck) ID() string { return promotion.GateID(g.Namespace, g.Name) }

// Closed reports whether the gate has answered no.
func (g GateCheck) Closed() bool { return !g.Open && !g.Pending }

// gates returns the answers of the gates that the release meets here. They are
// worked out now, unless the gate has had its say or some policy is hidden from
// the caller: an answer from part of the facts could be wrong either way.
func (t target) gates() []GateCheck {
	checks, step, hidden := []GateCheck{}, t.step(), len(t.Hidden) > 0
	bypassed := func(namespace, name string) bool {
		return step != nil && slices.Contains(step.Status.Bypassed, promotion.GateID(namespace, name))
	}
	over := func(namespace, name string, when v1alpha1.GateTiming) bool {
		if when != v1alpha1.GatePostDeploy && t.awaitsRetry() {
			return false
		}
		return step.Phase().Finished() || step.Written() && when != v1alpha1.GatePostDeploy && !bypassed(namespace, name)
	}

	if t.release.Graph != nil {
		for _, node := range t.release.Graph.Spec.Nodes {
			if g := node.Gate; g != nil && node.Environment == t.env && (hidden || over(g.Namespace, g.Name, g.When)) {
				checks = append(checks, t.recordedCheck(g, t.release.Gates[node.Name]))
			}
		}
	}
	for _, g := range t.meets() {
		if !hidden && !over(g.Namespace, g.Name, g.Spec.When) {
			checks = append(checks, t.check(g))
		}
	}
	for i := range checks {
		checks[i].Bypassed = bypassed(checks[i].Namespace, checks[i].Name)
	}
	return checks
}

// meets returns the gates that the release meets here, of those that the caller may read.
func (t target) meets() []*v1alpha1.PolicyGate {
	return slices.Concat(t.GatesFor(t.release, t.env, v1alpha1.GatePreDeploy), t.GatesFor(t.release, t.env, v1alpha1.GatePostDeploy))
}

// check gives an opening time only once the release has arrived, since that can
// depend on when it does.
func (t target) check(g *v1alpha1.PolicyGate) GateCheck {
	if g.Spec.When == v1alpha1.GatePostDeploy && !t.step().Written() {
		check := unanswered(g.Namespace, g.Name, g.Spec.GateRule)
		check.Reason = "it is asked once the release is deployed"
		return check
	}
	answer := t.Ask(t.release, t.env, g, t.now)
	check := answered(g, answer)
	if parts := gate.ReadsChange(g.Spec.GateRule); answer.Awaiting && !parts.In(t.release.Change(t.env)) {
		check.Pending = true
	}
	behind := func(env string) bool { return t.release.Steps[env].Phase() != v1alpha1.StepVerified }
	if route, block := t.Route(t.release); block != nil || slices.ContainsFunc(route.Upstream[t.env], behind) {
		check.OpensAt = time.Time{}
	}
	return check
}

func unanswered(namespace, name string, rule v1alpha1.GateRule) GateCheck {
	return GateCheck{Namespace: namespace, Name: name, GateRule: rule, Pending: true, Reason: "it has not been asked", Values: []v1alpha1.GateValue{}}
}

func answered(g *v1alpha1.PolicyGate, answer promotion.Answer) GateCheck {
	check := GateCheck{
		Namespace: g.Namespace, Name: g.Name, GateRule: g.Spec.GateRule,
		Open: answer.Open, Invalid: answer.Invalid, Reason: answer.Reason,
		Values: append([]v1alpha1.GateValue{}, answer.Values...), OpensAt: answer.OpensAt.UTC(),
	}
	if o := answer.Override; o != nil {
		check.Override = new(newOverride(o))
	}
	return check
}

func (t target) recordedCheck(g *v1alpha1.BoundGate, instance *v1alpha1.PolicyGateInstance) GateCheck {
	check := unanswered(g.Namespace, g.Name, g.GateRule)
	if instance == nil || instance.Spec.Gate != *g || instance.Status.ObservedGeneration != instance.Generation {
		return check
	}
	status := &instance.Status
	check.Pending, check.Recorded = false, true
	check.Open, check.Invalid, check.Reason = status.Ready, condition.Of(instance).State == condition.Stalled, status.Reason
	check.Values, check.OpensAt = append(check.Values, status.Values...), timeOf(status.OpensAt)
	for _, o := range t.release.Overrides {
		if condition.Of(instance).Reason == promotion.ReasonGateOverridden && promotion.Overrides(o, t.env, g.Namespace, g.Name) &&
			(check.Override == nil || o.Spec.ExpiresAt.After(check.Override.ExpiresAt)) {
			check.Override = new(newOverride(o))
		}
	}
	return check
}
