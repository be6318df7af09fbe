package step

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"k8s.io/utils/clock"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/artifact"
	"github.com/sluice-cd/sluice/internal/promotion/change"
	"github.com/sluice-cd/sluice/internal/promotion/ledger"
	"github.com/sluice-cd/sluice/internal/promotion/proposal/evidence"
	"github.com/sluice-cd/sluice/internal/promotion/sight"
	"github.com/sluice-cd/sluice/internal/remote/git"
)

// maxLooks bounds the comparisons of a Ledger that others write at the same time.
const maxLooks = 5

// history answers, as plain data, all that a promotion asks about those before it.
type history struct {
	snapshot *promotion.Snapshot
	release  *promotion.Release
	status   *v1alpha1.PromotionStepStatus
	env      string
	clock    clock.PassiveClock
	// found is [Promotion.Found]. It is nil for a preview.
	found func(context.Context, *v1alpha1.Ledger) *v1alpha1.Ledger
}

func historyOf(snapshot *promotion.Snapshot, release *promotion.Release, status *v1alpha1.PromotionStepStatus) history {
	return history{snapshot: snapshot, release: release, status: status, env: status.Plan.Environment.Name, clock: clock.RealClock{}}
}

// newStatus returns the status with which a promotion would start now.
func newStatus(snapshot *promotion.Snapshot, release *promotion.Release, env string) *v1alpha1.PromotionStepStatus {
	return &v1alpha1.PromotionStepStatus{Plan: snapshot.Plan(env), Restores: snapshot.Restores(release)}
}

func (h history) record() ledger.Record {
	return ledger.Record(h.snapshot.Ledger(h.status.Plan).Record)
}

// compare brings the snapshot's Ledger up to date with the branch that has just been read,
// so that the last look before the write knows of a hotfix, or of a hold that was lost.
func (h history) compare(ctx context.Context, env *change.Environment, opened string) error {
	look := sight.Look{Snapshot: h.snapshot, Env: env, MaxAge: trustCacheFor, Default: opened, Coming: h.release.Carried(h.env), Now: h.clock.Now()}
	if env.Branch() != env.Plan.Git.Branch {
		look.MaxAge = 0
	}
	for range maxLooks {
		l, news, err := look.Compare(ctx)
		if err != nil || !news {
			return err
		}
		var newer *v1alpha1.Ledger
		if h.found != nil {
			newer = h.found(ctx, l)
		}
		// Only this look knows what is coming, so another's Ledger may lack what that replaces.
		if *h.snapshot = *h.snapshot.WithLedger(cmp.Or(newer, l)); newer == nil {
			return nil
		}
	}
	return errors.New("the environment's Ledger keeps changing")
}

// cameBefore reports whether a version of the release has been here. On an old view of the
// branch it would seem to need no change, and then be written over a hotfix.
func (h history) cameBefore() bool {
	own := h.release.Artifacts()
	return h.record().Last(func(e *ledger.Entry) bool { return ledger.Artifacts(e).Covers(own, artifact.Same) }) != nil
}

// applied returns what Sluice has applied to the environment and not pruned, and its mark.
func (h history) applied() v1alpha1.Applied { return h.record().Applied }

// change returns what the release writes.
func (h history) change() change.Release {
	release := h.changeOf(h.release, h.status.Restores != "")
	release.PinnedBy = h.snapshot.PinnedBy(h.release, h.env, h.clock.Now())
	return release
}

func (h history) changeOf(r *promotion.Release, rollback bool) change.Release {
	versions := h.snapshot.ToWrite(r, h.env)
	release := change.Release{Bundle: r.Bundle, Images: versions.Images(), Charts: versions.Charts(), Rollback: rollback}
	if rollback {
		release.Config = h.snapshot.ConfigUndone(r, h.env)
	} else if ref := r.Carried(h.env).Spec().ConfigRef; ref != nil {
		release.Config = []v1alpha1.ConfigRef{*ref}
	}
	return release
}

// neighbours returns the other environments that the change must be checked against: see [change.Needs].
func (h history) neighbours() (apart, route []*v1alpha1.Plan) {
	return h.snapshot.Apart(h.env), h.snapshot.RouteFrom(h.release, h.env)
}

