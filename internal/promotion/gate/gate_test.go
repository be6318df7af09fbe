package gate_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion/gate"
)

// friday is two days before Europe puts its clocks forward.
const friday = "2026-03-27T10:20:30Z"

func instant(s string) time.Time {
	at, err := time.Parse(time.RFC3339Nano, s)
	if err != nil {
		panic(err)
	}
	return at
}

// input has soaked for 20 minutes and 15 seconds.
func input(now string) gate.Input {
	at := instant(now)
	return gate.Input{
		Bundle: &v1alpha1.Bundle{
			ObjectMeta: metav1.ObjectMeta{
				Name:        "app-1",
				Labels:      map[string]string{"team": "pay", "app.kubernetes.io/name": "app"},
				Annotations: map[string]string{"scan": `{"ok":true,"high":0}`},
			},
			Spec: v1alpha1.BundleSpec{
				Images:     []v1alpha1.Image{{Repository: "r.example/app", Tag: "1.10"}, {Repository: "r.example/db", Digest: "sha256:ab"}},
				Provenance: v1alpha1.Provenance{CommitSHA: "abc", CIRunURL: "https://ci.example/1", Author: "ci", Timestamp: &metav1.Time{Time: at.Add(-time.Hour)}},
				Intent:     v1alpha1.Intent{TargetEnvironment: "prod", Preempt: true, SkipEnvironments: []string{"qa"}},
			},
		},
		Environment:     &v1alpha1.Environment{Name: "prod", Labels: map[string]string{"tier": "1"}},
		Pipeline:        &v1alpha1.Pipeline{Spec: v1alpha1.PipelineSpec{Environments: []v1alpha1.Environment{{Name: "uat"}, {Name: "prod"}}}},
		PreviousVersion: "1.9",
		PullRequests:    map[string]gate.PullRequest{"uat": {Approved: true, ApprovalCount: 2}},
		Upstream: map[string]gate.Upstream{
			"test": {LiveAt: at.Add(-2 * time.Hour), VerifiedAt: at.Add(-time.Hour), RecentSuccesses: 4, RecentFailures: 1, LastPromotedAt: at.Add(-time.Hour)},
			"uat":  {VerifiedAt: at.Add(-20*time.Minute - 15*time.Second)},
			"new":  {},
		},
		UpstreamVerifiedAt: []time.Time{at.Add(-time.Hour), at.Add(-20*time.Minute - 15*time.Second)},
		Now:                at,
	}
}

func rule(expression string) v1alpha1.GateRule { return v1alpha1.GateRule{Expression: expression} }

