package server_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/server/web"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

// release is the body that creates a Bundle, with more fields if any.
func (tm team) release(tag, more string) string {
	return fmt.Sprintf(`{"namespace": %q, "pipeline": "shop", "images": [{"repository": %q, "tag": %q}]%s}`, tm.Namespace, scenario.Image, tag, more)
}

func (a answer) field(name string) string {
	var fields map[string]any
	if err := json.Unmarshal([]byte(a.body), &fields); err != nil {
		a.t.Fatalf("%v in %s", err, a.body)
	}
	return fmt.Sprint(fields[name])
}

func TestTheAPIActsWithTheCallersRightsAlone(t *testing.T) {
	tm := newTeam(t)
	other := tm.neighbour()
	tm.Pipeline(unchecked)
	other.Pipeline(unchecked)
	other.NamedPipeline("merger-plans", unchecked)
	viewer, nobody := tm.token("viewer", "sluice-viewer"), tm.token("nobody")

	for _, route := range []string{"GET /api/v1/pipelines", "POST /api/v1/bundles", "POST " + tm.api() + "/pause", "GET /api/v1/unknown"} {
		method, path, _ := strings.Cut(route, " ")
		for _, header := range []string{"Accept: */*", bearer(""), bearer("forged"), "Authorization: Basic " + viewer, signIn(t, viewer)} {
			if got := call(t, method, path, "{}", header).want(http.StatusUnauthorized); got.Header.Get("WWW-Authenticate") == "" {
				t.Errorf("%s does not say how to authenticate", route)
			}
		}
	}

	call(t, "GET", tm.api(), "", bearer(viewer)).want(http.StatusOK, `"name":"shop"`)
	call(t, "GET", tm.api(), "", bearer(nobody)).want(http.StatusForbidden)
	call(t, "POST", "/api/v1/bundles", tm.release("1.0", ""), bearer(viewer)).want(http.StatusForbidden, "cannot create")
	call(t, "POST", tm.api()+"/pause", "", bearer(viewer), "Impersonate-User: admin", "Impersonate-Group: system:masters").want(http.StatusForbidden)
	for _, path := range []string{"/api/v1/pipelines", "/api/v1/bundles?namespace=" + other.Namespace, other.api(), other.api() + "/history"} {
		call(t, "GET", path, "", bearer(viewer)).want(http.StatusForbidden).without("merger-plans")
	}
	// The hint about namesakes elsewhere must not give them away.
	call(t, "GET", "/api/v1/pipelines/"+tm.Namespace+"/merger-plans", "", bearer(viewer)).want(http.StatusNotFound).without(other.Namespace)

	tm.Delete("viewer", &corev1.ServiceAccount{})
	testkit.Eventually(t, func() error { return call(t, "GET", tm.api(), "", bearer(viewer)).check(http.StatusUnauthorized) })
}

