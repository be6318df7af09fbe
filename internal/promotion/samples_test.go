package promotion_test

import (
	"maps"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion"
)

// metricGate adds an organisation gate of one environment, which reads the check of its own name.
func (p *past) metricGate(name, env string, rule v1alpha1.GateRule) {
	rule.Expression = "metrics." + name + ".value < 1"
	p.PolicyNamespaces = []string{"org"}
	p.Gates = append(p.Gates, v1alpha1.PolicyGate{
		ObjectMeta: metav1.ObjectMeta{Namespace: "org", Name: name},
		Spec:       v1alpha1.PolicyGateSpec{GateRule: rule, AppliesTo: &v1alpha1.Scope{Environments: []string{env}}},
	})
}

func TestEveryGateThatIsAskedHasItsMetricsSampled(t *testing.T) {
	p := newPast()
	p.metricGate("before", "prod", v1alpha1.GateRule{})
	p.metricGate("after", "prod", v1alpha1.GateRule{When: v1alpha1.GatePostDeploy})
	p.metricGate("skip", "test", v1alpha1.GateRule{SkipPermission: true})
	type checks = map[string]time.Time
	wantSampled := func(when string, want checks) {
		t.Helper()
		got := checks{}
		for check, since := range p.Samples(p.now) {
			got[check.String()] = since
		}
		if !maps.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", when, got, want)
		}
	}
	// goLive returns the first time at which a sample counts.
	goLive := func(step *v1alpha1.PromotionStep) time.Time {
		step.Status.Steps = []v1alpha1.StepStatus{{Name: promotion.StepHealthCheck, State: v1alpha1.StateSucceeded, CompletedAt: p.tick()}}
		return p.now.Add(time.Second)
	}

	r := p.release("api:1")
	upstream := goLive(r.Steps["test"])
	wantSampled("at the gate", checks{"org/before": upstream})
	p.write(r, "prod", v1alpha1.StepHealthChecking)
	wantSampled("while it rolls out", checks{})
	live := goLive(r.Steps["prod"])
	wantSampled("once it is live", checks{"org/after": live})
	r.Steps["prod"].Status.Bypassed = []string{"org/before"}
	wantSampled("merged past the gate", checks{"org/before": upstream, "org/after": live})
	p.write(r, "prod", v1alpha1.StepFailed)
	wantSampled("after its verdict", checks{})
	r.Actions = []*v1alpha1.PromotionAction{{Spec: v1alpha1.PromotionActionSpec{Action: v1alpha1.ActionRetry, Environment: "prod"}}}
	wantSampled("for a retry", checks{"org/before": upstream})
	p.write(p.release("api:2"), "prod", v1alpha1.StepVerified)
	wantSampled("for a retry that a newer release has made void", checks{})

	p.Releases = nil
	p.add(&v1alpha1.Bundle{Spec: v1alpha1.BundleSpec{Intent: v1alpha1.Intent{SkipEnvironments: []string{"test"}}}}, "prod")
	wantSampled("to skip", checks{"org/before": {}, "org/skip": {}})
}

func TestMetricCheckIsANodeBesideItsGate(t *testing.T) {
	p := newPast()
	p.metricGate("errors", "prod", v1alpha1.GateRule{})
	r := p.release("api:1")
	delete(r.Steps, "prod")
	wantNode := func(state v1alpha1.NodeState) {
		t.Helper()
		r.Graph.Spec, _ = p.Translate(r)
		nodes, want := r.Graph.Spec.Nodes, v1alpha1.BoundMetricCheck{Name: "errors", Namespace: "org", ReadBy: "prod/org/errors"}
		if len(nodes) != 4 || nodes[2].MetricCheck == nil || *nodes[2].MetricCheck != want || r.NodeStates()["prod/org/errors/errors"] != state {
			t.Fatalf("the nodes are %+v, in the states %v", nodes, r.NodeStates())
		}
		if environments := r.Summary().Environments; len(environments) != 2 {
			t.Errorf("the Bundle has the environments %+v", environments)
		}
	}
	wantNode(v1alpha1.NodeActive)
	if due := p.Due(r); len(due) != 1 || due[0].Gate == nil {
		t.Errorf("objects are made for %+v", due)
	}

	// It stays as a record, as its gate does.
	p.write(r, "prod", v1alpha1.StepVerified)
	p.Gates = nil
	wantNode(v1alpha1.NodeReady)
}

func TestTimeOpensNoGateWithAnInvalidScope(t *testing.T) {
	p := newPast()
	g := &v1alpha1.PolicyGate{Spec: v1alpha1.PolicyGateSpec{
		GateRule: v1alpha1.GateRule{Expression: "schedule.isWeekend"}, AppliesTo: &v1alpha1.Scope{Environments: []string{"["}},
	}}
	if answer := p.Ask(p.release("api:1"), "prod", g, p.now); !answer.Invalid || !answer.OpensAt.IsZero() {
		t.Errorf("got %+v", answer)
	}
}

func TestVerdictLeavesNoPostDeployGateClosed(t *testing.T) {
	p := newPast()
	p.Gates = []v1alpha1.PolicyGate{{Spec: v1alpha1.PolicyGateSpec{GateRule: v1alpha1.GateRule{Expression: "true", When: v1alpha1.GatePostDeploy}}}}
	r := p.release("api:1")
	instance := r.NewGateInstance(r.Graph.Spec.Nodes[len(r.Graph.Spec.Nodes)-1])
	p.write(r, "prod", v1alpha1.StepVerified)
	if answer, changed := p.Reconsider(r, instance, p.now); !changed || !answer.Open {
		t.Errorf("the record stays closed: %+v", answer)
	}
	instance.Status.Ready = true
	if _, changed := p.Reconsider(r, instance, p.now); changed {
		t.Error("the record is written again")
	}
}
