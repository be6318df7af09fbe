package v1alpha1_test

import (
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

func TestEverySpellingOfHealthIsReadIntoOneForm(t *testing.T) {
	type target = v1alpha1.HealthTarget
	for why, c := range map[string]struct {
		environment string
		asked       v1alpha1.HealthType
		target      target
	}{
		"nothing is named":            {"health: {}", "resource", target{}},
		"a bare resource is a target": {"health: {resource: {}}", "resource", target{Kind: "Deployment"}},
		"a workload":                  {"health: {resource: {kind: DaemonSet, name: a}}", "resource", target{Kind: "DaemonSet", Name: "a"}},
		"argocd alone":                {"health: {argocd: {name: a, namespace: b}}", "argocd", target{Name: "a", Namespace: "b"}},
		"flux alone":                  {"health: {flux: {name: a}}", "flux", target{Name: "a"}},
		"argoRollouts alone":          {"health: {argoRollouts: {}}", "argoRollouts", target{}},
		"flagger alone":               {"health: {flagger: {name: a}}", "flagger", target{Name: "a"}},
		"an Application":              {"health: {resource: {kind: Application}}", "argocd", target{Kind: "Application"}},
		"a Kustomization":             {"health: {resource: {kind: Kustomization}}", "flux", target{Kind: "Kustomization"}},
		"a Rollout":                   {"health: {resource: {kind: Rollout}}", "argoRollouts", target{Kind: "Rollout"}},
		"a Canary":                    {"health: {resource: {kind: Canary}}", "flagger", target{Kind: "Canary"}},
		"spellings add up":            {"health: {resource: {kind: HelmRelease, namespace: b}, flux: {name: a}}", "flux", target{Kind: "HelmRelease", Name: "a", Namespace: "b"}},
		"a type takes resource":       {"health: {type: argocd, resource: {name: a}}", "argocd", target{Name: "a"}},
		"a delegate takes resource":   {"{delivery: {delegate: flagger}, health: {resource: {name: a}}}", "flagger", target{Name: "a"}},
		"no delegate says nothing":    {"{delivery: {delegate: none}, health: {flux: {}}}", "flux", target{}},

		"stored: the delegate wins":         {"{delivery: {delegate: flagger}, health: {type: argocd, resource: {name: a}}}", "flagger", target{}},
		"stored: the type wins":             {"health: {type: argocd, flagger: {name: a}}", "argocd", target{}},
		"stored: none wins":                 {"health: {type: none, argocd: {name: a}}", "none", target{}},
		"stored: flagger wins over a kind":  {"health: {flagger: {}, resource: {kind: Deployment, name: a}}", "flagger", target{Name: "a"}},
		"stored: flux wins over a resource": {"health: {type: flux, flux: {name: a}, resource: {name: b}}", "flux", target{Name: "a"}},
	} {
		var written v1alpha1.Environment
		if err := yaml.UnmarshalStrict([]byte(c.environment), &written); err != nil {
			t.Fatal(err)
		}
		defaulted := written
		if written.Health.Type == "" {
			defaulted.Health.Type = v1alpha1.HealthResource
		}
		for _, env := range []v1alpha1.Environment{written, defaulted} {
			if env.HealthType() != c.asked || env.HealthTarget() != c.target {
				t.Errorf("%s, with the type %q: got %s %+v, want %s %+v", why, env.Health.Type, env.HealthType(), env.HealthTarget(), c.asked, c.target)
			}
		}
	}
}
