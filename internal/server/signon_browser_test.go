package server_test

import (
	"net/http"
	"strings"

	"github.com/chromedp/chromedp"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/testkit/gittest"
	"github.com/sluice-cd/sluice/internal/testkit/oidctest"
)

// signOn goes to an address by way of the issuer, which is another site.
func (b *tab) signOn(address, person string) {
	b.t.Helper()
	b.do(chromedp.Navigate(address))
	b.press("#sign-on")
	b.focus("[name=person]")
	b.do(chromedp.KeyEvent(person + "\r"))
	b.see(".user", "sso:"+person+"@example.com")
	b.await("location.href == '"+address+"'", "true")
}

func approveBySignOn(c *company, approver, outsider *tab) {
	c.viewers()
	c.bind("Group", "sso:approvers", "sluice-approver")
	c.awaitAccess(c.people.Token(oidctest.Person("probe", "approvers")))
	c.people.Set(oidctest.Person("approver", "approvers"))
	c.people.Set(oidctest.Person("outsider", "viewers", "system:masters"))
	c.Pipeline("environments:\n- {name: test, health: {type: none}}\n- {name: prod, health: {type: none}, approval: pr-review}")
	bundle := c.Release("1.0")
	c.AwaitAt(bundle, "prod", "WaitingForApproval")

	// The button is not offered, and the form behind it does not work either.
	outsider.signOn(c.url+c.page(), "outsider")
	outsider.press("[data-locked=approve]")
	outsider.see("dialog[open]", "You may not approve pipelines", "sluice-approver")
	outsider.await("(window.answer ??= fetch(location.pathname + '/approve', {method: 'POST', body: new URLSearchParams('environment=prod')})"+
		".then(a => window.got = a.status), window.got)", "403")
	var approvals v1alpha1.ApprovalList
	if err := c.Cluster.Client.List(c.T.Context(), &approvals, client.InNamespace(c.Namespace)); err != nil || len(approvals.Items) > 0 {
		c.T.Fatalf("an outsider approved: %+v, %v", approvals.Items, err)
	}

	approver.signOn(c.url+c.page(), "approver")
	approver.see("#connection", "Live")
	// The page that is open outlasts its first token.
	c.clock.Step(oidctest.TokenLife + 1)
	approver.press("[data-action=approve]")
	approver.see("dialog[open]", "Approve 1.0 for prod?")
	approver.press("dialog button")
	c.Await(bundle, v1alpha1.BundleVerified)
	approver.see(".wide [data-key=prod]", "Live: 1.0")
	approver.see("#history", "sso:approver@example.com")
	if commit := c.Repo.Git(c.T, "log", "--format=%B", gittest.Branch); !strings.Contains(commit, "Approved by sso:approver@example.com") {
		c.T.Errorf("no commit names the approver:\n%s", commit)
	}
	call(c.T, "GET", c.url+c.api()+"/history", "", bearer(c.people.Token(oidctest.Person("probe", "viewers")))).want(http.StatusOK, `"sso:approver@example.com"`)

	approver.press("[action='/sign-out'] button")
	approver.see("#sign-in", "single sign-on")
	c.wantSessions(1)
}
