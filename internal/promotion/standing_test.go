package promotion_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/ledger"
)

func TestAFailureIsReportedUntilAGoodReleaseFollowsItsRollback(t *testing.T) {
	p := newPast("api:1")
	want := func(when, bundle string) {
		t.Helper()
		got := p.Environments()[1].RolledBack
		if (got != nil) != (bundle != "") || got != nil && (got.Bundle != bundle || got.Rollback != "back") {
			t.Errorf("%s: got %+v, want %q", when, got, bundle)
		}
	}
	p.write(p.release("api:2"), "prod", v1alpha1.StepFailed)
	rollback := p.rollback("back", "prod")
	want("while the rollback waits", "")
	p.write(rollback, "prod", v1alpha1.StepVerified)
	want("after the rollback", "api:2")
	p.write(p.release("api:3"), "prod", v1alpha1.StepFailed)
	want("after another failure", "api:2")
	p.write(p.release("api:4"), "prod", v1alpha1.StepVerified)
	want("after a good release", "")
}

func TestAnEntrySaysWhenItsChangeLanded(t *testing.T) {
	p := newPast()
	r := p.release("api:1")
	p.write(r, "prod", v1alpha1.StepVerified)
	proposed, merged := p.tick(), p.tick()
	r.Steps["prod"].Status.Steps = []v1alpha1.StepStatus{{Name: "git-push", CompletedAt: proposed}, {Name: "wait-for-merge", CompletedAt: merged}, {Name: "bake", CompletedAt: p.tick()}}
	if got := p.Record("prod").Head().LandedAt; !got.Equal(merged) {
		t.Errorf("got %v, want the merge at %v", got, merged)
	}
}

func TestWhatAnEnvironmentLacksOfTheOneBefore(t *testing.T) {
	p := newPast("api:1 web:1")
	want := func(when string, names ...string) {
		t.Helper()
		var got []string
		for _, e := range p.Record("prod").Lacks(p.Record("test")) {
			got = append(got, e.Name)
		}
		if !slices.Equal(got, names) {
			t.Errorf("%s: prod lacks %q, want %q", when, got, names)
		}
	}
	want("at first")
	p.release("api:2")
	web, api := p.release("web:2"), p.release("api:3")
	want("with three releases in test", "api:3", "web:2", "api:2")
	p.write(api, "prod", v1alpha1.StepVerified)
	want("once the newest has passed the older one of its image", "web:2")
	p.write(web, "prod", v1alpha1.StepFailed)
	want("after a failure", "web:2")
	p.write(web, "prod", v1alpha1.StepVerified)
	want("after its retry")

	p.write(p.release("web:3"), "prod", v1alpha1.StepVerified)
	p.write(p.rollback("back", "prod"), "prod", v1alpha1.StepVerified)
	want("after a rollback of prod", "web:3")
	p.write(p.rollback("back too", "test"), "test", v1alpha1.StepVerified)
	want("after a rollback of both")

	found := ledger.Record{Entries: []ledger.Entry{{Name: "git-1", Found: true, Artifacts: web.Artifacts()}}}
	if got := (ledger.Record{}).Lacks(found); len(got) > 0 {
		t.Errorf("an environment that nobody has read lacks what was only found in another: %+v", got)
	}
}

func TestAFailureStandsUntilItsOwnImageIsReleasedAgain(t *testing.T) {
	p := newPast("api:1 web:1")
	p.write(p.release("api:2"), "prod", v1alpha1.StepFailed)
	for _, step := range []struct {
		release string
		failed  int
	}{{"web:2", 1}, {"api:3", 0}} {
		p.write(p.release(step.release), "prod", v1alpha1.StepVerified)
		if got := p.Environments()[1].Failed; len(got) != step.failed || len(got) > 0 && got[0].Bundle != "api:2" {
			t.Errorf("after %s: got %+v", step.release, got)
		}
	}
}

func TestAnEnvironmentLacksAVersionThatItOnlyHadEarlier(t *testing.T) {
	p := newPast("api:1", "api:2")
	p.release(" api:1")
	if got := p.Record("prod").Lacks(p.Record("test")); len(got) != 1 {
		t.Errorf("test runs 1 and prod runs 2, and prod lacks %+v", got)
	}
}

func TestNoRollbackIsAnnouncedThatWouldLeaveTheChart(t *testing.T) {
	p := newPast("api:1")
	r := p.add(&v1alpha1.Bundle{Spec: v1alpha1.BundleSpec{Charts: []v1alpha1.ChartVersion{{Repository: "oci://registry.example/shop", Version: "1.1.0"}}}}, "prod")
	r.Bundle.Name = "chart"
	p.write(r, "prod", v1alpha1.StepFailed)
	prod := &v1alpha1.Environment{Name: "prod", OnHealthFailure: v1alpha1.FailureRollback}
	if got := p.Aftermath(r, prod, promotion.ReasonHealthTimeout); !strings.Contains(got, "no earlier good release") {
		t.Errorf("it says %q", got)
	}
}
