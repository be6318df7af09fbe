package verify

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/sluice-cd/sluice/internal/kube"
	"github.com/sluice-cd/sluice/internal/kube/health"
	"github.com/sluice-cd/sluice/internal/manifest/image"
)

// judgeWorkload judges an object that is no engine's, and notes what it proves.
func (l *look) judgeWorkload(ctx context.Context, n *node, stage health.Stage) []health.Verdict {
	if n.template == nil {
		target, _ := n.reference()
		return l.judgeAbsent(&node{query: target.Query(), rendered: n.rendered, named: n.named}, stage)
	}
	if l.Baking && (n.hook || n.query.Kind == "Job") {
		// It may run again for a later commit.
		return nil
	}
	want := l.wantedOf(n, stage)
	// A hook's outcome is its engine's to tell, where that is known to be at work.
	if has := health.Images(n.live); n.hook && (stage != health.NotBegun || len(health.RunBy(l.Release.Images, has)) == 0) {
		if n.workload().isPassing() && health.Task(n.live, nil).State == health.Healthy {
			l.proof.Ran(health.UsedBy(has, l.Release.Images))
		}
		return nil
	}
	// An engine that has applied our commit may have changed it on the way.
	if v := l.arrived(n); v.State != health.Healthy && stage != health.Done {
		return []health.Verdict{stage.Awaited(v)}
	}
	if !l.counts(n, want) {
		return nil
	}
	if v := health.FromChart(n.template, l.installing, l.Source.Replaced); v.State != health.Healthy {
		return []health.Verdict{min(stage, health.Begun).Awaited(v)}
	}
	if v, ok := health.AsksFor(n.template, want); !ok {
		return []health.Verdict{stage.Awaited(v)}
	}

	var v health.Verdict
	if w := n.workload(); w != nil {
		v = w.judge(l, ctx, n, want)
	} else {
		v = health.Custom(n.live)
	}
	switch {
	case v.State == health.Waiting || v.State == health.Failed:
		v = v.Because(l.podCause(ctx, n.template, want))
	case v.State != health.Healthy:
	case !v.Idle:
		l.proof.Ran(want)
	case n.query.Kind == "CronJob":
		l.proof.Scheduled(want, v.Message)
	default:
		l.proof.Idle(want, v.Message)
	}
	return []health.Verdict{v}
}

// wantedOf returns the versions that an object must have of the release's images:
// those that Git gives it, or else the release's own.
func (l *look) wantedOf(n *node, stage health.Stage) []image.Ref {
	if has := health.Images(n.template); n.rendered == nil || len(n.rendered.Images) == 0 {
		// What an engine has left at another version while it moved the rest, and a kind
		// that may only mention an image, are not known to follow the release.
		return slices.DeleteFunc(health.UsedBy(l.Release.Images, has), func(ours image.Ref) bool {
			moved := stage == health.Done && !n.named && slices.ContainsFunc(l.askedFor, ours.SatisfiedBy)
			return !slices.ContainsFunc(has, ours.SatisfiedBy) && (moved || n.workload() == nil)
		})
	}
	want := slices.Clone(n.rendered.Images)
	for i, given := range want {
		if ours := health.RunBy(l.Release.Images, []image.Ref{given}); len(ours) > 0 {
			want[i] = ours[0]
		}
	}
	return want
}

// counts reports whether the release answers for an object's health. It does for
// what runs its images and what Sluice has just changed; configuration may reach any workload.
func (l *look) counts(n *node, want []image.Ref) bool {
	switch w := n.workload(); {
	case n.named || len(health.RunBy(l.Release.Images, want)) > 0:
		return true
	case w == nil:
		return false
	case l.Release.Config && !w.passing:
		return true
	default:
		return n.rendered != nil && n.rendered.Changed || n.applied && health.TemplateWrittenSince(n.template, l.Began)
	}
}

func (l *look) judgeReplicas(_ context.Context, n *node, want []image.Ref) health.Verdict {
	return l.sized(health.Workload(n.live, want), n.live, n.live, want)
}

func (l *look) judgeTask(_ context.Context, n *node, want []image.Ref) health.Verdict {
	return health.Task(n.live, want)
}

// sized notes a healthy object's size, and marks the wait for one that has lost
// nothing since as routine.
func (l *look) sized(v health.Verdict, live, template *unstructured.Unstructured, want []image.Ref) health.Verdict {
	name := health.Name(live)
	switch proven, known := l.Sizes[name]; {
	case v.State == health.Healthy:
		l.Sizes[name], _ = health.Size(live)
	case v.State == health.Waiting && known:
		v.Routine = health.Holds(live, template, want, proven)
	}
	return v
}

// podCause returns what is wrong with an object's pods of this release, if the
// tenant may read them.
func (l *look) podCause(ctx context.Context, owner *unstructured.Unstructured, want []image.Ref) string {
	pods := []*unstructured.Unstructured{owner}
	if owner.GetKind() != "Pod" {
		var selector metav1.LabelSelector
		fields, _, _ := unstructured.NestedMap(owner.Object, "spec", "selector")
		if runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &selector) != nil || len(selector.MatchLabels)+len(selector.MatchExpressions) == 0 {
			return ""
		}
		pods, _ = l.observe(ctx, kube.Query{APIVersion: "v1", Kind: "Pod", Namespace: owner.GetNamespace(), LabelSelector: metav1.FormatLabelSelector(&selector)})
	}
	return health.PodCause(slices.DeleteFunc(slices.Clone(pods), func(pod *unstructured.Unstructured) bool {
		return len(health.Behind(want, health.Images(pod))) > 0
	}))
}

// hookTrouble names an engine's hook whose pods are in trouble, or returns "".
func (l *look) hookTrouble(ctx context.Context, n *node) string {
	for _, member := range n.members {
		if !member.hook || member.live == nil || health.Task(member.live, nil).State == health.Healthy {
			continue
		}
		if cause := l.podCause(ctx, member.live, l.Release.Images); cause != "" {
			return "in the hook " + health.Name(member.live) + ", " + cause
		}
	}
	return ""
}
