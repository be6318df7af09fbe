package step

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/condition"
	"github.com/sluice-cd/sluice/internal/manifest/image"
	"github.com/sluice-cd/sluice/internal/promotion"
)

// gateAnswer is a gate with what it says now.
type gateAnswer struct {
	gate *v1alpha1.PolicyGate
	promotion.Answer
}

func (p *pass) gateAnswers() []gateAnswer {
	var answers []gateAnswer
	for _, g := range p.Snapshot.GatesFor(p.Release, p.env.Name, v1alpha1.GatePreDeploy) {
		answers = append(answers, gateAnswer{g, p.Snapshot.Follow(p.Release, p.env.Name, g, p.Clock.Now())})
	}
	return answers
}

// evidence returns the pull request's body: all that a reviewer needs to decide.
// Whatever a user wrote goes through [code], so it is never Markdown or a mention.
func (p *pass) evidence(answers []gateAnswer) string {
	var doc document
	env, version := code(p.env.Name), code(p.Bundle.Spec.Version())
	live := p.Snapshot.Written(p.env.Name)
	switch {
	case p.Status.Restores != "":
		doc.say("Merging this **rolls %s back** to %s, which was verified there before. It undoes Bundle %s.", env, version, code(p.Bundle.Spec.Provenance.RollbackOf))
	case len(live) > 0:
		doc.say("Merging this takes %s in %s from %s to %s.", code(p.Pipeline.Name), env, code(live[0].Bundle.Spec.Version()), version)
	default:
		doc.say("Merging this takes %s in %s to %s.", code(p.Pipeline.Name), env, version)
	}
	if p.has(promotion.StepHealthCheck) {
		doc.say("Sluice then checks that this release becomes healthy. Closing it rejects the release here.")
	} else {
		doc.say("Health is **not checked** here. Closing it rejects the release.")
	}

	p.describeRelease(&doc)
	p.describeUpstream(&doc)
	describeGates(&doc, answers)
	p.describeChange(&doc)
	doc.say("### To roll back")
	doc.fenced("sh", fmt.Sprintf("sluice rollback %s --env %s -n %s", p.Pipeline.Name, p.env.Name, p.Pipeline.Namespace))
	return doc.String()
}

func (p *pass) describeRelease(doc *document) {
	rows := [][]string{{"Bundle", code(p.Bundle.Namespace + "/" + p.Bundle.Name)}}
	add := func(label, value string, show func(string) string) {
		if value != "" {
			rows = append(rows, []string{label, show(value)})
		}
	}
	for _, img := range p.Bundle.Spec.Images {
		add("Image", image.Ref(img).String(), code)
	}
	if ref := p.Bundle.Spec.ConfigRef; ref != nil {
		add("Config commit", strings.TrimSpace(ref.GitRepo+" "+ref.CommitSHA), code)
	}
	from := p.Bundle.Spec.Provenance
	add("Source commit", from.CommitSHA, code)
	add("Author", from.Author, code)
	add("Build", from.CIRunURL, link)
	if from.Timestamp != nil {
		rows = append(rows, []string{"Built at", moment(from.Timestamp.Time)})
	}
	doc.table("Release", rows[0], rows[1:], "")
}

func (p *pass) describeUpstream(doc *document) {
	release := p.Release
	if restored := p.Snapshot.Release(p.Status.Restores); restored != nil {
		release = restored
	}
	var rows [][]string
	for _, env := range p.Pipeline.Spec.Environments {
		if step := release.Steps[env.Name]; step.Phase().Finished() && step.Status.CompletedAt != nil {
			result, outcome := string(step.Phase()), condition.Of(step)
			if outcome.Reason == promotion.ReasonUnchecked {
				result = "Unchecked"
			}
			rows = append(rows, []string{code(env.Name), result, moment(step.Status.CompletedAt.Time), code(short(step.Status.Commit)), code(outcome.Message)})
		}
	}
	doc.table("Earlier environments", []string{"Environment", "Result", "At", "Commit", "Proof"}, rows, "This is the release's first stop.")
	if skipped := p.Bundle.Spec.Intent.SkipEnvironments; len(skipped) > 0 {
		doc.say("**Skipped:** %s", code(strings.Join(skipped, ", ")))
	}
}

func describeGates(doc *document, answers []gateAnswer) {
	var rows [][]string
	for _, a := range answers {
		state := "Open"
		if a.Override != nil {
			state = "**Overridden**: " + code(a.Reason)
		} else if !a.Open {
			state = "**Closed**: " + code(a.Reason)
		}
		var values []string
		for _, v := range a.Values {
			values = append(values, code(v.Name+" = "+v.Value))
		}
		rows = append(rows, []string{code(strings.TrimPrefix(promotion.GateID(a.gate.Namespace, a.gate.Name), "/")), state, code(a.gate.Spec.Expression), strings.Join(values, ", ")})
	}
	doc.table("Gates", []string{"Gate", "State", "Expression", "Values read"}, rows, "No gate applies here.")
}

func (p *pass) describeChange(doc *document) {
	var rows [][]string
	for _, f := range p.Status.Findings {
		rows = append(rows, []string{f.Severity, code(f.Check), code(fmt.Sprintf("%s:%d", f.File, f.Line)), code(f.Message)})
	}
	none := "The change was not reviewed."
	if record := p.recordOf(promotion.StepReview); record != nil && record.Message != notReviewed {
		none = "None."
	}
	doc.table("New review findings", []string{"Severity", "Check", "Where", "Finding"}, rows, none)

	doc.say("### Rendered change")
	if p.Status.Diff == "" {
		doc.say("There is none to show: no object changes, or Sluice cannot render this environment. See the changed files.")
	} else {
		doc.fenced("diff", p.Status.Diff)
	}
}

func moment(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }

// document builds Markdown, a block at a time.
type document struct{ strings.Builder }

func (d *document) say(format string, args ...any) { _, _ = fmt.Fprintf(d, format+"\n\n", args...) }

func (d *document) table(title string, header []string, rows [][]string, ifEmpty string) {
	d.say("### %s", title)
	if len(rows) == 0 {
		d.say("%s", ifEmpty)
		return
	}
	line := func(cells []string) string {
		text := "|"
		for _, cell := range cells {
			text += " " + strings.ReplaceAll(cell, "|", `\|`) + " |"
		}
		return text
	}
	lines := []string{line(header), strings.Repeat("|---", len(header)) + "|"}
	for _, row := range rows {
		lines = append(lines, line(row))
	}
	d.say("%s", strings.Join(lines, "\n"))
}

func (d *document) fenced(language, text string) {
	fence := fenceFor(text, 3)
	d.say("%s%s\n%s\n%s", fence, language, strings.TrimSuffix(text, "\n"), fence)
}

var backticks = regexp.MustCompile("`+")

// fenceFor returns more backticks than the text has in a row, and at least so many.
func fenceFor(text string, least int) string {
	for _, run := range backticks.FindAllString(text, -1) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}

// code returns text as a code span, on one line.
func code(text string) string {
	// In a table, a backslash before a bar would undo the bar's escape.
	if text = strings.ReplaceAll(oneLine(text), `\|`, `\ |`); text == "" {
		return ""
	}
	fence := fenceFor(text, 1)
	if len(fence) > 1 {
		text = " " + text + " "
	}
	return fence + text + fence
}

var plainURL = regexp.MustCompile(`^https?://[\w.:-]+(/[\w./%?=&#+~-]*)?$`)

// link returns a plain web address as a link, and anything else as code.
func link(url string) string {
	if plainURL.MatchString(url) {
		return "<" + url + ">"
	}
	return code(url)
}
