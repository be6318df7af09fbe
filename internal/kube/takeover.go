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
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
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
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		if ch.live == nil || ch.annotated(TakeoverAnnotation, "disabled") {
			return nil
		}
		managers, err := managersAfterTakeover(ch.live, ch.withheld())
		if err != nil || managers == nil {
			return err
		}
		before := ch.live.GetManagedFields()
		if err = c.setManagers(ctx, ch, managers); err == nil && ch.managers == nil {
			ch.managers = before
		} else if apierrors.IsConflict(err) {
			if live, _ := c.get(ctx, ch.resource, ch.ref); live != nil {
				ch.live = live
			}
		}
		return err
	})
}

// handBack undoes the takeover of the objects that a failed apply has not written,
// so that they can still opt out. One that has changed meanwhile stays taken over.
func (c *Cluster) handBack(ctx context.Context, changes []*change) {
	for _, ch := range changes {
		if ch.managers != nil && ch.state != written && ch.live != nil {
			// The apply's own error says more.
			_ = c.setManagers(ctx, ch, ch.managers)
		}
	}
}

// setManagers fails with a conflict if the object has changed since it was read.
func (c *Cluster) setManagers(ctx context.Context, ch *change, managers []metav1.ManagedFieldsEntry) error {
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"resourceVersion": ch.live.GetResourceVersion(), "managedFields": managers}})
	if err != nil {
		return err
	}
	live, err := ch.resource.in(c.objects, ch.ref.Namespace).Patch(ctx, ch.ref.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: fieldManager})
	if err == nil {
		ch.live = live
	}
	return err
}

// withheld returns the fields that are never taken over: the keys that a Secret's
// manifest lacks, which may exist nowhere else, and the type that goes with them.
func (ch *change) withheld() *fieldpath.Set {
	fields := fieldpath.NewSet()
	if ch.kind() != secretKind {
		return fields
	}
	// Whoever manages the mapping itself removes all of it by leaving it out.
	fields.Insert(fieldpath.MakePathOrDie("data"))
	if ch.desired.Object["type"] == nil {
		fields.Insert(fieldpath.MakePathOrDie("type"))
	}
	live, _ := ch.live.Object["data"].(map[string]any)
	desired, _ := ch.desired.Object["data"].(map[string]any)
	for key := range live {
		if _, inManifest := desired[key]; !inManifest {
			fields.Insert(fieldpath.MakePathOrDie("data", key))
		}
	}
	return fields
}

// managersAfterTakeover returns nil if there is nothing to take over.
func managersAfterTakeover(live *unstructured.Unstructured, withheld *fieldpath.Set) ([]metav1.ManagedFieldsEntry, error) {
	managers, aside, err := setAside(live.GetManagedFields(), withheld)
	if err != nil {
		return nil, err
	}
	offered := &unstructured.Unstructured{}
	offered.SetManagedFields(managers)
	patches, err := ssa.PatchReplaceFieldsManagers(offered, predecessors, fieldManager)
	if err != nil {
		return nil, err
	}
	if len(patches) > 0 {
		managers = patches[0].Value
	}
	shared, err := unshare(managers, withheld)
	if err != nil || !shared && len(patches) == 0 {
		return nil, err
	}
	return append(managers, aside...), nil
}

// setAside moves the withheld fields of the predecessors to entries of their own.
func setAside(managers []metav1.ManagedFieldsEntry, withheld *fieldpath.Set) (rest, aside []metav1.ManagedFieldsEntry, _ error) {
	for _, entry := range managers {
		precedes := slices.ContainsFunc(predecessors, func(m ssa.FieldManager) bool { return m.Name == entry.Manager && m.OperationType == entry.Operation })
		if !precedes || withheld.Empty() || entry.Subresource != "" || entry.FieldsV1 == nil {
			rest = append(rest, entry)
			continue
		}
		theirs, err := fieldsOf(entry)
		if err == nil {
			rest, err = appendEntry(rest, entry, theirs.Difference(withheld))
		}
		if err == nil {
			aside, err = appendEntry(aside, entry, theirs.Intersection(withheld))
		}
		if err != nil {
			return nil, nil, err
		}
	}
	return rest, aside, nil
}

// appendEntry appends an entry with other fields, unless there are none.
func appendEntry(managers []metav1.ManagedFieldsEntry, entry metav1.ManagedFieldsEntry, set *fieldpath.Set) ([]metav1.ManagedFieldsEntry, error) {
	if set.Empty() {
		return managers, nil
	}
	fields, err := ssa.SetToFields(*set)
	entry.FieldsV1 = &fields
	return append(managers, entry), err
}

func fieldsOf(entry metav1.ManagedFieldsEntry) (*fieldpath.Set, error) {
	set, err := ssa.FieldsToSet(*entry.FieldsV1)
	if err != nil {
		return nil, fmt.Errorf("reading the fields of %s: %w", entry.Manager, err)
	}
	return &set, nil
}

// unshare takes Sluice's fields from kubectl's other commands. They share one
// when an edit by hand is then committed with the same value.
func unshare(managers []metav1.ManagedFieldsEntry, withheld *fieldpath.Set) (shared bool, _ error) {
	i := slices.IndexFunc(managers, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == fieldManager && entry.Operation == metav1.ManagedFieldsOperationApply && entry.FieldsV1 != nil
	})
	if i < 0 {
		return false, nil
	}
	ours, err := fieldsOf(managers[i])
	if err != nil {
		return false, err
	}
	ours = ours.Difference(withheld)
	for j, entry := range managers {
		if !strings.HasPrefix(entry.Manager, "kubectl") || entry.Subresource != "" || entry.FieldsV1 == nil {
			continue
		}
		theirs, err := fieldsOf(entry)
		if err != nil {
			return false, err
		}
		if left := theirs.Difference(ours); !left.Equals(theirs) {
			fields, err := ssa.SetToFields(*left)
			if err != nil {
				return false, err
			}
			managers[j].FieldsV1, shared = &fields, true
		}
	}
	return shared, nil
}
