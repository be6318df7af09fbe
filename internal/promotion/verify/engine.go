package verify

import (
	"context"
	"fmt"
	"slices"

	"github.com/sluice-cd/sluice/internal/kube"
	"github.com/sluice-cd/sluice/internal/kube/health"
	"github.com/sluice-cd/sluice/internal/promotion/halt"
)

// judge returns the verdict on a node, or none if the node has nothing of the
// release. Stage is how far the engine above it has come.
func (l *look) judge(ctx context.Context, n *node, stage health.Stage) []health.Verdict {
	switch {
	case n.live == nil && n.optional && (n.err == nil || halt.Has[*kube.ForbiddenError](n.err) || halt.Has[*kube.UnknownKindError](n.err)):
		return nil
	case n.err != nil:
		return []health.Verdict{l.unknown(n.err)}
	case n.live == nil:
		return l.judgeAbsent(n, stage)
	case n.engine() != nil && len(l.chartsOf(n)) > 0:
		return l.judgeInstaller(ctx, n, stage)
	case n.engine() != nil:
		return l.judgeEngine(ctx, n, stage)
	default:
		return l.judgeWorkload(ctx, n, stage)
	}
}

func (l *look) judgeAbsent(n *node, stage health.Stage) []health.Verdict {
	expected := n.rendered != nil && (n.rendered.Carries(l.Release) || !n.rendered.Change.Empty())
	if !n.named && (!expected || n.dispensable || n.workload().isPassing()) {
		return nil
	}
	return []health.Verdict{min(stage, health.Begun).Awaited(absent(n.query))}
}

func absent(q kube.Query) health.Verdict {
	if q.Name == "" {
		return health.Verdict{Message: fmt.Sprintf("no %s in namespace %s has the labels %s", q.Kind, q.Namespace, q.LabelSelector)}
	}
	return health.Verdict{Message: q.Ref().String() + " does not exist"}
}

func (l *look) judgeEngine(ctx context.Context, n *node, above health.Stage) []health.Verdict {
	if v := l.arrived(n); v.State != health.Healthy {
		if above == health.Begun {
			v.State = health.Waiting
		}
		v.NeedsPerson = above == health.Done
		return []health.Verdict{v}
	}
	d := l.delivery(n, above)
	if d.Refusal != "" && !l.Source.mayBeIn(d.Refusal, l.Release) {
		d = d.Blameless()
	}
	if why := l.staleChart(n); d.State == health.Healthy && why != "" {
		d = health.Delivery{Verdict: health.Verdict{State: health.Undelivered, Message: health.Name(n.live) + " " + why}}
	}
	members := l.judgeMembers(ctx, n, d.Stage)
	if len(members) == 0 && !n.named && !l.declared(n) && !l.Release.Config {
		return nil
	}
	l.proof.Ran(health.UsedBy(d.Ran, l.Release.Images))

	below := combine(members)
	if below.State == health.Failed && l.Release.Config && d.Stage != health.Done {
		// The workloads may still have the configuration that this release replaces.
		below.State = health.Waiting
	}
	if l.Baking {
		return []health.Verdict{below}
	}
	if l.Rollback && d.State == health.Undelivered {
		// The failure is most likely the one that is being undone.
		d.Complaint = ""
	}
	v := d.Over(below, l.Status.DeliveredAt != nil)
	if v.State == health.Waiting || v.State == health.Failed {
		v = v.And(l.hookTrouble(ctx, n))
	}
	if v.State == health.Undelivered && !v.NeedsPerson {
		v = l.explainSource(ctx, n, v)
		if n.managed.ValuesFrom == nil || above == health.Done || d.Stale {
			n.engine().ask(l, ctx, n, d)
		}
	}
	return []health.Verdict{v}
}

// arrived judges whether an object has what the release changes in it.
func (l *look) arrived(n *node) health.Verdict {
	if n.rendered == nil {
		return health.Verdict{State: health.Healthy}
	}
	change := n.rendered.Change
	if l.Baking {
		change = change.Without(".spec.replicas")
	}
	return health.Arrived(n.template, change)
}

// declared reports whether some of the release is in an engine's object itself.
func (l *look) declared(n *node) bool {
	return n.rendered != nil && !n.rendered.Change.Empty() || n.live != nil && len(l.chartsOf(n)) > 0
}

func (l *look) inquiry(n *node) health.Inquiry {
	tracking := n.engine().tracking(n.live, l.Release)
	asked, wasAsked := l.Status.Asked[n.ref().String()]
	return health.Inquiry{
		Release:  l.Release,
		ByCommit: tracking == health.TracksBranch || tracking == health.TracksOther && n.named && !l.declared(n),
		Installs: l.chartsOf(n),
		Answered: wasAsked && health.Answered(n.live, asked.Time),
	}
}

// delivery applies an engine's rule. Its word is about this release only if it
// reports our commit, or all its inputs are known to have the release.
func (l *look) delivery(n *node, above health.Stage) health.Delivery {
	q := l.inquiry(n)
	fetchesItself := n.managed.ValuesFrom != nil || n.managed.Source != (health.Member{})
	newValues := slices.ContainsFunc(n.managed.ValuesFrom, func(m health.Member) bool {
		object := l.Source.find(refOf(m))
		return object != nil && object.Changed
	})
	informed := q.ByCommit || l.declared(n) && !newValues || above == health.Done && !fetchesItself || q.Answered && n.managed.ValuesFrom != nil
	if informed {
		d := n.engine().delivery(n.live, q)
		l.configured = l.configured || d.Stage == health.Done && (q.ByCommit || l.declared(n))
		return d
	}
	q.Since = l.Began
	d := n.engine().delivery(n.live, q).Unattributed()
	if d.State == health.Healthy && newValues && l.Release.Config && !health.UpgradedSince(n.live, l.Began) {
		d.Verdict = health.Verdict{State: health.Undelivered, Message: health.Name(n.live) + " has not read its new values yet"}
	}
	return d
}

// judgeMembers returns the verdicts on what an engine manages of the release.
func (l *look) judgeMembers(ctx context.Context, n *node, stage health.Stage) []health.Verdict {
	unread := slices.Clone(n.elsewhere)
	verdicts := judgeEach(n.members, func(member *node) []health.Verdict {
		if n.engine().reportsPods && member.live == nil && member.engine() == nil && !member.optional && halt.Has[*kube.ForbiddenError](member.err) {
			unread, l.hidden = append(unread, health.Member(member.query)), append(l.hidden, member.err)
			return nil
		}
		return l.judge(ctx, member, stage)
	})
	if len(unread) > 0 {
		verdicts = append(verdicts, n.engine().vouches(l, n, unread, stage)...)
	}
	return verdicts
}
