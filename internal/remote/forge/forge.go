// Package forge is what Sluice asks of a forge: pull requests, commit statuses and
// webhooks. It links no forge's client; package forges lists the providers, and
// opens a Forge.
//
// Every call may be repeated after any failure, and none sleeps or waits for a
// limit to lift. An error is an [*Error], or the context's own.
package forge

import (
	"context"
	"time"
)

// Forge is one repository as one credential sees it. It is safe for concurrent use.
type Forge interface {
	// Ensure opens the pull request, or adopts the one from that head to that
	// base in any state: an open one if there is one, or else the newest. An
	// adopted one keeps its title and body, and if open gets the labels it lacks.
	Ensure(ctx context.Context, request Request) (PullRequest, error)
	// Get reads a pull request and its reviews.
	Get(ctx context.Context, number int64) (PullRequest, error)
	// Update replaces the title and the body.
	Update(ctx context.Context, number int64, title, body string) error
	// Close closes an open pull request and then leaves the comment, if there is
	// one. It does nothing to one that is closed or merged: Get tells which. One
	// that stays open is an error.
	Close(ctx context.Context, number int64, comment string) error
	// Merge merges with a method that the repository allows, provided that the
	// head is at headSHA. A subject, if given, is that of the commit which the forge
	// makes. The error is [ErrNotMergeable] while the forge will not, [ErrBehind] too if
	// waiting cannot help, and [ErrQueued] if it has gone into a merge queue instead. One
	// that is merged already is fine. A forge may finish the merge after it has answered.
	Merge(ctx context.Context, number int64, headSHA, subject string) error
	// Dropped reports whether a pull request is open and in no merge queue.
	Dropped(ctx context.Context, number int64) (bool, error)
	// Dequeue takes a pull request out of the merge queue, if it is in one.
	Dequeue(ctx context.Context, number int64) error

	// SetStatus sets a head's status of that context, where the rules for merging
	// look for it. The error is [ErrUnseen] while the forge has not noticed the push.
	SetStatus(ctx context.Context, head Head, status Status) error
	// Status returns the state that those rules see, or "" for none.
	Status(ctx context.Context, head Head, context string) (State, error)
	// Heads lists the open pull requests to a base, and then their merge groups.
	Heads(ctx context.Context, base string) ([]Head, error)
	// Tips returns the commit of each branch whose name begins with a prefix.
	Tips(ctx context.Context, prefix string) (map[string]string, error)
	// PassesForCI reports whether a success of that context could let a pull request be
	// merged without the repository's own CI, since the forge's rules cannot name a check.
	PassesForCI(ctx context.Context, base, context string) (bool, error)

	// Rest returns how long work that can wait should do so, to leave half of the
	// credential's budget for the work that cannot. creating is for work that writes.
	Rest(creating bool) time.Duration
	// Protected reports whether a branch, which must exist, has protection rules.
	Protected(ctx context.Context, branch string) (bool, error)
}

// Head is a commit that waits to be merged: a pull request's, or that of its merge group.
type Head struct {
	Number int64
	// Branch is empty for a fork's pull request and for a merge group.
	Branch, Commit string
	// After is set for a merge group: the commit that it is built on, which is that of
	// the group before it in the queue, or else the base's.
	After string
}

// Request is a pull request to be opened. Text past a forge's limits is cut.
type Request struct {
	// Head and Base are branches of the repository.
	Head, Base  string
	Title, Body string
	// Labels are created if need be, and left out by a forge that has none.
	Labels []string
}

// PullRequest is a pull request, or GitLab's merge request, as last read.
type PullRequest struct {
	Number       int64
	URL, HeadSHA string
	// Base is the branch that it goes into, which a person can change.
	Base         string
	Open, Merged bool
	// Conflicted is a reason to look at the branch again, not a verdict: Gitea
	// says the same while it is still checking.
	Conflicted bool

	// CheckRun names the run of checks that counts for the head, where a forge can
	// start another for the same commit. A new one has none of the earlier statuses.
	CheckRun string
	// MergeGroups are the commits that a merge queue has made of it. Each needs the
	// statuses that the head does.
	MergeGroups []string

	// MergeCommit is the forge's word for the commit that landed on the base, which may
	// be wrong or missing. It is set, like MergedBy and MergedAt, only once merged.
	MergeCommit, MergedBy string
	MergedAt              time.Time

	// Approved means that someone approves and nobody asks for changes. Here and in
	// Approvals, only those count who may write to the repository.
	Approved bool
	// Approvals are the latest verdicts that approve, by reviewer's name.
	Approvals []Review
	// Uncounted names the others who approve, sorted.
	Uncounted []string
	// Verdicts is for a [Driver] whose forge sends them with the pull request. [Forge.Get] leaves it nil.
	Verdicts []Review
}

// State is the verdict of a Status.
type State string

// The states of a Status.
const (
	Pending State = "pending"
	Success State = "success"
	Failure State = "failure"
)

// Status is a check's result on a commit.
type Status struct {
	// Context names the check.
	Context, Description, URL string
	State                     State
}
