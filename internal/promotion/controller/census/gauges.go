package census

import (
	"cmp"
	"context"
	"fmt"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/promotion"
)

// tally holds a count for each value of a gauge's one label.
type tally map[string]int

// zeros starts a tally, so that a series exists before its first object does.
func zeros[S ~string](labels ...S) tally {
	counts := tally{}
	for _, label := range labels {
		counts[string(label)] = 0
	}
	return counts
}

var gauges = []struct {
	desc  *prometheus.Desc
	count func(context.Context, cache.Informers) (tally, error)
}{
	{describe("sluice_pipeline_objects", "state", "Pipelines, by state: ready, paused, invalid or unknown."), pipelines},
	{describe("sluice_bundle_objects", "phase", "Bundles, history included, by phase."), bundles},
	{describe("sluice_promotion_steps", "phase", "Promotions of a Bundle to an environment, history included, by phase."), promotions},
	{describe("sluice_promotion_stalled", "reason", "Unfinished promotions that need someone to change something, by reason."), stalledPromotions},
	{describe("sluice_gate_closed", "reason", "Closed gates of unfinished Bundles, by reason."), closedGates},
	{describe("sluice_object_stalled", "kind", "Objects of other kinds that need someone to change something."), stalledObjects},
}

func describe(name, label, help string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, []string{label}, nil)
}

// each visits the cache's own objects of a kind, which must not be changed. A List would copy them all.
func each[T any](ctx context.Context, informers cache.Informers, kind client.Object, visit func(T)) error {
	informer, err := informers.GetInformer(ctx, kind)
	if err != nil {
		return err
	}
	whole, ok := informer.(toolscache.SharedIndexInformer)
	if !ok {
		return fmt.Errorf("the cache of %T is split by namespace", kind)
	}
	for _, object := range whole.GetStore().List() {
		visit(object.(T))
	}
	return nil
}

func pipelines(ctx context.Context, informers cache.Informers) (tally, error) {
	counts := zeros("ready", "paused", "invalid", "unknown")
	return counts, each(ctx, informers, &v1alpha1.Pipeline{}, func(pipeline *v1alpha1.Pipeline) {
		switch state := condition.Of(pipeline).State; {
		case state == condition.Stalled:
			counts["invalid"]++
		case state != condition.Ready:
			counts["unknown"]++
		case pipeline.Spec.Paused:
			counts["paused"]++
		default:
			counts["ready"]++
		}
	})
}

func bundles(ctx context.Context, informers cache.Informers) (tally, error) {
	counts := zeros(v1alpha1.BundleAvailable, v1alpha1.BundlePromoting, v1alpha1.BundleVerified, v1alpha1.BundleFailed, v1alpha1.BundleSuperseded)
	return counts, each(ctx, informers, &v1alpha1.Bundle{}, func(bundle *v1alpha1.Bundle) {
		counts[string(cmp.Or(bundle.Status.Phase, v1alpha1.BundleAvailable))]++
	})
}

func promotions(ctx context.Context, informers cache.Informers) (tally, error) {
	counts := zeros(v1alpha1.StepPending, v1alpha1.StepPromoting, v1alpha1.StepWaitingForMerge, v1alpha1.StepHealthChecking,
		v1alpha1.StepVerified, v1alpha1.StepFailed, v1alpha1.StepSuperseded)
	return counts, each(ctx, informers, &v1alpha1.PromotionStep{}, func(step *v1alpha1.PromotionStep) { counts[string(step.Phase())]++ })
}

func stalledPromotions(ctx context.Context, informers cache.Informers) (tally, error) {
	counts := tally{}
	return counts, each(ctx, informers, &v1alpha1.PromotionStep{}, func(step *v1alpha1.PromotionStep) {
		if outcome := condition.Of(step); outcome.State == condition.Stalled && !step.Phase().Finished() {
			counts[outcome.Reason]++
		}
	})
}

// closedGates leaves out finished Bundles, whose gates keep their last answer as a record.
func closedGates(ctx context.Context, informers cache.Informers) (tally, error) {
	moving := map[types.NamespacedName]bool{}
	err := each(ctx, informers, &v1alpha1.Bundle{}, func(bundle *v1alpha1.Bundle) {
		if !bundle.Status.Phase.Finished() {
			moving[client.ObjectKeyFromObject(bundle)] = true
		}
	})
	if err != nil {
		return nil, err
	}
	counts := zeros(promotion.ReasonGateBlocked, promotion.ReasonInvalidGate)
	return counts, each(ctx, informers, &v1alpha1.PolicyGateInstance{}, func(gate *v1alpha1.PolicyGateInstance) {
		bundle := types.NamespacedName{Namespace: gate.Namespace, Name: gate.Spec.Bundle}
		if reason := condition.Of(gate).Reason; reason != "" && !gate.Status.Ready && moving[bundle] {
			counts[reason]++
		}
	})
}

func stalledObjects(ctx context.Context, informers cache.Informers) (tally, error) {
	counts := tally{}
	for kind, example := range map[string]client.Object{
		"ApplicationDefinition": &v1alpha1.ApplicationDefinition{},
		"ChangeWindow":          &v1alpha1.ChangeWindow{},
		"Kubernetes":            &v1alpha1.Kubernetes{},
		"MetricCheck":           &v1alpha1.MetricCheck{},
		"NotificationHook":      &v1alpha1.NotificationHook{},
		"PolicyGate":            &v1alpha1.PolicyGate{},
		"RollbackPolicy":        &v1alpha1.RollbackPolicy{},
		"Subscription":          &v1alpha1.Subscription{},
		"TenantMeshLink":        &v1alpha1.TenantMeshLink{},
	} {
		counts[kind] = 0
		err := each(ctx, informers, example, func(object condition.Object) {
			if condition.Of(object).State == condition.Stalled {
				counts[kind]++
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return counts, nil
}
