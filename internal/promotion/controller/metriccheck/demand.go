package metriccheck

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/control"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/trigger"
)

// demand has the checks that each Pipeline waits on. After a restart it fills
// again as the Pipelines are read.
type demand struct {
	mu         sync.Mutex
	byPipeline map[types.NamespacedName]promotion.Samples
}

// set returns the checks for which the Pipeline's demand has changed.
func (d *demand) set(pipeline types.NamespacedName, samples promotion.Samples) (changed []types.NamespacedName) {
	d.mu.Lock()
	defer d.mu.Unlock()
	before := d.byPipeline[pipeline]
	for check, since := range samples {
		if known, ok := before[check]; !ok || !known.Equal(since) {
			changed = append(changed, check.NamespacedName)
		}
	}
	for check := range before {
		if _, ok := samples[check]; !ok {
			changed = append(changed, check.NamespacedName)
		}
	}
	if d.byPipeline[pipeline] = samples; len(samples) == 0 {
		delete(d.byPipeline, pipeline)
	}
	return changed
}

// subjects are what a check is to be asked about, each with the time from which a sample counts
// for all who wait on it. A query with no variables has the zero subject.
type subjects map[v1alpha1.MetricSubject]time.Time

// of returns what releases wait to hear from a check.
func (d *demand) of(check types.NamespacedName) subjects {
	d.mu.Lock()
	defer d.mu.Unlock()
	wanted := subjects{}
	for _, samples := range d.byPipeline {
		for sample, at := range samples {
			if since, known := wanted[sample.MetricSubject]; sample.NamespacedName == check && (!known || at.After(since)) {
				wanted[sample.MetricSubject] = at
			}
		}
	}
	return wanted
}

func (r *Reconciler) registerDemand(mgr manager.Manager) error {
	r.demand.byPipeline = map[types.NamespacedName]promotion.Samples{}
	cache, namespaces := mgr.GetCache(), r.Store.PolicyNamespaces
	return trigger.WatchAll(builder.ControllerManagedBy(mgr), trigger.Rules(cache, namespaces)...).
		Named("metricdemand").
		Watches(&v1alpha1.MetricCheck{}, trigger.Governed(cache, namespaces).Handler(), builder.WithPredicates(control.Edited)).
		Watches(&v1alpha1.Bundle{}, trigger.Pipeline(), builder.WithPredicates(control.Edited)).
		Watches(&v1alpha1.Graph{}, trigger.Pipeline(), builder.WithPredicates(control.Edited)).
		Watches(&v1alpha1.PromotionStep{}, trigger.Pipeline(), builder.WithPredicates(trigger.NotSwept(cache))).
		Complete(reconcile.Func(r.noteDemand))
}

// noteDemand works out what one Pipeline waits on.
func (r *Reconciler) noteDemand(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var checks v1alpha1.MetricCheckList
	if err := r.Store.List(ctx, &checks, client.Limit(1), client.UnsafeDisableDeepCopy); err != nil {
		return reconcile.Result{}, err
	}
	var samples promotion.Samples
	// A cluster without checks is spared the loading.
	if len(checks.Items) > 0 {
		snapshot, err := r.Store.Load(ctx, request.NamespacedName)
		if err != nil {
			return control.Finish(err)
		}
		samples = snapshot.Samples(r.Clock.Now())
	}
	for _, check := range r.demand.set(request.NamespacedName, samples) {
		r.alarms.Wake(reconcile.Request{NamespacedName: check})
	}
	return reconcile.Result{}, nil
}
