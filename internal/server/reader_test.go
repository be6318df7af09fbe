package server_test

import (
	"fmt"
	"html"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/testkit"
)

// reader is a member of a team who reads pages' text, and may do all that the pages offer.
type reader struct {
	team
	// site is empty for the shared server.
	site, token, session string
}

func (tm team) reader() reader {
	token := tm.token("lead", "sluice-approver", "sluice-overrider", "sluice-editor")
	return reader{team: tm, token: token, session: signIn(tm.T, token)}
}

var (
	tags       = regexp.MustCompile(`<[^>]*>`)
	endOfAPart = regexp.MustCompile(`</section>|</main>`)
)

// read returns the page, and the text of the section or form with an id. That is empty if there is none.
func (r reader) read(path, id string) (page answer, text string) {
	r.T.Helper()
	page = call(r.T, "GET", r.site+path, "", r.session, "Host: "+shared.options.Listener.Addr().String())
	if _, rest, ok := strings.Cut(page.body, ` id="`+id+`"`); ok {
		text = tags.ReplaceAllString("<"+endOfAPart.Split(rest, 2)[0], " ")
	}
	return page, html.UnescapeString(strings.Join(strings.Fields(text), " "))
}

// sees waits until a part of a page has all the phrases, and none of those that start with !.
func (r reader) sees(path, id string, phrases ...string) (page answer) {
	r.T.Helper()
	testkit.Eventually(r.T, func() error {
		var text string
		page, text = r.read(path, id)
		for _, phrase := range phrases {
			if words, unwanted := strings.CutPrefix(phrase, "!"); strings.Contains(text, words) == unwanted {
				return fmt.Errorf("%s #%s fails %q: %s", path, id, phrase, text)
			}
		}
		return page.check(http.StatusOK)
	})
	return page
}

// does submits an action's form.
func (r reader) does(action, form string) {
	r.T.Helper()
	call(r.T, "POST", r.page()+"/"+action, form, r.session, asForm).want(http.StatusSeeOther)
}

// asks waits until a view of the API has all the words.
func (r reader) asks(path string, words ...string) {
	r.T.Helper()
	testkit.Eventually(r.T, func() error { return call(r.T, "GET", path, "", bearer(r.token)).check(http.StatusOK, words...) })
}

// rollsBack asks for a rollback, and returns its Bundle.
func (r reader) rollsBack(action, form string) string {
	r.T.Helper()
	before := r.Snapshot()
	r.does(action, form)
	after := r.Snapshot().Releases
	return after[slices.IndexFunc(after, func(one *promotion.Release) bool { return before.Release(one.Bundle.Name) == nil })].Bundle.Name
}

// approves lets a Bundle into prod once it waits there, and waits for its verdict.
func (r reader) approves(bundle string) string {
	r.T.Helper()
	r.AwaitAt(bundle, "prod", "WaitingForApproval")
	r.does("approve", "environment=prod&bundle="+bundle)
	return r.Await(bundle, v1alpha1.BundleVerified).Name
}

func (tm team) promotion(bundle, env string) string {
	return tm.page() + "/bundles/" + bundle + "/" + env
}
