package tenancy_test

import (
	"fmt"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// rerunsWhenDeleted deletes a hook that has failed, and waits for the next run.
func (w world) rerunsWhenDeleted(c client.Client, namespace, name string) {
	w.T.Helper()
	failed, key := &batchv1.Job{}, client.ObjectKey{Namespace: namespace, Name: name}
	w.must(c.Get(w.ctx(), key, failed))
	w.must(c.Delete(w.ctx(), failed, client.PropagationPolicy(metav1.DeletePropagationBackground)))
	w.eventually(func() error {
		next := &batchv1.Job{}
		if err := c.Get(w.ctx(), key, next); err != nil || next.UID == failed.UID {
			return fmt.Errorf("the hook %s has not run again: %w", key, err)
		}
		return nil
	})
}