// trailers returns all that the promotion's commits end in.
func (h history) trailers() change.Trailers {
	trailers := change.Trailers{Identity: h.identity(h.status.Attempt)}
	for _, t := range h.snapshot.Claim(h.release, h.env).Trailers() {
		trailers.Notes = append(trailers.Notes, git.Trailer(t))
	}
	return trailers
}

func (h history) identity(attempt int32) []git.Trailer {
	return change.Identity(h.release.Bundle.Namespace, h.release.Reference(), h.env, attempt)
}

// wroteBefore reports whether an earlier attempt has a commit.
func (h history) wroteBefore() bool { return h.status.EarlierCommit != "" }

// takeTurn is called as the release lands, and has the Ledger take it in.
func (h history) takeTurn() {
	h.status.Turn, h.status.SourceCommit = h.snapshot.NextTurn(h.status.Plan), ""
}

// unsourced returns the live releases that never reached the source branch, oldest first.
func (h history) unsourced() (releases []change.Release) {
	for _, e := range h.snapshot.Unsourced(h.release, h.status.Plan) {
		releases = append(releases, h.changeOf(h.snapshot.Release(e.Name), e.Restores != ""))
	}
	return releases
}

// sourced returns what the environment was rendered from, the latest first.
func (h history) sourced() (sources []change.Sourced) {
	for e := range h.record().Backward() {
		if e.SourceCommit != "" {
			sources = append(sources, change.Sourced{Commit: e.SourceCommit, Shared: ledger.SharedOf(e)})
		}
	}
	return sources
}

// answers returns the failure for which Sluice itself started this rollback, or nil.
func (h history) answers() *change.Failure {
	failed := h.snapshot.Answers(h.release)
	if failed == nil {
		return nil
	}
	return &change.Failure{Commit: cmp.Or(failed.Status.Commit, failed.Status.EarlierCommit), SourceCommit: failed.Status.SourceCommit}
}

// replaces returns the version that the environment has, or "", and the changes that were
// made outside Sluice since its last promotion, the latest first.
func (h history) replaces() (version string, outside []evidence.Outside) {
	record := h.record()
	if head := record.Head(); head != nil {
		version = record.Version(head)
	}
	for e := range record.Backward() {
		if !ledger.Outside(e) || record.Index(e) == 0 && e.Adopted {
			break
		}
		outside = append(outside, evidence.Outside{Commit: e.Commit, Author: e.By, Subject: e.Message, Sets: e.Artifacts})
	}
	return version, outside
}

// restoresFound reports whether a rollback goes back to what was only found in Git.
func (h history) restoresFound() bool {
	return h.record().Provers(h.release.Artifacts(), ledger.Verified) == nil
}

// stops returns where the release has had its verdict, or for a rollback the release that it restores.
func (h history) stops() (stops []evidence.Stop) {
	release := cmp.Or(h.snapshot.Release(h.status.Restores), h.release).Recalled()
	for _, env := range h.snapshot.Pipeline.Spec.Environments {
		if past := release.Steps[env.Name]; past.Phase().Finished() && past.Status.CompletedAt != nil {
			outcome := condition.Of(past)
			stop := evidence.Stop{Environment: env.Name, Result: string(past.Phase()), At: past.Status.CompletedAt.Time, Commit: past.Status.Commit, Proof: outcome.Message}
			if outcome.Reason == promotion.ReasonUnchecked {
				stop.Result = "Unchecked"
			}
			stops = append(stops, stop)
		} else if witnesses := h.snapshot.Witnesses(release, env.Name); len(witnesses) > 0 && witnesses[0].CompletedAt != nil {
			stops = append(stops, witnessed(env.Name, witnesses))
		}
	}
	return stops
}

// witnessed returns a tested set's stop in an environment that it starts after.
func witnessed(env string, witnesses []*ledger.Entry) evidence.Stop {
	stop := evidence.Stop{Environment: env, Result: string(v1alpha1.StepVerified), At: witnesses[0].CompletedAt.Time, Commit: witnesses[0].Commit}
	var names []string
	for _, e := range witnesses {
		if names = append(names, e.Name); e.Reason == promotion.ReasonUnchecked {
			stop.Result = "Unchecked"
		}
	}
	stop.Proof = "released there by " + strings.Join(names, ", ")
	return stop
}
