package gate_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion/gate"
)

func changed() gate.Input {
	in := input(friday)
	in.Change = &v1alpha1.Change{
		Rendered: &v1alpha1.RenderedChange{Objects: []v1alpha1.ObjectChange{
			{Kind: "Service", Namespace: "shop", Name: "old", Action: v1alpha1.ObjectDelete},
			{Kind: "Deployment", Name: "web", Action: v1alpha1.ObjectUpdate, Fields: []string{"spec.replicas"}},
		}},
		Review: &v1alpha1.ReviewedChange{Findings: []v1alpha1.Finding{{Check: "privileged", Severity: "P0", File: "a.yaml", Line: 3}}},
		Commits: &v1alpha1.CommitChange{Sources: []v1alpha1.SourceChange{
			{Commits: []v1alpha1.SourceCommit{{SHA: "aaaaaaaa", Subject: "Add a cart", Author: "dev"}}},
			{Commits: []v1alpha1.SourceCommit{{SHA: "aaaaaaaa", Subject: "Add a cart", Author: "dev"}}, Dropped: []v1alpha1.SourceCommit{{SHA: "bbbbbbbb"}}},
		}},
	}
	return in
}

func TestTheChangeIsReadAndShown(t *testing.T) {
	got := gate.Evaluate(rule(`!change.onlyImages && change.objects.exists(o, o.namespace == "shop" && o.action == "delete" && o.fields == []) &&
		"spec.replicas" in change.objects[1].fields && change.findings.all(f, f.severity == "P0" && f.check == "privileged" && f.file == "a.yaml" && f.line == 3) &&
		change.commits.map(c, c.subject + c.author) == ["Add a cartdev"] && change.droppedCommits[0].sha == "bbbbbbbb"`), changed())
	if !got.Open {
		t.Fatalf("got %+v", got)
	}
	for _, want := range []v1alpha1.GateValue{
		{Name: "change.objects", Value: `["delete Service old", "update Deployment web"]`},
		{Name: "change.commits", Value: `["aaaaaaa Add a cart"]`},
		{Name: "change.findings", Value: `["P0 privileged"]`},
		{Name: "change.onlyImages", Value: "false"},
	} {
		if !slices.Contains(got.Values, want) {
			t.Errorf("%v lacks %v", got.Values, want)
		}
	}
}

func TestWhatIsUnknownOrCutNeverPasses(t *testing.T) {
	type change = v1alpha1.Change
	for _, c := range []struct {
		expression, want string
		spoil            func(*change)
	}{
		{"change.onlyImages", "not been worked out", func(c *change) { c.Rendered = nil }},
		{"change.onlyImages", "needs a plugin", func(c *change) { c.Rendered.Unknown = "needs a plugin" }},
		{"size(change.objects) == 0", "needs a plugin", func(c *change) { c.Rendered = &v1alpha1.RenderedChange{Unknown: "needs a plugin"} }},
		{`change.objects.exists(o, o.kind == "Namespace")`, "has 3 objects", func(c *change) { c.Rendered.More = 1 }},
		{`change.objects.exists(o, "x" in o.fields)`, "2 fields in Deployment web", func(c *change) { c.Rendered.Objects[1].More = 1 }},
		{`change.objects.exists(o, "x" in dyn(o).?fields.orValue([]))`, "2 fields", func(c *change) { c.Rendered.Objects[1].More = 1 }},
		{"size(change.findings) > 5", "2 new findings", func(c *change) { c.Review.More = 1 }},
		{"size(change.findings) > 5", "not reviewed: broken", func(c *change) { c.Review.Unknown = "broken" }},
		{"size(change.commits) > 5", "has 2 commits", func(c *change) { c.Commits.Sources[1].MoreCommits = 1 }},
		{"size(change.commits) > 5", "first release", func(c *change) { c.Commits.Sources[1].First = true }},
		{"size(change.droppedCommits) > 5", "2 dropped commits", func(c *change) { c.Commits.Sources[1].MoreDropped = 1 }},
		{"size(change.droppedCommits) > 5", "changes unknown: down", func(c *change) { c.Commits.Sources[0].Unknown = "down" }},
		{`change.commits.exists(c, c.subject.contains("WIP"))`, "longer than", func(c *change) { c.Commits.Sources[0].Commits[0].Cut = true }},
	} {
		in := changed()
		c.spoil(in.Change)
		for _, expression := range []string{c.expression, "!(" + c.expression + ")"} {
			if got := gate.Evaluate(rule(expression), in); got.Open || !strings.Contains(got.Reason, c.want) || got.Invalid == got.Awaiting {
				t.Errorf("%s: got %+v, want %q", expression, got, c.want)
			}
		}
	}

	// What is unknown blocks only a gate that reads it, and a first release drops nothing.
	in := changed()
	in.Change.Rendered.More, in.Change.Review, in.Change.Commits.Sources = 1, nil, []v1alpha1.SourceChange{{First: true}}
	if got := gate.Evaluate(rule("!change.onlyImages && size(change.droppedCommits) == 0"), in); !got.Open {
		t.Errorf("got %+v", got)
	}
}

