package promotion

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/promotion/gate"
)

// BypassedApprovals stands among the gates that a merge has bypassed, if it came before
// the approvals that the environment asks for. Every gate's ID has a slash.
const BypassedApprovals = "approvals"

// Tally is how many people must approve a release at an environment, and who has.
type Tally struct {
	// Needed is zero where Sluice counts nobody.
	Needed int
	// Counted are the people who count, sorted. All come from one source of identity.
	Counted []string
	// OnForge says that they are a pull request's reviewers, and not Kubernetes users.
	OnForge bool
	// Objected says that one of those asks for changes.
	Objected bool
	// Excluded is the release's creator, by that source's name, if their word does not count.
	Excluded string
	// Incomparable says why nobody can be told from the creator, so that nobody counts.
	Incomparable string
}

// Tally counts the approvals of a release at an environment. With a pull request on a forge
// its reviews count. Otherwise Approvals do, as they do once it was merged with too few.
func (s *Snapshot) Tally(r *Release, env string) Tally {
	step := r.Steps[env]
	plan := s.planOf(env, step)
	if plan == nil {
		return Tally{}
	}
	spec := &plan.Environment
	var pull *v1alpha1.PullRequest
	if step != nil && !r.MergedUnapproved(env) {
		pull = step.Status.PullRequest
	}
	t := Tally{OnForge: pull != nil && pull.Number != 0}
	var rule v1alpha1.Approvals
	if spec.Approvals != nil {
		rule, t.Needed = *spec.Approvals, max(int(spec.Approvals.Count), 1)
	} else if spec.Approval == v1alpha1.ApprovalManual || pull != nil && !t.OnForge && spec.Approval != v1alpha1.ApprovalPRAuto {
		t.Needed = 1
	}

	if !t.OnForge {
		t.Counted = r.Approvers(env)
	} else if tracked := r.PullRequest(env); tracked != nil {
		for _, reviewer := range tracked.Status.Reviewers {
			t.Counted = append(t.Counted, reviewer.Name)
		}
		t.Objected = len(t.Counted) > 0 && !tracked.Status.Approved
	}
	if rule.ExcludeCreator {
		t.Excluded, t.Incomparable = s.creator(r, &rule, t.OnForge)
	}
	t.Counted = slices.DeleteFunc(t.Counted, func(name string) bool {
		// An Approval with no name may be anybody's.
		unnamed := name == Actor("") && (t.Needed > 1 || rule.ExcludeCreator)
		return unnamed || t.Incomparable != "" || strings.EqualFold(name, t.Excluded)
	})
	return t
}

// creator returns the name under which a release's creator would approve, or why that is
// not known. Both are empty if no person made the release.
func (s *Snapshot) creator(r *Release, rule *v1alpha1.Approvals, onForge bool) (name, unknown string) {
	name = r.Bundle.Annotations[v1alpha1.AnnotationCreatedBy]
	account, listed := rule.ForgeAccounts[name]
	switch {
	case name == "" && s.Answers(r) != nil && s.Restores(r) != "":
		return "", ""
	case name == "":
		return "", fmt.Sprintf("Bundle %s does not say who created it; create it with sluice, or with the annotation %s", r.Bundle.Name, v1alpha1.AnnotationCreatedBy)
	case !onForge:
		return name, ""
	case !listed:
		return "", fmt.Sprintf("its creator is the Kubernetes user %q, and its reviewers are the forge's; give that user's account in approvals.forgeAccounts, or use approval: manual", name)
	}
	return account, ""
}

// AwaitApprovals returns the block of a release that too few people have approved, or nil.
func (s *Snapshot) AwaitApprovals(r *Release, env string) *Block {
	t := s.Tally(r, env)
	if t.Incomparable != "" {
		return stalled(ReasonCreatorUnknown, "approvals.excludeCreator cannot be checked: "+t.Incomparable)
	}
	enough := len(t.Counted) >= t.Needed
	if t.Needed == 0 || enough && !t.Objected {
		return nil
	}
	what := "approval"
	if enough {
		what = "a request for changes to be withdrawn"
	} else if t.Needed > 1 {
		what = fmt.Sprintf("%d approvals (%s so far)", t.Needed, cmp.Or(strings.Join(t.Counted, ", "), "none"))
	}
	if t.Excluded != "" && !enough {
		what += " by someone other than " + t.Excluded
	}
	return waiting(ReasonWaitingForApproval, fmt.Sprintf("waiting for %s: %s", what, s.howToApprove(r, env)))
}

func (s *Snapshot) howToApprove(r *Release, env string) string {
	command := fmt.Sprintf("sluice approve %s --env %s -n %s", s.Name.Name, env, s.Name.Namespace)
	switch step := r.Steps[env]; {
	case step == nil || step.Written() || step.Status.PullRequest == nil:
	case step.Status.PullRequest.Number != 0:
		return "review " + step.Status.PullRequest.URL
	case s.planOf(env, step).Environment.Approvals == nil:
		return command + ", or merge branch " + step.Status.PullRequest.Branch
	}
	return command
}

// MayLand returns why a change that has been made may not reach the environment's
// branch now, or nil. To [Snapshot.Admit] it adds all that waits for people.
func (s *Snapshot) MayLand(r *Release, env string, now time.Time) *Block {
	if block := s.Admit(r, env, now); block != nil {
		return block
	}
	if block := s.AwaitApprovals(r, env); block != nil {
		return block
	}
	_, landing := s.gatesBefore(r, env)
	return s.passLanding(r, env, landing, now)
}

