package server_test

import (
	"bufio"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	testingclock "k8s.io/utils/clock/testing"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/server/web"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

func TestSigningInWithAToken(t *testing.T) {
	tm := newTeam(t)
	tm.Pipeline(unchecked)
	token := tm.token("viewer", "sluice-viewer")

	call(t, "GET", tm.page(), "").want(http.StatusUnauthorized, `name="next" value="`+tm.page()).without("prod")
	call(t, "POST", "/sign-in", "token=forged", asForm).want(http.StatusUnauthorized, "does not accept this token").without("forged")
	call(t, "POST", "/sign-in", "token="+strings.Repeat("x", web.MaxBody), asForm).want(http.StatusRequestEntityTooLarge)

	for next, want := range map[string]string{tm.page(): tm.page(), "//evil.example": "/", `/\evil.example`: "/", "https://evil.example": "/", "/\t/evil.example": "/"} {
		// A pasted token often has a line break after it.
		got := call(t, "POST", "/sign-in", url.Values{"token": {token + "\r\n"}, "next": {next}}.Encode(), asForm).want(http.StatusSeeOther)
		if location := got.Header.Get("Location"); location != want {
			t.Errorf("next=%q leads to %q, want %q", next, location, want)
		}
		if c := got.Cookies()[0]; !c.HttpOnly || !c.Secure || c.SameSite != http.SameSiteStrictMode {
			t.Errorf("the cookie is not guarded: HttpOnly %t, Secure %t, SameSite %v", c.HttpOnly, c.Secure, c.SameSite)
		}
	}

	session := signIn(t, token)
	// Another replica knows the session too.
	replica, _ := tm.site(web.Options{Tokens: true})
	call(t, "GET", replica+tm.page(), "", session, "Host: "+shared.options.Listener.Addr().String()).want(http.StatusOK, "prod").without(token)
	if c := call(t, "POST", "/sign-out", "", session).want(http.StatusSeeOther).Cookies(); len(c) != 1 || c[0].MaxAge >= 0 {
		t.Errorf("signing out leaves the cookie: %v", c)
	}
}

func TestALinkWorksOnce(t *testing.T) {
	tm := newTeam(t)
	tm.Pipeline(unchecked)
	call(t, "HEAD", shared.link, "").want(http.StatusUnauthorized)
	call(t, "GET", shared.link, "", "Host: rebound.example").want(http.StatusForbidden, "only at localhost")
	session := call(t, "GET", shared.link, "").want(http.StatusSeeOther).cookies()
	call(t, "GET", shared.link, "").want(http.StatusUnauthorized, "has been used")

	call(t, "GET", "/", "", session).want(http.StatusOK, tm.page())
	call(t, "GET", tm.api(), "", session).want(http.StatusUnauthorized)
	call(t, "POST", "/sign-out", "", session).want(http.StatusSeeOther)
	call(t, "GET", "/", "", session).want(http.StatusUnauthorized)
}

func TestALinkExpires(t *testing.T) {
	tm, clock := newTeam(t), testingclock.NewFakeClock(time.Now())
	site, handler := tm.site(web.Options{Links: true, Clock: clock})
	link := must(handler.Link(t.Context()))
	clock.Step(61 * time.Minute)
	call(t, "GET", site+link, "").want(http.StatusUnauthorized, "has expired").without(`name="token"`)
	// A server for links alone takes no token.
	call(t, "GET", site+tm.api(), "", bearer(tm.token("viewer", "sluice-viewer"))).want(http.StatusNotFound, "no such page")

	if _, inCluster := tm.site(web.Options{Tokens: true}); !strings.Contains(fmt.Sprint(inCluster.Link(t.Context())), "does not lend") {
		t.Error("a server for tokens alone made a link")
	}
}

func TestCrossSiteRequestsAreRefused(t *testing.T) {
	tm := newTeam(t)
	tm.Pipeline(unchecked)
	token := tm.token("editor", "sluice-editor")
	session := signIn(t, token)

	// Old browsers send only Origin, and another port of this host is same-site.
	for _, from := range []string{"Origin: https://evil.example", "Origin: null", "Sec-Fetch-Site: cross-site", "Sec-Fetch-Site: same-site"} {
		call(t, "POST", tm.page()+"/pause", "", session, from, "Sec-Fetch-Mode: navigate").want(http.StatusForbidden, "other sites")
		call(t, "POST", tm.api()+"/pause", "", bearer(token), from).want(http.StatusForbidden, "other sites")
		call(t, "POST", "/sign-in", "token="+token, asForm, from).want(http.StatusForbidden)
	}
	call(t, "GET", "/", "", session, "Sec-Fetch-Site: same-site", "Sec-Fetch-Mode: cors", asEvents).want(http.StatusForbidden)
	// A link from a chat is no attack, though the cookie comes only with the reload.
	call(t, "GET", tm.page(), "", "Sec-Fetch-Site: cross-site", "Sec-Fetch-Mode: navigate").want(http.StatusUnauthorized, `http-equiv="refresh"`)
	got := call(t, "GET", tm.page()+"/pause", "", session).want(http.StatusOK, "Pause shop?")
	if tm.Snapshot().Pipeline.Spec.Paused {
		t.Fatal("the Pipeline was paused")
	}
	policy := got.Header.Get("Content-Security-Policy")
	if !strings.Contains(policy, "default-src 'none'") || !strings.Contains(policy, "frame-ancestors 'none'") || strings.Contains(policy, "unsafe") {
		t.Errorf("the policy is not strict: %s", policy)
	}

	call(t, "POST", tm.page()+"/pause", "", session, "Origin: "+shared.url).want(http.StatusSeeOther)
	if !tm.Snapshot().Pipeline.Spec.Paused {
		t.Error("the page's own form did not pause the Pipeline")
	}
}

const asEvents = "Accept: text/event-stream"

func TestNobodySeesAnotherNamespace(t *testing.T) {
	tm := newTeam(t)
	other := tm.neighbour()
	tm.Pipeline(unchecked)
	other.Pipeline(unchecked)
	session := signIn(t, tm.token("viewer", "sluice-viewer"))

	// Someone with one namespace lands in it, and is not offered what they may not do.
	call(t, "GET", "/", "", session).want(http.StatusOK, tm.page()).without(other.Namespace)
	call(t, "GET", tm.page(), "", session).want(http.StatusOK, `data-locked="pause"`).without("data-action")
	call(t, "GET", tm.page()+"/pause", "", session).want(http.StatusOK, "You may not patch pipelines", "sluice-editor").without("Pause shop?")
	call(t, "POST", tm.page()+"/pause", "", session).want(http.StatusForbidden, "cannot patch")
	call(t, "GET", "/", "", signIn(t, tm.token("nobody"))).want(http.StatusOK, "Choose a namespace", "nor in "+tm.Namespace).without("shop")
	for _, path := range []string{"/?namespace=" + other.Namespace, "/clusters?namespace=" + other.Namespace, other.page(), other.page() + "/rollback", other.page() + "/bundles/b/test"} {
		call(t, "GET", path, "", session).want(http.StatusForbidden)
		call(t, "GET", path, "", session, asEvents).want(http.StatusForbidden)
	}

	events := bufio.NewScanner(open(t, "GET", "/", "", session, asEvents).Body)
	events.Buffer(nil, web.MaxBody)
	readUntil := func(word string) {
		t.Helper()
		for events.Scan() {
			if strings.Contains(events.Text(), other.Namespace) || strings.Contains(events.Text(), "9.9.9") {
				t.Fatalf("the stream shows the neighbour's: %s", events.Text())
			} else if strings.Contains(events.Text(), word) {
				return
			}
		}
		t.Fatalf("the stream ended before %q: %v", word, events.Err())
	}
	readUntil(tm.page())
	other.Await(other.Release("9.9.9"), v1alpha1.BundleVerified)
	tm.Release("1.2.3")
	readUntil("1.2.3")

	// The watch outlives the right, and the view must not.
	tm.Delete("viewer-sluice-viewer", &rbacv1.RoleBinding{})
	testkit.Eventually(t, func() error { return call(t, "GET", tm.page(), "", session).check(http.StatusForbidden) })
	tm.Release("9.9.9")
	readUntil("Choose a namespace")
}

func TestTheReleaseDialogTakesCharts(t *testing.T) {
	tm := newTeam(t)
	tm.Repo.Commit(t, "Add a chart", map[string]string{scenario.Overlay("test"): "helmCharts: [{name: shop, repo: 'https://charts.example', version: 1.0.0}]\n"})
	tm.Pipeline(unchecked)
	session := signIn(t, tm.token("editor", "sluice-editor"))

	call(t, "POST", tm.page()+"/release", "images=https://charts.example/shop@1.1&environment=test", session, asForm).want(http.StatusBadRequest, "needs an exact version")
	call(t, "POST", tm.page()+"/release", "images=https://charts.example/shop@1.1.0&environment=test", session, asForm).want(http.StatusSeeOther)
	bundle := tm.Snapshot().Releases[0].Bundle.Name
	tm.Await(bundle, v1alpha1.BundleVerified)
	call(t, "GET", tm.page()+"/bundles/"+bundle+"/test", "", session).want(http.StatusOK, "<dt>Charts</dt>", "<code>https://charts.example/shop@1.1.0</code>")
}

func TestFormsWorkWithoutTheScript(t *testing.T) {
	tm := newTeam(t)
	tm.Pipeline(unchecked)
	session := signIn(t, tm.token("editor", "sluice-editor"))

	call(t, "POST", tm.page()+"/release", "images=registry.example/shop&environment=test", session, asForm).
		want(http.StatusBadRequest, "needs a tag", ">registry.example/shop</textarea>", "selected>test")
	call(t, "POST", tm.page()+"/release", "images=++%0D%0A", session, asForm).want(http.StatusBadRequest, "There is nothing to release; name an image")
	testkit.Eventually(t, func() error {
		if statuses := tm.Snapshot().Pipeline.Status.Environments; len(statuses) == 0 || statuses[0].Uses == nil || statuses[len(statuses)-1].Uses == nil {
			return errors.New("the repository has not been read")
		}
		return nil
	})
	call(t, "POST", tm.page()+"/release", "images=registry.example/shpo:1.0&environment=test", session, asForm).
		want(http.StatusBadRequest, "in use: registry.example/shop", ">registry.example/shpo:1.0</textarea>", "selected>test")
	call(t, "POST", tm.page()+"/release", "images=registry.example/shop:1.0%0D%0A&environment=test", session, asForm).want(http.StatusSeeOther)
	bundle := tm.Snapshot().Releases[0].Bundle.Name
	tm.Await(bundle, v1alpha1.BundleVerified)

	call(t, "GET", tm.page(), "", session).want(http.StatusOK, "Promote 1.0", "Delivery to test")
	call(t, "GET", tm.page()+"?bundle="+bundle, "", session).want(http.StatusOK, "Where 1.0 is")
	call(t, "GET", tm.page()+"/promote?environment=prod&bundle="+bundle, "", session).want(http.StatusOK, "Promote 1.0 to prod?")
	call(t, "POST", tm.page()+"/promote", "environment=prod&bundle="+bundle, session, asForm).want(http.StatusSeeOther)
	testkit.Eventually(t, func() error { return call(t, "GET", tm.page(), "", session).check(http.StatusOK, "Delivery to prod") })
	call(t, "GET", tm.page()+"?environment=test", "", session).want(http.StatusOK, "Delivery to test")

	for _, path := range []string{"/nowhere", tm.page() + "/explode", tm.page() + "?bundle=gone", tm.page() + "/bundles/gone/test", "/assets/..%2Ftemplates%2Fform.html"} {
		call(t, "GET", path, "", session).want(http.StatusNotFound)
	}
}

func TestTheOverviewPutsTroubleFirst(t *testing.T) {
	tm := newTeam(t)
	tm.NamedPipeline("calm", unchecked)
	tm.NamedPipeline("tangled", "environments: [{name: a, dependsOn: [b]}, {name: b}]")
	session := signIn(t, tm.token("viewer", "sluice-viewer"))

	testkit.Eventually(t, func() error { return call(t, "GET", "/", "", session).check(http.StatusOK, "in a cycle") })
	_, rows, _ := strings.Cut(call(t, "GET", "/", "", session).body, `id="pipelines"`)
	if strings.Index(rows, "tangled") > strings.Index(rows, "calm") {
		t.Error("the Pipeline that needs a person is not first")
	}
	call(t, "GET", "/?show=attention", "", session).want(http.StatusOK, "tangled").without("calm")
	testkit.Eventually(t, func() error { return call(t, "GET", "/?q=ready", "", session).check(http.StatusOK, "/calm") })
	call(t, "GET", "/?q=ready", "", session).without("tangled")
	call(t, "GET", "/?q=CAL+prod", "", session).want(http.StatusOK, "/calm").without("tangled")
	// A graph that cannot be ordered is still drawn.
	call(t, "GET", "/pipelines/"+tm.Namespace+"/tangled", "", session).want(http.StatusOK, "in a cycle", `class="dag"`)
}

func TestAClosedGateComesFirstAndSaysWhenItOpens(t *testing.T) {
	tm := newTeam(t)
	tm.Object("PolicyGate", "always", "{expression: 'true'}")
	tm.Object("PolicyGate", "soak", "{expression: bundle.upstreamSoakMinutes >= 600, appliesTo: {environments: [prod]}}")
	tm.Pipeline(unchecked)
	bundle, session := tm.Release("1.0"), signIn(t, tm.token("ci", "sluice-releaser"))
	tm.AwaitAt(bundle, "prod", promotion.ReasonGateBlocked, "soak")

	testkit.Eventually(t, func() error {
		return call(t, "GET", tm.page(), "", session).check(http.StatusOK, "opens <time", "in 9h")
	})
	got := call(t, "GET", tm.page()+"/bundles/"+bundle+"/prod", "", session).want(http.StatusOK, "the gates open", "/soak", "/always")
	if strings.Index(got.body, "/soak") > strings.Index(got.body, "/always") {
		t.Error("the open gate is above the closed one")
	}
	// The first release goes back to what was found, and that has nothing before it.
	call(t, "GET", tm.page()+"/bundles/"+bundle+"/test", "", session).want(http.StatusOK, "Roll back")
	call(t, "GET", tm.page()+"/rollback?environment=test", "", session).want(http.StatusOK, "0.1, found in Git and unchecked")
	call(t, "GET", tm.page()+"/rollback?environment=prod", "", session).want(http.StatusOK, "No earlier release")
}

func TestALinkToABundleThatHasGoneLeadsToItsHistory(t *testing.T) {
	tm := newTeam(t)
	tm.Pipeline(unchecked)
	bundle, session := tm.Await(tm.Release("1.0"), v1alpha1.BundleVerified).Name, signIn(t, tm.token("viewer", "sluice-viewer"))
	testkit.Eventually(t, func() error {
		if !slices.ContainsFunc(tm.Snapshot().Ledgers, func(l *v1alpha1.Ledger) bool { return l.Spec.Environment == "test" && l.Record.Live == "1.0" }) {
			return errors.New("the Ledger is behind")
		}
		return nil
	})
	tm.Delete(bundle, &v1alpha1.Bundle{})
	call(t, "GET", tm.page()+"/bundles/"+bundle+"/test", "", session).want(http.StatusOK, "History", "1.0")
	call(t, "GET", tm.page()+"/bundles/never/test", "", session).want(http.StatusNotFound)
}

func TestClusters(t *testing.T) {
	tm := newTeam(t)
	tm.Pipeline(unchecked)
	token := tm.token("tenant", "sluice-tenancy-view")
	session := signIn(t, token)
	// The cluster lacks the kind SSHHost, which must not keep the rest from showing.
	call(t, "GET", "/clusters", "", session).want(http.StatusOK, "No tenant clusters in "+tm.Namespace)

	tm.Object("Kubernetes", "notebooks", "{isolationProfile: sandbox, componentProfile: unheard-of}")
	testkit.Eventually(t, func() error {
		return call(t, "GET", "/clusters", "", session).check(http.StatusOK, "notebooks", "sandbox", "Stalled", "unheard-of")
	})
	call(t, "GET", "/api/v1/clusters?namespace="+tm.Namespace, "", bearer(token)).want(http.StatusOK, `"name":"notebooks"`)
	call(t, "GET", "/api/v1/apps?namespace="+tm.Namespace, "", bearer(token)).want(http.StatusOK, `{"items":[]}`)
	call(t, "GET", "/api/v1/hosts", "", bearer(token)).want(http.StatusNotFound)
}
