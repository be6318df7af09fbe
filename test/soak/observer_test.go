package soak_test

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/promotion"
)

// byHand is the reason that a person gives for a rollback.
const byHand = "It looks wrong"

// observer watches the API, and keeps what the checks need of objects that come and go.
type observer struct {
	mu sync.Mutex
	observed
	// present has the names of each app's Bundles that exist.
	present map[string][]string
	ledgers map[types.UID]*v1alpha1.Ledger
	pods    map[types.UID]*span
	// written has the promotions that have landed, and counts their number by namespace.
	written map[promotionID]bool
	counts  map[string]int
	stories map[string][]string
	// rolledBack says that an automatic rollback has been verified.
	rolledBack bool
}

func observe(t *testing.T, c client.WithWatch) *observer {
	o := &observer{
		observed: newObserved(), present: map[string][]string{}, ledgers: map[types.UID]*v1alpha1.Ledger{}, pods: map[types.UID]*span{},
		written: map[promotionID]bool{}, counts: map[string]int{}, stories: map[string][]string{},
	}
	ctx := t.Context()
	var watches sync.WaitGroup
	watches.Go(func() { follow(ctx, c, &corev1.PodList{}, o.seePod) })
	watches.Go(func() { follow(ctx, c, &v1alpha1.BundleList{}, o.seeBundle) })
	watches.Go(func() { follow(ctx, c, &v1alpha1.PromotionStepList{}, o.seeStep) })
	watches.Go(func() { follow(ctx, c, &v1alpha1.LedgerList{}, o.seeLedger) })
	watches.Go(func() {
		follow(ctx, c, &appsv1.DeploymentList{}, func(d *appsv1.Deployment, _ revision, _ bool) { passDeadline(ctx, c, d) })
	})
	t.Cleanup(watches.Wait)
	return o
}

// passDeadline spares a broken release the ten minutes after which its Deployment gives up,
// by dating its last progress back. A short deadline would fail good releases on a loaded machine.
func passDeadline(ctx context.Context, c client.Client, d *appsv1.Deployment) {
	if !broken(d.Spec.Template.Spec.Containers[0].Image) || d.Status.ObservedGeneration != d.Generation || d.Status.UpdatedReplicas == 0 {
		return
	}
	for i, progress := range d.Status.Conditions {
		if progress.Type == appsv1.DeploymentProgressing && progress.Status == corev1.ConditionTrue && time.Since(progress.LastUpdateTime.Time) < time.Hour {
			d = d.DeepCopy()
			d.Status.Conditions[i].LastUpdateTime.Time = time.Now().Add(-time.Hour)
			// A failure in the very second of the apply could be the last release's, so Sluice would not believe it.
			// After a conflict or an outage, the watch brings the Deployment again.
			time.AfterFunc(time.Second, func() { _ = c.Status().Update(ctx, d) })
		}
	}
}

func (o *observer) seePod(pod *corev1.Pod, at revision, gone bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	ready := !gone && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
	app, stage, _ := strings.Cut(pod.Labels["app"], "-")
	switch run := o.pods[pod.UID]; {
	case ready && run == nil:
		key := running{place{app, stage}, tagOf(pod.Spec.Containers[0].Image)}
		o.pods[pod.UID] = &span{from: at}
		o.runs[key] = append(o.runs[key], o.pods[pod.UID])
		o.note(app, "a pod of %s is ready in %s at %d", key.tag, stage, at)
	case !ready && run != nil:
		run.until = at
		delete(o.pods, pod.UID)
	}
}

func (o *observer) seeBundle(object *v1alpha1.Bundle, at revision, gone bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	spec, outcome, was := &object.Spec, condition.Of(object), o.bundles[object.Name]
	b := bundle{
		name: object.Name, app: spec.Pipeline, tag: spec.Images[0].Tag, undoes: spec.Provenance.RollbackOf, target: spec.Intent.TargetEnvironment,
		byHand: object.Annotations[promotion.AnnotationReason] == byHand, created: was.created,
		phase: object.Status.Phase, reason: outcome.Reason, message: outcome.Message,
	}
	if was.name == "" {
		o.note(b.app, "%s is created with %s, undoing %q", b.name, b.tag, b.undoes)
		if b.phase == "" {
			b.created = at
		}
	}
	o.bundles[b.name] = b
	o.rolledBack = o.rolledBack || b.undoes != "" && !b.byHand && b.phase == v1alpha1.BundleVerified
	o.present[b.app] = slices.DeleteFunc(o.present[b.app], func(name string) bool { return name == b.name })
	if gone {
		o.note(b.app, "%s is gone", b.name)
	} else {
		o.present[b.app] = append(o.present[b.app], b.name)
	}
	for _, env := range object.Status.Environments {
		o.hear(object.Namespace, b.name, placeOf(b.app, env.Name), env.Progress, at)
	}
}