// passLanding is [Snapshot.Pass] that says so where a gate waits only for people.
func (s *Snapshot) passLanding(r *Release, env string, gates []*v1alpha1.PolicyGate, now time.Time) *Block {
	for _, g := range gates {
		if block := s.Pass(r, env, []*v1alpha1.PolicyGate{g}, now); block != nil {
			// People may also vouch for a change that is unknown.
			if (block.Reason == ReasonGateBlocked || block.OnChange) && s.opensWithApprovals(r, env, g, now) {
				block.State, block.Reason, block.Message = condition.Waiting, ReasonWaitingForApproval, block.Message+"; "+s.howToApprove(r, env)
			}
			return block
		}
	}
	return nil
}

// gatesBefore divides the gates in front of an environment. Nobody can judge or review a change
// that has not been made, so those that read it or its reviews hold only its landing.
func (s *Snapshot) gatesBefore(r *Release, env string) (entrance, landing []*v1alpha1.PolicyGate) {
	for _, g := range s.GatesFor(r, env, v1alpha1.GatePreDeploy) {
		rule := g.Spec.GateRule
		if gate.ReadsChange(rule).Any() || ShownFirst(&s.planOf(env, r.Steps[env]).Environment) && gate.ReadsReviews(rule, env) {
			landing = append(landing, g)
		} else {
			entrance = append(entrance, g)
		}
	}
	return entrance, landing
}

// opensWithApprovals reports whether people are all that a closed gate waits for.
func (s *Snapshot) opensWithApprovals(r *Release, env string, g *v1alpha1.PolicyGate, now time.Time) bool {
	const plenty = 100
	input := s.GateInput(r, env, g, now)
	input.PullRequests[env] = gate.PullRequest{Approved: true, ApprovalCount: plenty}
	return r.evaluate(env, g, input).Open
}

// MergedUnapproved reports whether the release's pull request into an environment was
// merged before it had the approvals that were asked for.
func (r *Release) MergedUnapproved(env string) bool {
	step := r.Steps[env]
	return step.Written() && slices.Contains(step.Status.Bypassed, BypassedApprovals)
}

// Unreviewed returns what a release would bypass, of all that waits for people, by being on
// an environment's branch now. That is in the terms of a status's Bypassed.
func (s *Snapshot) Unreviewed(r *Release, env string, now time.Time) (bypassed []string) {
	_, landing := s.gatesBefore(r, env)
	for _, g := range landing {
		if !s.Ask(r, env, g, now).Open {
			bypassed = append(bypassed, GateID(g.Namespace, g.Name))
		}
	}
	if plan := s.planOf(env, r.Steps[env]); plan != nil && plan.Environment.Approvals != nil && s.AwaitApprovals(r, env) != nil {
		bypassed = append(bypassed, BypassedApprovals)
	}
	return bypassed
}

// TakesLateApprovals reports whether a release has been written past something that Approvals can make up for.
func (s *Snapshot) TakesLateApprovals(r *Release, env string) bool {
	step := r.Steps[env]
	_, landing := s.gatesBefore(r, env)
	bypassed := func(g *v1alpha1.PolicyGate) bool {
		return slices.Contains(step.Status.Bypassed, GateID(g.Namespace, g.Name)) && gate.ReadsReviews(g.Spec.GateRule, env)
	}
	return r.MergedUnapproved(env) || step.Written() && slices.ContainsFunc(landing, bypassed)
}

// DescribeApprovals says who must approve by a rule, which may be nil for one person.
func DescribeApprovals(rule *v1alpha1.Approvals) string {
	people := "1 person"
	if rule != nil && rule.Count > 1 {
		people = fmt.Sprintf("%d people", rule.Count)
	}
	if rule != nil && rule.ExcludeCreator {
		people += " other than the release's creator"
	}
	return people
}

// DescribeBypass says what a merge did not wait for, or returns "".
func DescribeBypass(bypassed []string) string {
	var parts []string
	gates := slices.DeleteFunc(slices.Clone(bypassed), func(id string) bool { return id == BypassedApprovals })
	if len(gates) > 0 {
		parts = append(parts, "past the closed gates "+strings.Join(gates, ", "))
	}
	if len(gates) < len(bypassed) {
		parts = append(parts, "without the approvals that were asked for")
	}
	return strings.Join(parts, " and ")
}

// fullyApproved reports whether people have approved the release's change to an environment, and no more are needed.
func (s *Snapshot) fullyApproved(r *Release, env string) bool {
	return r.reviews(env).Approved && s.AwaitApprovals(r, env) == nil
}

// reviews is what gates read. A pull request that was merged too early takes no more
// reviews, so Approvals then stand in for them if there are more of those.
func (r *Release) reviews(env string) gate.PullRequest {
	count := len(r.Approvers(env))
	pr := r.PullRequest(env)
	if pr == nil || pr.Spec.Number == 0 {
		return gate.PullRequest{Approved: count > 0, ApprovalCount: count}
	}
	if step := r.Steps[env]; !step.Written() || len(step.Status.Bypassed) == 0 {
		count = 0
	}
	return gate.PullRequest{Approved: pr.Status.Approved || count > 0, ApprovalCount: max(count, int(pr.Status.ApprovalCount))}
}

// Approvers returns who has made an Approval for the release at an environment, sorted.
func (r *Release) Approvers(env string) []string {
	var names []string
	for _, approval := range r.Approvals {
		if r.counts(approval, env) {
			names = append(names, Actor(approval.Spec.CreatedBy))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// counts reports whether an Approval is for the release at an environment. Admission
// checked the right to approve for the Pipeline that it names.
func (r *Release) counts(approval *v1alpha1.Approval, env string) bool {
	spec := &approval.Spec
	return spec.Environment == env && (spec.Pipeline == "" || spec.Pipeline == r.Bundle.Spec.Pipeline)
}
