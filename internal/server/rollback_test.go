package server_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

func TestOnlyATrueRollbackIsShownAsOne(t *testing.T) {
	tm := newTeam(t)
	tm.Pipeline(unchecked)
	session := signIn(t, tm.token("viewer", "sluice-viewer"))
	undo := func(bundle, tag string) string {
		return tm.Await(tm.Release(tag, "provenance: {rollbackOf: "+bundle+"}", "intent: {targetEnvironment: test}"), v1alpha1.BundleVerified).Name
	}
	const tag = `<span class="tag">rollback</span>`

	pretender := undo(tm.Await(tm.Release("1.0"), v1alpha1.BundleVerified).Name, "2.0")
	call(t, "GET", tm.page(), "", session).want(http.StatusOK, "2.0").without(tag)
	call(t, "GET", tm.page()+"/bundles/"+pretender+"/test", "", session).want(http.StatusOK).without("Undoes")

	rollback := undo(pretender, "1.0")
	call(t, "GET", tm.page(), "", session).want(http.StatusOK, tag)
	call(t, "GET", tm.page()+"/bundles/"+rollback+"/test", "", session).want(http.StatusOK, "Undoes")
}

func TestTheRollbackDialogUndoesOnlyWhatItNames(t *testing.T) {
	tm := newTeam(t)
	tm.Pipeline("environments: [{name: test, health: {type: none}}]")
	session := signIn(t, tm.token("ci", "sluice-releaser"))
	release := func(tag string) string {
		return tm.Await(tm.Release(tag, "provenance: {author: builder-of-"+tag+"}"), v1alpha1.BundleVerified).Name
	}
	option := func(bundle string) string { return `<option value="` + bundle + `"` }
	dialog := tm.page() + "/rollback?environment=test"
	first, bad := release("1.0"), release("2.0")
	call(t, "GET", dialog, "", session).want(http.StatusOK, `name="undoes" value="`+bad, option(first)+" selected")

	fix, form := release("2.1"), "environment=test&to="+first+"&undoes="
	call(t, "POST", dialog, form+bad, session, asForm).want(http.StatusConflict, "(2.1) has gone live", `name="undoes" value="`+fix, option(first)+" selected")
	call(t, "POST", dialog, form+fix, session, asForm).want(http.StatusSeeOther)
	tm.Await(tm.Snapshot().Releases[3].Bundle.Name, v1alpha1.BundleVerified)
	tm.WantTag("test", "1.0")

	// What is live again is no choice, and the rollback is not the work of whoever built it.
	call(t, "GET", dialog, "", session).want(http.StatusOK, option(bad)).without(option(first))
	if page := call(t, "GET", tm.page(), "", session).body; strings.Count(page, "builder-of-1.0") != 1 {
		t.Errorf("the page names the builder of 1.0 %d times, want once", strings.Count(page, "builder-of-1.0"))
	}
}