func TestBadRequestsSayWhy(t *testing.T) {
	tm := newTeam(t)
	tm.Pipeline(unchecked)
	token := bearer(tm.token("editor", "sluice-editor"))
	const bundles = "POST /api/v1/bundles"
	for _, tt := range []struct {
		why, route, body string
		status           int
		want             string
	}{
		{"a slip in the JSON has a place", bundles, `{"pipeline": shop}`, 400, "at byte 14: invalid character 's'"},
		{"a body may be cut short", bundles, `{"pipeline": "sh`, 400, "unexpected end"},
		{"a second object would be lost", bundles, tm.release("1.0", "") + "{}", 400, "more follows"},
		{"a tag that looks like a number", bundles, `{"images": [{"tag": 1.10}]}`, 400, `"images.tag cannot be a JSON number`},
		{"a misspelt intent would go all the way", bundles, tm.release("1.0", `, "intent": {"target": "test"}`), 400, `unknown field \"target\"`},
		{"no body", bundles, "", 400, "pipeline is required"},
		{"the CRD's rules apply", bundles, tm.release("not a tag", ""), 400, "spec.images[0].tag"},
		{"an unknown environment", bundles, tm.release("1.0", `, "intent": {"targetEnvironment": "qa"}`), 400, "test, prod"},
		{"an unknown Pipeline", bundles, `{"pipeline": "shoe"}`, 404, "its Pipelines are: shop"},
		{"a namespace is no path", bundles, `{"pipeline": "shop", "namespace": "../x"}`, 400, "not a possible name"},
		{"size counts before syntax", bundles, strings.Repeat("x", web.MaxBody+1), 413, "1 MiB"},
		{"a name needs its namespace", "GET /api/v1/bundles?name=shop", "", 400, "give namespace"},
		{"the CLI's flag is not the parameter", "GET " + tm.api() + "/explain?env=prod", "", 400, "this route takes environment"},
		{"there is no dry run", bundles + "?dryRun=true", tm.release("1.0", ""), 400, "this route takes none"},
		{"a lost filter would list everything", "GET /api/v1/bundles?namespace=%zz", "", 400, "cannot be read"},
		{"a trial is of one release", "GET " + tm.api() + "/simulate?bundle=b&image=x:1", "", 400, "not both"},
		{"a label has a value", "GET " + tm.api() + "/simulate?label=hotfix", "", 400, "KEY=VALUE"},
		{"an unknown route", "GET /api/v2/bundles", "", 404, "no such route"},
		{"an action is no view", "GET " + tm.api() + "/pause", "", 405, "takes POST"},
		{"a pause is not for one environment", "POST " + tm.api() + "/pause", `{"environment": "prod"}`, 400, "whole Pipeline"},
		{"a rollback would ignore bundle", "POST " + tm.api() + "/rollback", `{"environment": "prod", "bundle": "b"}`, 400, "takes only"},
		{"a length needs a unit", "POST " + tm.api() + "/override", `{"for": "5"}`, 400, "such as 30m"},
		{"a time needs its zone", "GET " + tm.api() + "/simulate?at=monday", "", 400, "must be a time"},
		{"a comparison has two sides", "GET " + tm.api() + "/diff?from=test", "", 400, "from and to"},
		{"nothing to do", "POST " + tm.api() + "/retry", `{"environment": "prod"}`, 409, "nothing has failed"},
	} {
		method, path, _ := strings.Cut(tt.route, " ")
		if err := call(t, method, path, tt.body, token).check(tt.status, `{"error":`, tt.want); err != nil {
			t.Errorf("%s: %v", tt.why, err)
		}
	}
	if releases := tm.Snapshot().Releases; len(releases) > 0 {
		t.Errorf("bad requests made %d Bundles", len(releases))
	}
	// As a Windows editor saves it, and with the token's own namespace.
	saved := "\uFEFF{\r\n\"pipeline\": \"shop\", \"name\": \"first\", \"labels\": {\"a\": \"b\"}, \"images\": [{\"repository\": \"registry.example/shop\", \"tag\": \"1\"}]\r\n}\r\n"
	call(t, "POST", "/api/v1/bundles", saved, token).want(http.StatusCreated, fmt.Sprintf(`{"name":"first","namespace":%q}`, tm.Namespace))
	call(t, "GET", "/api/v1/bundles?name=first&namespace="+tm.Namespace, "", token).want(http.StatusOK, `"a":"b"`)
}

func TestARepeatedPostMakesOneBundle(t *testing.T) {
	tm := newTeam(t)
	tm.Pipeline(unchecked)
	token := bearer(tm.token("ci", "sluice-releaser"))
	var together sync.WaitGroup
	answers := make([]answer, 5)
	for i := range answers {
		together.Go(func() {
			answers[i] = call(t, "POST", "/api/v1/bundles", tm.release("1.0", ""), token, "Idempotency-Key: run 7")
		})
	}
	together.Wait()

	releases := tm.Snapshot().Releases
	if len(releases) != 1 {
		t.Fatalf("got %d Bundles, want 1", len(releases))
	}
	for _, got := range answers {
		got.want(http.StatusCreated, releases[0].Bundle.Name, tm.Namespace)
	}
	call(t, "POST", "/api/v1/bundles", tm.release("2.0", ""), token, "Idempotency-Key: run 7").want(http.StatusConflict, "another spec")
}

func TestAFloodHoldsUpOnlyItsSender(t *testing.T) {
	tm := newTeam(t)
	site, _ := tm.site(web.Options{Tokens: true, RateLimit: 1})
	loud, calm := bearer(tm.token("loud", "sluice-viewer")), bearer(tm.token("calm", "sluice-viewer"))
	list := site + "/api/v1/pipelines?namespace=" + tm.Namespace

	call(t, "GET", list, "", calm).want(http.StatusOK)
	flood(t, func() answer { return call(t, "GET", site+"/api/v1/unknown", "", loud) })
	flood(t, func() answer { return call(t, "GET", list, "", bearer("forged")) })
	flood(t, func() answer { return call(t, "POST", site+"/sign-in", "token=forged", asForm) })
	call(t, "GET", list, "", calm).want(http.StatusOK)
}

