package promotion_test

import (
	"testing"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion"
)

func TestWhichSharedFilesProdRenders(t *testing.T) {
	at := func(commit string) *v1alpha1.SharedFiles { return &v1alpha1.SharedFiles{Commit: commit} }
	for why, c := range map[string]struct {
		// test and prod edit the statuses of the new release in test, and of the last one in prod.
		test, prod    func(*v1alpha1.PromotionStepStatus)
		commit, floor string
	}{
		"those that test ran": {commit: "tested", floor: "live"},
		"the release began before they were recorded": {
			test: func(s *v1alpha1.PromotionStepStatus) { s.Shared = nil }, commit: "live",
		},
		"so did the one that prod has": {
			test: func(s *v1alpha1.PromotionStepStatus) { s.Shared = nil }, prod: func(s *v1alpha1.PromotionStepStatus) { s.Shared = nil }, commit: "prod's edit",
		},
		"and prod has no commit to keep": {
			test: func(s *v1alpha1.PromotionStepStatus) { s.Shared = nil }, prod: func(s *v1alpha1.PromotionStepStatus) { s.Shared, s.SourceCommit = nil, "" }, commit: "test's edit",
		},
		"test runs the source branch itself": {
			test: func(s *v1alpha1.PromotionStepStatus) { s.Shared, s.Plan.Git.Layout = nil, v1alpha1.LayoutDirectory }, commit: "landed", floor: "live",
		},
		"test had another source branch": {test: func(s *v1alpha1.PromotionStepStatus) { s.Plan.Git.Branch = "old" }, floor: "live"},
	} {
		p := newPast()
		p.Pipeline.Spec.Git = v1alpha1.Git{URL: "https://git.example.com/deploy", Layout: v1alpha1.LayoutBranch}
		record := func(r *promotion.Release, env, shared string, edit func(*v1alpha1.PromotionStepStatus)) {
			status := &r.Steps[env].Status
			if status.Shared, status.SourceCommit = at(shared), env+"'s edit"; edit != nil {
				edit(status)
			}
		}
		last := p.release("api:1")
		p.write(last, "prod", v1alpha1.StepVerified)
		record(last, "prod", "live", c.prod)
		next := p.release("api:2")
		record(next, "test", "tested", c.test)
		if got := p.Staging(next, &v1alpha1.PromotionStepStatus{Plan: p.Plan("prod")}); got.Commit != c.commit || got.Floor != c.floor {
			t.Errorf("%s: got %+v", why, got)
		}
	}
}
