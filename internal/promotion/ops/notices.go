package ops

import (
	"slices"
	"time"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/halt"
	"github.com/sluice-cd/sluice/internal/promotion/proposal"
)

// NoticeKind is how something is stuck.
type NoticeKind string

// The kinds of notice.
const (
	// NoticeFailed is a promotion that has failed, and that nothing has replaced.
	NoticeFailed NoticeKind = "Failed"
	// NoticeStalled needs someone to change something.
	NoticeStalled NoticeKind = "Stalled"
	// NoticeRolledBack is a release that failed and was taken out, until a good one follows.
	NoticeRolledBack NoticeKind = "RolledBack"
	// NoticeApproval needs a person to approve or merge.
	NoticeApproval NoticeKind = "NeedsApproval"
	// NoticeWaiting may pass by itself, as a gate may open.
	NoticeWaiting NoticeKind = "Waiting"
)

// mergeLimit is how long a forge may take over its checks before its refusal to merge is news.
const mergeLimit = 10 * time.Minute

// noticeKinds run from the least urgent to the most.
var noticeKinds = []NoticeKind{NoticeWaiting, NoticeApproval, NoticeRolledBack, NoticeStalled, NoticeFailed}

// Notice is something that is stuck. A pause gives none, since it is on purpose.
type Notice struct {
	Kind      NoticeKind `json:"kind"`
	Namespace string     `json:"namespace"`
	Pipeline  string     `json:"pipeline"`
	// Environment is empty where the Pipeline or a whole Bundle is stuck.
	Environment string `json:"environment,omitempty"`
	// Release has only a cause where the fault is the Pipeline's.
	Release
	// Written is true if the release is the last that Git got in that environment.
	Written bool `json:"written,omitempty"`
	// Since is when the release failed, or last passed an environment, or else was created.
	Since time.Time `json:"since,omitzero"`
	// Rollback is set if the release is one.
	Rollback *Rollback `json:"rollback,omitempty"`
	// UndoneBy names the Bundle that rolled the release back.
	UndoneBy string `json:"undoneBy,omitempty"`
}

// Urgency is the higher the sooner someone should look, and never zero. A failure that is
// written comes before one that wrote nothing, and a rollback before others of its kind.
func (n Notice) Urgency() int {
	urgency := 2 * (1 + slices.Index(noticeKinds, n.Kind))
	if n.Kind == NoticeFailed && n.Written || n.Kind != NoticeFailed && n.Rollback != nil {
		urgency++
	}
	return urgency
}

// ByUrgency returns the notices, most urgent first and never nil.
func ByUrgency(notices []Notice) []Notice {
	slices.SortStableFunc(notices, func(a, b Notice) int { return b.Urgency() - a.Urgency() })
	return append([]Notice{}, notices...)
}

// pipelineNotices returns the Pipeline's own fault, and the failures that still matter.
func pipelineNotices(p Pipeline) (notices []Notice) {
	if p.Stalled {
		notices = append(notices, Notice{Kind: NoticeStalled, Release: Release{Progress: pending(p.Cause)}})
	}
	for _, env := range p.Environments {
		for _, r := range []*Release{env.Latest(), env.Incoming} {
			if r != nil && r.State == StateFailed {
				notices = append(notices, Notice{Kind: NoticeFailed, Environment: env.Name, Release: *r, Written: r == env.Latest(), Since: r.CompletedAt})
			}
		}
		for _, r := range env.Failed {
			notices = append(notices, Notice{Kind: NoticeFailed, Environment: env.Name, Release: r, Since: r.CompletedAt})
		}
		if r := env.RolledBack; r != nil {
			notices = append(notices, Notice{Kind: NoticeRolledBack, Environment: env.Name, Release: r.Release, Since: r.CompletedAt, UndoneBy: r.Rollback})
		}
	}
	return notices
}

// bundleNotices returns where a Bundle that has no verdict is stuck.
func bundleNotices(b Bundle, since, now time.Time) (notices []Notice) {
	add := func(env string, p Progress) {
		kind := stuck(p)
		if kind == "" && p.Reason == proposal.ReasonMerging && now.Sub(since) >= mergeLimit {
			kind = NoticeWaiting
		}
		if kind != "" {
			notices = append(notices, Notice{Kind: kind, Environment: env, Release: Release{Bundle: b.Name, Version: b.Version, Progress: p}, Written: p.Commit != "", Since: since})
		}
	}
	switch b.Reason {
	case promotion.ReasonPipelineNotFound, promotion.ReasonUnknownEnvironment, promotion.ReasonNotARollback, promotion.ReasonNotTested, promotion.ReasonQueued:
		add("", pending(b.Cause))
		return notices
	case ReasonUnseen:
		if now.Sub(since) >= startLimit {
			add("", pending(b.Cause))
		}
	}
	for _, env := range b.Environments {
		add(env.Name, env.Progress)
	}
	return notices
}

// stuck returns the kind of notice that a release with no verdict deserves, or "".
func stuck(p Progress) NoticeKind {
	if p.Phase.Finished() {
		return ""
	} else if p.Stalled {
		return NoticeStalled
	} else if awaitsPlacement(p.Reason) {
		return NoticeWaiting
	}
	switch p.Reason {
	case promotion.ReasonGateBypassed:
		return NoticeStalled
	case promotion.ReasonWaitingForApproval, proposal.ReasonWaitingForMerge:
		return NoticeApproval
	case promotion.ReasonGateBlocked, promotion.ReasonHeldBack, promotion.ReasonQueued, halt.ReasonRetrying, ReasonUnseen, ReasonNotStarted:
		return NoticeWaiting
	case promotion.ReasonPaused, proposal.ReasonMerging:
		return ""
	}
	if p.Phase == v1alpha1.StepWaitingForMerge {
		return NoticeWaiting
	}
	return ""
}
