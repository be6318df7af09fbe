// Package applier applies a rendering as Helm would install or upgrade it: the
// hooks before, the objects, pruning, and the hooks after. Promotions, add-ons
// and apps all use it.
//
// [Request.Run] goes on until it has to wait, and returns. All that a later call
// needs is in the [Record], which never holds what a chart has looked up.
package applier

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/clock"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/health"
	"github.com/sluice-cd/sluice/internal/kube"
	"github.com/sluice-cd/sluice/internal/manifest/render"
)

// Request is what to apply, where, and as whom.
type Request struct {
	Cluster *kube.Cluster
	// Owner marks the objects, and subscribes to the watches.
	Owner string
	// Subject identifies the apply. While it stays the same, no hook runs twice.
	Subject string
	// Last is the owner's latest apply, or nil.
	Last *v1alpha1.ApplyStatus
	// Render returns the objects, each in its namespace. It may be called more than once.
	Render func(ctx context.Context, revision int, lookup render.Lookup) ([]*unstructured.Unstructured, error)
	// Admit, if set, may refuse the objects that exist already.
	Admit func(live []*unstructured.Unstructured) error

	// Rollback runs the hooks of a rollback in place of an upgrade's.
	Rollback bool
	Prune    bool
	// Timeout bounds the wait for each hook and each deletion. Zero is for ever.
	Timeout time.Duration
	// KeepFailed leaves a failed hook in the cluster, whatever its delete policy.
	KeepFailed bool

	Clock clock.PassiveClock
	// Checkpoint stores the record now, ahead of something that must not be forgotten.
	Checkpoint func(context.Context, Record) error
	// Wake asks for another call.
	Wake func()
}

// Record is the part of a status that an apply keeps.
type Record struct {
	Inventory []v1alpha1.ObjectReference
	Apply     *v1alpha1.ApplyStatus
	Hooks     []v1alpha1.HookStatus
}

// run is one call of [Request.Run].
type run struct {
	Request
	Record
	// objects are the rendered ones that are no hooks, and hooks the others, of any event.
	objects, hooks []*unstructured.Unstructured
	// live are those that exist of the objects, and of the hooks that are to run.
	live []*unstructured.Unstructured
	// informed is set once a lookup has found something, which any object may hold.
	informed bool
}

// Run takes the apply as far as it can go now. It returns the record to store,
// after an error too. A [*Waiting] says that a watch will ask for the next call,
// and a [*HookError] or a [*StuckError] that the apply has failed. Other errors
// are Render's, Admit's or package kube's.
func (q Request) Run(ctx context.Context, record Record) (Record, error) {
	r := &run{Request: q, Record: Record{slices.Clone(record.Inventory), record.Apply.DeepCopy(), slices.Clone(record.Hooks)}}
	err := r.proceed(ctx)
	if deleting, ok := errors.AsType[*kube.DeletingError](err); ok {
		err = r.awaitDeletion(ctx, deleting.Object)
	}
	return r.Record, err
}

func (r *run) proceed(ctx context.Context) (err error) {
	switch {
	case r.Apply == nil || r.Apply.Subject != r.Subject:
		err = r.begin(ctx)
	case r.Apply.Done:
		return nil
	default:
		// A hook that still runs needs no rendering.
		if err = r.resumeHooks(ctx); err == nil {
			err = r.load(ctx, r.Apply.Revision)
		}
	}
	if err != nil {
		return err
	}
	before, after := r.events(r.Apply.Revision)
	if r.Apply.Objects == "" {
		if err := r.layFoundations(ctx, before); err != nil {
			return err
		}
		if err := r.runHooks(ctx, before); err != nil {
			return err
		}
		if err := r.applyObjects(ctx); err != nil {
			return err
		}
	}
	if err := r.runHooks(ctx, after); err != nil {
		return err
	}
	r.Apply.Done = true
	return nil
}

func (r *run) begin(ctx context.Context) error {
	revision, err := r.loadNext(ctx)
	if err != nil {
		return err
	}
	// A missing right is better found before a migration than after it.
	if due := r.due(revision); len(due) > 0 {
		if err := r.Cluster.MayApply(ctx, r.Owner, slices.Concat(r.objects, due)); err != nil {
			return err
		}
	}
	// A Job that has failed would never run again while its manifest stays the same.
	for _, live := range r.live {
		ref := kube.RefOf(live)
		if state, _ := Outcome(live); state == health.Failed && !kube.Kept(live) && slices.ContainsFunc(r.objects, named(ref)) {
			if err := r.Cluster.Delete(ctx, live); err != nil {
				return err
			}
		}
	}
	r.Apply, r.Hooks = &v1alpha1.ApplyStatus{Subject: r.Subject, Run: rand.Text(), Revision: revision}, nil
	return nil
}

// layFoundations applies the Namespaces and definitions, which a hook may need.
func (r *run) layFoundations(ctx context.Context, event string) error {
	foundations := slices.DeleteFunc(slices.Clone(r.objects), func(object *unstructured.Unstructured) bool { return !kube.RefOf(object).HoldsOthers() })
	if len(foundations) == 0 || len(hooksAt(r.hooks, event)) == 0 {
		return nil
	}
	_, err := r.write(ctx, foundations...)
	return err
}

func (r *run) applyObjects(ctx context.Context) error {
	applied, err := r.write(ctx, r.objects...)
	if err != nil {
		return err
	}
	wanted, err := r.wanted(ctx)
	if err != nil {
		return err
	}
	summary := applied.String()
	if r.Prune {
		pruned, err := r.Cluster.Prune(ctx, r.Owner, Refs(r.Inventory), Refs(wanted))
		if err != nil {
			return err
		}
		if len(pruned) > 0 {
			summary += fmt.Sprintf(", %d pruned", len(pruned))
		}
	}
	r.Inventory, r.Apply.Objects = wanted, summary
	return nil
}

// write stores the record first, so that whatever stops it, no object that it made is forgotten.
func (r *run) write(ctx context.Context, objects ...*unstructured.Unstructured) (kube.Applied, error) {
	r.Inventory = Union(r.Inventory, Inventory(objects))
	if err := r.Checkpoint(ctx, r.Record); err != nil {
		return kube.Applied{}, err
	}
	cluster := r.Cluster
	if r.informed {
		cluster = cluster.Discreet()
	}
	return cluster.Apply(ctx, r.Owner, objects)
}

// wanted returns the inventory after pruning. A hook that is no longer rendered
// stays unless it is a Job or a Pod: charts keep what only an install makes in such hooks.
func (r *run) wanted(ctx context.Context) ([]v1alpha1.ObjectReference, error) {
	wanted := Inventory(r.objects)
	for _, entry := range r.Inventory {
		ref := kube.Ref(entry)
		if slices.ContainsFunc(r.objects, named(ref)) {
			continue
		}
		// Pruning has its own answer to a retired kind, and names all the missing rights.
		live, err := r.Cluster.Get(ctx, ref)
		if err != nil && !is[*kube.UnknownKindError](err) && !is[*kube.ForbiddenError](err) {
			return nil, err
		}
		if live == nil || !kube.IsHook(live) {
			continue
		}
		ran := slices.ContainsFunc(r.Hooks, func(hook v1alpha1.HookStatus) bool { return hook.ObjectReference == entry })
		if ran || !kube.RunsOnce(ref) || slices.ContainsFunc(r.hooks, named(ref)) {
			wanted = append(wanted, entry)
		}
	}
	return wanted, nil
}

func named(ref kube.Ref) func(*unstructured.Unstructured) bool {
	return func(object *unstructured.Unstructured) bool { return kube.RefOf(object).Same(ref) }
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
