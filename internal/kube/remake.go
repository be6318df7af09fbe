package kube

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// RemakeAnnotation, with the value "enabled", lets [Cluster.Apply] delete and
// create an object that cannot be changed, although that interrupts its service.
const RemakeAnnotation = "sluice.dev/remake"

// RunsOnce reports whether an object runs to an end, and cannot be changed or started again.
func RunsOnce(ref Ref) bool {
	kind := ref.identity().kind
	return kind == jobKind || kind == podKind
}

// Stateless reports whether an object is of a kind that is known to hold nothing
// but its manifest, so that deleting it and applying it again loses no data.
func Stateless(live *unstructured.Unstructured) bool {
	kind := live.GroupVersionKind().GroupKind()
	if kind == (schema.GroupKind{Group: "apps", Kind: "StatefulSet"}) {
		return text(live, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") != "Delete"
	}
	return slices.Contains([]schema.GroupKind{
		jobKind, podKind, serviceAccountKind, roleKind, clusterRoleKind, roleBindingKind, clusterRoleBindingKind, priorityClassKind, runtimeClassKind,
		{Kind: "ConfigMap"}, {Kind: "Service"},
		{Group: "apps", Kind: "Deployment"}, {Group: "apps", Kind: "DaemonSet"}, {Group: "apps", Kind: "ReplicaSet"},
		{Group: "storage.k8s.io", Kind: "StorageClass"},
	}, kind)
}

// refused handles a failed dry run. It marks the object to be remade, or returns the error.
func (c *Cluster) refused(ctx context.Context, ch *change, refusal error) error {
	if ch.live == nil || !blamesAField(refusal) || !Stateless(ch.live) || Kept(ch.live) {
		return c.failed(ch, refusal)
	}
	// The API server validates and admits an object before it finds the name taken.
	// So this tells a field that cannot be changed from a value that is wrong.
	options := metav1.CreateOptions{FieldManager: fieldManager, DryRun: []string{metav1.DryRunAll}}
	_, err := ch.resource.in(c.objects, ch.ref.Namespace).Create(ctx, ch.desired, options)
	valid := err == nil || apierrors.IsAlreadyExists(err)
	if !RunsOnce(ch.ref) && ch.desired.GetAnnotations()[RemakeAnnotation] != "enabled" {
		refusal = c.failed(ch, refusal)
		if invalid, ok := errors.AsType[*InvalidError](refusal); ok && valid {
			invalid.Reason += "; to have it deleted and made again, annotate it " + RemakeAnnotation + ": enabled"
		}
		return refusal
	}
	if ch.remake = true; !valid {
		return c.failed(ch, err)
	}
	return nil
}

// blamesAField tells validation from an admission policy, whose refusal of an update stands.
func blamesAField(err error) bool {
	failure, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && apierrors.IsInvalid(err) && failure.ErrStatus.Details != nil &&
		slices.ContainsFunc(failure.ErrStatus.Details.Causes, func(cause metav1.StatusCause) bool { return cause.Field != "" })
}

// clear deletes an object that is to be remade.
func (c *Cluster) clear(ctx context.Context, ch *change) error {
	if err := c.remove(ctx, ch.resource, ch.live); err != nil {
		return err
	}
	return c.gone(ctx, ch.resource, ch.ref)
}
