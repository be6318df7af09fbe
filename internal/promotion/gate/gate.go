// Package gate decides whether a PolicyGate is open, and when that will change.
//
// It holds rules only: values come in, the time among them, and values go out.
// Every function is safe for concurrent use and does a bounded amount of work.
// Whatever is unknown blocks: a rule that does not compile, fails, or costs too
// much is never open.
//
// What an expression can read is the table in roots.go, which also drives type
// checking, suggestions and the search for the next change. Where a gate
// applies is decided in scope.go.
package gate

import (
	"errors"
	"strings"
	"time"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

// Input is all that an expression can read. A nil object reads as an empty one.
type Input struct {
	Pipeline    *v1alpha1.Pipeline
	Bundle      *v1alpha1.Bundle
	Environment *v1alpha1.Environment
	// UpstreamVerifiedAt holds when each direct upstream verified the Bundle.
	// The soak is 0 if there is none, or if one of them is the zero time.
	UpstreamVerifiedAt []time.Time
	Now                time.Time

	// Placement is where the environment runs. Empty means ManagementPlane.
	Placement string
	// PreviousVersion is the version of what is live in the environment.
	PreviousVersion string
	// PullRequests are the Bundle's, by environment.
	PullRequests map[string]PullRequest
	// Upstream holds the environments that an expression may ask about, by name.
	Upstream map[string]Upstream
	// Metrics are the MetricChecks of the gate's own namespace.
	Metrics []v1alpha1.MetricCheck
	// MetricsSince is the earliest time at which a sample counts.
	MetricsSince time.Time
	// Windows are the cluster's ChangeWindows.
	Windows []v1alpha1.ChangeWindow
	// Change is what the release changes in the environment, as far as that has been worked out.
	Change *v1alpha1.Change
	// Others are the Pipelines of the Bundle's namespace that gates name.
	Others []v1alpha1.Pipeline
	// Attestations are those that the gate has verified, by REPOSITORY@DIGEST.
	Attestations map[string][]v1alpha1.Attestation
}

// PullRequest is the state of a review.
type PullRequest struct {
	Approved      bool
	ApprovalCount int
}

// Upstream is another environment's record.
type Upstream struct {
	// LiveAt and VerifiedAt are when this release went live and was verified
	// there. Each is zero if it has not.
	LiveAt, VerifiedAt time.Time
	// RecentSuccesses and RecentFailures count the verdicts on any release.
	RecentSuccesses, RecentFailures int
	// LastPromotedAt is when any release was last verified there.
	LastPromotedAt time.Time
}

// Result is a gate's answer.
type Result struct {
	// Open is true if the release may pass.
	Open bool
	// Invalid is true if the rule does not compile or failed when evaluated. An
	// invalid gate is never open.
	Invalid bool
	// Awaiting is true if the gate is closed only until a metric is sampled, or the change is built.
	Awaiting bool
	// Reason is for people: the error of an invalid gate, the message of a closed
	// gate that has one, and otherwise the expression. It stays the same while
	// the answer does.
	Reason string
	// Values are the values that the expression names, sorted by name and capped
	// in number and length. Those that tell time move even while Open does not.
	Values []v1alpha1.GateValue
}

// Check reports, on one line, the first thing that is wrong with a gate's
// timezone, expression or scope. [CheckScope] also covers the gate's label.
func Check(spec v1alpha1.PolicyGateSpec) error {
	p, err := compiled(RuleOf(&spec))
	if err != nil {
		return err
	}
	if p.attestationsAt != 0 && spec.Verify == nil {
		return located(p.source.GetStartLocation(p.attestationsAt), "only a gate with verify can read attestations")
	}
	return checkScope(spec.AppliesTo)
}

// RuleOf returns a gate's rule. One that only verifies signatures asks nothing more.
func RuleOf(spec *v1alpha1.PolicyGateSpec) v1alpha1.GateRule {
	rule := spec.GateRule
	if rule.Expression == "" && spec.Verify != nil {
		rule.Expression = "true"
	}
	return rule
}

// Evaluate answers a rule at in.Now.
func Evaluate(rule v1alpha1.GateRule, in Input) Result {
	p, err := compiled(rule)
	if err != nil {
		return Result{Invalid: true, Reason: err.Error()}
	}
	f := newFacts(in, p.zone)
	out := p.run(f)
	result := Result{Open: out.open, Values: p.values(out)}
	lack, _ := errors.AsType[*unknown](out.err)
	switch {
	case lack != nil:
		result.Awaiting, result.Invalid, result.Reason = lack.kind == awaited, lack.kind == faulty, lack.Error()
	case out.err != nil:
		result.Invalid, result.Reason = true, out.err.Error()
	case !out.open && strings.TrimSpace(rule.Message) != "":
		result.Reason = oneLine(rule.Message)
	case !out.open && out.blockedBy != "":
		result.Reason = oneLine(rule.Expression) + ": " + out.blockedBy
	default:
		result.Reason = oneLine(rule.Expression)
	}
	return result
}

// NextChange returns the first instant after in.Now at which time alone opens
// or closes the gate. It reports false if there is none, or none as far as a
// bounded search reaches.
//
// The instant is exact to the nanosecond. The exception is an expression that
// does more with schedule.now than compare it, do arithmetic on it and call its
// accessors: that is sampled every second, so a shorter opening can be missed.
func NextChange(rule v1alpha1.GateRule, in Input) (at time.Time, ok bool) {
	p, err := compiled(rule)
	if err != nil || !p.timing.readsTime {
		return time.Time{}, false
	}
	if at, ok = p.nextFlip(in); !ok {
		return time.Time{}, false
	}
	return at, true
}

// NextLook returns when the rule must be evaluated again if nothing but time
// changes: the earliest of [NextChange], the rule's recheckInterval (a second at
// least), the moment at which a metric goes stale, and the end of a search that
// found no change (a year at most). It reports false if the rule reads nothing
// that time changes and has no interval.
func NextLook(rule v1alpha1.GateRule, in Input) (at time.Time, ok bool) {
	if p, err := compiled(rule); err == nil && p.timing.readsTime {
		var flips bool
		if at, flips = p.nextFlip(in); !flips {
			at = earliest(at, in.Now.AddDate(1, 0, 0))
		}
		at = earliest(at, p.nextStale(newFacts(in, p.zone)))
	}
	if interval := rule.RecheckInterval.Or(0); interval > 0 {
		at = earliest(at, in.Now.Add(max(interval, time.Second)))
	}
	return at, !at.IsZero()
}
