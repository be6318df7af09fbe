package notificationhook

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strings"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/artifact"
	"github.com/sluice-cd/sluice/internal/remote/words"
)

// maxLink lets two links fit into one of Slack's sections.
const maxLink = 1000

// maxSubject keeps a commit to about one line of a chat, and maxChanges all of them within a message.
const maxSubject, maxChanges = 100, 1000

// object is a JSON object.
type object = map[string]any

func encode(format v1alpha1.NotificationFormat, n *v1alpha1.Notification) ([]byte, error) {
	switch format {
	case v1alpha1.NotificationSlack:
		return json.Marshal(slackMessage(n))
	case v1alpha1.NotificationTeams:
		return json.Marshal(teamsMessage(n))
	}
	return json.Marshal(n)
}

// happened ends a sentence about a release, or about a Pipeline for a change made outside Sluice.
func happened(n *v1alpha1.Notification) string {
	var in string
	if n.Environment != "" {
		in = " in " + n.Environment
	}
	switch n.Event {
	case v1alpha1.EventBundleVerified, v1alpha1.EventEnvironmentVerified:
		if n.Reason == promotion.ReasonUnchecked {
			return "has landed" + in + ", unchecked"
		}
		return "is verified" + in
	case v1alpha1.EventBundleFailed:
		return "has failed"
	case v1alpha1.EventStepFailed:
		return "failed" + in
	case v1alpha1.EventGateBlocked:
		return "is blocked at " + n.Environment + " by gate " + n.Gate
	case v1alpha1.EventRollbackStarted:
		return "is being restored by a rollback" + in
	case v1alpha1.EventApprovalNeeded:
		return "needs approval for " + n.Environment
	case v1alpha1.EventPromotionStalled:
		return "is stalled" + in
	case v1alpha1.EventChangedOutside:
		return "was changed" + in + " outside Sluice"
	}
	return string(n.Event)
}

// headline is short enough for a title.
func headline(n *v1alpha1.Notification) string {
	if n.Bundle == "" {
		return words.OneLine(n.Pipeline + " " + happened(n))
	}
	return words.OneLine(n.Pipeline + " " + n.Version + " " + happened(n))
}

// sentence tells an event on one line.
func sentence(n *v1alpha1.Notification) string {
	text := n.Namespace + "/" + n.Pipeline
	if n.Bundle != "" {
		text += fmt.Sprintf(" %s (Bundle %s)", n.Version, n.Bundle)
	}
	if text += " " + happened(n); n.Message != "" {
		text += ": " + n.Message
	}
	return words.OneLine(text)
}

// labelled is a fact or a link.
type labelled struct{ label, value string }

func facts(n *v1alpha1.Notification) (all []labelled) {
	version := n.Version
	if version != "" && n.PreviousVersion != "" {
		version = n.PreviousVersion + " → " + version
	}
	var carried string
	if len(n.Artifacts) > 1 {
		carried = artifact.Set(n.Artifacts).String()
	}
	for _, fact := range []labelled{
		{"Pipeline", n.Namespace + "/" + n.Pipeline}, {"Environment", n.Environment}, {"Version", version}, {"Bundle", n.Bundle},
		{"Reason", n.Reason}, {"Commit", fmt.Sprintf("%.7s", n.Commit)}, {"Versions", carried},
	} {
		if fact.value = words.OneLine(fact.value); fact.value != "" {
			all = append(all, fact)
		}
	}
	return all
}

// changes returns a line for each commit, under a line that says whose they are.
func changes(n *v1alpha1.Notification) (lines []string) {
	list := func(title string, commits []v1alpha1.SourceCommit, more int32) {
		if len(commits)+int(more) > 0 {
			lines = append(lines, title)
		}
		for _, c := range commits {
			lines = append(lines, words.OneLine(fmt.Sprintf("• %.7s %s (%s)", c.SHA, condition.Clip(c.Subject, maxSubject), condition.Clip(c.Author, maxSubject/2))))
		}
		if more > 0 {
			lines = append(lines, fmt.Sprintf("• and %d more", more))
		}
	}
	for _, source := range n.Changes {
		if source.Unknown != "" {
			lines = append(lines, words.OneLine("Changes unknown: "+source.Unknown))
		}
		images := condition.Clip(strings.Join(source.Images, ", "), maxSubject)
		list("Taken out of "+images+":", source.Dropped, source.MoreDropped)
		list("New in "+images+":", source.Commits, source.MoreCommits)
	}
	room := maxChanges
	for i, line := range lines {
		if room -= len(line); room < 0 {
			return append(lines[:i], "…")
		}
	}
	return lines
}

// linkText keeps a URL from ending the markup that holds it.
var linkText = strings.NewReplacer("<", "%3C", ">", "%3E", "|", "%7C", " ", "%20")

// links leaves out what is no web address, since a tenant's forge chooses a pull request's.
func links(n *v1alpha1.Notification) (all []labelled) {
	for _, link := range []labelled{{"Open the pull request", n.PRURL}, {"Open in Sluice", n.URL}} {
		address, err := url.Parse(link.value)
		if err != nil || address.Scheme != "https" && address.Scheme != "http" || address.Host == "" || address.User != nil {
			continue
		}
		if link.value = linkText.Replace(address.String()); len(slackText.Replace(link.value)) <= maxLink {
			all = append(all, link)
		}
	}
	return all
}
