package web

import (
	"fmt"
	"html/template"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/types"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/placement"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/halt"
	"github.com/sluice-cd/sluice/internal/promotion/ops"
	"github.com/sluice-cd/sluice/internal/promotion/proposal"
	"github.com/sluice-cd/sluice/internal/promotion/verify"
)

var functions = template.FuncMap{
	"look":      lookOf,
	"watching":  subscriptionLook,
	"why":       why,
	"named":     namedLook,
	"gateLook":  gateLook,
	"moment":    momentOf,
	"span":      span,
	"clip":      clip,
	"halves":    halves,
	"sentence":  sentence,
	"webURL":    isWebURL,
	"withQuery": withQuery,
	"commit":    func(id string) string { return id[:min(len(id), 7)] },
	"commitRow": newCommitRow,
	"join":      strings.Join,
	"list":      func(words ...string) []string { return words },
}

// look is how a state is shown: always as a word and a shape, and also as a colour.
type look struct{ Label, Icon, Tone string }

// The tones, which the style sheet gives their colours.
const (
	good    = "good"
	busy    = "busy"
	caution = "caution"
	asking  = "asking"
	bad     = "bad"
	quiet   = "quiet"
)

// urgency ranks the tones of what is stuck. The others are not.
var urgency = map[string]int{bad: 3, asking: 2, caution: 1}

var (
	rolledBack = look{"Rolled back", "undo", caution}
	aborted    = look{"Aborted", "cross", bad}
	blocked    = look{"Blocked by gate", "lock", caution}
	paused     = look{"Paused", "pause", caution}
	notReady   = look{"Not ready", "alert", bad}

	// looks are by the names of states, of every kind that has them.
	looks = map[string]look{
		"Verified":        {"Verified", "check", good},
		"Succeeded":       {"Done", "check", good},
		"Ready":           {"Ready", "check", good},
		"Merged":          {"Merged", "check", good},
		"Available":       {"Available", "check", quiet},
		"InUse":           {"In use", "check", good},
		"Unchecked":       {"Unchecked", "ask", quiet},
		"Promoting":       {"Promoting", "spin", busy},
		"HealthChecking":  {"Checking health", "spin", busy},
		"Running":         {"Running", "spin", busy},
		"Installing":      {"Installing", "spin", busy},
		"Claimed":         {"Joining", "spin", busy},
		"Leaving":         {"Leaving", "spin", busy},
		"Removing":        {"Removing", "spin", busy},
		"Deleting":        {"Deleting", "spin", busy},
		"WaitingForMerge": {"Needs merge", "person", asking},
		"Open":            {"Open", "person", asking},
		"Waiting":         {"Waiting", "clock", quiet},
		"Pending":         {"Pending", "clock", quiet},
		"Maintenance":     {"Maintenance", "pause", caution},
		"Degraded":        {"Degraded", "alert", caution},
		"Stalled":         {"Stalled", "alert", bad},
		"Conflicted":      {"Conflicted", "alert", bad},
		"Unhealthy":       {"Unhealthy", "alert", bad},
		"Failed":          {"Failed", "cross", bad},
		"Stopped":         {"Stopped", "dash", quiet},
		"Closed":          {"Closed", "dash", quiet},
		"Skipped":         {"Skipped", "dash", quiet},
		"Superseded":      {"Superseded", "dash", quiet},
	}

	// Where a release has no verdict, these reasons say more than its state.
	reasonLooks = map[string]look{
		promotion.ReasonGateBlocked:        blocked,
		promotion.ReasonGateBypassed:       {"Gate bypassed", "alert", bad},
		promotion.ReasonPaused:             paused,
		promotion.ReasonHeldBack:           {"Held back", "pause", caution},
		promotion.ReasonWaitingForUpstream: {"Not reached", "ring", quiet},
		promotion.ReasonQueued:             {"Queued", "clock", quiet},
		ops.ReasonNotStarted:               {"Not started", "clock", caution},
		placement.ReasonNotFound:           {"No cluster", "alert", caution},
		placement.ReasonNotReady:           {"Awaits cluster", "clock", caution},
		halt.ReasonRetrying:                {"Retrying", "alert", caution},
		promotion.ReasonWaitingForApproval: {"Needs approval", "person", asking},
		proposal.ReasonMerging:             {"Merging", "spin", busy},
		verify.ReasonBaking:                {"Baking", "spin", busy},
	}
)

func namedLook(state any) look {
	name := fmt.Sprint(state)
	if l, ok := looks[name]; ok {
		return l
	}
	return look{name, "ring", quiet}
}

func subscriptionLook(s ops.Subscription) look {
	switch {
	case s.Stalled:
		return namedLook(ops.StateStalled)
	case s.Ready:
		return look{"Watching", "ring", quiet}
	}
	return namedLook(ops.StateWaiting)
}

func lookOf(p ops.Progress) look {
	switch {
	case p.RolledBack && p.State == ops.StateFailed:
		return look{"Failed, rolled back", "undo", bad}
	case p.RolledBack:
		return rolledBack
	case p.Reason == promotion.ReasonAborted:
		return aborted
	}
	if l, ok := reasonLooks[p.Reason]; ok && !p.Phase.Finished() && !p.Stalled {
		return l
	}
	return namedLook(p.State)
}

