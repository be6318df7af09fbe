// Package control has what the controllers of every part need: a client that writes
// statuses, the Secrets that objects name, exact timers and back-offs.
package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
)

// maxEventNote is the longest note that the API server accepts in an Event.
const maxEventNote = 1024

// Reporter is an object with Sluice's conditions.
type Reporter interface {
	client.Object
	condition.Object
}

// NewScheme returns a scheme with the built-in kinds and Sluice's.
func NewScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	utilruntime.Must(clientgoscheme.AddToScheme(scheme))
	utilruntime.Must(v1alpha1.AddToScheme(scheme))
	return scheme
}

// Client is a controller's way to the management cluster.
type Client struct {
	// Client reads from a cache that has seen this process's own writes.
	client.Client
	// Live reads from the API server.
	Live   client.Reader
	Events events.EventRecorder
}

// Remove deletes an object, unless it has changed since it was read.
func (c *Client) Remove(ctx context.Context, object client.Object) error {
	return client.IgnoreNotFound(c.Delete(ctx, object, client.Preconditions{UID: new(object.GetUID()), ResourceVersion: new(object.GetResourceVersion())}))
}

// WriteStatusQuietly stores after's status if it differs from before's. It fails with a conflict
// if the object has changed since it was read. Where the status is too large, the stored one says so.
func (c *Client) WriteStatusQuietly(ctx context.Context, before, after client.Object) error {
	if equality.Semantic.DeepEqual(before, after) {
		return nil
	}
	if err := c.updateStatus(ctx, after); err != nil {
		if stored, ok := before.(Reporter); ok && !apierrors.IsConflict(err) && !condition.Fits(after) {
			err = errors.Join(err, c.reportTooLarge(ctx, stored, after))
		}
		return fmt.Errorf("writing the status of %s: %w", after.GetName(), err)
	}
	return nil
}

// updateStatus writes a PromotionStep whole. That kind is written most, and only by the controller, so it
// has no status subresource: through one, managed fields cannot be cleared, and they slow each write.
func (c *Client) updateStatus(ctx context.Context, object client.Object) error {
	step, ok := object.(*v1alpha1.PromotionStep)
	if !ok {
		return c.Status().Update(ctx, object)
	}
	condition.Observe(step, step.Generation+1)
	step.ManagedFields = []metav1.ManagedFieldsEntry{{}}
	return c.Update(ctx, step)
}

// reportTooLarge stalls an object, and names the largest field of the status that it could not get.
func (c *Client) reportTooLarge(ctx context.Context, stored Reporter, refused client.Object) error {
	var parts struct{ Status map[string]json.RawMessage }
	encoded, _ := json.Marshal(refused) // The API's types always can be.
	if err := json.Unmarshal(encoded, &parts); err != nil {
		return err
	}
	var largest string
	for name, value := range parts.Status {
		if len(value) > len(parts.Status[largest]) {
			largest = name
		}
	}
	outcome := condition.TooLarge("the next status", "its largest part is status."+largest)
	if condition.Of(stored) == outcome {
		return nil
	}
	stalled := stored.DeepCopyObject().(Reporter)
	condition.Set(stalled, outcome, time.Now())
	if err := c.updateStatus(ctx, stalled); err != nil {
		return err
	}
	c.Announce(stored, stalled)
	return nil
}

// WriteStatus is [Client.WriteStatusQuietly] followed by [Client.Announce].
func (c *Client) WriteStatus(ctx context.Context, before, after Reporter) error {
	err := c.WriteStatusQuietly(ctx, before, after)
	if err == nil {
		c.Announce(before, after)
	}
	return err
}

// Announce makes an Event if an object has become ready, has stalled or has ended.
func (c *Client) Announce(before, after Reporter) {
	was, is := condition.Of(before), condition.Of(after)
	if is.State == condition.Working || is.State == condition.Waiting || is.State == was.State && is.Reason == was.Reason {
		return
	}
	severity := corev1.EventTypeNormal
	if is.State == condition.Stalled {
		severity = corev1.EventTypeWarning
	}
	c.Events.Eventf(after, nil, severity, is.Reason, "Reconcile", "%s", condition.Clip(is.Message, maxEventNote))
}
