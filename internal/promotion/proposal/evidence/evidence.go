// Package evidence words the body of a promotion's pull request.
package evidence

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/manifest/image"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/artifact"
	"github.com/sluice-cd/sluice/internal/promotion/convention"
)

// Gate is a gate with what it says now.
type Gate struct {
	Policy *v1alpha1.PolicyGate
	promotion.Answer
}

func (a Gate) name() string {
	return Code(strings.TrimPrefix(promotion.GateID(a.Policy.Namespace, a.Policy.Name), "/"))
}

func (a Gate) opening() string {
	if a.OpensAt.IsZero() {
		return ""
	}
	return ". It opens at " + moment(a.OpensAt) + "."
}

// Evidence is what a pull request says of a release, beside the gates' answers.
type Evidence struct {
	Pipeline    *v1alpha1.Pipeline
	Environment string
	Bundle      *v1alpha1.Bundle
	Rollback    bool
	// RestoresFound says that a rollback goes to what was found in Git, and never verified.
	RestoresFound bool
	// Outside are the changes made by others since the last promotion.
	Outside []Outside
	// Rerenders says that the files are made anew from the sources, so none of those stays.
	Rerenders bool
	// Replaces is the version that the environment has, or "".
	Replaces string
	// Stops are, for a rollback, those of the release that it restores.
	Stops []Stop
	// Reviewed says that the review could be done, and Checked that health will be.
	Reviewed, Checked bool
	Findings          []v1alpha1.Finding
	Diff              string
	// Approvals is nil where Sluice counts no reviews.
	Approvals *v1alpha1.Approvals
	// Shared is nil but with the branch layout.
	Shared *v1alpha1.SharedFiles
	// Proof is nil where nothing was set or left out.
	Proof *v1alpha1.EditProof
	// Change is nil where there are no sources, and no gate reads it.
	Change *v1alpha1.Change
}

// Outside is a commit to the environment that Sluice did not make.
type Outside struct {
	Commit, Author, Subject string
	// Sets are the versions that it changed.
	Sets artifact.Set
}

// Stop is an environment in which the release has had its verdict.
type Stop struct {
	Environment string
	// Result is a phase, or Unchecked.
	Result        string
	At            time.Time
	Commit, Proof string
}

// Text returns the pull request's body: all that a reviewer needs to decide,
// first in short and then in full.
// Whatever a user wrote goes through [Code], so it is never Markdown or a mention.
func (e Evidence) Text(answers []Gate, now time.Time) string {
	var doc document
	env, version := Code(e.Environment), Code(e.Bundle.Spec.Version())
	switch {
	case e.Rollback:
		known := "was verified there before"
		if e.RestoresFound {
			known = "was found in Git and **never verified**"
		}
		doc.say("Merging this **rolls %s back** to %s, which %s. It undoes %s.", env, version, known, Code(e.Bundle.Spec.Provenance.RollbackOf))
	case e.Replaces != "":
		doc.say("Merging this takes %s in %s from %s to %s.", Code(e.Pipeline.Name), env, Code(e.Replaces), version)
	default:
		doc.say("Merging this takes %s in %s to %s.", Code(e.Pipeline.Name), env, version)
	}
	e.warnOfLosses(&doc)
	for _, o := range e.Outside {
		what := "changed no released image"
		if e.Rerenders {
			what = "changed the rendered files, which **this replaces** with what the sources say"
		} else if replaced := o.Sets.Among(artifact.Of(&e.Bundle.Spec), artifact.SameSlot); len(replaced) > 0 {
			what = "set " + Code(replaced.String()) + ", which **this replaces**"
		} else if len(o.Sets) > 0 {
			what = "set " + Code(o.Sets.String()) + ", which stays"
		}
		doc.say("**Changed outside Sluice.** Commit %s by %s (%s) %s.", Code(convention.Short(o.Commit)), Code(o.Author), Code(o.Subject), what)
	}
	if proof := e.Proof; proof != nil && !proof.Proved {
		doc.say("**The edit was not proved**, so check the changed files: %s", Code(proof.Message))
	} else if proof != nil && proof.Message != "" {
		doc.say("**Left out of the edit:** %s", Code(proof.Message))
	}
	if shared := e.Shared; shared != nil {
		doc.say("Files outside the environment's folder are rendered as of commit %s.", Code(convention.Short(shared.Commit)))
	}
	if rule := e.Approvals; rule != nil {
		doc.say("**Approvals needed before the merge:** %s, with write access.", promotion.DescribeApprovals(rule))
	}
	for _, a := range answers {
		if a.Override != nil {
			doc.say("**A gate is overridden.** Gate %s is %s", a.name(), Code(a.Reason))
		} else if !a.Open {
			doc.say("**Do not merge yet.** Gate %s is closed: %s%s", a.name(), Code(a.Reason), a.opening())
		}
	}
	afterwards := "Sluice checks that this release becomes healthy"
	if !e.Checked {
		afterwards = "health is **not checked**"
	}
	doc.say("%s- **So far:** %s\n- **Gates:** %s\n- **Review:** %s\n- **If merged:** %s\n- **If closed:** the release is rejected in %s",
		e.summariseObjects(), summariseStops(e.Stops, e.Bundle.Spec.Intent.SkipEnvironments), summariseGates(answers), e.summariseReview(), afterwards, env)

	e.describeCommits(&doc)
	e.describeRelease(&doc)
	describeUpstream(&doc, e.Stops)
	describeGates(&doc, answers, now)
	e.describeChange(&doc)
	doc.say("### To roll back")
	doc.fenced("sh", fmt.Sprintf("sluice rollback %s --env %s -n %s", e.Pipeline.Name, e.Environment, e.Pipeline.Namespace))
	return doc.String()
}

