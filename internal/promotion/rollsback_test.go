package promotion_test

import (
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion"
)

func TestRollsBack(t *testing.T) {
	type policies = []v1alpha1.RollbackPolicySpec
	for why, c := range map[string]struct {
		env       string
		policies  policies
		enabled   bool
		threshold int32
	}{
		"nothing asks for it":                    {"", nil, false, 3},
		"the shorthand":                          {"onHealthFailure: rollback", nil, true, 3},
		"an abort is no rollback":                {"onHealthFailure: abort", nil, false, 3},
		"a threshold alone only ends a bake":     {"autoRollback: {failureThreshold: 2}", nil, false, 2},
		"a policy for every environment":         {"", policies{{FailureThreshold: 5}}, true, 5},
		"a policy for this one":                  {"", policies{{Environment: "prod", FailureThreshold: 1}}, true, 1},
		"a policy for another":                   {"", policies{{Environment: "test", FailureThreshold: 5}}, false, 3},
		"another's threshold does not leak":      {"", policies{{Environment: "prod", FailureThreshold: 4}, {Environment: "test", FailureThreshold: 9}}, true, 4},
		"the narrower policy wins":               {"", policies{{Environment: "prod", FailureThreshold: 4}, {FailureThreshold: 2}}, true, 4},
		"the stricter of two equals wins":        {"", policies{{FailureThreshold: 2}, {FailureThreshold: 6}}, true, 2},
		"a policy sets the shorthand's":          {"onHealthFailure: rollback", policies{{FailureThreshold: 7}}, true, 7},
		"the environment's wins over a policy's": {"autoRollback: {failureThreshold: 2}", policies{{FailureThreshold: 7}}, true, 2},
	} {
		env, s := &v1alpha1.Environment{Name: "prod"}, &promotion.Snapshot{}
		if err := yaml.UnmarshalStrict([]byte(c.env), env); err != nil {
			t.Fatal(err)
		}
		for _, spec := range c.policies {
			s.RollbackPolicies = append(s.RollbackPolicies, v1alpha1.RollbackPolicy{Spec: spec})
		}
		if enabled, threshold := s.RollsBack(env); enabled != c.enabled || threshold != c.threshold {
			t.Errorf("%s: got %t and %d, want %t and %d", why, enabled, threshold, c.enabled, c.threshold)
		}
	}
}
