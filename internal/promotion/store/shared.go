package store

import (
	"context"
	"fmt"
	"reflect"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/step"
)

// ownerIndex files a [Member] under its Pipeline, and any other object under its
// Bundle. The key has the namespace, since the right to approve holds only there.
const ownerIndex = "sluice.dev/owner"

// shelf is the cache's own objects of one kind. A List would copy each of them.
type shelf struct {
	indexer toolscache.Indexer
}

// shelves are the kinds that make up a snapshot.
type shelves struct {
	pipelines, bundles, graphs, steps, instances, pullRequests, actions, approvals, overrides, rollbacks, ledgers shelf
}

// Share has [Store.Load] hand out the objects of the cache behind the store's client,
// instead of copies, and keeps one namespace's writes from holding up another's. Call it before the cache starts.
func (s *Store) Share(ctx context.Context, informers cache.Informers) error {
	all, unseen := &shelves{}, &backlog{shelves: map[reflect.Type]*shelf{}, writes: map[section][]*write{}}
	for _, kind := range []struct {
		shelf  *shelf
		object client.Object
	}{
		{&all.pipelines, &v1alpha1.Pipeline{}},
		{&all.bundles, &v1alpha1.Bundle{}},
		{&all.graphs, &v1alpha1.Graph{}},
		{&all.steps, &v1alpha1.PromotionStep{}},
		{&all.instances, &v1alpha1.PolicyGateInstance{}},
		{&all.pullRequests, &v1alpha1.PRStatus{}},
		{&all.actions, &v1alpha1.PromotionAction{}},
		{&all.approvals, &v1alpha1.Approval{}},
		{&all.overrides, &v1alpha1.GateOverride{}},
		{&all.rollbacks, &v1alpha1.RollbackPolicy{}},
		{&all.ledgers, &v1alpha1.Ledger{}},
	} {
		informer, err := informers.GetInformer(ctx, kind.object)
		if err == nil {
			err = informer.AddIndexers(toolscache.Indexers{ownerIndex: ownerKey})
		}
		if err == nil {
			_, err = informer.AddEventHandler(unseen.handler())
		}
		if err != nil {
			return fmt.Errorf("indexing %T: %w", kind.object, err)
		}
		whole, ok := informer.(toolscache.SharedIndexInformer)
		if !ok {
			return fmt.Errorf("the cache of %T is split by namespace", kind.object)
		}
		*kind.shelf = shelf{whole.GetIndexer()}
		unseen.shelves[reflect.TypeOf(kind.object)] = kind.shelf
	}
	s.shelves, s.writer = all, &writer{Client: s.Client.Client, backlog: unseen, tenants: map[string]*turns{}}
	s.Client.Client, s.unpacked = s.writer, &unpacked{idle: lru.New(idleUnpacked)}
	return nil
}

func ownerKey(object any) ([]string, error) {
	if member, ok := object.(Member); ok {
		return []string{member.GetNamespace() + "/" + member.PipelineName()}, nil
	}
	return []string{object.(client.Object).GetNamespace() + "/" + string(promotion.BundleOf(object))}, nil
}

// kept is what the last loads of one Pipeline leave for the next.
type kept struct {
	promotion.Assembly
	// readings holds a [reading] for each *shelf.
	readings sync.Map
}

// reading is a Pipeline's objects of one kind, at a version of the cache or later.
type reading struct {
	version string
	objects []any
}

// read looks objects up unless the shelf is as it was, and so is what their keys come from.
// A cache that tells no version is always read.
func (k *kept) read(from *shelf, keysVersion string, keys func() []string) reading {
	own := from.indexer.LastStoreSyncResourceVersion()
	next := reading{version: own + "/" + keysVersion}
	if last, ok := k.readings.Load(from); ok && own != "" && last.(reading).version == next.version {
		return last.(reading)
	}
	for _, key := range keys() {
		objects, _ := from.indexer.ByIndex(ownerIndex, key)
		next.objects = append(next.objects, objects...)
	}
	k.readings.Store(from, next)
	return next
}

// loadShared reads all of a snapshot but the policy, and leaves the Ledgers packed.
func (s *Store) loadShared(ctx context.Context, name types.NamespacedName) (*promotion.Snapshot, error) {
	entry, ok := s.kept.Load(name)
	if !ok {
		entry, _ = s.kept.LoadOrStore(name, &kept{})
	}
	known, all := entry.(*kept), s.shelves
	var failure error
	catchUp := func(from *shelf, of types.NamespacedName) *shelf {
		if failure == nil {
			failure = s.writer.backlog.await(ctx, section{from, of})
		}
		return from
	}
	read := func(from *shelf) reading {
		return known.read(catchUp(from, name), "", func() []string { return []string{name.String()} })
	}

	// What is written later is read earlier, so a step comes with its Bundle's sequence.
	steps, instances, pullRequests := read(&all.steps).objects, read(&all.instances).objects, read(&all.pullRequests).objects
	graphs, bundles, actions := read(&all.graphs).objects, read(&all.bundles), read(&all.actions).objects
	decisions := func(from *shelf) []any {
		return known.read(catchUp(from, types.NamespacedName{Namespace: name.Namespace}), bundles.version, func() (keys []string) {
			for _, bundle := range bundles.objects {
				keys = append(keys, name.Namespace+"/"+string(promotion.BundleOf(bundle)))
			}
			return keys
		}).objects
	}
	approvals, overrides := decisions(&all.approvals), decisions(&all.overrides)

	snapshot := &promotion.Snapshot{Name: name, CheckSteps: step.CheckSteps}
	for _, action := range actions {
		snapshot.Actions = append(snapshot.Actions, *action.(*v1alpha1.PromotionAction))
	}
	promotion.SortActions(snapshot.Actions)
	for _, policy := range read(&all.rollbacks).objects {
		snapshot.RollbackPolicies = append(snapshot.RollbackPolicies, *policy.(*v1alpha1.RollbackPolicy))
	}
	for _, ledger := range read(&all.ledgers).objects {
		snapshot.Ledgers = append(snapshot.Ledgers, ledger.(*v1alpha1.Ledger))
	}
	for _, pipeline := range read(&all.pipelines).objects {
		if pipeline := pipeline.(*v1alpha1.Pipeline); pipeline.DeletionTimestamp == nil {
			snapshot.Pipeline = pipeline
		}
	}
	if failure != nil {
		return nil, fmt.Errorf("reading releases: %w", failure)
	}

	known.Fill(snapshot, bundles.objects, graphs, steps, instances, pullRequests, actions, approvals, overrides)
	if snapshot.Pipeline == nil {
		s.kept.Delete(name)
	}
	return snapshot, nil
}
