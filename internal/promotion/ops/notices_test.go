package ops

import (
	"testing"
	"time"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion/proposal"
)

func TestAMergeThatTheForgeKeepsRefusingIsNoticed(t *testing.T) {
	bundle := &v1alpha1.Bundle{}
	bundle.Status.Environments = []v1alpha1.BundleEnvironmentStatus{{Name: "prod", Progress: v1alpha1.Progress{Phase: v1alpha1.StepWaitingForMerge, Reason: proposal.ReasonMerging}}}
	view, since := newBundle(bundle), time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)
	view.Reason = proposal.ReasonMerging
	for waited, want := range map[time.Duration]int{time.Minute: 0, mergeLimit: 1} {
		if got := bundleNotices(view, since, since.Add(waited)); len(got) != want {
			t.Errorf("after %s: got %+v", waited, got)
		}
	}
}

func TestAnEarlierFailureIsNoticed(t *testing.T) {
	pipeline := &v1alpha1.Pipeline{Spec: v1alpha1.PipelineSpec{Environments: []v1alpha1.Environment{{Name: "prod"}}}}
	failed := v1alpha1.ReleaseStatus{Bundle: "api-2", Version: "2", Progress: v1alpha1.Progress{Phase: v1alpha1.StepFailed}}
	got := pipelineNotices(newPipeline(pipeline, []v1alpha1.PipelineEnvironmentStatus{{Name: "prod", Failed: []v1alpha1.ReleaseStatus{failed}}}))
	if len(got) != 1 || got[0].Kind != NoticeFailed || got[0].Bundle != "api-2" {
		t.Errorf("got %+v", got)
	}
}
