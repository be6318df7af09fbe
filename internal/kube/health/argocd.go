package health

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/internal/manifest/image"
)

// Application tells what Argo CD has done with a release. It ignores the
// Application's health, which is the worst of any resource's, whoever is to blame,
// and which leaves child Applications out.
func Application(live *unstructured.Unstructured, q Inquiry) Delivery {
	return deliver(live, func(app *application) Delivery {
		d := app.delivery(q)
		if ref, lacks := lacksChart(live, q.Installs); lacks {
			d = Delivery{Verdict: verdict(Undelivered, "does not ask for version %s of the chart %s yet", ref.Version, ref.Name())}
		}
		if !app.automated() {
			d.Hold = "is not synced automatically; someone must sync it"
		}
		for _, r := range app.Status.OperationState.SyncResult.Resources {
			if r.HookType != "" && r.HookPhase == "Succeeded" {
				d.Ran = append(d.Ran, splitImages(r.Images)...)
			}
		}
		return d
	})
}

func (app *application) delivery(q Inquiry) Delivery {
	for _, c := range app.Status.Conditions {
		// The rest of the status then dates from the last comparison that worked.
		if c.Type == "ComparisonError" || c.Type == "InvalidSpecError" {
			return Delivery{Verdict: verdict(Unknown, "has a %s%s", c.Type, because(c.Message))}
		}
	}
	compared, last := &app.Status.Sync, &app.Status.OperationState
	at := app.ours(compared.Revision, compared.Revisions, q.Release)
	if q.ByCommit && !q.in(at...) {
		return Delivery{Verdict: verdict(Undelivered, "is at %s, which does not carry the change in %s", brief(at...), brief(q.Commit))}
	}
	if compared.Status == "" || app.Spec.differ(compared.ComparedTo) {
		return Delivery{Verdict: verdict(Undelivered, "has a spec that Argo CD has not compared yet")}
	}

	done := Delivery{Stage: Done, Verdict: verdict(Healthy, "has synced %s", brief(at...))}
	sync, running := app.lastSync()
	ours := app.isFor(sync, q)
	switch {
	case app.syncedBefore(q):
		// What has happened since is somebody else's. While the cluster differs from
		// Git, a workload that lacks an image may only need another sync.
		if compared.Status != "Synced" && !q.Config {
			done.Stage = NotBegun
		}
		return done
	case running && ours:
		// The operation's own message changes with each retry, and names no cause.
		culprits, _ := app.culprits(q)
		return Delivery{Stage: Begun, Verdict: verdict(Waiting, "is syncing").And(culprits)}
	case running:
		return Delivery{Verdict: verdict(Undelivered, "is still syncing an earlier change")}
	case ours && (last.Phase == "Failed" || last.Phase == "Error"):
		return app.failure(q)
	case compared.Status == "Synced":
		// There is no sync where a commit changes no manifest. But Argo CD compares with its own cache of the
		// cluster. If that has the release and a workload has not, the cache is behind, and a sync will follow.
		if pods := splitImages(app.Status.Summary.Images); !ours && !q.Config && len(RunBy(q.Images, pods)) > 0 && len(Behind(q.Images, pods)) == 0 {
			done.Stage = NotBegun
		}
		return done
	case app.automated():
		return Delivery{Verdict: verdict(Undelivered, "is %s, and has not begun to sync", compared.Status)}
	default:
		return Delivery{Verdict: needsPerson("is %s and is not synced automatically; someone must sync it", compared.Status)}
	}
}

func (app *application) automated() bool {
	policy := app.Spec.SyncPolicy.Automated
	return policy != nil && (policy.Enabled == nil || *policy.Enabled)
}

// lastSync returns the sync that is under way, or else the last one.
func (app *application) lastSync() (sync argoSync, running bool) {
	last := &app.Status.OperationState
	running = last.Phase == "Running" || last.Phase == "Terminating"
	switch {
	case app.Operation != nil && !running:
		return app.Operation.Sync, true
	case last.SyncResult.Revision != "" || len(last.SyncResult.Revisions) > 0:
		return last.SyncResult, running
	default:
		return last.Operation.Sync, running
	}
}

// isFor reports whether a sync is of the present spec and, where that counts, of
// our commit. A child Application reaches a new commit before it gets its new spec.
func (app *application) isFor(sync argoSync, q Inquiry) bool {
	return !app.Spec.differ(argoSources{sync.Source, sync.Sources}) &&
		(!q.ByCommit || q.in(app.ours(sync.Revision, sync.Revisions, q.Release)...))
}

// syncedBefore reports whether the last sync that succeeded had the release, so
// that the Application may be OutOfSync, or fail to sync, for other reasons. Only a
// commit can tell: a spec may return to an earlier one after a sync that failed halfway.
func (app *application) syncedBefore(q Inquiry) bool {
	history := app.Status.History
	return q.ByCommit && len(history) > 0 && app.isFor(history[len(history)-1], q)
}

