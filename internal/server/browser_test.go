package server_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/server/web"
	"github.com/sluice-cd/sluice/internal/testkit"
)

func TestInABrowser(t *testing.T) {
	t.Parallel()
	browser := startBrowser(t)
	for name, test := range map[string]func(team, *tab, string){
		"a release is watched, let through, approved and rolled back": releaseAndRollBack,
		"updates leave typing and dialogs alone":                      undisturbed,
		"users' text stays text":                                      textStaysText,
		"another site can link to a page, and cannot act":             fromAnotherSite,
		"a page says that it is stale, and recovers":                  stalled,
		"signing out ends the other window":                           signedOutInAnotherWindow,
		"the one-time link leads to the page that was asked for":      deepLink,
		"a locked button names the right, and gets the focus back":    lockedButton,
		"a phone shows a reason in full, and a version's end":         onAPhone,
	} {
		t.Run(name, func(t *testing.T) {
			tm := newTeam(t)
			site, _ := tm.site(web.Options{Tokens: true})
			test(tm, newTab(t, browser), site)
		})
	}
	t.Run("an approver signs in at the company's issuer", func(t *testing.T) {
		approveBySignOn(newCompany(t, ""), newTab(t, browser), newTab(t, browser))
	})
}

func releaseAndRollBack(tm team, b *tab, site string) {
	tm.Grant("default", "edit")
	tm.Pipeline("environments:\n- {name: test, apply: {}}\n- {name: prod, apply: {}, approval: pr-review}")
	tm.Object("PolicyGate", "signed-off", `
expression: bundle.version != "2.0"
message: QA has not signed this release off
appliesTo: {environments: [prod]}`)
	const test, prod = ".wide [data-key=test]", ".wide [data-key=prod]"
	approve := func(version string) {
		b.press("[data-action=approve]")
		b.see("dialog[open]", "Approve", version)
		b.press("dialog button")
		b.see("#toast", "Approved", version)
	}

	b.signIn(site+tm.page(), tm.token("lead", "sluice-approver", "sluice-overrider", "sluice-editor"))
	b.await("window.neverReloaded = true", "true")
	b.see(test, "Live: 0.1", "Unchecked")
	tm.Release("1.0")
	b.see(test, "Live: 1.0", "Verified")
	b.see(prod, "Needs approval")
	approve("1.0")
	b.see(prod, "Live: 1.0", "Verified")
	tm.Release("2.0")
	b.see(".wide .gate", "signed-off", "Closed")
	b.await("window.neverReloaded", "true")

	b.press(".wide .gate")
	b.see("#verdict", "Blocked by gate")
	b.see("#gates", "QA has not signed this release off", `bundle.version != "2.0"`, `bundle.version = "2.0"`)
	b.press("[data-action=override]")
	b.focus("dialog[open] [name=reason]")
	b.do(chromedp.KeyEvent("QA said yes\r"))
	b.see("#gates", "Overridden", "QA said yes")
	b.see("#diff .added", "registry.example/shop:2.0")
	approve("2.0")
	b.see("#verdict", "Verified")
	tm.WantTag("prod", "2.0")
	b.see("#heading [data-action=rollback]", "Roll back")

	b.press(".crumbs a:last-child")
	b.press("#environments [data-key=prod] [data-action=rollback]")
	b.see("dialog[open]", "Roll back prod?", "2.0 is there now", "1.0, deployed")
	b.press("dialog button")
	approve("rollback")
	b.see(prod, "Live: 1.0", "Verified")
	b.see("#history", "Rolled back to", tm.Namespace+":lead")
	tm.WantTag("prod", "1.0")
	tm.WantTag("test", "2.0")

	b.do(chromedp.EmulateViewport(360, 700))
	b.await("document.documentElement.scrollWidth <= 360 && "+element(".narrow")+".checkVisibility()", "true")
	b.see(".narrow [data-key=prod]", "signed-off", "1.0", "Verified")
}

