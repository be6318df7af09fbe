package trigger

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/control"
	"github.com/sluice-cd/sluice/internal/promotion/gate"
)

// Selector finds the Pipelines that an object concerns. The caller must not change them.
type Selector func(ctx context.Context, object client.Object) []v1alpha1.Pipeline

// Handler asks for each Pipeline that the selector finds.
func (s Selector) Handler() handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, object client.Object) []reconcile.Request {
		var requests []reconcile.Request
		for _, pipeline := range s(ctx, object) {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&pipeline)})
		}
		return requests
	})
}

// Watch is a kind, the changes to it that matter, and whom they concern.
type Watch struct {
	Kind      client.Object
	Changes   predicate.Predicate
	Pipelines Selector
}

// Rules returns the watches for all that decides which gates a release meets.
func Rules(cache client.Reader, policyNamespaces []string) []Watch {
	return []Watch{
		{&v1alpha1.Pipeline{}, control.Edited, Owning(cache)},
		{&v1alpha1.PromotionAction{}, control.Edited, Owning(cache)},
		{&v1alpha1.PolicyGate{}, control.Edited, Governed(cache, policyNamespaces)},
		{&v1alpha1.ChangeWindow{}, control.Edited, Everything(cache)},
		{&corev1.Namespace{}, predicate.LabelChangedPredicate{}, func(ctx context.Context, namespace client.Object) []v1alpha1.Pipeline {
			return pipelines(ctx, cache, namespace.GetName())
		}},
	}
}

// Policy returns the watches for all that can change what a gate says, but for time,
// the releases themselves and [Others].
func Policy(cache client.Reader, policyNamespaces []string) []Watch {
	always := predicate.ResourceVersionChangedPredicate{}
	return append(Rules(cache, policyNamespaces),
		Watch{&v1alpha1.MetricCheck{}, always, Governed(cache, policyNamespaces)},
		Watch{&v1alpha1.Bundle{}, signaturesChanged, Owning(cache)},
		Watch{&v1alpha1.PRStatus{}, forgeSaidMore, Owning(cache)},
		Watch{&v1alpha1.Approval{}, control.Edited, Deciding(cache)},
		Watch{&v1alpha1.GateOverride{}, control.Edited, Deciding(cache)},
	)
}

// Others returns the watch for the Pipelines that gates read.
func Others(cache client.Reader, policyNamespaces []string) Watch {
	return Watch{&v1alpha1.Pipeline{}, liveChanged, reading(cache, policyNamespaces)}
}

// signaturesChanged passes a Bundle with a new verdict on its images.
var signaturesChanged = predicate.Funcs{
	CreateFunc: func(event.CreateEvent) bool { return false },
	DeleteFunc: func(event.DeleteEvent) bool { return false },
	UpdateFunc: func(e event.UpdateEvent) bool {
		return !equality.Semantic.DeepEqual(e.ObjectOld.(*v1alpha1.Bundle).Status.Signatures, e.ObjectNew.(*v1alpha1.Bundle).Status.Signatures)
	},
}

// liveChanged passes a Pipeline that has something new for the gates that read it.
var liveChanged = predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
	before, after := e.ObjectOld.(*v1alpha1.Pipeline), e.ObjectNew.(*v1alpha1.Pipeline)
	return before.Generation != after.Generation || !slices.EqualFunc(before.Status.Environments, after.Status.Environments, func(a, b v1alpha1.PipelineEnvironmentStatus) bool {
		if a.Live == nil || b.Live == nil {
			return a.Live == b.Live && a.Name == b.Name
		}
		return a.Name == b.Name && a.Live.Version == b.Live.Version && a.Live.Found == b.Live.Found && a.Live.CompletedAt.Equal(b.Live.CompletedAt)
	})
}}

// reading finds the Pipelines beside one that a gate names.
func reading(cache client.Reader, policyNamespaces []string) Selector {
	return func(ctx context.Context, read client.Object) []v1alpha1.Pipeline {
		for _, namespace := range append([]string{read.GetNamespace()}, policyNamespaces...) {
			var gates v1alpha1.PolicyGateList
			err := cache.List(ctx, &gates, client.InNamespace(namespace), client.UnsafeDisableDeepCopy)
			if err != nil || slices.ContainsFunc(gates.Items, func(g v1alpha1.PolicyGate) bool {
				return slices.Contains(gate.Pipelines(g.Spec.GateRule), read.GetName())
			}) {
				return pipelines(ctx, cache, read.GetNamespace())
			}
		}
		return nil
	}
}

