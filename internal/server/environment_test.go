package server_test

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	testingclock "k8s.io/utils/clock/testing"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/server/web"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

func TestOneEnvironmentAcrossPipelines(t *testing.T) {
	tm := newTeam(t)
	other := tm.Server.Repo(t, "billing", scenario.Overlays("test", "prod"))
	tm.Pipeline(scenario.Unchecked("test", "prod, approval: manual"))
	tm.NamedPipeline("billing", "git: {url: "+other.URL+"}"+unchecked)
	tm.NamedPipeline("tools", scenario.Unchecked("sandbox"))
	r := tm.reader()
	tm.Await(tm.Bundle("billing", []string{scenario.Image + ":7.0"}), v1alpha1.BundleVerified)
	approved := r.approves(tm.Release("1.0"))
	tm.AwaitAt(tm.Release("1.1"), "prod", "WaitingForApproval")
	tm.AwaitAt(tm.Release("1.2"), "prod", "WaitingForApproval")

	later := r
	later.site, _ = tm.site(web.Options{Tokens: true, Clock: testingclock.NewFakeClock(time.Now().Add(50*time.Hour + 10*time.Minute))})
	later.sees("/environments", "deployed", "What is live in prod", "behind: 1", "!tools",
		"shop "+tm.Namespace+" 1.0 Unchecked 2d ago 2d 2h · test has 1.2 , 2 releases ahead 1.2 Needs approval billing "+tm.Namespace+" 7.0 Unchecked 2d ago Up to date")
	r.sees("/environments/test", "deployed", "1.2", "7.0", "First stage", "behind: 0")
	r.asks("/api/v1/environments/prod?namespace="+tm.Namespace, `"behind":{"environment":"test","version":"1.2","releases":2,`)

	const timeline = "/environments/prod/timeline"
	r.sees(timeline, "timeline", "0.1 → 7.0", "0.1 → 1.0", "Approved by system:serviceaccount:"+tm.Namespace+":lead", "Found in Git", "!1.1", "!1.2")
	// A change counts from its landing, and not from when it began to wait.
	if e := tm.Snapshot().Record("prod").Named(approved); e.LandedAt == nil || e.LandedAt.Before(&e.Decisions[0].At) {
		t.Errorf("it landed at %v, with the decisions %v", e.LandedAt, e.Decisions)
	}
	page := r.sees(timeline, "timeline", "7.0")
	if times := regexp.MustCompile(`datetime="([^"]+)"`).FindAllStringSubmatch(page.body, -1); times[0][1] < times[len(times)-1][1] {
		t.Errorf("the latest change is not first: %v", times)
	}
	r.sees(timeline+"?until=1990-01-01T09:00", "timeline", "No change is on record up to then")
	r.sees(timeline+"?until=yesterday", "timeline", "Give a time such as", "7.0")
	r.asks("/api/v1/environments/prod/changes?namespace="+tm.Namespace, `"pipeline":"billing"`, `"from":"0.1"`)

	// The repository has no folder for either of these.
	tm.NamedPipeline("unread", scenario.Unchecked("early", "late"))
	r.sees("/environments/late", "deployed", "unread", "Not known", "!Up to date")
}

func TestTheNamespaceFieldTakesWhatWasMeantOrSaysWhatIsWrong(t *testing.T) {
	tm := newTeam(t)
	other := tm.neighbour()
	tm.Pipeline(unchecked)
	site, handler := tm.site(web.Options{Links: true})
	admin, member := call(t, "GET", site+must(handler.Link(t.Context())), "").cookies(), tm.reader().session

	for _, path := range []string{"/", "/environments/prod", "/environments/prod/timeline", "/clusters"} {
		typed := func(site, session, text string) answer {
			return call(t, "GET", site+path+"?namespace="+url.QueryEscape(text), "", session).without("sluice init")
		}
		const beside = `id="namespace-problem" role="alert">`
		typed(site, admin, strings.ToUpper(tm.Namespace)+" ").want(http.StatusOK, `value="`+tm.Namespace+`" list`).without(beside)
		typed(site, admin, "paymnets").want(http.StatusNotFound, beside+"There is no namespace paymnets.", `value="paymnets"`)
		typed(site, admin, "a/b").want(http.StatusBadRequest, beside+"A namespace has up to 63")
		typed("", member, other.Namespace).want(http.StatusForbidden, beside+"You may not look at "+other.Namespace)
	}
}
