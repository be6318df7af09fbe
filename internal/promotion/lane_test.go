package promotion_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion"
)

func TestBundlesAreOrderedByCreationThenAnnouncement(t *testing.T) {
	bundle := func(name string, sequence, second int64, version string) v1alpha1.Bundle {
		return v1alpha1.Bundle{
			ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: metav1.Unix(second, 0), ResourceVersion: version},
			Status:     v1alpha1.BundleStatus{Sequence: sequence},
		}
	}
	var got []string
	for _, r := range promotion.Group([]v1alpha1.Bundle{
		bundle("a-later-second", 0, 6, "1"), bundle("b-announced-later", 0, 5, "10"), bundle("c-announced-first", 0, 5, "9"),
		bundle("d-second", 2, 7, "2"), bundle("e-first", 1, 8, "3"),
	}, nil, nil, nil) {
		got = append(got, r.Bundle.Name)
	}
	if want := []string{"e-first", "d-second", "c-announced-first", "b-announced-later", "a-later-second"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// TestLaneNeverGoesBack plays an environment in which Bundles of random images
// arrive in any order, are held by a gate, preempt, and take a while to write.
func TestLaneNeverGoesBack(t *testing.T) {
	const env = "prod"
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		s := &promotion.Snapshot{
			Pipeline: &v1alpha1.Pipeline{Spec: v1alpha1.PipelineSpec{Environments: []v1alpha1.Environment{{Name: env}}}},
		}
		s.Gates = []v1alpha1.PolicyGate{{Spec: v1alpha1.PolicyGateSpec{GateRule: v1alpha1.GateRule{Expression: "!('held' in bundle.labels)"}}}}
		newest, written := map[string]string{}, map[string]string{}
		for i := range 6 {
			bundle := &v1alpha1.Bundle{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(i), Labels: map[string]string{"held": ""}}}
			bundle.Status.Sequence = int64(i + 1)
			bundle.Spec.Intent.Preempt = random.IntN(5) == 0
			for _, n := range random.Perm(3)[:1+random.IntN(3)] {
				repository := fmt.Sprint("app", n)
				bundle.Spec.Images = append(bundle.Spec.Images, v1alpha1.Image{Repository: repository, Tag: bundle.Name})
				newest[repository] = bundle.Name
			}
			s.Releases = append(s.Releases, promotion.NewRelease(bundle))
		}

		for range 200 {
			r := s.Releases[random.IntN(len(s.Releases))]
			if r.Steps[env] == nil {
				r.Steps[env] = &v1alpha1.PromotionStep{}
			} else {
				delete(r.Bundle.Labels, "held")
			}
			lane := s.Lane(env, time.Time{})
			for _, loser := range lane.Ended {
				loser.Release.Steps[env].Status.Phase = v1alpha1.StepSuperseded
			}
			for _, waiter := range lane.Waiting {
				status := &waiter.Release.Steps[env].Status
				*status = v1alpha1.PromotionStepStatus{EarlierCommit: cmp.Or(status.Commit, status.EarlierCommit), Overtaken: status.Overtaken, Turn: status.Turn}
			}
			if lane.Holder == nil {
				continue
			}
			switch step := lane.Holder.Steps[env]; {
			case step.Phase() == v1alpha1.StepPending:
				if slices.ContainsFunc(s.Releases, func(r *promotion.Release) bool { return r.Steps[env].Phase().Running() }) {
					t.Fatalf("seed %d: two Bundles hold the environment", seed)
				}
				step.Status.Phase, step.Status.Overtaken = v1alpha1.StepPromoting, s.Overtaken(lane.Holder, env)
			case !step.Written():
				step.Status.Commit, step.Status.Turn = "landed", s.NextTurn(s.Plan(env))
				for _, img := range lane.Holder.Carried(env).Images() {
					if img.Tag < written[img.Repository] {
						t.Fatalf("seed %d: %s overwrote version %s", seed, img, written[img.Repository])
					}
					written[img.Repository] = img.Tag
				}
			default:
				step.Status.Phase = v1alpha1.StepVerified
			}
		}
		if fmt.Sprint(written) != fmt.Sprint(newest) {
			t.Fatalf("seed %d: the environment ends at %v, and the newest versions are %v", seed, written, newest)
		}
	}
}
