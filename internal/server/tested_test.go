package server_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/testkit/forgetest"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

func TestATestedSetGoesFromThePageToAPullRequest(t *testing.T) {
	tm := newTeam(t)
	const web, worker = "registry.example/web", "registry.example/worker"
	h := tm.On(forgetest.Gitea(t), running(web, worker))
	h.Pipeline(scenario.Unchecked("test", "prod, approval: pr-review"))
	token := tm.token("releaser", "sluice-releaser")
	cookies := signIn(t, token)
	toTest := func(image string) string {
		return tm.Await(tm.Bundle(scenario.App, []string{image}, "intent: {targetEnvironment: test}"), v1alpha1.BundleVerified).Name
	}
	submit := func(shown string) answer {
		return call(t, "POST", tm.page()+"/onward", url.Values{"environment": {"test"}, "shown": {shown}}.Encode(), asForm, cookies)
	}

	forged := tm.Bundle(scenario.App, []string{web + ":6.6"}, "intent: {startAfter: test}")
	tm.AwaitReason(forged, &v1alpha1.Bundle{}, "NotTested", web+":6.6")
	call(t, "GET", tm.page(), "", cookies).want(http.StatusOK, "has not verified "+web+":6.6").without("/onward")
	call(t, "POST", "/api/v1/bundles", `{"pipeline": "shop", "intent": {"startAfter": "test"}}`, bearer(token), "Content-Type: application/json").
		want(http.StatusConflict, "nothing that is live in test")

	first := toTest(worker + ":3.0")
	call(t, "GET", tm.page(), "", cookies).want(http.StatusOK, "/onward?environment=test").without("/onward?environment=prod")
	call(t, "GET", tm.page()+"/onward?environment=test", "", cookies).want(http.StatusOK, `name="shown" value="`+worker+`:3.0"`, "Left out "+web+":0.1")
	second, set := toTest(web+":2.0"), web+":2.0, "+worker+":3.0"
	submit(worker+":3.0").want(http.StatusConflict, "has changed since you looked", `value="`+set+`"`)
	submit(set).want(http.StatusSeeOther)

	releases := tm.Snapshot().Releases
	bundle := releases[len(releases)-1].Bundle.Name
	pull := h.AwaitPull(bundle, "prod")
	for _, want := range []string{"**unchecked** in `test`", "released there by " + second + ", " + first, web + ":2.0", worker + ":3.0"} {
		if !strings.Contains(pull.Body, want) {
			t.Errorf("the pull request lacks %q:\n%s", want, pull.Body)
		}
	}
	call(t, "GET", tm.page()+"/bundles/"+bundle+"/prod", "", cookies).want(http.StatusOK, "<dt>Tested in</dt><dd>test</dd>")
	if tm.Step(bundle, "test") != nil || tm.Step(forged, "prod") != nil {
		t.Error("the set went to test again, or the forged Bundle has started")
	}
}
