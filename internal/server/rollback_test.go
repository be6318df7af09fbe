package server_test

import (
	"net/http"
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