func undisturbed(tm team, b *tab, site string) {
	tm.Pipeline(unchecked)
	tm.NamedPipeline("billing", unchecked)
	b.signIn(site, tm.token("editor", "sluice-editor"))

	b.await("document.body.dispatchEvent(new KeyboardEvent('keydown', {key: '/', bubbles: true}))", "true")
	b.do(chromedp.KeyEvent("sho"))
	b.await("location.search + document.querySelectorAll('.matrix > li').length", "?q=sho1")
	tm.Release("1.0")
	b.see(".matrix [data-key=prod]", "1.0", "Unchecked")
	b.await("document.activeElement.id + '=' + document.activeElement.value", "search=sho")

	b.press(".matrix .name a")
	b.press("[data-action=release]")
	b.focus("dialog[open] textarea")
	b.do(chromedp.KeyEvent("half"))
	tm.Release("2.0")
	b.see("#environments [data-key=prod]", "2.0")
	b.await(element("dialog")+".open + ' ' + document.activeElement.value", "true half")
	// A refusal keeps the dialog and what was typed.
	b.press("dialog button")
	b.see("dialog[open]", "needs a tag", "half")
	b.press("dialog [data-close]")
	b.await(element("dialog")+".open", "false")

	const background = "getComputedStyle(document.body).backgroundColor"
	light := must(chromedp.Run(b.ctx, chromedp.Evaluate[string](background)))
	b.press("#theme")
	b.do(chromedp.Reload())
	b.await(fmt.Sprintf("%s != %q", background, light), "true")
}

func fromAnotherSite(tm team, b *tab, site string) {
	tm.Pipeline(unchecked)
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, `<!doctype html><a href="%[1]s">shop</a><form method=post action="%[1]s/pause"><button>go</button></form>`, site+tm.page())
	}))
	defer other.Close()
	// To a browser, localhost and 127.0.0.1 are two sites.
	elsewhere := strings.Replace(other.URL, "127.0.0.1", "localhost", 1)
	b.signIn(site, tm.token("editor", "sluice-editor"))

	b.do(chromedp.Navigate(elsewhere))
	b.press("a")
	b.see("#graph", "Live: 0.1")

	b.do(chromedp.Navigate(elsewhere))
	b.press("button")
	b.see("#problem", "other sites are refused")
	if tm.Snapshot().Pipeline.Spec.Paused {
		tm.T.Error("another site paused the Pipeline")
	}
}

func textStaysText(tm team, b *tab, site string) {
	const markup, script = `<img src=x onerror="window.hacked=1"></p><b id=planted>`, "javascript:window.hacked=1"
	tm.Pipeline(unchecked)
	tm.Object("PolicyGate", "marked-up", fmt.Sprintf("{expression: 'false', message: %q, appliesTo: {environments: [prod]}}", markup+"\r\rdata: 1"))
	bundle := tm.Release("1.0", fmt.Sprintf("provenance: {author: %q, ciRunURL: %q}", markup, script))
	tm.Await(bundle, v1alpha1.BundlePromoting)
	const clean = "[window.hacked, document.querySelector('#planted, main img, a[href^=javascript], a[href^=\"#Zgot\"]')].some(Boolean)"

	b.signIn(site, tm.token("viewer", "sluice-viewer"))
	for path, shows := range map[string][]string{"/": {markup}, tm.page(): {markup}, tm.page() + "/bundles/" + bundle + "/prod": {markup, script}} {
		b.do(chromedp.Navigate(site + path))
		b.see("#connection", "Live")
		b.see("main", shows...)
		b.await(clean, "false")
	}

	// Were markup to get through, the policy would still stop it.
	b.await("!!document.body.appendChild(Object.assign(document.createElement('script'), {text: 'window.hacked = 1'}))", "true")
	testkit.Eventually(tm.T, func() error {
		if logged := b.takeConsole(); !strings.Contains(logged, "Content Security Policy") {
			return fmt.Errorf("the browser logged %q", logged)
		}
		return nil
	})
	b.await(clean, "false")
}