func TestContextAndFunctions(t *testing.T) {
	for why, expression := range map[string]string{
		"bundle":            `bundle.name == "app-1" && bundle.type == "image" && bundle.version == "1.10"`,
		"images":            `bundle.images.map(i, i.repository + i.tag + i.digest) == ["r.example/app1.10", "r.example/dbsha256:ab"]`,
		"no charts":         `size(bundle.charts) == 0`,
		"presence":          `!has(bundle.images[0].digest) && has(bundle.images[1].digest) && !has(bundle.labels.x)`,
		"provenance":        `bundle.provenance.commitSHA == "abc" && bundle.provenance.author == "ci" && bundle.provenance.ciRunURL.endsWith("/1")`,
		"build time":        `schedule.now - bundle.provenance.timestamp == duration("1h")`,
		"intent":            `bundle.intent.preempt && bundle.intent.targetEnvironment == environment.name`,
		"skips":             `bundle.intent.skipEnvironments == ["qa"]`,
		"what is not set":   `!has(bundle.configRef) && bundle.configRef.commitSHA == "" && !has(bundle.provenance.rollbackOf)`,
		"previous":          `previousBundle.version == "1.9"`,
		"pull requests":     `bundle.pr["uat"].isApproved && bundle.pr.uat.approvalCount == 2 && !bundle.pr[environment.name].isApproved`,
		"upstream":          `upstream.test.soakMinutes == 60 && upstream["uat"].soakMinutes == 20.0 && upstream.test.recentSuccessCount == 4 && upstream.test.recentFailureCount == 1`,
		"upstream times":    `upstream.test.lastPromotedAt - upstream.test.liveAt == duration("1h") && !has(upstream.new.lastPromotedAt) && upstream.new.soakMinutes == 0`,
		"least soak":        `bundle.upstreamSoakMinutes == 20 && bundle.upstreamSoakMinutes > 19.5 && bundle.upstreamSoakMinutes == 20.0 && 21.0 != bundle.upstreamSoakMinutes`,
		"environment":       `environment.approval == "auto" && environment.placement == "ManagementPlane" && environment.labels.tier == "1"`,
		"schedule in zone":  `schedule.hour == 16 && schedule.dayOfWeek == "Friday" && !schedule.isWeekend`,
		"accessors in zone": `schedule.now.getHours() == 16 && schedule.now.getMinutes() == 5`,
		"explicit zone":     `schedule.now.getHours("UTC") == 10 && schedule.now.getHours("-02:30") == 7 && schedule.now.getHours("02:00") == 12`,
		"CEL's numbering":   `[schedule.now].all(t, [t.getFullYear(), t.getMonth(), t.getDayOfYear(), t.getDayOfMonth(), t.getDate(), t.getDayOfWeek(), t.getSeconds(), t.getMilliseconds()] == [2026, 2, 85, 26, 27, 5, 30, 0])`,
		"durations":         `duration("90m").getHours() == 1 && duration("90m").getMinutes() == 90`,
		"optionals":         `bundle.labels[?"x"].orValue("y") == "y" && bundle.images[0].?digest.orValue("none") == "none"`,
		"membership":        `"team" in bundle.labels && environment.name in ["prod"] && !("x" in ["y"])`,
		"strings":           `bundle.version.split(".").join("-").replace("-", "_") == "1_10" && "%s!".format([bundle.name]).indexOf("!") == 5`,
		"regexps":           `bundle.version.matches("^1[.]") && !matches(bundle.name, "^x")`,
		"json":              `json.unmarshal(bundle.annotations.scan).high == 0 && json.marshal(environment.labels) == '{"tier":"1"}'`,
		"untyped boolean":   `json.unmarshal(bundle.annotations.scan).ok`,
		"maps":              `bundle.labels.merge(environment.labels).size() == 3 && {"a": {"b": 1}}.deepMerge({"a": {"c": 2}}).a.b == 1`,
		"lists":             `lists.removeAtIndex(lists.insertAtIndex(lists.setAtIndex([1, 2], 0, 3), 2, 4), 1) == [3, 4]`,
		"random":            `random.seededInt(0, 10, bundle.name) < 10 && random.seededString(8, bundle.name).size() == 8`,
	} {
		got := gate.Evaluate(v1alpha1.GateRule{Expression: expression, Timezone: "Asia/Kathmandu"}, input(friday))
		if !got.Open || got.Invalid {
			t.Errorf("%s: got %+v", why, got)
		}
	}
}

func TestConfigRollbackAndPlacement(t *testing.T) {
	in := input(friday)
	in.Placement, in.Bundle.Spec.Provenance.RollbackOf = "edge", "app-0"
	in.Bundle.Spec.ConfigRef = &v1alpha1.ConfigRef{GitRepo: "r", CommitSHA: "c"}
	const expression = `has(bundle.configRef) && [bundle.configRef.gitRepo, bundle.configRef.commitSHA, bundle.provenance.rollbackOf, environment.placement] == ["r", "c", "app-0", "edge"]`
	if got := gate.Evaluate(rule(expression), in); !got.Open {
		t.Errorf("got %+v", got)
	}
}

func TestSoakIsZeroUnlessAllUpstreamsAreVerified(t *testing.T) {
	in := input(friday)
	for why, verified := range map[string][]time.Time{
		"no upstream":    nil,
		"one unverified": {in.Now.Add(-time.Hour), {}},
		"clock skew":     {in.Now.Add(time.Hour)},
	} {
		in.UpstreamVerifiedAt = verified
		if got := gate.Evaluate(rule(`bundle.upstreamSoakMinutes == 0`), in); !got.Open {
			t.Errorf("%s: got %+v", why, got)
		}
	}
}

