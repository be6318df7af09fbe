package server_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"

	"github.com/chromedp/chromedp"
	"k8s.io/client-go/rest"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/server/web"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

// stalled has the API server stop answering, with no connection ended. To a page that is
// the same as a suspended server.
func stalled(tm team, b *tab, _ string) {
	tm.Pipeline(unchecked)
	var stall sync.RWMutex
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(tm.Cluster.Config.Host)))
	proxy.Transport = must(rest.TransportFor(tm.Cluster.Config))
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	proxy.ModifyResponse = func(*http.Response) error {
		stall.RLock()
		defer stall.RUnlock()
		return nil
	}
	cluster := httptest.NewServer(proxy)
	defer cluster.Close()
	handler := must(web.New(&rest.Config{Host: cluster.URL}, web.Options{Links: true}))
	site := httptest.NewServer(handler)
	defer site.Close()
	defer b.do(chromedp.Navigate("about:blank")) // The servers wait for its stream to end.

	b.do(chromedp.Navigate(site.URL+must(handler.Link(tm.T.Context()))), chromedp.Navigate(site.URL+tm.page()))
	b.see("#connection", "Live")
	func() {
		stall.Lock()
		defer stall.Unlock()
		tm.Await(tm.Release("1.0"), v1alpha1.BundleVerified)
		// The page's clock stops 29 seconds on.
		b.await("(then => !!(Date.now = () => then))(Date.now() + 29000)", "true")
		b.see("#stale", "This page is out of date")
		b.see("#connection", "Not live")
		b.await("getComputedStyle("+element("main")+").filter", "grayscale")
	}()
	b.see("#environments [data-key=prod]", "1.0")
	b.await(element("#stale")+".textContent + '|' + "+element("#connection")+".textContent", "|Live")
}

func signedOutInAnotherWindow(tm team, b *tab, site string) {
	tm.Pipeline(unchecked)
	b.signIn(site+tm.page(), tm.token("viewer", "sluice-viewer"))
	b.await("!!(window.other = open('/', '', 'popup'))", "true")
	b.await("other.document.querySelector('#connection').textContent", "Live")
	b.await("other.document.querySelector('[action=\"/sign-out\"]').submit()", "undefined")
	b.see("#sign-in", "Sign in")
}

func deepLink(tm team, b *tab, _ string) {
	tm.Pipeline(unchecked)
	site, handler := tm.site(web.Options{Links: true})
	b.do(chromedp.Navigate(site + tm.page() + "?history=all"))
	b.see("#sign-in", "one-time link")
	b.do(chromedp.Navigate(site + must(handler.Link(tm.T.Context()))))
	b.await("location.pathname + location.search", tm.page()+"?history=all")
	b.see("#graph", "prod")
}

func lockedButton(tm team, b *tab, site string) {
	tm.Pipeline(unchecked)
	b.signIn(site+tm.page(), tm.token("viewer", "sluice-viewer"))
	const button = "[data-locked=pause]"
	for _, use := range []chromedp.Action[chromedp.Void]{chromedp.KeyEvent("\r"), chromedp.KeyEvent(" "), chromedp.Click(button)} {
		b.focus(button)
		b.do(use)
		b.see("dialog[open]", "You may not patch pipelines in namespace "+tm.Namespace, "sluice-editor")
		b.press("dialog [data-close]")
		b.await(element("dialog")+".open + ' ' + document.activeElement.matches('"+button+"')", "false true")
	}
}

func onAPhone(tm team, b *tab, site string) {
	const (
		version = "2030.01.05-nightly-with-the-new-checkout-and-its-flags-4711"
		reason  = "Checkout has been slow for customers in Europe since this morning, so back to the last"
	)
	tm.Pipeline(scenario.Unchecked("prod"))
	r := tm.reader()
	tm.Await(tm.Release(version), v1alpha1.BundleVerified)
	bad := tm.Await(tm.Release("2.0"), v1alpha1.BundleVerified).Name
	tm.Await(r.rollsBack("rollback", "environment=prod&reason="+url.QueryEscape(reason)), v1alpha1.BundleVerified)
	b.do(chromedp.EmulateViewport(360, 700))
	b.signIn(site, r.token)
	b.await(element(".brand")+".ariaLabel", "Sluice")

	for path, text := range map[string]string{
		"/": "4711", "/environments/prod": "4711", tm.page(): reason, tm.promotion(bad, "prod"): reason, "/environments/prod/timeline": reason,
	} {
		b.do(chromedp.Navigate(site + path))
		b.await(fmt.Sprintf("(%s)(%q) && document.documentElement.scrollWidth <= 360", inFull, text), "true")
	}
}

// inFull is a function that reports whether a text is on the page with no part of it cut off.
const inFull = `
text => {
	const nodes = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT), range = new Range();
	while (nodes.nextNode()) {
		const node = nodes.currentNode, at = node.data.indexOf(text);
		if (at < 0 || !node.parentElement.checkVisibility()) continue;
		range.setStart(node, at);
		range.setEnd(node, at + text.length);
		const own = range.getBoundingClientRect();
		let whole = own.width > 0;
		for (let e = node.parentElement; e; e = e.parentElement) {
			const box = e.getBoundingClientRect();
			whole &&= getComputedStyle(e).overflow == "visible" || own.right <= box.right + 1 && own.bottom <= box.bottom + 1;
		}
		if (whole) return true;
	}
	return false;
}`
