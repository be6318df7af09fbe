package server_test

import (
	"html"
	"net/http"
	"strings"
	"testing"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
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

func TestARollbackThatWaitsIsARequestAndKeepsItsPlace(t *testing.T) {
	tm := newTeam(t)
	tm.Pipeline(scenario.Unchecked("prod, approval: manual"))
	r := tm.reader()
	r.approves(tm.Release("1.0"))

	aborted := r.rollsBack("rollback", "environment=prod&reason=slow+checkout")
	r.sees("/", "attention", "Needs approval shop rollback to 0.1 in prod", ":lead", "slow checkout")
	r.sees(tm.page()+"/approve?environment=prod&bundle="+aborted, "form", "Approve the rollback of prod to 0.1?", "slow checkout")
	r.sees(tm.page(), "history", "Requested rollback to 0.1", "slow checkout", "!Rolled back")
	r.does("abort", "environment=prod&reason=false+alarm")
	r.sees(tm.page(), "history", "Requested rollback to 0.1", "Aborted 0.1 in prod rollback", "false alarm", "!Rolled back")
	call(t, "GET", tm.api()+"/history", "", bearer(r.token)).want(http.StatusOK, `"RollbackRequested"`).without(`"RolledBack"`)

	rollback := r.rollsBack("rollback", "environment=prod")
	tm.AwaitAt(rollback, "prod", "WaitingForApproval")
	fix := tm.Release("1.1")
	tm.AwaitAt(fix, "prod", promotion.ReasonWaitingForTurn, rollback)
	r.sees("/", "attention", "Needs approval shop rollback to 0.1").want(http.StatusOK, "/approve?bundle="+rollback).without("/approve?bundle=" + fix)

	r.sees(tm.page()+"/approve?environment=prod&bundle="+fix, "form", "The rollback to 0.1 waits here")
	call(t, "POST", tm.api()+"/approve", `{"environment": "prod", "bundle": "`+fix+`"}`, bearer(r.token)).want(http.StatusCreated, "it replaces the rollback to 0.1")
	tm.Await(fix, v1alpha1.BundleVerified)
	r.sees(tm.page(), "history", "Superseded 0.1 in prod rollback Superseded by Bundle "+fix, "!Rolled back")
}

func TestAReleaseThatWasRolledBackSaysSoAndCanReturn(t *testing.T) {
	tm := newTeam(t)
	tm.Pipeline(scenario.Unchecked("prod"))
	r := tm.reader()
	var bundles []string
	for _, tag := range []string{"1.0", "1.0", "2.0"} {
		bundles = append(bundles, tm.Await(tm.Release(tag), v1alpha1.BundleVerified).Name)
	}
	tm.Await(r.rollsBack("rollback", "environment=prod&to=0.1&reason=slow+checkout"), v1alpha1.BundleVerified)
	r.sees(tm.promotion(bundles[2], "prod"), "verdict", "Rolled back", "rollback to 0.1", "slow checkout")
	r.sees(tm.page(), "releases", "Rolled back")
	r.sees(tm.page(), "history", "Requested rollback to 0.1", "Rolled back to 0.1")

	forward := "/forward?environment=prod&to=" + bundles[2]
	r.sees(tm.page(), "environments", "Roll forward").want(http.StatusOK, html.EscapeString(forward))
	r.sees(tm.page()+forward, "form", "Roll prod forward?").want(http.StatusOK, `"`+bundles[2]+`" selected`)
	tm.Await(r.rollsBack("forward", "environment=prod&to="+bundles[2]), v1alpha1.BundleVerified)
	tm.WantTag("prod", "2.0")
	// The Ledger now has both versions twice.
	if _, list := r.read(tm.page()+"/rollback?environment=prod", "form"); strings.Count(list, "1.0, ") != 1 || strings.Count(list, "0.1, ") != 1 {
		t.Errorf("the list does not have each version once: %s", list)
	}
}