func TestReason(t *testing.T) {
	for _, c := range []struct {
		why, expression, message, want string
		open, invalid                  bool
	}{
		{"closed shows the message", `false`, "not now\n", "not now", false, false},
		{"the message would mislead when open", `true`, "not now", "true", true, false},
		{"the expression is put on one line", "true &&\r\n  false\r\n", "", "true && false", false, false},
		{"a missing key blocks", `bundle.labels.x == ""`, "not now", "no such key: x", false, true},
		{"an unset time blocks", `bundle.provenance.timestamp < schedule.now`, "", "provenance.timestamp is not set", false, true},
		{"untyped and not boolean", `json.unmarshal("1")`, "", "must give true or false, but gives double", false, true},
		{"does not compile", `bundle.verison == ""`, "not now", "did you mean 'version'?", false, true},
		{"unknown zone in an accessor", `schedule.now.getHours("Mars") == 1`, "", `"Mars" is not an IANA time zone`, false, true},
	} {
		got := gate.Evaluate(v1alpha1.GateRule{Expression: c.expression, Message: c.message}, gate.Input{Now: instant(friday)})
		if got.Open != c.open || got.Invalid != c.invalid || !strings.Contains(got.Reason, c.want) {
			t.Errorf("%s: got %+v, want reason %q", c.why, got, c.want)
		}
	}
}

func TestCheck(t *testing.T) {
	for _, c := range []struct{ why, expression, zone, want string }{
		{"misspelt field", `bundle.verison == "1"`, "", `expression:1:7: undefined field 'verison'; did you mean 'version'?`},
		{"second line, wrong case", "true &&\n bundle.provenance.commitSha == ''", "", `expression:2:19: undefined field 'commitSha'; did you mean 'commitSHA'?`},
		{"field of a loop variable", `bundle.images.all(i, i.tga != "")`, "", `did you mean 'tag'?`},
		{"optional field", `bundle.?verison.hasValue()`, "", `did you mean 'version'?`},
		{"field of an item", `upstream["uat"].soakMinute > 1`, "", `expression:1:16: undefined field 'soakMinute'; did you mean 'soakMinutes'?`},
		{"misspelt window function", `changewindow.isAlowed("a")`, "", `did you mean 'isAllowed'?`},
		{"nothing near", `schedule.zzz`, "", `schedule has now, isWeekend, hour, dayOfWeek`},
		{"misspelt root", `shedule.isWeekend`, "", `expression:1:1: unknown name 'shedule'; did you mean 'schedule'?`},
		{"misspelt function", `bundle.name.startswith("a")`, "", `unknown function 'startswith'; did you mean 'startsWith'?`},
		{"wrong types", `schedule.hour == "9"`, "", `expression:1:15: found no matching overload`},
		{"not boolean", `bundle.version`, "", `must give true or false, but gives string`},
		{"syntax", `true &&`, "", `expression:1:8: Syntax error`},
		{"bad literal", `schedule.now > timestamp("tomorrow")`, "", `invalid timestamp`},
		{"blank", " \n", "", `expression: is empty`},
		{"too long", strings.Repeat("true && ", 600) + "true", "", `limit`},
		{"unknown zone", `true`, "Europe/Berln", `timezone: "Europe/Berln" is not an IANA time zone`},
		{"the machine's zone", `true`, "Local", `timezone: "Local"`},
	} {
		err := gate.Check(v1alpha1.PolicyGateSpec{GateRule: v1alpha1.GateRule{Expression: c.expression, Timezone: c.zone}})
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s: got %v, want %s", c.why, err, c.want)
		}
	}
}

