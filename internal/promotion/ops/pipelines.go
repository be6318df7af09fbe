package ops

import (
	"cmp"
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/access"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/promotion"
)

// Pipeline says what is live in each of a Pipeline's environments.
type Pipeline struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Paused    bool   `json:"paused"`
	// Ready is true once the controller has found the present spec valid.
	Ready bool `json:"ready"`
	Cause
	Environments []Environment `json:"environments"`
	CreatedAt    time.Time     `json:"createdAt"`
}

// Environment is one stop of a Pipeline.
type Environment struct {
	Name string `json:"name"`
	// Live is the last release that was seen running here, or what was found in Git since.
	Live *Release `json:"live,omitempty"`
	// Written is a release that was written after that, and has failed or has no verdict yet.
	Written *Release `json:"written,omitempty"`
	// Incoming is the newest release that has come this far and is not written.
	Incoming *Release `json:"incoming,omitempty"`
	// Failed are other releases that failed here, and that nothing has made up for.
	Failed []Release `json:"failed,omitempty"`
	// RolledBack failed here and was taken out again, and no good release has followed it.
	RolledBack *Setback `json:"rolledBack,omitempty"`
	// Delivery is not set before the first verdict.
	Delivery *v1alpha1.DeliveryFigures `json:"delivery,omitempty"`
}

// Setback is a failed release that was rolled back.
type Setback struct {
	Release
	// Rollback names the rollback's Bundle.
	Rollback string `json:"rollback"`
}

// Latest returns what Git has, whether or not it runs. It is nil where that is not known.
func (e Environment) Latest() *Release { return cmp.Or(e.Written, e.Live) }

// Release is one Bundle in one environment, or what was found in Git there.
type Release struct {
	// Bundle is empty for what was found.
	Bundle  string `json:"bundle"`
	Version string `json:"version"`
	// Config is the start of a config commit that came after the image's version.
	Config string `json:"config,omitempty"`
	Found  bool   `json:"found,omitempty"`
	Progress
}

// Status is a Pipeline as the rules see it this moment.
type Status struct {
	Pipeline
	// Queued are the Bundles that have not started, oldest first.
	Queued []Release `json:"queued"`
	// Overrides are those in force for releases that have no verdict there.
	Overrides []StandingOverride `json:"overrides,omitempty"`
	// Notices are what is stuck, most urgent first.
	Notices []Notice `json:"notices"`
}

// StandingOverride is an override, with what it is for.
type StandingOverride struct {
	Environment string `json:"environment"`
	Bundle      string `json:"bundle"`
	Version     string `json:"version"`
	Gate        string `json:"gate"`
	Override
}

// Pipelines lists the Pipelines of a namespace, or of all, as the controller last
// recorded them. It costs one request.
func (s *Service) Pipelines(ctx context.Context, namespace string) (access.List[Pipeline], error) {
	pipelines, err := s.pipelines(ctx, namespace)
	var views []Pipeline
	for i := range pipelines {
		views = append(views, newPipeline(&pipelines[i], pipelines[i].Status.Environments))
	}
	return access.ListOf(views), err
}

// Pipeline returns one Pipeline as the controller last recorded it.
func (s *Service) Pipeline(ctx context.Context, name types.NamespacedName) (Pipeline, error) {
	pipeline, err := s.pipeline(ctx, name)
	if err != nil {
		return Pipeline{}, err
	}
	return newPipeline(pipeline, pipeline.Status.Environments), nil
}

// Status says what is live in a Pipeline, and what is on its way.
func (s *Service) Status(ctx context.Context, name types.NamespacedName) (Status, error) {
	snapshot, err := s.load(ctx, name)
	if err != nil {
		return Status{}, err
	}
	return newStatus(snapshot, s.clock.Now()), nil
}

// Statuses returns the Status of every Pipeline of a namespace, or of all.
func (s *Service) Statuses(ctx context.Context, namespace string) (access.List[Status], error) {
	snapshots, err := s.loadAll(ctx, namespace)
	var views []Status
	for _, snapshot := range snapshots {
		views = append(views, newStatus(snapshot, s.clock.Now()))
	}
	return access.ListOf(views), err
}

// Pause is the outcome of pausing or resuming.
type Pause struct {
	Namespace string `json:"namespace"`
	Pipeline  string `json:"pipeline"`
	Paused    bool   `json:"paused"`
	// Changed is false if the Pipeline was that way already.
	Changed bool `json:"changed"`
}

