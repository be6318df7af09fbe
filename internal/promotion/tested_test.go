package promotion_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/artifact"
)

func TestRouteAfterAnEnvironment(t *testing.T) {
	var environments []v1alpha1.Environment
	const all = "[{name: test}, {name: staging}, {name: perf, dependsOn: [test]}, {name: demo, dependsOn: [test]}, {name: canary, dependsOn: [staging, perf]}, {name: prod}]"
	if err := yaml.UnmarshalStrict([]byte(all), &environments); err != nil {
		t.Fatal(err)
	}
	whole, _ := promotion.NewRoute(environments)
	for _, tc := range []struct{ why, intent, want string }{
		{"what else prod waits for is not skipped", "{startAfter: staging}", "perf canary<perf prod<canary"},
		{"all that came before is", "{startAfter: canary}", "prod"},
		{"a target ends it", "{startAfter: staging, targetEnvironment: canary}", "perf canary<perf"},
		{"a skip is still a skip", "{startAfter: staging, skipEnvironments: [perf]}", "canary prod<canary skips perf"},
		{"the target must come after", "{startAfter: staging, targetEnvironment: demo}", "the target demo does not come after staging"},
		{"the last has nothing after it", "{startAfter: prod}", "no environment comes after prod"},
		{"an unknown name is named", "{startAfter: qa}", `intent.startAfter "qa" is not one of test, staging, perf, demo, canary, prod`},
	} {
		var intent v1alpha1.Intent
		if err := yaml.UnmarshalStrict([]byte(tc.intent), &intent); err != nil {
			t.Fatal(err)
		}
		route, err := whole.For(intent)
		got := describe(route, err)
		if err == nil && len(route.Skipped) > 0 {
			got += " skips " + strings.Join(route.Skipped, ",")
		}
		if got != tc.want {
			t.Errorf("%s: got %q, want %q", tc.why, got, tc.want)
		}
	}
}

var stagingBegan = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)

// artifactsIn reads images as NAME:TAG, and config commits as their IDs.
func artifactsIn(words []string) (set artifact.Set) {
	for _, word := range words {
		for _, kind := range []string{"config ", "chart ", "image "} {
			if a, ok := artifact.Parse(kind + word); ok {
				set = append(set, a)
				break
			}
		}
	}
	return set
}

// staged returns a Pipeline whose staging and prod have had some entries, an hour apart. Each
// is a verdict and its artifacts, and a rollback goes back to the first.
func staged(staging, prod string) *promotion.Snapshot {
	s := &promotion.Snapshot{Name: types.NamespacedName{Namespace: "team", Name: "shop"}, Pipeline: &v1alpha1.Pipeline{Spec: v1alpha1.PipelineSpec{
		Git: v1alpha1.Git{URL: "https://git.example.test/deploy"}, Environments: []v1alpha1.Environment{{Name: "staging"}, {Name: "prod"}},
	}}}
	for env, story := range map[string]string{"staging": staging, "prod": prod} {
		l := s.Ledger(s.Plan(env))
		for i, text := range strings.FieldsFunc(story, func(r rune) bool { return r == ';' }) {
			words := strings.Fields(text)
			e := v1alpha1.LedgerEntry{
				Name: fmt.Sprint("e", i), Environment: env, Artifacts: artifactsIn(words[1:]), Phase: v1alpha1.StepVerified,
				CompletedAt: &metav1.Time{Time: stagingBegan.Add(time.Duration(i) * time.Hour)},
			}
			switch words[0] {
			case "found":
				e.Found, e.Phase = true, ""
			case "failed":
				e.Phase = v1alpha1.StepFailed
			case "undone":
				e.RolledBack = true
				l.Record.Holds = append(l.Record.Holds, v1alpha1.Hold{Artifacts: e.Artifacts, By: "back", At: *e.CompletedAt})
			case "back":
				e.Restores = "e0"
			}
			l.Record.Entries = append(l.Record.Entries, e)
		}
		s.Ledgers = append(s.Ledgers, l)
	}
	return s
}

func afterStaging(artifacts string) *promotion.Release {
	spec := artifactsIn(strings.Fields(artifacts)).Spec()
	spec.Intent.StartAfter = "staging"
	return promotion.NewRelease(&v1alpha1.Bundle{ObjectMeta: metav1.ObjectMeta{Name: "set"}, Spec: *spec})
}

