package server_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	testingclock "k8s.io/utils/clock/testing"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/server/web"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

func TestABundleThatCannotStartIsNoticedAndFound(t *testing.T) {
	tm := newTeam(t)
	tm.Pipeline("maxConcurrentPromotions: 1\n" + scenario.Unchecked("prod, approval: manual"))
	tm.NamedPipeline("calm", unchecked)
	r := tm.reader()
	tm.AwaitAt(tm.Release("1.0"), "prod", "WaitingForApproval")
	tm.Release("2.0-astray", "intent: {targetEnvironment: prdo}")
	tm.Bundle("shpo", []string{scenario.Image + ":3.0-misspelt"})
	tm.Bundle(scenario.App, []string{"registry.example/other:4.0-queued"})

	for version, cause := range map[string]string{"2.0-astray": "prdo", "3.0-misspelt": "create that Pipeline", "4.0-queued": "maxConcurrentPromotions"} {
		r.sees("/", "attention", version, cause)
		r.sees("/?q="+version, "attention", version).without("/calm")
		r.asks("/api/v1/notices?namespace="+tm.Namespace, version)
	}
	r.sees("/", "pipelines", "All 2 ", "!shpo")
	r.sees(tm.page(), "attention", "2.0-astray", "4.0-queued", "!3.0-misspelt")
}

func TestAReleaseThatNeedsAPersonIsListedWhateverFollowsIt(t *testing.T) {
	for why, tc := range map[string]struct{ supersede, first, newer, waitsFor string }{
		"a gate holds the newer one":     {"", "registry.example/shop:1.0", "gated", promotion.ReasonGateBlocked},
		"supersede is never":             {", supersede: never", "registry.example/shop:1.0", "2.0", promotion.ReasonWaitingForTurn},
		"the newer one has fewer images": {"", "registry.example/shop:1.0 registry.example/cart:1.0", "2.0", promotion.ReasonWaitingForTurn},
	} {
		t.Run(why, func(t *testing.T) {
			tm := newTeam(t)
			tm.Repo.Commit(t, "Add the cart", map[string]string{"base/deployment.yaml": scenario.Deployment("shop", scenario.Image+":0.1", "registry.example/cart:0.1")})
			tm.Object("PolicyGate", "signed-off", "expression: bundle.version != 'gated'")
			tm.Pipeline(scenario.Unchecked("prod, approval: pr-review" + tc.supersede))
			r, first := tm.reader(), tm.Bundle(scenario.App, strings.Fields(tc.first))
			tm.AwaitAt(first, "prod", "WaitingForApproval")
			tm.AwaitAt(tm.Release(tc.newer), "prod", tc.waitsFor)

			r.sees("/", "pipelines", tc.newer)
			for _, path := range []string{"/", tm.page()} {
				r.sees(path, "attention", "Needs approval shop 1.0 to prod", "!sluice approve").want(http.StatusOK, "/approve?bundle="+first)
			}
		})
	}
}

func TestAReleaseThatNothingTakesUpIsNoticed(t *testing.T) {
	tm := newTeam(t)
	tm.Pipeline("environments: [{name: test, placement: nowhere, apply: {}}]")
	tm.NamedPipeline("sharded", scenario.Unchecked("prod, shard: antarctica"))
	r := tm.reader()
	tm.Release("1.0")
	tm.Bundle("sharded", []string{scenario.Image + ":2.0"})
	r.site, _ = tm.site(web.Options{Tokens: true, Clock: testingclock.NewFakeClock(time.Now().Add(10*time.Minute + 30*time.Second))})

	for path, words := range map[string]string{tm.page(): "nowhere", "/pipelines/" + tm.Namespace + "/sharded": "--shard=antarctica"} {
		r.sees("/", "attention", words, "m ago")
		r.sees(path, "attention", words, "m ago")
		r.asks(r.site+"/api/v1"+path+"/explain", words)
	}
	r.sees("/", "pipelines", "!Promoting", "Moving 0")
}

func TestAFailureThatWasRolledBackStaysUntilAGoodReleaseFollows(t *testing.T) {
	tm := newTeam(t)
	tm.Repo.Commit(t, "Give up on a rollout sooner", map[string]string{
		"base/deployment.yaml": strings.Replace(scenario.Deployment("shop", scenario.Image+":0.1"), "spec:\n", "spec:\n  progressDeadlineSeconds: 8\n", 1),
	})
	tm.Grant("default", "edit")
	tm.Pipeline("environments: [{name: prod, apply: {}, onHealthFailure: rollback}]")
	r := tm.reader()
	tm.Await(tm.Release("1.0"), v1alpha1.BundleVerified)
	bad := tm.Await(tm.Release("2.0-broken"), v1alpha1.BundleFailed).Name

	r.sees(tm.promotion(bad, "prod"), "verdict", "Failed, rolled back", "The rollback to 1.0 : Verified", "!rolling back")
	rollback := tm.Await(tm.Snapshot().Releases[2].Bundle.Name, v1alpha1.BundleVerified).Name
	for _, path := range []string{"/", tm.page()} {
		r.sees(path, "attention", "Failed, rolled back shop 2.0-broken in prod", "ImagePullBackOff", "See the rollback").want(http.StatusOK, tm.promotion(rollback, "prod"))
	}
	r.asks(tm.api(), `"kind":"RolledBack"`, `"undoneBy":"`+rollback)

	tm.Await(tm.Release("3.0"), v1alpha1.BundleVerified)
	r.sees("/", "pipelines", "3.0", "Need attention 0", "!broken")
}

func TestAGateThatWasOverriddenSaysSoAfterwards(t *testing.T) {
	tm := newTeam(t)
	tm.Object("PolicyGate", "freeze", "expression: 'false'")
	tm.Pipeline(scenario.Unchecked("prod"))
	r, bundle := tm.reader(), tm.Release("1.0")
	tm.AwaitAt(bundle, "prod", promotion.ReasonGateBlocked)
	r.does("override", "environment=prod&gate=freeze&reason=the+shop+is+down")
	tm.Await(bundle, v1alpha1.BundleVerified)

	r.sees(tm.promotion(bundle, "prod"), "gates", "Overridden freeze", "the shop is down", "!Open")
	r.sees(tm.page()+"?bundle="+bundle, "graph", "Gate freeze: Overridden")
}