// SetPaused pauses or resumes a Pipeline, and writes nothing if it is that way.
func (s *Service) SetPaused(ctx context.Context, name types.NamespacedName, paused bool) (Pause, error) {
	pipeline, err := s.pipeline(ctx, name)
	if err != nil {
		return Pause{}, err
	}
	result := Pause{Namespace: name.Namespace, Pipeline: name.Name, Paused: paused, Changed: pipeline.Spec.Paused != paused}
	if !result.Changed {
		return result, nil
	}
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"paused":%t}}`, paused))
	if err := s.client.Patch(ctx, pipeline, patch); err != nil {
		return Pause{}, fmt.Errorf("changing Pipeline %s: %w", name, err)
	}
	s.recordPause(ctx, pipeline, paused)
	return result, nil
}

// recordPause says who paused or resumed, if it can. The Pipeline has changed
// either way, and a caller who is told otherwise would act on that.
func (s *Service) recordPause(ctx context.Context, pipeline *v1alpha1.Pipeline, paused bool) {
	by, err := access.UserName(ctx, s.client)
	if err != nil {
		return
	}
	action := v1alpha1.ActionResume
	if paused {
		action = v1alpha1.ActionPause
	}
	_ = s.client.Create(ctx, &v1alpha1.PromotionAction{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       pipeline.Namespace,
			GenerateName:    fmt.Sprintf("%s-%s-", pipeline.Name, action),
			Labels:          map[string]string{v1alpha1.LabelPipeline: pipeline.Name},
			OwnerReferences: []metav1.OwnerReference{promotion.OwnedBy(pipeline, "Pipeline")},
		},
		Spec: v1alpha1.PromotionActionSpec{Pipeline: pipeline.Name, Action: action, CreatedBy: by},
	})
}

func newStatus(snapshot *promotion.Snapshot, now time.Time) Status {
	standing := standingOf(snapshot, now)
	status := Status{Pipeline: standing.Pipeline, Queued: []Release{}, Notices: standing.Notices}
	for _, r := range snapshot.Releases {
		if queued(r) {
			status.Queued = append(status.Queued, releaseOf(r, pending(whyQueued(snapshot, r))))
		}
		for _, o := range r.Overrides {
			if env := o.Spec.Environment; now.Before(o.Spec.ExpiresAt.Time) && !r.Steps[env].Phase().Finished() {
				status.Overrides = append(status.Overrides, StandingOverride{env, r.Bundle.Name, r.Bundle.Spec.Version(), o.Spec.Gate.Name, newOverride(o)})
			}
		}
	}
	return status
}

func queued(r *promotion.Release) bool {
	return r.Graph == nil && !r.Bundle.Status.Phase.Finished()
}

func whyQueued(snapshot *promotion.Snapshot, r *promotion.Release) Cause {
	if _, block := snapshot.Route(r); block != nil {
		return causeOf(block.Outcome)
	}
	if block := snapshot.MayStart(r); block != nil {
		return causeOf(block.Outcome)
	}
	return recordedCause(r.Bundle)
}

// newPipeline follows the spec's environments, which a status can lag behind.
func newPipeline(pipeline *v1alpha1.Pipeline, statuses []v1alpha1.PipelineEnvironmentStatus) Pipeline {
	view := Pipeline{
		Namespace: pipeline.Namespace,
		Name:      pipeline.Name,
		Paused:    pipeline.Spec.Paused,
		Cause:     recordedCause(pipeline),
		CreatedAt: pipeline.CreationTimestamp.UTC(),
	}
	view.Ready = view.Cause != unseen && condition.Of(pipeline).State == condition.Ready
	byName := map[string]*v1alpha1.PipelineEnvironmentStatus{}
	for i := range statuses {
		byName[statuses[i].Name] = &statuses[i]
	}
	for i := range pipeline.Spec.Environments {
		env := Environment{Name: pipeline.Spec.Environments[i].Name}
		if status := byName[env.Name]; status != nil {
			env.Live, env.Written, env.Incoming = newRelease(status.Live), newRelease(&status.ReleaseStatus), newRelease(status.Incoming)
			if env.Delivery = status.Delivery; env.Live != nil && env.Written != nil && env.Live.Commit == env.Written.Commit && env.Live.Bundle == env.Written.Bundle {
				env.Live.Progress, env.Written = env.Written.Progress, nil
			}
			for i := range status.Failed {
				if failed := newRelease(&status.Failed[i]); failed != nil {
					env.Failed = append(env.Failed, *failed)
				}
			}
			if failed := status.RolledBack; failed != nil && failed.Version != "" {
				env.RolledBack = &Setback{*newRelease(&failed.ReleaseStatus), failed.Rollback}
				env.RolledBack.RolledBack = true
			}
		}
		view.Environments = append(view.Environments, env)
	}
	return view
}

func newRelease(status *v1alpha1.ReleaseStatus) *Release {
	if status == nil || status.Version == "" {
		return nil
	}
	return &Release{Bundle: status.Bundle, Version: status.Version, Config: status.Config, Found: status.Found, Progress: newProgress(status.Progress)}
}

func releaseOf(r *promotion.Release, progress Progress) Release {
	return Release{Bundle: r.Bundle.Name, Version: r.Bundle.Spec.Version(), Progress: progress}
}
