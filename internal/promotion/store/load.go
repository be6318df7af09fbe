// Package store reads and writes Sluice's own objects in the Kubernetes API.
// Reads work the same through a controller's cache and straight from the server.
package store

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/step"
)

// Member is an object that belongs to one Pipeline.
type Member interface {
	client.Object
	PipelineName() string
}

// members are the objects of one Pipeline, or of many.
type members struct {
	bundles      v1alpha1.BundleList
	graphs       v1alpha1.GraphList
	steps        v1alpha1.PromotionStepList
	instances    v1alpha1.PolicyGateInstanceList
	pullRequests v1alpha1.PRStatusList
	actions      v1alpha1.PromotionActionList
	ledgers      v1alpha1.LedgerList
	// These do not name their Pipeline in a field that can be selected.
	approvals v1alpha1.ApprovalList
	overrides v1alpha1.GateOverrideList
	rollbacks v1alpha1.RollbackPolicyList
}

// readMembers reads those of all Pipelines where the name is empty.
func readMembers(ctx context.Context, reader client.Reader, name types.NamespacedName) (*members, error) {
	m := &members{}
	list := func(options []client.ListOption, lists ...client.ObjectList) error {
		for _, list := range lists {
			if err := reader.List(ctx, list, options...); err != nil {
				return fmt.Errorf("reading releases: %w", err)
			}
		}
		return nil
	}
	options := []client.ListOption{client.InNamespace(name.Namespace)}
	if err := list(options, &m.approvals, &m.overrides, &m.rollbacks); err != nil {
		return nil, err
	}
	if name.Name != "" {
		options = append(options, client.MatchingFields{v1alpha1.FieldPipeline: name.Name})
	}
	// A Graph is deleted before its steps, so it is read after them.
	if err := list(options, &m.bundles, &m.steps, &m.instances, &m.pullRequests, &m.graphs, &m.actions, &m.ledgers); err != nil {
		return nil, err
	}
	return m, Unpack(&m.ledgers)
}

func (m *members) snapshot(name types.NamespacedName) *promotion.Snapshot {
	snapshot := &promotion.Snapshot{
		CheckSteps:       step.CheckSteps,
		Name:             name,
		Releases:         promotion.Group(of(name, m.bundles.Items), of(name, m.graphs.Items), of(name, m.steps.Items), of(name, m.instances.Items)),
		Actions:          of(name, m.actions.Items),
		RollbackPolicies: of(name, m.rollbacks.Items),
	}
	for _, ledger := range of(name, m.ledgers.Items) {
		snapshot.Ledgers = append(snapshot.Ledgers, &ledger)
	}
	// The right to approve or override is granted in a namespace, and holds only there.
	snapshot.Attach(of(name, m.pullRequests.Items), in(name.Namespace, m.approvals.Items), in(name.Namespace, m.overrides.Items))
	return snapshot
}

func of[T any, P interface {
	*T
	Member
}](pipeline types.NamespacedName, objects []T) []T {
	return filter(objects, func(o *T) bool {
		return P(o).PipelineName() == pipeline.Name && P(o).GetNamespace() == pipeline.Namespace
	})
}

func in[T any, P interface {
	*T
	client.Object
}](namespace string, objects []T) []T {
	return filter(objects, func(o *T) bool { return P(o).GetNamespace() == namespace })
}

// filter copies nothing where everything is kept.
func filter[T any](objects []T, keep func(*T) bool) []T {
	var kept []T
	for i := range objects {
		if keep(&objects[i]) {
			if len(kept) == i {
				kept = objects[: i+1 : i+1]
			} else {
				kept = append(kept, objects[i])
			}
		}
	}
	return kept
}

func readPipeline(ctx context.Context, reader client.Reader, name types.NamespacedName) (*v1alpha1.Pipeline, error) {
	pipeline := &v1alpha1.Pipeline{}
	err := reader.Get(ctx, name, pipeline)
	if client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("reading Pipeline %s: %w", name, err)
	}
	if err != nil || pipeline.DeletionTimestamp != nil {
		return nil, nil
	}
	return pipeline, nil
}

// loadCopies reads all of a snapshot but the policy.
func loadCopies(ctx context.Context, reader client.Reader, name types.NamespacedName) (*promotion.Snapshot, error) {
	m, err := readMembers(ctx, reader, name)
	if err != nil {
		return nil, err
	}
	snapshot := m.snapshot(name)
	snapshot.Pipeline, err = readPipeline(ctx, reader, name)
	return snapshot, err
}

// Load reads a Pipeline and all that belongs to it, for a person. A Pipeline that
// does not exist is no error, since its Bundles may. Nor is policy that the reader
// may not see: it is named in the snapshot's Hidden.
func Load(ctx context.Context, reader client.Reader, name types.NamespacedName) (*promotion.Snapshot, error) {
	snapshot, err := loadCopies(ctx, reader, name)
	if err != nil || snapshot.Pipeline == nil {
		return snapshot, err
	}
	snapshot.Policy, err = visiblePolicy(ctx, reader, snapshot.Pipeline)
	return recall(snapshot), err
}

// recall lets retired releases be shown like the others.
func recall(snapshot *promotion.Snapshot) *promotion.Snapshot {
	for i, r := range snapshot.Releases {
		snapshot.Releases[i] = r.Recalled()
	}
	return snapshot
}

// LoadAll is [Load] for every Pipeline of a namespace, or of all. The number of
// requests grows with the namespaces and not with the Pipelines.
func LoadAll(ctx context.Context, reader client.Reader, namespace string) ([]*promotion.Snapshot, error) {
	var pipelines v1alpha1.PipelineList
	if err := reader.List(ctx, &pipelines, client.InNamespace(namespace)); err != nil {
		return nil, fmt.Errorf("reading Pipelines: %w", err)
	}
	m, err := readMembers(ctx, reader, types.NamespacedName{Namespace: namespace})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(pipelines.Items, func(a, b v1alpha1.Pipeline) int { return compareNames(&a, &b) })

	var snapshots []*promotion.Snapshot
	var policy promotion.Policy
	for i := range pipelines.Items {
		pipeline := &pipelines.Items[i]
		if i == 0 || pipeline.Namespace != pipelines.Items[i-1].Namespace || !slices.Equal(pipeline.Status.PolicyNamespaces, policy.PolicyNamespaces) {
			if policy, err = visiblePolicy(ctx, reader, pipeline); err != nil {
				return nil, err
			}
		}
		if pipeline.DeletionTimestamp == nil {
			snapshot := m.snapshot(client.ObjectKeyFromObject(pipeline))
			snapshot.Pipeline, snapshot.Policy = pipeline, policy
			snapshots = append(snapshots, recall(snapshot))
		}
	}
	return snapshots, nil
}
