package verify

import (
	"context"
	"time"

	"github.com/sluice-cd/sluice/internal/kube/health"
)

// askFlux has the source fetch now, and the object itself look if a new commit will
// not make it: after a failure, or for values that it does not watch.
func (l *look) askFlux(ctx context.Context, n *node, d health.Delivery) {
	now := l.Now.UTC().Format(time.RFC3339Nano)
	annotations := map[string]string{"reconcile.fluxcd.io/requestedAt": now}
	if source := l.sourceOf(n); source.Name != "" {
		l.askOnce(ctx, refOf(source), annotations)
	}
	if d.Stale && !l.Release.Since.IsZero() && n.query.Kind == "HelmRelease" {
		// It would not try again once its retries are used up.
		annotations["reconcile.fluxcd.io/resetAt"] = now
	}
	if d.Stale || n.managed.ValuesFrom != nil {
		l.askOnce(ctx, n.ref(), annotations)
	}
}

// sourceOf returns Flux's object that must fetch the release for an engine's object, if there is one.
func (l *look) sourceOf(n *node) health.Member {
	if n.managed.ChartSource.Name != "" && len(l.chartsOf(n)) > 0 {
		return n.managed.ChartSource
	}
	return n.managed.Source
}

// explainSource adds what keeps an object's source from fetching the release, if
// the tenant may read that.
func (l *look) explainSource(ctx context.Context, n *node, undelivered health.Verdict) health.Verdict {
	from := l.sourceOf(n)
	if from.Name == "" {
		return undelivered
	}
	if source, _ := l.get(ctx, refOf(from)); source != nil {
		if v := health.Source(source); v.State == health.Undelivered {
			undelivered.NeedsPerson = v.NeedsPerson
			return undelivered.And(v.Message)
		}
	}
	return undelivered
}

// fluxVouches takes Flux's word that members in another cluster are healthy. It
// does not say what they run, so that proves nothing.
func (l *look) fluxVouches(n *node, _ []health.Member, _ health.Stage) []health.Verdict {
	l.proof.Idle(l.Release.Images, health.Name(n.live)+" applies to another cluster, where Sluice cannot see the workloads; check them there, with health.cluster")
	return []health.Verdict{health.FluxHealth(n.live)}
}
