package application

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube"
	"github.com/sluice-cd/sluice/internal/kube/applier"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/kube/control"
	"github.com/sluice-cd/sluice/internal/tenancy"
	"github.com/sluice-cd/sluice/internal/tenancy/store"
)

// The reasons in a definition's conditions, beside those of [tenancy.Refusal].
const (
	reasonServed       = "Served"
	reasonEstablishing = "Establishing"
	reasonKindTaken    = "KindTaken"
	reasonDropsValues  = "DropsValues"
	reasonHasInstances = "HasInstances"
)

// offer is the state of one reconcile of a definition.
type offer struct {
	*Reconciler
	definition *v1alpha1.ApplicationDefinition
	management *kube.Cluster
	owner      string
	wake       func()
}

// Reconcile serves a definition's kind, or withdraws it.
func (r *Reconciler) Reconcile(ctx context.Context, before *v1alpha1.ApplicationDefinition) (reconcile.Result, error) {
	key := reconcile.Request{NamespacedName: client.ObjectKeyFromObject(before)}
	if before.DeletionTimestamp == nil {
		if err := store.Hold(ctx, r.Store, before, true); err != nil {
			return control.Finish(err)
		}
	} else if !store.Held(before) {
		return reconcile.Result{}, nil
	}
	o := &offer{r, before.DeepCopy(), r.Opener.Clusters.AsController(), tenancy.DefinitionOwner(before), func() { r.definitionAlarms.Wake(key) }}
	outcome, err := o.serve(ctx)
	if before.DeletionTimestamp != nil {
		// Whatever is wrong with a definition, it can be deleted.
		if outcome, err = o.withdraw(ctx); err == nil && outcome.State == condition.Ended {
			r.Opener.Clusters.Forget(o.owner)
			r.definitionRetries.Result(key, false)
			return control.Finish(client.IgnoreNotFound(store.Hold(ctx, r.Store, before, false)))
		}
	}
	outcome, retry := settle(outcome, err)
	condition.Set(o.definition, outcome, r.Clock.Now())
	if err := r.Store.WriteStatus(ctx, before, o.definition); err != nil {
		return control.Finish(err)
	}
	return r.definitionRetries.Result(key, retry), nil
}

// serve keeps a kind that is already served, and its roles, up even if an edit is refused.
func (o *offer) serve(ctx context.Context) (condition.Outcome, error) {
	live, err := o.resource(ctx)
	if err != nil {
		return condition.Outcome{}, err
	}
	name := tenancy.ResourceName(o.definition)
	if other := ownerOf(live); other != "" && other != o.owner {
		return condition.Outcome{State: condition.Stalled, Reason: reasonKindTaken, Message: fmt.Sprintf("%s is served for %s; choose another kind", name, other)}, nil
	}
	if live == nil && o.definition.DeletionTimestamp != nil || live != nil && live.GetDeletionTimestamp() != nil {
		return condition.Outcome{State: condition.Working, Reason: reasonEstablishing, Message: "waiting for the earlier " + name + " to go"}, nil
	}
	refused := o.define(ctx, live)
	if live, err = o.resource(ctx); err != nil || ownerOf(live) != o.owner {
		return condition.Outcome{}, errors.Join(err, refused)
	}
	if status, message := conditionOf(live, "NamesAccepted"); status == "False" {
		return condition.Outcome{State: condition.Stalled, Reason: reasonKindTaken, Message: message + "; choose another kind"}, nil
	}
	if status, _ := conditionOf(live, "Established"); status != "True" {
		return condition.Outcome{State: condition.Working, Reason: reasonEstablishing, Message: "waiting for the API server to serve " + name}, refused
	}
	if _, err := o.management.Apply(ctx, o.owner, tenancy.Roles(o.definition)); err != nil {
		return condition.Outcome{}, err
	}
	if err := o.watch(ctx, o.definition.Spec.Kind); err != nil {
		return condition.Outcome{}, err
	}
	o.definition.Status.Resource = name
	return condition.Outcome{State: condition.Ready, Reason: reasonServed, Message: "serving " + name}, refused
}

func (o *offer) define(ctx context.Context, live *unstructured.Unstructured) error {
	if err := tenancy.CheckChart(o.definition.Spec.ChartSource); err != nil {
		return &tenancy.Refusal{Reason: tenancy.ReasonInvalidSpec, Message: "spec.chart: " + err.Error()}
	}
	crd, err := tenancy.Resource(o.definition)
	if err == nil {
		err = o.keepsValues(ctx, live, crd)
	}
	if err == nil {
		_, err = o.management.Apply(ctx, o.owner, []*unstructured.Unstructured{crd})
	}
	if invalid, ok := errors.AsType[*kube.InvalidError](err); ok {
		return &tenancy.Refusal{Reason: tenancy.ReasonInvalidSpec, Message: "spec.schema: " + invalid.Reason}
	}
	return err
}

// withdraw deletes the kind once it has no instance, since that would take the instances along.
func (o *offer) withdraw(ctx context.Context) (condition.Outcome, error) {
	live, err := o.resource(ctx)
	if err != nil {
		return condition.Outcome{}, err
	}
	made := tenancy.Roles(o.definition)
	if ownerOf(live) == o.owner {
		if status, _ := conditionOf(live, "Established"); status == "True" && live.GetDeletionTimestamp() == nil {
			query := kube.Query{APIVersion: v1alpha1.AppsGroupVersion.String(), Kind: o.definition.Spec.Kind}
			if instances, err := o.management.Observe(ctx, o.owner, query, o.wake); err != nil || len(instances) > 0 {
				// Every tenant may read this, so it names none.
				return condition.Outcome{State: condition.Stalled, Reason: reasonHasInstances, Message: fmt.Sprintf(
					"the definition is kept while it has instances; list them with: kubectl get %s -A", live.GetName())}, err
			}
		}
		if err := o.unwatch(ctx, o.definition.Spec.Kind); err != nil {
			return condition.Outcome{}, err
		}
		made = append(made, live)
	}
	_, err = o.management.Prune(ctx, o.owner, applier.Refs(applier.Inventory(made)), nil)
	return condition.Outcome{State: condition.Ended}, err
}

// resource returns the kind's CustomResourceDefinition or nil, and watches it.
func (o *offer) resource(ctx context.Context) (*unstructured.Unstructured, error) {
	query := kube.Query{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition", Name: tenancy.ResourceName(o.definition)}
	live, err := o.management.Observe(ctx, o.owner, query, o.wake)
	if len(live) == 0 {
		return nil, err
	}
	return live[0], nil
}

func ownerOf(crd *unstructured.Unstructured) string {
	if crd == nil {
		return ""
	}
	return crd.GetAnnotations()[kube.OwnerAnnotation]
}

func conditionOf(crd *unstructured.Unstructured, kind string) (status, message string) {
	conditions, _, _ := unstructured.NestedSlice(crd.Object, "status", "conditions")
	for _, c := range conditions {
		if c, ok := c.(map[string]any); ok && c["type"] == kind {
			status, _ = c["status"].(string)
			message, _ = c["message"].(string)
		}
	}
	return status, message
}
