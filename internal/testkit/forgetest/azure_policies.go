package forgetest

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/internal/testkit/gittest"
)

// azureContributors is the ID of the group of all who can write.
const azureContributors = "contributors"

// azurePolicies lists a branch's, and one that holds for the whole repository.
func azurePolicies(c *call) (int, any) {
	ref := c.URL.Query().Get("refName")
	policy := func(kind string, scope, settings object) object {
		settings["scope"] = []object{scope}
		return object{"isEnabled": true, "isBlocking": true, "type": object{"id": kind}, "settings": settings}
	}
	onBranch := object{"refName": ref, "matchKind": "Exact"}
	items := []object{policy("2e26e725-8201-4edd-8bf5-978563c34a80", object{"repositoryId": nil}, object{"maximumGitBlobSizeInBytes": 1 << 20})}
	optional := policy("fd2167ab-b0be-447a-8ec8-39368250530e", onBranch, object{"requiredReviewerIds": []string{azureContributors}})
	optional["isBlocking"], items = false, append(items, optional)
	if rules, protected := c.protected[strings.TrimPrefix(ref, heads)]; protected {
		items = append(items, policy("fa4e907d-c16b-4a4c-9dfa-4906e5d171dd", onBranch, object{"minimumApproverCount": rules.Approvals}))
	}
	if len(c.methods) == 1 && ref == heads+gittest.Branch {
		setting := map[Method]string{MergeCommit: "allowNoFastForward", Squash: "allowSquash", Rebase: "allowRebase"}[c.methods[0]]
		items = append(items, policy("fa4e907d-c16b-4a4c-9dfa-4916e5d171ab", onBranch, object{setting: true}))
	}
	return azureContinued(c, items)
}

// iterationShelf has the statuses of one push to one pull request. A commit's own count for no policy.
func iterationShelf(p *pull, sha string) string { return fmt.Sprint(p.Number, " at ", sha) }

// azureShelf goes by the first pull request that has been at the commit.
func azureShelf(r *project, sha string) string {
	if i := slices.IndexFunc(r.pulls, func(p *pull) bool { return slices.Contains(p.heads, sha) }); i >= 0 {
		return iterationShelf(r.pulls[i], sha)
	}
	return ""
}

func azureIterations(c *call) (int, any) {
	var items []object
	for i, sha := range c.pull.heads {
		items = append(items, object{"id": i + 1, "sourceRefCommit": object{"commitId": sha}})
	}
	return azureItems(items)
}

var azureStates = map[string]string{"pending": "pending", "succeeded": "success", "failed": "failure"}

func azureSetStatus(c *call) (int, any) {
	var in struct {
		State, Description, TargetURL string
		IterationID                   int
		Context                       struct{ Genre, Name string }
	}
	switch fits := c.decode(&in); {
	case !fits || azureStates[in.State] == "" || in.Context.Name == "" || strings.Contains(in.Context.Name, "/"):
		return azureInvalid("the state is unknown, or the context is not a genre and a name")
	case in.IterationID == 0:
		return azureProblem(http.StatusForbidden, "GitPullRequestStatusRejectedByPolicyException", "the policy wants the status on an iteration")
	case in.IterationID < 0 || in.IterationID > len(c.pull.heads):
		return azureProblem(http.StatusNotFound, "GitPullRequestIterationNotFoundException", "there is no such iteration")
	}
	context := strings.TrimPrefix(in.Context.Genre+"/"+in.Context.Name, "/")
	c.setStatus(iterationShelf(c.pull, c.pull.heads[in.IterationID-1]), context, Status{State: azureStates[in.State], Description: in.Description, URL: in.TargetURL})
	return http.StatusOK, object{"state": in.State}
}

func azureStatuses(c *call) (int, any) {
	var items []object
	for i, sha := range c.pull.heads {
		for context, status := range c.statuses[iterationShelf(c.pull, sha)] {
			genre, name, _ := strings.Cut(context, "/")
			items = append(items, object{"id": len(items) + 1, "iterationId": i + 1, "state": keyOf(azureStates, status.State), "context": object{"genre": genre, "name": name}})
		}
	}
	return azureItems(items)
}

// keyOf returns a forge's word for one of ours.
func keyOf[V comparable](words map[string]V, ours V) string {
	for theirs, value := range words {
		if value == ours {
			return theirs
		}
	}
	return ""
}
