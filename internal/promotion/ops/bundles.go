package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/access"
	"github.com/sluice-cd/sluice/internal/manifest/chart"
	"github.com/sluice-cd/sluice/internal/manifest/image"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/artifact"
)

// Bundle is a release and its progress.
type Bundle struct {
	Namespace  string               `json:"namespace"`
	Name       string               `json:"name"`
	UID        types.UID            `json:"uid"`
	Pipeline   string               `json:"pipeline"`
	Version    string               `json:"version"`
	Images     []string             `json:"images"`
	Charts     []string             `json:"charts,omitempty"`
	Config     *v1alpha1.ConfigRef  `json:"configRef,omitempty"`
	Labels     map[string]string    `json:"labels,omitempty"`
	Provenance v1alpha1.Provenance  `json:"provenance,omitzero"`
	Intent     v1alpha1.Intent      `json:"intent,omitzero"`
	Phase      v1alpha1.BundlePhase `json:"phase"`
	Cause
	// Environments are those on the Bundle's route, once it has started.
	Environments []BundleEnvironment `json:"environments"`
	CreatedAt    time.Time           `json:"createdAt"`
	// CreatedBy is a user of the cluster, if one is on record.
	CreatedBy string `json:"createdBy,omitempty"`
	// Rollback is set only for a true rollback.
	Rollback *Rollback `json:"rollback,omitempty"`
	// LeftOut is what a tested set lacks of its environment. Only the request that creates it is told.
	LeftOut []string `json:"leftOut,omitempty"`
}

// Artifacts returns all that the Bundle carries, for people.
func (b Bundle) Artifacts() []string {
	all := slices.Concat(b.Images, b.Charts)
	if b.Config != nil {
		all = append(all, "config "+b.Config.CommitSHA)
	}
	return all
}

// BundleEnvironment is a Bundle's progress in one environment.
type BundleEnvironment struct {
	Name string `json:"name"`
	Progress
}

// Bundles lists Bundles by Pipeline, oldest first. The query's name may be a Bundle's.
func (s *Service) Bundles(ctx context.Context, query Query) (access.List[Bundle], error) {
	bundles, _, err := s.bundles(ctx, query)
	var views []Bundle
	for _, r := range inOrder(promotion.Group(bundles, nil, nil, nil)) {
		views = append(views, newBundle(r.Bundle))
	}
	return access.ListOf(views), err
}

// bundles also returns the options that list the objects of the same Pipelines.
func (s *Service) bundles(ctx context.Context, query Query) ([]v1alpha1.Bundle, []client.ListOption, error) {
	name := types.NamespacedName(query)
	scope := []client.ListOption{client.InNamespace(query.Namespace)}
	if query.Name != "" {
		scope = append(scope, client.MatchingFields{v1alpha1.FieldPipeline: query.Name})
	}
	var list v1alpha1.BundleList
	if err := s.client.List(ctx, &list, scope...); err != nil {
		return nil, nil, fmt.Errorf("listing Bundles: %w", err)
	}
	if query.Name == "" || len(list.Items) > 0 {
		return list.Items, scope, nil
	}

	_, err := s.pipeline(ctx, name)
	notFound, ok := errors.AsType[*NotFoundError](err)
	if !ok {
		return nil, scope, err
	}
	notFound.Kind = "Pipeline or Bundle"
	if !access.PossibleName(query.Name) {
		return nil, nil, notFound
	}
	var bundle v1alpha1.Bundle
	if err := s.client.Get(ctx, name, &bundle); apierrors.IsNotFound(err) {
		return nil, nil, notFound
	} else if err != nil {
		return nil, nil, fmt.Errorf("reading Bundle %s: %w", name, err)
	}
	scope[1] = client.MatchingFields{v1alpha1.FieldPipeline: bundle.Spec.Pipeline}
	return []v1alpha1.Bundle{bundle}, scope, nil
}

// inOrder sorts releases by Pipeline, and keeps their order within each.
func inOrder(releases []*promotion.Release) []*promotion.Release {
	slices.SortStableFunc(releases, func(a, b *promotion.Release) int {
		return cmp.Or(cmp.Compare(a.Bundle.Namespace, b.Bundle.Namespace), cmp.Compare(a.Bundle.Spec.Pipeline, b.Bundle.Spec.Pipeline))
	})
	return releases
}

// confirmedBundle is a Bundle as the UI shows it. Anyone can set rollbackOf, so it
// is kept only for a true rollback.
func confirmedBundle(snapshot *promotion.Snapshot, r *promotion.Release, now time.Time) Bundle {
	view := newBundle(r.Bundle)
	if view.Rollback = rollbackOf(r.Bundle, snapshot.IsRollback(r)); view.Rollback == nil {
		view.Provenance.RollbackOf = ""
	}
	for i := range view.Environments {
		env := &view.Environments[i]
		env.Progress = target{snapshot, r, env.Name, now}.inHindsight(env.Progress)
	}
	return view
}

// Rollback is what makes a Bundle a rollback.
type Rollback struct {
	// Undoes names the Bundle, or the entry found in Git, that it takes out.
	Undoes string `json:"undoes"`
	// By is empty where Sluice asked for it, or nobody is on record.
	By     string `json:"by,omitempty"`
	Reason string `json:"reason,omitempty"`
}

func rollbackOf(bundle *v1alpha1.Bundle, confirmed bool) *Rollback {
	if !confirmed {
		return nil
	}
	return &Rollback{Undoes: bundle.Spec.Provenance.RollbackOf, By: bundle.Annotations[v1alpha1.AnnotationCreatedBy], Reason: bundle.Annotations[promotion.AnnotationReason]}
}

func newBundle(bundle *v1alpha1.Bundle) Bundle {
	view := Bundle{
		Namespace:    bundle.Namespace,
		Name:         bundle.Name,
		UID:          bundle.UID,
		Pipeline:     bundle.Spec.Pipeline,
		Version:      bundle.Spec.Version(),
		Images:       []string{},
		Charts:       chart.Strings(artifact.Of(&bundle.Spec).Charts()),
		Config:       bundle.Spec.ConfigRef,
		CreatedBy:    bundle.Annotations[v1alpha1.AnnotationCreatedBy],
		Labels:       bundle.Labels,
		Provenance:   bundle.Spec.Provenance,
		Intent:       bundle.Spec.Intent,
		Phase:        cmp.Or(bundle.Status.Phase, v1alpha1.BundleAvailable),
		Cause:        recordedCause(bundle),
		Environments: []BundleEnvironment{},
		CreatedAt:    bundle.CreationTimestamp.UTC(),
		Rollback:     rollbackOf(bundle, bundle.Status.Rollback),
	}
	view.Stalled = view.Stalled && !view.Phase.Finished()
	for _, img := range bundle.Spec.Images {
		view.Images = append(view.Images, image.Ref(img).String())
	}
	for _, env := range bundle.Status.Environments {
		view.Environments = append(view.Environments, BundleEnvironment{Name: env.Name, Progress: newProgress(env.Progress)})
	}
	return view
}
