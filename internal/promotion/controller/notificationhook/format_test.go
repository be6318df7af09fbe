package notificationhook

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/promotion"
)

const markup = "*b* [x](https://evil.example) <!channel> <at>all</at> {{DATE(2026-01-01T00:00:00Z)}}"

func sample(event v1alpha1.NotificationEvent) *v1alpha1.Notification {
	return &v1alpha1.Notification{
		Event: event, Namespace: "team", Pipeline: "shop", Bundle: "shop-2", Version: "2", PreviousVersion: "1", Environment: "prod", Reason: "Why", Message: markup,
		Changes: []v1alpha1.SourceChange{
			{Images: []string{"shop"}, Commits: []v1alpha1.SourceCommit{{SHA: "abcdef012", Subject: "Tell <!here>", Author: "dev"}}, MoreCommits: 2, Dropped: []v1alpha1.SourceCommit{{SHA: "1234567", Subject: "Fix"}}},
			{Unknown: "no such commit"},
		},
		PRURL: "https://forge.example/7?a=|b><!here>&c", URL: "https://sluice.example/pipelines/team/shop",
	}
}

func largest() *v1alpha1.Notification {
	n, long := sample(v1alpha1.EventGateBlocked), strings.Repeat("n", 253)
	n.Pipeline, n.Bundle, n.Gate, n.Version, n.Message = long, long, long, long, strings.Repeat("&", maxMessage)
	n.PRURL, n.URL = "https://a.example/"+strings.Repeat("a", maxLink-18), "https://a.example/?"+strings.Repeat("&", maxLink/2)
	n.Artifacts = slices.Repeat([]v1alpha1.Artifact{{Kind: v1alpha1.ArtifactImage, Name: long, Version: long}}, maxArtifacts)
	commits := slices.Repeat([]v1alpha1.SourceCommit{{Subject: strings.Repeat("<", 256), Author: strings.Repeat("<", 128)}}, maxCommits)
	n.Changes = slices.Repeat([]v1alpha1.SourceChange{{Images: []string{long}, Commits: commits, Dropped: commits}}, maxSources)
	return n
}

// elements returns every JSON object of a body that has a type, by that type.
func elements(t *testing.T, format v1alpha1.NotificationFormat, n *v1alpha1.Notification) (byType map[string][]object, size int) {
	body, err := encode(format, n)
	var root any
	if err != nil || json.Unmarshal(body, &root) != nil {
		t.Fatalf("%v: %s", err, body)
	}
	byType = map[string][]object{}
	var walk func(any)
	walk = func(value any) {
		list, _ := value.([]any)
		fields, _ := value.(object)
		if kind, ok := fields["type"].(string); ok {
			byType[kind] = append(byType[kind], fields)
		}
		for _, field := range fields {
			list = append(list, field)
		}
		for _, item := range list {
			walk(item)
		}
	}
	walk(root)
	return byType, len(body)
}

func joined(objects []object, key string) (all string) {
	for _, o := range objects {
		all += o[key].(string) + "\n"
	}
	return all
}

func TestEachEventHasItsOwnWords(t *testing.T) {
	said := map[string]bool{}
	for _, event := range allEvents {
		n := sample(event)
		if strings.HasPrefix(string(event), "Bundle.") {
			n.Environment = ""
		}
		if words := headline(n); said[words] || strings.Contains(words, string(event)) {
			t.Errorf("%s says %q", event, words)
		}
		said[headline(n)] = true
	}
	unchecked := sample(v1alpha1.EventEnvironmentVerified)
	if unchecked.Reason = "Unchecked"; strings.Contains(headline(unchecked), "verified") {
		t.Errorf("what was not checked %s", happened(unchecked))
	}
}