func TestWhatATestedSetCarries(t *testing.T) {
	for _, tc := range []struct{ why, staging, prod, want string }{
		{"the latest of each image", "ok web:1 worker:1; ok worker:2; ok web:2", "", "web:2, worker:2"},
		{"a chart goes with them", "ok web:1; ok oci://r.example/shop@1.0.0; ok oci://r.example/shop@1.1.0", "", "web:1, oci://r.example/shop@1.1.0"},
		{"what was never released is named", "found web:0 cache:7; ok web:1", "", "web:1; cache:7: found in Git, and never released to staging"},
		{"a failure is not live", "ok web:1; failed web:2", "", "web:1"},
		{"nor is what was rolled back", "ok web:1; undone web:2; back web:1; ok worker:1", "", "worker:1, web:1"},
		{"the rest ran beside a hotfix", "ok web:1; found web:fix; ok worker:1", "", "staging has web:fix, which no release has verified"},
		{"or beside a failure", "ok web:1; failed web:2; ok worker:1", "", "staging has web:2, which no release has verified"},
		{"a rollback verifies no release", "found web:0; failed web:1; back web:0", "", "nothing that is live in staging"},
		{"nor does an empty Ledger", "", "", "nothing that is live in staging"},
		{"the config commit that prod lacks", "ok aaaaaaa; ok web:1 bbbbbbb; ok web:2", "ok aaaaaaa", "web:2, bbbbbbb"},
		{"none that was taken out", "ok web:1; ok aaaaaaa; undone web:2; back web:1", "", "web:1"},
		{"two cannot go at once", "ok aaaaaaa; ok bbbbbbb", "", "staging has the config commits aaaaaaa, bbbbbbb"},
	} {
		s := staged(tc.staging, tc.prod)
		tested, block := s.TestedSet(v1alpha1.Intent{StartAfter: "staging"})
		if block != nil {
			if !strings.HasPrefix(block.Message, tc.want) {
				t.Errorf("%s: got %q, want %q", tc.why, block.Message, tc.want)
			}
			continue
		}
		if got := strings.Join(append([]string{artifact.Of(&tested.Spec).String()}, tested.LeftOut...), "; "); got != tc.want {
			t.Errorf("%s: got %q, want %q", tc.why, got, tc.want)
		}
		if _, block := s.Route(promotion.NewRelease(&v1alpha1.Bundle{Spec: tested.Spec})); block != nil {
			t.Errorf("%s: the controller would refuse it: %s", tc.why, block.Message)
		}
	}
}

func TestOnlyTheLedgerLetsABundleStartLate(t *testing.T) {
	digest := "@sha256:" + strings.Repeat("a", 64)
	for _, tc := range []struct{ why, staging, bundle, want string }{
		{"staging may have moved on", "ok web:1; ok worker:1; ok web:2", "web:1 worker:1", ""},
		{"one artifact is unknown", "ok web:1 worker:1", "web:1 worker:2", "has not verified worker:2, or has rolled it back; it has worker:1"},
		{"a digest hides behind a verified tag", "ok web:1", "web:1" + digest, "has not verified"},
		{"a tag has lost its digest", "ok web:1" + digest, "web:1", "has not verified"},
		{"it was only found", "found web:1", "web:1", "has not verified"},
		{"and then restored", "found web:1; ok web:2; back web:1", "web:1", "has not verified"},
		{"it failed", "failed web:1", "web:1", "has not verified"},
		{"it was rolled back", "ok web:1; undone web:2; back web:1", "web:2", "has rolled it back"},
		{"they never met", "ok web:1 worker:1; ok web:2 worker:2", "web:1 worker:2", "at one time"},
		{"a config commit rides along", "ok web:1", "web:1 aaaaaaa", "has not verified aaaaaaa"},
	} {
		block := staged(tc.staging, "").Admit(afterStaging(tc.bundle), "prod", stagingBegan)
		if (block == nil) != (tc.want == "") || block != nil && (block.Reason != promotion.ReasonNotTested || !strings.Contains(block.Message, tc.want)) {
			t.Errorf("%s: got %+v, want %q", tc.why, block, tc.want)
		}
	}
}

func TestATestedSetSoaksFromItsLastPart(t *testing.T) {
	s, r := staged("ok web:1; ok worker:1", ""), afterStaging("web:1 worker:1")
	s.Gates = []v1alpha1.PolicyGate{{Spec: v1alpha1.PolicyGateSpec{GateRule: v1alpha1.GateRule{
		Expression: "bundle.upstreamSoakMinutes >= 30 && upstream['staging'].soakMinutes >= 30 && bundle.intent.startAfter == 'staging'",
	}}}}
	for minutes, open := range map[int]bool{89: false, 90: true} {
		if block := s.Admit(r, "prod", stagingBegan.Add(time.Duration(minutes)*time.Minute)); (block == nil) != open {
			t.Errorf("after %d minutes: %+v", minutes, block)
		}
	}
}

func TestARollbackOfOnePartHoldsATestedSetThatHasStarted(t *testing.T) {
	s, r := staged("ok web:1 worker:1; undone web:2; back web:1", ""), afterStaging("web:2 worker:1")
	r.Graph = &v1alpha1.Graph{}
	if block := s.Admit(r, "prod", stagingBegan); block == nil || block.Reason != promotion.ReasonHeldBack {
		t.Errorf("got %+v", block)
	}
}