func TestEveryActionAndViewOfTheAPI(t *testing.T) {
	tm := newTeam(t)
	tm.Pipeline("environments:\n- {name: test, health: {type: none}}\n- {name: prod, health: {type: none}, approval: pr-review}")
	tm.Object("PolicyGate", "never", "{expression: 'bundle.version == \"\"', appliesTo: {environments: [prod]}}")
	token := bearer(tm.token("lead", "sluice-approver", "sluice-overrider", "sluice-editor"))
	act := func(action, body string) answer { return call(t, "POST", tm.api()+"/"+action, body, token) }
	create := func(tag string) string {
		body := tm.release(tag, `, "intent": {"targetEnvironment": "test"}`)
		return call(t, "POST", "/api/v1/bundles", body, token).want(http.StatusCreated).field("name")
	}
	const prod = `{"environment": "prod"}`

	act("pause", "").want(http.StatusOK, `"paused":true`)
	first := create("1.0")
	tm.AwaitAt(first, "test", promotion.ReasonPaused)
	act("resume", "").want(http.StatusOK, `"paused":false`)
	tm.Await(first, v1alpha1.BundleVerified)
	act("promote", prod).want(http.StatusCreated, first)
	tm.AwaitAt(first, "prod", promotion.ReasonGateBlocked)
	call(t, "GET", tm.api()+"/explain?environment=prod", "", token).want(http.StatusOK, `"name":"never"`, `"open":false`)
	viewer := bearer(tm.token("viewer", "sluice-viewer"))
	call(t, "POST", tm.api()+"/approve", prod, viewer).want(http.StatusForbidden, `verb \"approve\" on Pipeline shop`, "sluice-approver")
	call(t, "POST", tm.api()+"/override", `{"environment": "prod", "gate": "never", "reason": "why not"}`, viewer).
		want(http.StatusForbidden, `verb \"override\" on PolicyGate `+tm.Namespace+"/never", "sluice-overrider")
	act("override", `{"environment": "prod", "gate": "never", "reason": "incident 12", "for": "30m"}`).want(http.StatusCreated, "expiresAt")
	tm.AwaitAt(first, "prod", promotion.ReasonWaitingForApproval)
	act("abort", prod).want(http.StatusCreated)
	tm.AwaitAt(first, "prod", promotion.ReasonAborted)
	act("retry", prod).want(http.StatusCreated)
	tm.AwaitAt(first, "prod", promotion.ReasonWaitingForApproval)
	act("approve", prod).want(http.StatusCreated, tm.Namespace+":lead")
	tm.Await(first, v1alpha1.BundleVerified)
	tm.WantTag("prod", "1.0")
	second := create("2.0")
	tm.Await(second, v1alpha1.BundleVerified)

	within := "?namespace=" + tm.Namespace
	for path, want := range map[string]string{
		"/api/v1/pipelines" + within:                                                 `"name":"shop"`,
		"/api/v1/status" + within:                                                    `"queued":[]`,
		"/api/v1/bundles" + within:                                                   second,
		"/api/v1/steps" + within + "&name=" + first:                                  "git-commit",
		"/api/v1/gates" + within:                                                     `"name":"never"`,
		"/api/v1/metrics" + within + "&environment=test":                             `"deployments":2`,
		"/api/v1/policy" + within + "&environment=prod":                              "/never",
		"/api/v1/diff" + within + "&from=" + first + "&to=" + second:                 "2.0",
		tm.api() + "/diff?from=test&to=prod":                                         "1.0",
		tm.api() + "/simulate?image=x:7.7&at=2030-01-05T09:00:00Z&soak=1h&label=a=b": "2030-01-05T09:00:00Z",
		tm.api() + "/simulate?environment=prod&image=x:7.7":                          `\"7.7\"`,
		tm.api() + "/history?environment=prod":                                       "incident 12",
		tm.api() + "/promotion?environment=prod&bundle=" + first:                     `"state":"Merged"`,
	} {
		call(t, "GET", path, "", token).want(http.StatusOK, want)
	}

	tm.Await(act("rollback", `{"environment": "test", "to": "`+first+`"}`).want(http.StatusCreated).field("name"), v1alpha1.BundleVerified)
	tm.WantTag("test", "1.0")
}