func TestSlack(t *testing.T) {
	got, _ := elements(t, v1alpha1.NotificationSlack, sample(v1alpha1.EventApprovalNeeded))
	plain := joined(got["plain_text"], "text")
	for _, want := range []string{"shop 2 needs approval for prod", "Version: 1 → 2", "Reason: Why", "*b* [x](https://evil.example) &lt;!channel&gt;",
		"Taken out of shop:\n• 1234567 Fix", "New in shop:\n• abcdef0 Tell &lt;!here&gt; (dev)\n• and 2 more\nChanges unknown: no such commit",
	} {
		if !strings.Contains(plain, want) {
			t.Errorf("%q is not in %s", want, plain)
		}
	}
	const links = "<https://forge.example/7?a=%7Cb%3E%3C!here%3E&amp;c|Open the pull request> · <https://sluice.example/pipelines/team/shop|Open in Sluice>\n"
	if text := joined(got["mrkdwn"], "text"); text != links {
		t.Errorf("the markup is %s", text)
	}

	got, _ = elements(t, v1alpha1.NotificationSlack, largest())
	check := func(text any, limit int) {
		if s := text.(object)["text"].(string); s == "" || len([]rune(s)) > limit || regexp.MustCompile(`&[a-z]*(…|$)`).MatchString(s) {
			t.Errorf("%q is empty, over %d, or cut in an escape", s, limit)
		}
	}
	check(got["header"][0]["text"], 150)
	for _, section := range got["section"] {
		fields, _ := section["fields"].([]any)
		if len(fields) == 0 {
			check(section["text"], 3000)
		} else if len(fields) > 10 {
			t.Errorf("%d fields", len(fields))
		}
		for _, field := range fields {
			check(field, 2000)
		}
	}
}

func TestTeams(t *testing.T) {
	n := sample(v1alpha1.EventApprovalNeeded)
	n.PRURL = "javascript:alert(1)"
	got, _ := elements(t, v1alpha1.NotificationTeams, n)
	if attachment := got["message"][0]["attachments"].([]any)[0].(object); attachment["contentType"] != "application/vnd.microsoft.card.adaptive" || len(got["AdaptiveCard"]) != 1 {
		t.Errorf("the attachment is %v", attachment)
	}
	text := joined(got["TextRun"], "text")
	if len(got["TextBlock"])+len(got["FactSet"]) > 0 || strings.Contains(text, "{{") || strings.Contains(text, "<at>") {
		t.Errorf("Teams would interpret some of %v", got)
	}
	for _, want := range []string{"shop 2 needs approval for prod", "1 → 2", markup, "• abcdef0 Tell <!here> (dev)"} {
		if !strings.Contains(strings.ReplaceAll(text, "\u200b", ""), want) {
			t.Errorf("%q is not in %s", want, text)
		}
	}
	if urls := joined(got["Action.OpenUrl"], "url"); urls != n.URL+"\n" {
		t.Errorf("it links to %s", urls)
	}
	if _, size := elements(t, v1alpha1.NotificationTeams, largest()); size > 28_000 {
		t.Errorf("the largest card has %d bytes", size)
	}
}

func TestAChangeThatWaitsOutsideAsksForApprovalWithItsCommits(t *testing.T) {
	bundle, step := &v1alpha1.Bundle{}, &v1alpha1.PromotionStep{}
	bundle.Name, step.Spec.Bundle, step.Spec.Environment = "b", "b", "prod"
	step.Status.Change = &v1alpha1.Change{Commits: &v1alpha1.CommitChange{Sources: []v1alpha1.SourceChange{{Commits: make([]v1alpha1.SourceCommit, maxCommits+2)}}}}
	condition.Set(step, condition.Outcome{State: condition.Waiting, Reason: promotion.ReasonWaitingForApproval}, time.Now())
	n := newsOf("", []client.Object{bundle, step})
	if len(n.events) != 1 || n.events[0].Event != v1alpha1.EventApprovalNeeded || n.events[0].dormant {
		t.Fatalf("the events are %+v", n.events)
	}
	if told := n.describe(n.events[0]).Changes; len(told) != 1 || len(told[0].Commits) != maxCommits || told[0].MoreCommits != 2 {
		t.Errorf("it tells of %+v", told)
	}
}