func (e Evidence) describeRelease(doc *document) {
	rows := [][]string{{"Bundle", Code(e.Bundle.Namespace + "/" + e.Bundle.Name)}}
	add := func(label, value string, show func(string) string) {
		if value != "" {
			rows = append(rows, []string{label, show(value)})
		}
	}
	for _, img := range e.Bundle.Spec.Images {
		// On one line with its digest, an image is wider than a forge's page.
		add("Image", image.Ref{Repository: img.Repository, Tag: img.Tag}.String(), Code)
		add("Digest", img.Digest, Code)
	}
	for _, chart := range e.Bundle.Spec.Charts {
		add("Chart", chart.Repository+"@"+chart.Version, Code)
	}
	if ref := e.Bundle.Spec.ConfigRef; ref != nil {
		add("Config commit", strings.TrimSpace(ref.GitRepo+" "+ref.CommitSHA), Code)
	}
	from := e.Bundle.Spec.Provenance
	add("Source commit", from.CommitSHA, Code)
	add("Author", from.Author, Code)
	add("Build", from.CIRunURL, link)
	if from.Timestamp != nil {
		rows = append(rows, []string{"Built at", moment(from.Timestamp.Time)})
	}
	doc.table("Release", rows[0], rows[1:])
}

// summariseStops groups the environments by result, and stresses all results but one.
func summariseStops(stops []Stop, skipped []string) string {
	names := map[string][]string{}
	for _, stop := range stops {
		names[stop.Result] = append(names[stop.Result], Code(stop.Environment))
	}
	var parts []string
	for _, result := range slices.Sorted(maps.Keys(names)) {
		word := strings.ToLower(result)
		if result != string(v1alpha1.StepVerified) {
			word = "**" + word + "**"
		}
		parts = append(parts, word+" in "+strings.Join(names[result], ", "))
	}
	if len(skipped) > 0 {
		parts = append(parts, "**skipped** "+Code(strings.Join(skipped, ", ")))
	}
	return cmp.Or(strings.Join(parts, "; "), "this is the release's first stop")
}

func summariseGates(answers []Gate) string {
	if len(answers) == 0 {
		return "none applies here"
	}
	open := slices.DeleteFunc(slices.Clone(answers), func(a Gate) bool { return !a.Open })
	return fmt.Sprintf("%d of %d open", len(open), len(answers))
}

func (e Evidence) summariseReview() string {
	if findings := e.Findings; len(findings) > 0 {
		worst := slices.MinFunc(findings, func(a, b v1alpha1.Finding) int { return strings.Compare(a.Severity, b.Severity) })
		return "**new findings**, the worst of them " + worst.Severity
	}
	if e.Reviewed {
		return "no new findings"
	}
	return "the change was **not reviewed**"
}

func describeUpstream(doc *document, stops []Stop) {
	var rows [][]string
	for _, stop := range stops {
		rows = append(rows, []string{Code(stop.Environment), stop.Result, moment(stop.At), Code(convention.Short(stop.Commit)), Code(stop.Proof)})
	}
	doc.table("Earlier environments", []string{"Environment", "Result", "At", "Commit", "Proof"}, rows)
}

func describeGates(doc *document, answers []Gate, now time.Time) {
	var rows [][]string
	for _, a := range answers {
		state := "Open"
		if a.Override != nil {
			state = "**Overridden**"
		} else if !a.Open {
			state = "**Closed**"
		}
		var values []string
		for _, v := range a.Values {
			values = append(values, Code(v.Name+" = "+v.Value))
		}
		rows = append(rows, []string{a.name(), state, Code(a.Policy.Spec.Expression), strings.Join(values, ", ")})
	}
	if doc.table("Gates", []string{"Gate", "State", "Expression", "Values read"}, rows); len(rows) > 0 {
		doc.say("Read at %s, and again whenever a gate opens or closes.", moment(now))
	}
}

func (e Evidence) describeChange(doc *document) {
	var rows [][]string
	for _, f := range e.Findings {
		rows = append(rows, []string{f.Severity, Code(f.Check), Code(fmt.Sprintf("%s:%d", f.File, f.Line)), Code(f.Message)})
	}
	doc.table("New review findings", []string{"Severity", "Check", "Where", "Finding"}, rows)

	e.describeObjects(doc)
	doc.say("### Rendered change")
	if e.Diff == "" {
		doc.say("There is none to show: no object changes, or Sluice cannot render this environment. See the changed files.")
	} else {
		doc.fenced("diff", e.Diff)
	}
}