func TestOnlyThePartsThatAreReadAreAskedFor(t *testing.T) {
	for expression, want := range map[string]gate.Parts{
		`changewindow.isAllowed("x") && [1].all(change, change > 0)`: {},
		"change.onlyImages":                {Rendered: true},
		"size(change.findings) == 0":       {Review: true},
		"size(change.droppedCommits) == 0": {Commits: true},
	} {
		if got := gate.ReadsChange(rule(expression)); got != want {
			t.Errorf("%s reads %+v", expression, got)
		}
	}
}

func TestNewValuesAreCheckedWithTheirPositions(t *testing.T) {
	for expression, want := range map[string]string{
		"change.onlyImage":                              "expression:1:7: undefined field 'onlyImage'; did you mean 'onlyImages'?",
		`change.objects.all(o, o.acton != "delete")`:    "expression:1:24: undefined field 'acton'; did you mean 'action'?",
		`pipelines["api"].live["prod"].verison == "1"`:  "did you mean 'version'?",
		"!has(change.objects)":                          "without has()",
		"change.?onlyImages.orValue(true)":              "without has()",
		`json.marshal(change) != ""`:                    "by a field",
		`!("api" in pipelines)`:                         "constant name",
		`pipelines[bundle.name].live.prod.version > ""`: "constant name",
		`!pipelines.api.live[?"prod"].hasValue()`:       "constant name",
	} {
		if err := gate.Check(v1alpha1.PolicyGateSpec{GateRule: rule(expression)}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", expression, err, want)
		}
	}
}

func TestAnotherPipelinesVerifiedRelease(t *testing.T) {
	in := input(friday)
	verified := v1alpha1.Progress{Phase: v1alpha1.StepVerified, CompletedAt: &metav1.Time{Time: in.Now.Add(-90 * time.Second)}}
	in.Others = []v1alpha1.Pipeline{{ObjectMeta: metav1.ObjectMeta{Name: "api"}, Status: v1alpha1.PipelineStatus{Environments: []v1alpha1.PipelineEnvironmentStatus{
		{Name: "prod", Live: &v1alpha1.ReleaseStatus{Version: "v2.10", Progress: verified}},
		{Name: "uat", Live: &v1alpha1.ReleaseStatus{Version: "3", Found: true, Progress: verified}},
	}}}}
	got := gate.Evaluate(rule(`semver(pipelines.api.live[environment.name].version, true).isGreaterThan(semver("2.9.0"))`), in)
	if !got.Open || !slices.Contains(got.Values, v1alpha1.GateValue{Name: "pipelines.api.live[environment.name].version", Value: `"v2.10"`}) {
		t.Errorf("got %+v", got)
	}
	if at, _ := gate.NextChange(rule(`pipelines.api.live.prod.soakMinutes >= 10`), in); !at.Equal(verified.CompletedAt.Add(10 * time.Minute)) {
		t.Errorf("the soak ends at %v", at)
	}
	if got := gate.Evaluate(rule(`pipelines.api.live.uat.version != "1"`), in); got.Open || got.Invalid || !strings.Contains(got.Reason, "only found in Git") {
		t.Errorf("a version that was only found gives %+v", got)
	}
	if got := gate.Evaluate(rule(`!("prod" in pipelines.gone.live)`), in); got.Open || !strings.Contains(got.Reason, `no Pipeline "gone"`) {
		t.Errorf("a missing Pipeline gives %+v", got)
	}
}

func TestAQuerysVariablesStayInTheirStrings(t *testing.T) {
	about := v1alpha1.MetricSubject{Pipeline: "shop", Environment: `a"'\`, Version: "1.2+b"}
	for query, want := range map[string]string{
		`up{app="$(pipeline)",v='v$(version)'}`: `up{app="shop",v='v1.2+b'}`,
		`up{env="$(environment)"}`:              `up{env="a\x22\x27\\"}`,
		`up{pod=~ "x-$(version)-.*"} # $(why)`:  `up{pod=~ "x-1\\.2\\+b-.*"} # $(why)`,
		`label_replace(up, "a", "$1", "b", "")`: `label_replace(up, "a", "$1", "b", "")`,
		`up > $(version)`:                       "must be in single or double quotes",
		`up{v="$(verison)"}`:                    "no variable $(verison)",
	} {
		if got, err := gate.Query(query, about); got != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: got %s, %v", query, got, err)
		}
	}
}

func TestASampleCountsOnlyForItsOwnRelease(t *testing.T) {
	in, r := sampled(), rule(`metrics.errors.result == "Pass"`)
	check := &in.Metrics[0]
	check.Spec.Query = `errors{v="$(version)"}`
	check.Status.Samples = []v1alpha1.MetricSample{{MetricSubject: v1alpha1.MetricSubject{Version: "1.9"}, Value: "0", Result: v1alpha1.MetricPass, LastEvaluatedAt: metav1.NewTime(in.Now)}}
	if got := gate.Evaluate(r, in); got.Open || !got.Awaiting {
		t.Errorf("another release's sample gives %+v", got)
	}
	check.Status.Samples[0].Version = "1.10"
	if got := gate.Evaluate(r, in); !got.Open {
		t.Errorf("its own sample gives %+v", got)
	}
}
