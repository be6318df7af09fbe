package store

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

// WriteLedgers stores Ledgers in order. It fails with a conflict at one that has been
// made, changed or deleted since it was read.
func (s *Store) WriteLedgers(ctx context.Context, ledgers []*v1alpha1.Ledger) (err error) {
	for _, shared := range ledgers {
		// The client decodes the server's answer into what it is given.
		if l := AsStored(shared).DeepCopy(); l.UID == "" {
			err = s.Create(ctx, l)
		} else {
			err = s.Update(ctx, l)
		}
		if apierrors.IsAlreadyExists(err) {
			err = apierrors.NewConflict(v1alpha1.GroupVersion.WithResource("ledgers").GroupResource(), shared.Name, err)
		}
		if err != nil && !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
			return fmt.Errorf("writing Ledger %s: %w", shared.Name, err)
		}
	}
	return nil
}

// AsStored returns a Ledger as it is sent to the API server: packed, and with the empty entry that
// clears its managed fields. It has one writer, and tracking that would cost two more walks at each write.
func AsStored(l *v1alpha1.Ledger) *v1alpha1.Ledger {
	stored := *l.Packed()
	stored.ManagedFields = []metav1.ManagedFieldsEntry{{}}
	return &stored
}

// Unpack makes each Ledger of a list whole.
func Unpack(list *v1alpha1.LedgerList) error {
	for i := range list.Items {
		whole, err := list.Items[i].Unpacked()
		if err != nil {
			return err
		}
		list.Items[i] = *whole
	}
	return nil
}