func TestValues(t *testing.T) {
	got := gate.Evaluate(rule(`schedule.hour > 9 && schedule.hour < 17 && bundle.labels["app.kubernetes.io/name"] != "" &&
		!has(bundle.labels.hold) && bundle.images[0].digest == "" && "team" in bundle.labels && [1].all(environment, environment > 0)`), input(friday))
	want := []v1alpha1.GateValue{
		{Name: "bundle.images[0].digest", Value: `""`},
		{Name: "bundle.labels", Value: `{"app.kubernetes.io/name": "app", "team": "pay"}`},
		{Name: "bundle.labels.hold", Value: "null"},
		{Name: `bundle.labels["app.kubernetes.io/name"]`, Value: `"app"`},
		{Name: "schedule.hour", Value: "10"},
	}
	if !got.Open || !slices.Equal(got.Values, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestValuesAreCapped(t *testing.T) {
	in := input(friday)
	in.Bundle.Annotations["big"] = strings.Repeat("é", 5000)
	expression := `bundle.annotations.big != ""`
	for i := range 50 {
		expression += fmt.Sprintf(" || has(bundle.labels.k%d)", i)
	}
	values := gate.Evaluate(rule(expression), in).Values
	if len(values) != 32 || len(values[0].Value) > 256 || !strings.HasSuffix(values[0].Value, "é...") {
		t.Errorf("got %v", values)
	}
}

func TestCostLimit(t *testing.T) {
	doubled := func(seed, step string) string {
		return "[" + seed + "]" + strings.Repeat(".map(x, "+step+")", 40)
	}
	const long = `random.seededString(8000, "s")`
	for why, expression := range map[string]string{
		"nested loops":             strings.Repeat("[0,1,2,3,4,5,6,7,8,9].all(x, ", 8) + "true" + strings.Repeat(")", 8),
		"one huge allocation":      `random.seededString(9000000000000, "s") != ""`,
		"not absorbed by ||":       `random.seededString(9000000000000, "s") != "" || true`,
		"quadratic replace":        long + `.replace("", ` + long + `) != ""`,
		"quadratic join":           `random.seededString(2000, "s").split("").join(random.seededString(2000, "s")) != ""`,
		"quadratic search":         long + `.matches(` + long + `)`,
		"doubling untyped strings": doubled(`dyn("ab")`, "dyn(dyn(x) + dyn(x))") + ".size() > 0",
		"doubling lists":           doubled("[1]", "x + x") + ".all(l, lists.setAtIndex(l, 0, 2).size() > 0)",
		"doubling by escapes":      doubled(`"\""`, "json.marshal(x)") + ".size() > 0",
		"marshalling a deep tree":  "json.marshal(" + doubled("dyn(1)", "dyn([x, x])") + `) != ""`,
		"formatting a deep tree":   `"%s".format(` + doubled("dyn(1)", "dyn([x, x])") + `) != ""`,
		"comparing a deep tree":    doubled("dyn(1)", "dyn([x, x])") + ".all(x, x == x)",
		"merging a deep tree":      doubled("dyn(1)", `dyn({"a": x, "b": x})`) + ".all(x, x.deepMerge(x).size() > 0)",
	} {
		got := gate.Evaluate(rule(expression), input(friday))
		if got.Open || !got.Invalid || !strings.Contains(got.Reason, "cost limit") {
			t.Errorf("%s: got %+v", why, got)
		}
	}
}

func TestConcurrentEvaluationsKeepApart(t *testing.T) {
	var group sync.WaitGroup
	for hour := range 8 {
		group.Go(func() {
			in := input(fmt.Sprintf("2026-03-27T%02d:00:00Z", hour))
			for range 200 {
				if got := gate.Evaluate(rule(`schedule.now.getHours() % 2 == 0`), in); got.Open != (hour%2 == 0) {
					t.Errorf("hour %d: got %+v", hour, got)
				}
			}
		})
	}
	group.Wait()
}

func TestManualListsEveryVariable(t *testing.T) {
	page, err := os.ReadFile("../../../docs/expressions.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, v := range gate.Variables() {
		if row := fmt.Sprintf("| `%s` | %s | %s |", v.Path, v.Type, v.Description); !strings.Contains(string(page), row) {
			t.Errorf("missing row: %s", row)
		}
	}
}

func TestAttestations(t *testing.T) {
	rule := v1alpha1.GateRule{Expression: `bundle.images.all(i, i.attestations.exists(a, a.predicateType == "scan" && a.predicate.critical == 0))`}
	if err := gate.Check(v1alpha1.PolicyGateSpec{GateRule: rule}); err == nil || !strings.Contains(err.Error(), "1:23: only a gate with verify") {
		t.Errorf("with no verify: %v", err)
	}
	if gate.ReadsAttestations(v1alpha1.GateRule{Expression: `bundle.labels.attestations == bundle.labels["attestations"]`}) {
		t.Error("a label was taken for attestations")
	}
	bundle := &v1alpha1.Bundle{Spec: v1alpha1.BundleSpec{Images: []v1alpha1.Image{{Repository: "a", Digest: "d"}}}}
	for predicate, want := range map[string]gate.Result{`{"critical":0}`: {Open: true}, `{"critical":1}`: {}, `{}`: {Invalid: true}, "": {Invalid: true}} {
		got := gate.Evaluate(rule, gate.Input{Bundle: bundle, Attestations: map[string][]v1alpha1.Attestation{"a@d": {{PredicateType: "other"}, {PredicateType: "scan", Predicate: predicate}}}})
		if got.Open != want.Open || got.Invalid != want.Invalid {
			t.Errorf("%q: got %+v", predicate, got)
		}
	}
}