// seeStep hears of a verdict sooner than its Bundle tells it.
func (o *observer) seeStep(step *v1alpha1.PromotionStep, at revision, gone bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	outcome := condition.Of(step)
	progress := v1alpha1.Progress{Phase: step.Phase(), Reason: outcome.Reason, Message: outcome.Message, Commit: step.Status.Commit}
	if pr := step.Status.PullRequest; pr != nil {
		progress.PRURL = pr.URL
		if !gone || step.Phase().Running() {
			o.note(step.Spec.Pipeline, "%s is %s (gone: %t) with %s at %.7s: %s", step.Name, step.Phase(), gone, pr.Branch, pr.Commit, outcome.Message)
		}
	}
	o.hear(step.Namespace, step.Spec.Bundle, placeOf(step.Spec.Pipeline, step.Spec.Environment), progress, at)
}

func (o *observer) seeLedger(l *v1alpha1.Ledger, at revision, gone bool) {
	l, err := l.Unpacked()
	if err != nil {
		panic(err)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.ledgers[l.UID] = l; gone {
		delete(o.ledgers, l.UID)
	}
	p := placeOf(l.Spec.Pipeline, l.Spec.Environment)
	for i := range l.Record.Entries {
		e := &l.Record.Entries[i]
		if seen := entryOf(p, e); !o.entries[seen] {
			o.entries[seen] = true
			o.note(p.app, "the Ledger of %s has %s with %s at %.7s", l.Spec.Environment, e.Name, seen.tag, e.Commit)
		}
		if i > 0 {
			o.neighbours[neighbours{p, l.Record.Entries[i-1].Commit, e.Commit}] = true
		}
		if !e.Found {
			o.hear(l.Namespace, e.Name, p, v1alpha1.Progress{Phase: e.Phase, Reason: e.Reason, Message: e.Message, Commit: e.Commit, PRURL: e.PRURL}, at)
		}
	}
}

// hear takes in what any object says of a promotion.
func (o *observer) hear(namespace, bundle string, p place, says v1alpha1.Progress, at revision) {
	id := promotionID{bundle, p}
	if says.Commit != "" && !o.written[id] {
		o.written[id] = true
		o.counts[namespace]++
		o.counts[""]++
	}
	if !says.Phase.Finished() {
		return
	}
	v := verdict{promotionID: id, phase: says.Phase, reason: says.Reason, commit: says.Commit, pull: says.PRURL}
	if first, known := o.verdicts[v]; !known || at < first {
		o.verdicts[v] = at
		if !known {
			o.note(p.app, "%s is %s in %s with %.7s at %d, %s: %s", bundle, v.phase, p.stage, v.commit, at, v.reason, says.Message)
		}
	}
}

// landed counts the promotions of a namespace, or with "" of all.
func (o *observer) landed(namespace string) int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.counts[namespace]
}

func (o *observer) hasRolledBack() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.rolledBack
}

func (o *observer) bundle(name string) bundle {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.bundles[name]
}

func (o *observer) bundlesOf(app string) (bundles []bundle) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, name := range o.present[app] {
		bundles = append(bundles, o.bundles[name])
	}
	return bundles
}

func (o *observer) presentLedgers() []*v1alpha1.Ledger {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.SortedFunc(maps.Values(o.ledgers), func(a, b *v1alpha1.Ledger) int { return cmp.Compare(a.Name, b.Name) })
}

// tell adds a line to the story of an app, which a failure prints.
func (o *observer) tell(app, format string, args ...any) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.note(app, format, args...)
}

func (o *observer) note(app, format string, args ...any) {
	o.stories[app] = append(o.stories[app], time.Now().Format("15:04:05.000 ")+fmt.Sprintf(format, args...))
}

func (o *observer) story(app string) string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return strings.Join(o.stories[app], "\n")
}
