package ops

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/access"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/promotion"
)

// Standing is a Pipeline with all that is on its way or stuck there.
type Standing struct {
	Pipeline
	// Missing is true where Bundles name the Pipeline, and there is none.
	Missing bool
	// Unfinished are the Bundles that have no verdict, oldest first.
	Unfinished []Bundle
	// Notices come most urgent first.
	Notices []Notice

	object *v1alpha1.Pipeline
}

// Overview returns the Standing of each Pipeline of a namespace, or of all, as the
// controller last recorded it. It costs two requests, and reads no Bundle that went well.
func (s *Service) Overview(ctx context.Context, namespace string) ([]Standing, error) {
	pipelines, err := s.pipelines(ctx, namespace)
	if err != nil {
		return nil, err
	}
	var list v1alpha1.BundleList
	open := client.MatchingFieldsSelector{Selector: fields.AndSelectors(
		fields.OneTermNotEqualSelector(v1alpha1.FieldPhase, string(v1alpha1.BundleVerified)),
		fields.OneTermNotEqualSelector(v1alpha1.FieldPhase, string(v1alpha1.BundleSuperseded)))}
	if err := s.client.List(ctx, &list, client.InNamespace(namespace), open); err != nil {
		return nil, fmt.Errorf("listing Bundles: %w", err)
	}
	bundles := map[types.NamespacedName][]*v1alpha1.Bundle{}
	for _, r := range promotion.Group(list.Items, nil, nil, nil) {
		name := types.NamespacedName{Namespace: r.Bundle.Namespace, Name: r.Bundle.Spec.Pipeline}
		bundles[name] = append(bundles[name], r.Bundle)
	}

	now, standings := s.clock.Now(), make([]Standing, 0, len(pipelines))
	for i := range pipelines {
		name := client.ObjectKeyFromObject(&pipelines[i])
		standings = append(standings, newStanding(&pipelines[i], pipelines[i].Status.Environments, bundles[name], now))
		delete(bundles, name)
	}
	for _, name := range slices.SortedFunc(maps.Keys(bundles), func(a, b types.NamespacedName) int { return cmp.Compare(a.String(), b.String()) }) {
		missing := newStanding(&v1alpha1.Pipeline{ObjectMeta: metav1.ObjectMeta{Namespace: name.Namespace, Name: name.Name}}, nil, bundles[name], now)
		if missing.Missing = true; len(missing.Unfinished) > 0 {
			standings = append(standings, missing)
		}
	}
	return standings, nil
}

// Notices lists what is stuck, most urgent first. The query's name is a Pipeline's.
func (s *Service) Notices(ctx context.Context, query Query) (access.List[Notice], error) {
	standings, err := s.Overview(ctx, query.Namespace)
	if err != nil {
		return access.List[Notice]{}, err
	}
	standings = slices.DeleteFunc(standings, func(p Standing) bool { return query.Name != "" && p.Name != query.Name })
	if query.Name != "" && len(standings) == 0 {
		return access.List[Notice]{}, s.notFound(ctx, "Pipeline", types.NamespacedName(query))
	}
	var notices []Notice
	for _, standing := range standings {
		notices = append(notices, standing.Notices...)
	}
	return access.ListOf(ByUrgency(notices)), nil
}

// standingOf does not wait for the controller to record what a snapshot shows.
func standingOf(snapshot *promotion.Snapshot, now time.Time) Standing {
	var bundles []*v1alpha1.Bundle
	for _, r := range snapshot.Releases {
		bundle := *r.Bundle
		status := &bundle.Status
		if status.Rollback = snapshot.IsRollback(r); r.Graph != nil && !status.Phase.Finished() {
			summary := r.Summary()
			status.Phase, status.Environments = summary.Phase, summary.Environments
		}
		if _, block := snapshot.Route(r); block != nil && !status.Phase.Finished() {
			status.Conditions = slices.Clone(status.Conditions)
			condition.Set(&bundle, block.Outcome, now)
		}
		bundles = append(bundles, &bundle)
	}
	return newStanding(snapshot.Pipeline, snapshot.Environments(), bundles, now)
}

func newStanding(pipeline *v1alpha1.Pipeline, statuses []v1alpha1.PipelineEnvironmentStatus, bundles []*v1alpha1.Bundle, now time.Time) Standing {
	standing := Standing{Pipeline: newPipeline(pipeline, statuses), object: pipeline}
	rollbacks := map[string]*Rollback{}
	for _, bundle := range bundles {
		rollbacks[bundle.Name] = rollbackOf(bundle, bundle.Status.Rollback)
		if bundle.Status.Phase.Finished() {
			continue
		}
		view := newBundle(bundle)
		for i := range view.Environments {
			env := &view.Environments[i]
			env.Progress = orNotStarted(env.Progress, bundle, pipeline.Environment(env.Name), now)
			if at := standing.environment(env.Name); at != nil && at.Incoming != nil && at.Incoming.Bundle == bundle.Name && env.Reason == ReasonNotStarted {
				at.Incoming.Progress = env.Progress
			}
		}
		standing.Unfinished = append(standing.Unfinished, view)
		standing.Notices = append(standing.Notices, bundleNotices(view, lastMove(bundle), now)...)
	}
	standing.Notices = append(pipelineNotices(standing.Pipeline), standing.Notices...)
	for i := range standing.Notices {
		n := &standing.Notices[i]
		n.Namespace, n.Pipeline, n.Rollback = pipeline.Namespace, pipeline.Name, rollbacks[n.Bundle]
	}
	standing.Notices = ByUrgency(standing.Notices)
	return standing
}

func (p Pipeline) environment(name string) *Environment {
	if i := slices.IndexFunc(p.Environments, func(env Environment) bool { return env.Name == name }); i >= 0 {
		return &p.Environments[i]
	}
	return nil
}
