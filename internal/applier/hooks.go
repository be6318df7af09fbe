package applier

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/condition"
	"github.com/sluice-cd/sluice/internal/kube"
	"github.com/sluice-cd/sluice/internal/manifest/render"
)

const (
	// runAnnotation says which apply made a hook, and at which event.
	runAnnotation = "sluice.dev/hook-run"
	// ttlAnnotation holds a Job's ttlSecondsAfterFinished until its success has been
	// recorded. Otherwise the Job could go before anyone had seen how it ended.
	ttlAnnotation = "sluice.dev/hook-ttl"

	// Helm's delete policies.
	beforeCreation = "before-hook-creation"
	onSuccess      = "hook-succeeded"
	onFailure      = "hook-failed"
)

// HookError reports a hook that has failed, or is out of time.
type HookError struct{ Hook v1alpha1.HookStatus }

// Error names the hook and the cause.
func (e *HookError) Error() string { return describe(&e.Hook) + " failed: " + e.Hook.Failure }

func describe(hook *v1alpha1.HookStatus) string {
	return fmt.Sprintf("the %s hook %s", hook.Event, kube.Ref(hook.ObjectReference))
}

// runHooks runs those of an event's hooks that have not run, one at a time.
func (r *run) runHooks(ctx context.Context, event string) error {
	hooks := hooksAt(r.hooks, event)
	for i, index := range pair(hooks, r.Hooks, event) {
		if index < 0 {
			index, r.Hooks = len(r.Hooks), append(r.Hooks, newRecord(hooks[i], event))
		}
		record := &r.Hooks[index]
		if record.StartedAt != nil {
			continue
		}
		if err := r.start(ctx, record, hooks[i]); err != nil {
			return err
		}
		if err := r.await(ctx, record); err != nil {
			return err
		}
	}
	return r.tidy(ctx, event)
}

func newRecord(hook *unstructured.Unstructured, event string) v1alpha1.HookStatus {
	record := v1alpha1.HookStatus{ObjectReference: v1alpha1.ObjectReference(kube.RefOf(hook)), Event: event, Weight: weight(hook)}
	if kube.RunsOnce(kube.RefOf(hook)) {
		for _, ref := range render.Images(hook) {
			record.Images = append(record.Images, ref.String())
		}
	}
	return record
}

// resumeHooks waits for the hook that an earlier call started, perhaps without recording that.
func (r *run) resumeHooks(ctx context.Context) error {
	for i := range r.Hooks {
		record := &r.Hooks[i]
		if record.StartedAt == nil {
			if live, err := r.made(ctx, record); err != nil {
				return err
			} else if live == nil {
				continue
			}
			record.StartedAt = condition.Time(r.Clock.Now())
		}
		if err := r.await(ctx, record); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) stamp(record *v1alpha1.HookStatus) string { return r.Apply.Run + "/" + record.Event }

// made returns the object that was made for a record, or nil.
func (r *run) made(ctx context.Context, record *v1alpha1.HookStatus) (*unstructured.Unstructured, error) {
	live, err := r.Cluster.Get(ctx, kube.Ref(record.ObjectReference))
	if live == nil || live.GetAnnotations()[runAnnotation] != r.stamp(record) {
		return nil, err
	}
	return live, nil
}

func (r *run) start(ctx context.Context, record *v1alpha1.HookStatus, rendered *unstructured.Unstructured) error {
	hook, ref := rendered.DeepCopy(), kube.Ref(record.ObjectReference)
	hook.SetName(ref.Name)
	notes := map[string]string{runAnnotation: r.stamp(record)}
	if ttl, found, _ := unstructured.NestedInt64(hook.Object, "spec", "ttlSecondsAfterFinished"); found && kube.RunsOnce(ref) {
		unstructured.RemoveNestedField(hook.Object, "spec", "ttlSecondsAfterFinished")
		notes[ttlAnnotation] = strconv.FormatInt(ttl, 10)
	}
	for key, value := range notes {
		if err := unstructured.SetNestedField(hook.Object, value, "metadata", "annotations", key); err != nil {
			return err
		}
	}

	earlier, err := r.Cluster.Get(ctx, ref)
	if err != nil {
		return err
	}
	// A Job or a Pod cannot run again, whatever its policy.
	if earlier != nil && earlier.GetDeletionTimestamp() == nil && (kube.RunsOnce(ref) || deletes(hook, beforeCreation) && !holdsData(earlier)) {
		if err := r.Cluster.Delete(ctx, earlier); err != nil {
			return err
		}
	}
	if _, err := r.write(ctx, hook); err != nil {
		return err
	}
	record.StartedAt = condition.Time(r.Clock.Now())
	return nil
}

// holdsData reports whether an earlier hook is changed in place, where Helm would replace it.
func holdsData(live *unstructured.Unstructured) bool {
	stores := []string{"Secret", "PersistentVolumeClaim", "PersistentVolume", "StatefulSet"}
	return kube.RefOf(live).HoldsOthers() || slices.Contains(stores, live.GetKind()) && !kube.Stateless(live)
}

// deletes reports whether a hook has a delete policy.
func deletes(hook *unstructured.Unstructured, policy string) bool {
	policies := render.HookList(hook.GetAnnotations()["helm.sh/hook-delete-policy"])
	return !kube.RefOf(hook).HoldsOthers() && (slices.Contains(policies, policy) || len(policies) == 0 && policy == beforeCreation)
}

// tidy carries out the policies of an event's hooks, once the last has ended: until
// then a later hook may need an earlier one. How they ended is stored first.
func (r *run) tidy(ctx context.Context, event string) error {
	for i := range slices.Backward(r.Hooks) {
		record := &r.Hooks[i]
		if record.Event != event {
			continue
		}
		if err := r.Checkpoint(ctx, r.Record); err != nil {
			return err
		}
		live, err := r.made(ctx, record)
		switch {
		case live == nil:
		case record.Succeeded && deletes(live, onSuccess), record.Failure != "" && deletes(live, onFailure) && !r.KeepFailed:
			err = r.Cluster.Delete(ctx, live)
		case record.Succeeded:
			if ttl, notSet := strconv.ParseInt(live.GetAnnotations()[ttlAnnotation], 10, 32); notSet == nil {
				err = r.Cluster.Patch(ctx, kube.RefOf(live), fmt.Appendf(nil, `{"spec": {"ttlSecondsAfterFinished": %d}}`, ttl))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
