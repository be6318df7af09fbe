package kube

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Patch changes an object by a JSON merge patch. One that does not exist is no error.
func (c *Cluster) Patch(ctx context.Context, ref Ref, patch []byte) error {
	where, err := c.locate(ref, nil)
	if err != nil {
		return err
	}
	_, err = where.in(c.objects, ref.Namespace).Patch(ctx, ref.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: fieldManager})
	if err == nil || apierrors.IsNotFound(err) {
		return nil
	}
	return classify(ref, err)
}
