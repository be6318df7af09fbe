package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/ssa"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
)

// TakeoverAnnotation, with the value "disabled", leaves kubectl and Helm the fields that they set.
const TakeoverAnnotation = "sluice.dev/takeover"

// predecessors write whole manifests, so their fields are an earlier version of
// the one in the repository. Commands that edit one field, such as kubectl label, are not among them.
var predecessors = []ssa.FieldManager{
	{Name: "kubectl", ExactMatch: true, OperationType: metav1.ManagedFieldsOperationApply},
	{Name: "kubectl-last-applied", ExactMatch: true, OperationType: metav1.ManagedFieldsOperationApply},
	{Name: "kubectl-client-side-apply", ExactMatch: true, OperationType: metav1.ManagedFieldsOperationUpdate},
	{Name: "kubectl-create", ExactMatch: true, OperationType: metav1.ManagedFieldsOperationUpdate},
	{Name: "kubectl-replace", ExactMatch: true, OperationType: metav1.ManagedFieldsOperationUpdate},
	{Name: "helm", ExactMatch: true, OperationType: metav1.ManagedFieldsOperationApply},
	{Name: "helm", ExactMatch: true, OperationType: metav1.ManagedFieldsOperationUpdate},
}

// takeOver makes Sluice the only manager of the fields that a manifest has set,
// so that they go when the manifest drops them. It changes no field's value. It
// comes before the dry run, which would otherwise judge a mix of two manifests.
func (c *Cluster) takeOver(ctx context.Context, ch *change) error {
	objects := ch.resource.in(c.objects, ch.ref.Namespace)
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		if ch.live == nil || ch.annotated(TakeoverAnnotation, "disabled") {
			return nil
		}
		managers, err := managersAfterTakeover(ch.live)
		if err != nil || managers == nil {
			return err
		}
		patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"resourceVersion": ch.live.GetResourceVersion(), "managedFields": managers}})
		if err != nil {
			return err
		}
		live, err := objects.Patch(ctx, ch.ref.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: fieldManager})
		if err == nil {
			ch.live = live
		} else if apierrors.IsConflict(err) {
			if live, err := objects.Get(ctx, ch.ref.Name, metav1.GetOptions{}); err == nil {
				ch.live = live
			}
		}
		return err
	})
}

// managersAfterTakeover returns nil if there is nothing to take over.
func managersAfterTakeover(live *unstructured.Unstructured) ([]metav1.ManagedFieldsEntry, error) {
	patches, err := ssa.PatchReplaceFieldsManagers(live, predecessors, fieldManager)
	if err != nil {
		return nil, err
	}
	managers := live.GetManagedFields()
	if len(patches) > 0 {
		managers = patches[0].Value
	}
	shared, err := unshare(managers)
	if err != nil || !shared && len(patches) == 0 {
		return nil, err
	}
	return managers, nil
}

// unshare takes Sluice's fields from kubectl's other commands. They share one
// when an edit by hand is then committed with the same value.
func unshare(managers []metav1.ManagedFieldsEntry) (shared bool, _ error) {
	i := slices.IndexFunc(managers, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == fieldManager && entry.Operation == metav1.ManagedFieldsOperationApply && entry.FieldsV1 != nil
	})
	if i < 0 {
		return false, nil
	}
	for j, entry := range managers {
		if !strings.HasPrefix(entry.Manager, "kubectl") || entry.Subresource != "" || entry.FieldsV1 == nil {
			continue
		}
		ours, err := ssa.FieldsToSet(*managers[i].FieldsV1)
		if err != nil {
			return false, fmt.Errorf("reading the fields of %s: %w", fieldManager, err)
		}
		theirs, err := ssa.FieldsToSet(*entry.FieldsV1)
		if err != nil {
			return false, fmt.Errorf("reading the fields of %s: %w", entry.Manager, err)
		}
		if left := theirs.Difference(&ours); !left.Equals(&theirs) {
			fields, err := ssa.SetToFields(*left)
			if err != nil {
				return false, err
			}
			managers[j].FieldsV1, shared = &fields, true
		}
	}
	return shared, nil
}