// bundleLook is that of the environment which holds the Bundle up, if one does.
func bundleLook(b ops.Bundle) look {
	if i := slices.IndexFunc(b.Environments, func(env ops.BundleEnvironment) bool { return env.RolledBack }); i >= 0 {
		return lookOf(b.Environments[i].Progress)
	}
	if b.Phase.Finished() {
		return namedLook(b.Phase)
	}
	for _, env := range b.Environments {
		if (env.Reason == b.Reason || env.Reason == ops.ReasonNotStarted) && env.Phase != v1alpha1.StepVerified {
			return lookOf(env.Progress)
		}
	}
	if b.Stalled {
		return namedLook(ops.StateStalled)
	}
	return reasonLooks[promotion.ReasonQueued]
}

// advice is the part of a message that gives a command line for one of a page's buttons.
var advice = regexp.MustCompile(`(?:(?:; [^;:]*)?:|;) sluice (?:approve|explain|promote|resume|retry|rollback) [^;]*`)

func withoutCommands(message string) string { return advice.ReplaceAllString(message, "") }

// why is a cause as a page gives it. What a gate's owner or whoever aborted wrote stays whole.
func why(p ops.Progress) string {
	if p.Reason == promotion.ReasonGateBlocked || p.Reason == promotion.ReasonAborted {
		return p.Message
	}
	return withoutCommands(p.Message)
}

func gateLook(g ops.GateCheck) look {
	switch {
	case g.Pending:
		return look{"Not asked", "ring", quiet}
	case g.Override != nil:
		return look{"Overridden", "unlock", asking}
	case g.Open:
		return look{"Open", "unlock", good}
	case g.Invalid:
		return look{"Invalid", "alert", bad}
	}
	return look{"Closed", "lock", caution}
}

// opening returns when the last of the closed gates opens, or nil unless time alone opens them all.
func opening(now time.Time, gates []ops.GateCheck) *moment {
	var last time.Time
	for _, g := range gates {
		if g.Closed() && g.OpensAt.IsZero() {
			return nil
		} else if g.Closed() && g.OpensAt.After(last) {
			last = g.OpensAt
		}
	}
	if last.IsZero() {
		return nil
	}
	return new(momentOf(now, last))
}

// moment is a time as a page shows it.
type moment struct{ Exact, Relative string }

// momentOf counts in minutes, so that a page changes no more often than that.
func momentOf(now, t time.Time) moment {
	m := moment{Exact: t.UTC().Format(time.RFC3339)}
	switch age := now.Sub(t); {
	case age <= -time.Minute:
		m.Relative = "in " + span(-age.Truncate(time.Minute))
	case age < -time.Second:
		m.Relative = "in under a minute"
	case age < time.Minute:
		m.Relative = "just now"
	default:
		largest, _, _ := strings.Cut(span(age), " ")
		m.Relative = largest + " ago"
	}
	return m
}

const day = 24 * time.Hour

// span gives a length of time in its two largest units.
func span(d time.Duration) string {
	pair := func(large, small time.Duration, names string) string {
		if rest := d % large / small; rest > 0 {
			return fmt.Sprintf("%d%c %d%c", d/large, names[0], rest, names[1])
		}
		return fmt.Sprintf("%d%c", d/large, names[0])
	}
	switch {
	case d >= day:
		return pair(day, time.Hour, "dh")
	case d >= time.Hour:
		return pair(time.Hour, time.Minute, "hm")
	case d >= time.Minute:
		return pair(time.Minute, time.Second, "ms")
	}
	return fmt.Sprintf("%ds", max(d, 0)/time.Second)
}

// clip takes from the middle, since versions and names often differ at the end.
func clip(limit int, text string) string {
	runes := []rune(text)
	if len(runes) <= limit {
		return text
	}
	return strings.TrimRight(string(runes[:limit/2]), ".") + "…" + strings.TrimLeft(string(runes[len(runes)-(limit-1)/2:]), ".")
}

// halves splits off the end of a long version, which stays in sight when the rest is cut.
func halves(version string) []string {
	const end = 8
	runes := []rune(version)
	if len(runes) <= end+4 {
		return []string{version}
	}
	return []string{string(runes[:len(runes)-end]), string(runes[len(runes)-end:])}
}

// sentence starts a message with a capital, unless it starts with a name or code.
func sentence(message string) string {
	word, _, _ := strings.Cut(message, " ")
	if word == "" || strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsLetter(r) }) {
		return message
	}
	first, size := utf8.DecodeRuneInString(message)
	return string(unicode.ToUpper(first)) + message[size:]
}

// isWebURL reports whether text that a user gave may become a link.
func isWebURL(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (u.Scheme == "https" || u.Scheme == "http") && u.Host != ""
}

func pipelinePath(name types.NamespacedName) string {
	return "/pipelines/" + url.PathEscape(name.Namespace) + "/" + url.PathEscape(name.Name)
}

// promotionPath leads to the history for what was found in Git, which has no Bundle.
func promotionPath(pipeline types.NamespacedName, bundle, env string) string {
	if bundle == "" {
		return pipelinePath(pipeline) + "#history"
	}
	return pipelinePath(pipeline) + "/bundles/" + url.PathEscape(bundle) + "/" + url.PathEscape(env)
}

// withQuery adds pairs of name and value, and leaves out those with no value.
func withQuery(path string, pairs ...string) string {
	query := url.Values{}
	for i := 0; i+1 < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			query.Set(pairs[i], pairs[i+1])
		}
	}
	if len(query) == 0 {
		return path
	}
	return path + "?" + query.Encode()
}