// forgeSaidMore leaves out the asking for a PRStatus to be read again, which would
// otherwise wake whoever asked.
var forgeSaidMore = predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
	before, after := e.ObjectOld.(*v1alpha1.PRStatus).Status, e.ObjectNew.(*v1alpha1.PRStatus).Status
	before.HandledRefresh = after.HandledRefresh
	return !equality.Semantic.DeepEqual(before, after)
}}

// Owning finds the Pipeline that an object belongs to.
func Owning(cache client.Reader) Selector {
	return func(ctx context.Context, object client.Object) []v1alpha1.Pipeline {
		// A Pipeline's deletion is news too, and by then the cache no longer has it.
		if pipeline, ok := object.(*v1alpha1.Pipeline); ok {
			return []v1alpha1.Pipeline{*pipeline}
		}
		var pipeline v1alpha1.Pipeline
		if cache.Get(ctx, PipelineOf(object), &pipeline, client.UnsafeDisableDeepCopy) != nil {
			return nil
		}
		return []v1alpha1.Pipeline{pipeline}
	}
}

// Deciding finds the Pipeline of the Bundle that an Approval or a GateOverride names.
func Deciding(cache client.Reader) Selector {
	return func(ctx context.Context, object client.Object) []v1alpha1.Pipeline {
		key := client.ObjectKey{Namespace: object.GetNamespace()}
		switch object := object.(type) {
		case *v1alpha1.Approval:
			key.Name = object.Spec.Bundle
		case *v1alpha1.GateOverride:
			key.Name = object.Spec.Bundle
		}
		var bundle v1alpha1.Bundle
		if cache.Get(ctx, key, &bundle, client.UnsafeDisableDeepCopy) != nil {
			return nil
		}
		return Owning(cache)(ctx, &bundle)
	}
}

// Governed finds the Pipelines that a gate or a metric may apply to.
func Governed(cache client.Reader, policyNamespaces []string) Selector {
	return func(ctx context.Context, object client.Object) []v1alpha1.Pipeline {
		if slices.Contains(policyNamespaces, object.GetNamespace()) {
			return pipelines(ctx, cache, "")
		}
		return pipelines(ctx, cache, object.GetNamespace())
	}
}

// Everything finds every Pipeline.
func Everything(cache client.Reader) Selector {
	return func(ctx context.Context, _ client.Object) []v1alpha1.Pipeline { return pipelines(ctx, cache, "") }
}

// Secrets returns the watch for the Secrets that Pipelines name.
func Secrets(cache client.Reader) Watch {
	return Watch{control.SecretMetadata(), predicate.ResourceVersionChangedPredicate{}, func(ctx context.Context, secret client.Object) []v1alpha1.Pipeline {
		return slices.DeleteFunc(pipelines(ctx, cache, secret.GetNamespace()), func(pipeline v1alpha1.Pipeline) bool {
			return !namesSecret(&pipeline.Spec, secret.GetName())
		})
	}}
}

func namesSecret(spec *v1alpha1.PipelineSpec, name string) bool {
	return spec.Git.SecretRef != nil && spec.Git.SecretRef.Name == name ||
		slices.ContainsFunc(spec.Sources, func(source v1alpha1.Source) bool { return source.SecretRef != nil && source.SecretRef.Name == name }) ||
		slices.ContainsFunc(spec.RemoteSources, func(source v1alpha1.RemoteSource) bool { return source.SecretRef.Name == name })
}

// pipelines lists those of a namespace, or of all.
func pipelines(ctx context.Context, cache client.Reader, namespace string) []v1alpha1.Pipeline {
	var list v1alpha1.PipelineList
	if err := cache.List(ctx, &list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "Listing Pipelines")
	}
	return list.Items
}

// WatchAll adds watches to a controller whose requests name Pipelines.
func WatchAll(b *builder.Builder, watches ...Watch) *builder.Builder {
	for _, watch := range watches {
		b = b.Watches(watch.Kind, watch.Pipelines.Handler(), builder.WithPredicates(watch.Changes))
	}
	return b
}