// failure blames the release for a failed sync, unless all that was refused are
// objects that an image cannot have changed.
func (app *application) failure(q Inquiry) Delivery {
	last := &app.Status.OperationState
	if q.stale(last.FinishedAt.Time) {
		return Delivery{Stale: true, Verdict: needsPerson("failed to sync before this attempt, and someone must sync it again%s", because(last.Message))}
	}
	culprits, others := app.culprits(q)
	failed := verdict(Failed, "failed to sync%s", because(last.Message)).And(culprits)
	if others {
		// Later waves and hooks have not run, so a workload without the release is not overridden.
		return Delivery{Stage: Begun, Complaint: failed.Message, Verdict: verdict(Healthy, "has synced the release, though %s", culprits)}
	}
	return Delivery{Stage: Begun, Verdict: failed}
}

// culprits names what has failed in the last sync, and reports whether all of that
// is others' work.
func (app *application) culprits(q Inquiry) (phrase string, others bool) {
	var culprits []string
	others = !q.Config
	for _, r := range app.Status.OperationState.SyncResult.Resources {
		switch name := r.Kind + " " + r.Name; {
		case r.HookType != "" && (r.HookPhase == "Failed" || r.HookPhase == "Error"):
			culprits, others = append(culprits, "the hook "+name+" failed"+because(r.Message)), false
		case r.Status == "SyncFailed":
			culprits = append(culprits, name+" was refused")
			others = others && !IsCustom(r.Group) && len(UsedBy(q.Images, splitImages(r.Images))) == 0
		}
	}
	return summarize(culprits), others && len(culprits) > 0
}

// ApplicationPods judges members that Sluice cannot read by what Argo CD says of
// them, and returns the images of their pods. Began is when the promotion did.
func ApplicationPods(live *unstructured.Unstructured, members []Member, want []image.Ref, stage Stage, began time.Time) (Verdict, []image.Ref) {
	var pods []image.Ref
	v := read(live, func(app *application) Verdict {
		pods = splitImages(app.Status.Summary.Images)
		if v, overridden := app.overridden(members, want); overridden && stage == Done {
			return stage.Awaited(v)
		}
		switch health, behind := app.healthOf(members), Behind(want, pods); {
		case len(behind) > 0 && stage == NotBegun:
			return verdict(Undelivered, "has no pod that runs %s", Describe(behind))
		case !app.assessed():
			return waiting(true, "has not been assessed since its last sync")
		case health.Status == "Degraded" && !health.LastTransitionTime.IsZero() && health.LastTransitionTime.Time.Before(began):
			return verdict(Unknown, "was Degraded before this release, and Sluice cannot read its workloads to tell why")
		case health.Status != "Healthy":
			return waiting(health.Status == "Progressing", "is %s", cmp.Or(health.Status, "not assessed yet"))
		case len(behind) > 0:
			return idle("is Healthy, but has no pod that runs %s", Describe(behind))
		default:
			return verdict(Healthy, "is Healthy")
		}
	})
	return v, pods
}

// overridden finds a member that the sync of the present revision gave another
// version. The summary cannot show that, since it has the pods of finished Jobs too.
func (app *application) overridden(members []Member, want []image.Ref) (Verdict, bool) {
	result, compared := app.Status.OperationState.SyncResult, &app.Status.Sync
	if result.Revision != compared.Revision || !slices.Equal(result.Revisions, compared.Revisions) || !app.isFor(result, Inquiry{}) {
		return Verdict{}, false
	}
	for _, r := range result.Resources {
		applied := splitImages(r.Images)
		if behind := Behind(want, applied); len(behind) > 0 && slices.Contains(members, r.member()) {
			return verdict(Waiting, "has applied %s %s with %s, not %s", r.Kind, r.Name, Describe(UsedBy(applied, behind)), Describe(behind)), true
		}
	}
	return Verdict{}, false
}

// assessed reports whether the health is from after the last sync. The times are in
// whole seconds, so within one second only the comparison's result can tell.
func (app *application) assessed() bool {
	at, synced := app.Status.ReconciledAt.Time, app.Status.OperationState.FinishedAt.Time
	_, running := app.lastSync()
	return !running && (at.After(synced) || at.Equal(synced) && app.Status.Sync.Status == "Synced")
}

// healthOf returns the health of the first of the members that is not healthy,
// where Argo CD stores that, and else the Application's. A CronJob's is that of its
// last run, which no release changes.
func (app *application) healthOf(members []Member) argoHealth {
	health, stored := argoHealth{Status: "Healthy"}, false
	for _, r := range app.Status.Resources {
		stored = stored || r.Health != nil
		if r.Health != nil && health.Status == "Healthy" && r.Kind != "CronJob" && slices.Contains(members, r.member()) {
			health = *r.Health
		}
	}
	if stored {
		return health
	}
	return app.Status.Health
}
