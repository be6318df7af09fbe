package demo

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/cli/progress"
	"github.com/sluice-cd/sluice/internal/cli/terminal"
	"github.com/sluice-cd/sluice/internal/kube/access"
	"github.com/sluice-cd/sluice/internal/promotion/ops"
)

const (
	firstVersion, secondVersion = "1.1.0", "1.2.0"
	// ownVersion is left for the user to release.
	ownVersion = "1.3.0"
	// reviewed is the environment that asks for approval.
	reviewed = "prod"
)

// show makes the demo's releases and follows them.
type show struct {
	service *ops.Service
	screen  *terminal.Stream
	// commits has the source commit of each version.
	commits map[string]string
}

// first takes a release all the way.
func (s *show) first(ctx context.Context) error {
	bundle, err := s.release(ctx, firstVersion, 0, new(metav1.Now()))
	if bundle == nil {
		return err
	}
	_, err = s.service.Approve(ctx, ops.ActionRequest{
		Pipeline: types.NamespacedName{Namespace: name, Name: name}, Environment: reviewed, Bundle: bundle.Name, Reason: "by the demo",
	})
	if _, done := errors.AsType[*access.ConflictError](err); err != nil && !done {
		return err
	}
	s.screen.Printf("\n%s\nEach stop is a commit and a rollout. Prod has a gate, and needs an approval:\nthe demo has approved this first release for you.\n\n",
		terminal.Strong.Of(fmt.Sprintf("Pipeline demo takes %s:%s through test, uat and prod.", image, firstVersion)))
	last, err := progress.Follow(ctx, s.service, *bundle, s.screen)
	if err == nil {
		progress.Conclude(s.screen, last)
	}
	return err
}

// second takes a release as far as it goes by itself, and reports whether it then
// waits for approval. It has no build time, so that the gate does not delay it.
func (s *show) second(ctx context.Context) (waiting bool, err error) {
	bundle, err := s.release(ctx, secondVersion, 1, nil)
	if bundle == nil {
		return false, err
	}
	s.screen.Printf("\n%s\n\n", terminal.Strong.Of(fmt.Sprintf("Now %s:%s. This time prod is yours to approve.", image, secondVersion)))
	waits := func(b ops.Bundle) bool { return b.In(reviewed).Phase == v1alpha1.StepWaitingForMerge }
	last, err := progress.FollowUntil(ctx, s.service, *bundle, s.screen, waits)
	if err != nil {
		return false, err
	}
	if !waits(last) {
		progress.Conclude(s.screen, last)
		return false, nil
	}
	return true, s.present(ctx, bundle.Name)
}

// present shows what an approver would read.
func (s *show) present(ctx context.Context, bundle string) error {
	detail, err := s.service.Promotion(ctx, types.NamespacedName{Namespace: name, Name: name}, reviewed, bundle)
	if err != nil {
		return err
	}
	s.screen.Printf("\n%s\n\n", terminal.Strong.Of("This waits for you, as 'sluice diff demo -n demo --env prod' shows it."))
	progress.Proof(s.screen, detail.Proof)
	progress.Change(s.screen, "", detail.Change)
	progress.Diff(s.screen, "", detail.Diff)
	return nil
}

// release returns the Bundle of a version that has no verdict, which it creates if
// there are no more than so many before it. Otherwise that part of the demo is over,
// and it returns nil: a new Bundle of an old version would undo the user's releases.
func (s *show) release(ctx context.Context, version string, before int, built *metav1.Time) (*ops.Bundle, error) {
	earlier, err := s.service.Bundles(ctx, ops.Query{Namespace: name, Name: name})
	if err != nil {
		return nil, err
	}
	for _, bundle := range earlier.Items {
		if bundle.Version == version && bundle.Provenance.RollbackOf == "" && !bundle.Phase.Finished() {
			return &bundle, nil
		}
	}
	if len(earlier.Items) > before {
		return nil, nil
	}
	bundle, err := s.service.CreateBundle(ctx, ops.BundleRequest{Namespace: name, Spec: v1alpha1.BundleSpec{
		Pipeline:   name,
		Images:     []v1alpha1.Image{{Repository: image, Tag: version}},
		Provenance: v1alpha1.Provenance{Author: "Sluice demo", CommitSHA: s.commits[version], Timestamp: built},
	}})
	if err != nil {
		return nil, err
	}
	return &bundle, nil
}
