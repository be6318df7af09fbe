package step_test

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/step"
)

// closeGate adds a gate that reads the change, and that an image bump does not open.
func (f *fixture) closeGate() {
	g := v1alpha1.PolicyGate{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "other"}}
	g.Spec.Expression = "!change.onlyImages"
	f.promo.Snapshot.Gates, f.promo.Environment = []v1alpha1.PolicyGate{g}, "prod"
}

func (f *fixture) reconsider(want string) {
	f.Helper()
	f.runner.Reconsider(f.Context(), f.promo)
	if f.status.Change == nil {
		f.Fatal("there is no change")
	}
	var names []string
	for _, o := range f.status.Change.Rendered.Objects {
		names = append(names, o.Name)
	}
	if got := strings.Join(names, " "); got != want {
		f.Fatalf("the change is to %q, want %q", got, want)
	}
}

func TestASummaryThatWasNotStoredIsWorkedOutAgain(t *testing.T) {
	f := promote(t, "")
	f.closeGate()
	f.reconsider("shop")
	stored := f.status.Change

	f.repo.Commit(t, "Add a worker", map[string]string{"environments/prod/worker.yaml": strings.Replace(pod("1"), "{name: shop}", "{name: worker}", 1)})
	f.clock.Step(time.Minute)
	f.reconsider("shop worker")
	f.status.Change = stored
	f.reconsider("shop worker")
}

func TestAClosedGateOnTheChangeIsPolledWhileItHoldsTheEnvironment(t *testing.T) {
	f := promote(t, "approval: manual")
	f.closeGate()
	approval := &v1alpha1.Approval{}
	approval.Spec.Environment = "prod"
	f.promo.Release.Approvals = append(f.promo.Release.Approvals, approval)
	if result := f.pass("GateBlocked", "SSSSRP"); !result.Deadline.Equal(f.clock.Now().Add(time.Minute)) {
		t.Errorf("the deadline is %s", result.Deadline)
	}
}

func TestAWaitingReleaseIsJudgedOnWhatItWouldStillWrite(t *testing.T) {
	f := promote(t, "")
	f.repo.Commit(t, "Add the API", map[string]string{"environments/prod/api.yaml": strings.ReplaceAll(pod("1"), "shop", "api")})
	older, snapshot := f.promo.Release.Bundle, f.promo.Snapshot
	older.Spec.Images, older.Status.Sequence = append(older.Spec.Images, v1alpha1.Image{Repository: "registry.example/api", Tag: "2"}), 1
	f.status.Phase = v1alpha1.StepPending

	newer := promotion.NewRelease(&v1alpha1.Bundle{
		ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "api-3", UID: "9876543210"},
		Spec:       v1alpha1.BundleSpec{Pipeline: "shop", Images: []v1alpha1.Image{{Repository: "registry.example/api", Tag: "3"}}},
		Status:     v1alpha1.BundleStatus{Sequence: 2},
	})
	newer.Steps["prod"] = &v1alpha1.PromotionStep{Status: v1alpha1.PromotionStepStatus{Plan: f.status.Plan, Phase: v1alpha1.StepPromoting}}
	snapshot.Releases = append(snapshot.Releases, newer)
	status := &newer.Steps["prod"].Status
	if status.Phase = f.runner.Run(t.Context(), &step.Promotion{Snapshot: snapshot, Release: newer, Status: status, Driver: f}).Phase; status.Phase != v1alpha1.StepVerified {
		t.Fatalf("the newer release is %s", status.Phase)
	}

	f.closeGate()
	f.reconsider("shop")
	if strings.Contains(f.status.Diff, "api") {
		t.Errorf("the diff is:\n%s", f.status.Diff)
	}
}
