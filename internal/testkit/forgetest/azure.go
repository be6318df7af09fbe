package forgetest

import (
	"cmp"
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf16"
)

// The project's name has a space, as many have.
const azureProject, heads = "Web Shop", "refs/heads/"

// AzureDevOps returns a stand-in for Azure DevOps, at version 7.0 of its API. A required
// check is a status policy that new changes reset. It stops with the test.
func AzureDevOps(t testing.TB) *Server {
	t.Helper()
	s := newServer(t, "azuredevops", "/"+Owner)
	s.turnAway = azureSignIn
	f := newStandIn(t, s)
	f.announce, f.shelf, f.pullPath, f.rebasesItself = azureDelivery, azureShelf, "/pullrequest/", true
	f.place = func(name string) (string, string) { return Owner + "/" + azureProject + "/_git/" + name, "" }
	serve := func(w http.ResponseWriter, r *http.Request, name string, handle handler) {
		status, body := azureProblem(http.StatusBadRequest, "VssVersionNotSpecifiedException", "only api-version 7.0 is served")
		if r.URL.Query().Get("api-version") == "7.0" {
			status, body = f.dispatch(w, r, r.PathValue("owner")+"/"+r.PathValue("project")+"/_git/"+name, handle)
		}
		reply(w, status, body)
	}
	for route, handle := range map[string]handler{
		"GET ":                                  func(c *call) (int, any) { return http.StatusOK, azureRepository(c.project) },
		"GET /refs":                             azureRefs,
		"GET /pullrequests":                     azureList,
		"POST /pullrequests":                    azureCreate,
		"GET /pullrequests/{number}":            func(c *call) (int, any) { return http.StatusOK, azurePull(c.project, c.pull) },
		"PATCH /pullrequests/{number}":          azureEdit,
		"POST /pullrequests/{number}/labels":    azureLabel,
		"POST /pullrequests/{number}/threads":   azureThread,
		"GET /pullrequests/{number}/iterations": azureIterations,
		"GET /pullrequests/{number}/statuses":   azureStatuses,
		"POST /pullrequests/{number}/statuses":  azureSetStatus,
	} {
		f.routes.HandleFunc(strings.Replace(route, " ", " /{owner}/{project}/_apis/git/repositories/{name}", 1), func(w http.ResponseWriter, r *http.Request) {
			serve(w, r, r.PathValue("name"), handle)
		})
	}
	f.routes.HandleFunc("GET /{owner}/{project}/_apis/git/policy/configurations", func(w http.ResponseWriter, r *http.Request) {
		// It takes only a repository's ID, and not its name.
		_, name, _ := strings.Cut(r.URL.Query().Get("repositoryId"), "id-of-")
		serve(w, r, name, azurePolicies)
	})
	return s
}

// azureSignIn wants a personal access token as a password. Unless it is asked not
// to, it answers the API with its sign-in page, and with a status of success.
func azureSignIn(w http.ResponseWriter, r *http.Request, valid bool) bool {
	switch _, _, basic := r.BasicAuth(); {
	case valid && basic, !isAPI(r):
		return false
	case r.Header.Get("X-TFS-FedAuthRedirect") == "Suppress":
		w.WriteHeader(http.StatusUnauthorized)
	default:
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.WriteHeader(http.StatusNonAuthoritativeInfo)
		_, _ = io.WriteString(w, "<html>Sign in</html>")
	}
	return true
}

func azureProblem(status int, kind, message string) (int, any) {
	return status, object{"$id": "1", "innerException": nil, "message": message, "typeKey": kind, "errorCode": 0}
}

func azureInvalid(why string) (int, any) {
	return azureProblem(http.StatusBadRequest, "InvalidArgumentValueException", why)
}

func azureItems(items []object) (int, any) {
	return http.StatusOK, object{"count": len(items), "value": append([]object{}, items...)}
}

// azureContinued gives a page of a list that goes by a token.
func azureContinued(c *call, items []object) (int, any) {
	from, _ := strconv.Atoi(c.URL.Query().Get("continuationToken"))
	if items = items[min(from, len(items)):]; len(items) > pageSize {
		items = items[:pageSize]
		c.header.Set("X-Ms-Continuationtoken", strconv.Itoa(from+pageSize))
	}
	return azureItems(items)
}

func azureRepository(r *project) object {
	_, name, _ := strings.Cut(r.path, "/_git/")
	return object{"id": "id-of-" + name, "name": name, "webUrl": r.webURL(), "remoteUrl": strings.Replace(r.git.URL, "://", "://"+Owner+"@", 1)}
}

func azureRefs(c *call) (int, any) {
	var items []object
	names, tips := c.branches(strings.TrimPrefix(c.URL.Query().Get("filter"), "heads/"))
	for _, name := range names {
		items = append(items, object{"name": heads + name, "objectId": tips[name]})
	}
	return azureContinued(c, items)
}

func azureUser(name string) object {
	return object{"displayName": strings.ToUpper(name), "uniqueName": name}
}

// azurePull has no labels, which only a list's items have, and no address of a page.
func azurePull(r *project, p *pull) object {
	reviewers := []object{}
	for verdict, vote := range map[Verdict]int{Approve: 10, RequestChanges: -5} {
		for _, name := range p.reviewers(verdict) {
			// A member's vote is also shown as that of the team.
			team := object{"id": azureContributors, "uniqueName": "team of " + name, "vote": vote, "isContainer": true}
			if name == Stranger {
				// Whoever can vote can add a group of their own, and mark it as required.
				team["id"], team["isRequired"] = "readers", true
			}
			reviewers = append(reviewers, object{"id": name, "uniqueName": name, "vote": vote, "votedFor": []object{team}}, team)
		}
	}
	o := object{
		"pullRequestId": p.Number, "repository": azureRepository(r), "status": "abandoned", "title": p.Title, "description": p.Body,
		"sourceRefName": heads + p.Head, "targetRefName": heads + p.Base, "mergeStatus": "succeeded", "reviewers": reviewers,
		"lastMergeSourceCommit": object{"commitId": p.HeadSHA}, "lastMergeCommit": object{"commitId": cmp.Or(p.mergeCommit, p.testMerge)},
	}
	switch {
	case p.Merged:
		o["status"], o["closedBy"], o["closedDate"] = "completed", azureUser(p.mergedBy), p.mergedAt
	case p.Open && p.finish != nil:
		o["status"], o["mergeStatus"] = "active", "queued"
	case p.Open && p.conflict:
		o["status"], o["mergeStatus"] = "active", "conflicts"
		delete(o, "lastMergeCommit")
	case p.Open:
		o["status"] = "active"
	}
	return o
}

// azureList says neither how many there are nor whether there are more.
func azureList(c *call) (int, any) {
	criterion := func(name, otherwise string) string {
		return cmp.Or(c.URL.Query().Get("searchCriteria."+name), otherwise)
	}
	var items []object
	for _, p := range slices.Backward(c.pulls) {
		item, labels := azurePull(c.project, p), []object{}
		for _, label := range p.Labels {
			labels = append(labels, object{"name": label, "active": true})
		}
		item["labels"] = labels
		if status := criterion("status", "active"); (status == "all" || status == item["status"]) &&
			criterion("sourceRefName", heads+p.Head) == heads+p.Head && criterion("targetRefName", heads+p.Base) == heads+p.Base {
			items = append(items, item)
		}
	}
	skip, _ := strconv.Atoi(c.URL.Query().Get("$skip"))
	items = items[min(skip, len(items)):]
	return azureItems(items[:min(pageSize, len(items))])
}

func azureTooLong(description string) bool { return len(utf16.Encode([]rune(description))) > 4000 }

func azureCreate(c *call) (int, any) {
	var in struct {
		Title, Description, SourceRefName, TargetRefName string
		Labels                                           []struct{ Name string }
	}
	if !c.decode(&in) || in.Title == "" || azureTooLong(in.Description) || !strings.HasPrefix(in.SourceRefName, heads) || !strings.HasPrefix(in.TargetRefName, heads) {
		return azureInvalid("the title is missing, the description is over 4000 characters, or a ref's name is not whole")
	}
	p, err := c.open(in.SourceRefName[len(heads):], in.TargetRefName[len(heads):], in.Title, in.Description)
	switch {
	case errors.Is(err, errDuplicate):
		return azureProblem(http.StatusConflict, "GitPullRequestExistsException", err.Error())
	case err != nil:
		return azureProblem(http.StatusBadRequest, "GitPullRequestCannotBeActivated", err.Error())
	}
	for _, label := range in.Labels {
		p.label([]string{label.Name})
	}
	return http.StatusCreated, azurePull(c.project, p)
}

var azureStrategies = map[string]Method{"": MergeCommit, "noFastForward": MergeCommit, "squash": Squash, "rebase": Rebase}

// azureEdit also abandons and completes. It answers a completion before it has merged.
func azureEdit(c *call) (int, any) {
	p := c.pull
	in := struct {
		Title, Description, Status string
		LastMergeSourceCommit      struct{ CommitID string }
		CompletionOptions          struct{ MergeStrategy, MergeCommitMessage string }
	}{Title: p.Title, Description: p.Body}
	switch fits := c.decode(&in); {
	case !fits || azureTooLong(in.Description):
		return azureInvalid("the description is over 4000 characters")
	case !p.Open || p.finish != nil:
		return azureProblem(http.StatusBadRequest, "GitPullRequestNotEditableException", "the pull request cannot be edited in its state")
	case in.Status == "abandoned":
		c.close(p)
	case in.Status == "completed" && in.LastMergeSourceCommit.CommitID == "":
		return azureInvalid("lastMergeSourceCommit is missing")
	case in.Status == "completed":
		method := azureStrategies[in.CompletionOptions.MergeStrategy]
		switch err := c.mayMerge(p, method, in.LastMergeSourceCommit.CommitID); {
		case errors.Is(err, errMoved):
			return azureProblem(http.StatusConflict, "GitPullRequestStaleException", err.Error())
		case err != nil && !p.conflict: // A conflict is found only by the merge itself.
			return azureProblem(http.StatusForbidden, "GitPullRequestUpdateRejectedByPolicyException", err.Error())
		}
		p.subject = in.CompletionOptions.MergeCommitMessage
		c.mergeLater(p, method)
	}
	p.Title, p.Body = in.Title, in.Description
	return http.StatusOK, azurePull(c.project, p)
}

func azureLabel(c *call) (int, any) {
	var in struct{ Name string }
	if !c.decode(&in) || in.Name == "" {
		return azureProblem(http.StatusBadRequest, "GitPullRequestLabelNameInvalid", "the label has no name")
	}
	c.pull.label([]string{in.Name})
	return http.StatusOK, object{"name": in.Name, "active": true}
}

func azureThread(c *call) (int, any) {
	var in struct{ Comments []struct{ Content string } }
	if !c.decode(&in) || len(in.Comments) == 0 {
		return azureInvalid("the thread has no comment")
	}
	c.pull.comments = append(c.pull.comments, in.Comments[0].Content)
	return http.StatusOK, object{"id": len(c.pull.comments)}
}

// azureDelivery has no header that names it and no signature. The secret is a password.
func azureDelivery(r *project, p *pull, secret string) (http.Header, []byte) {
	header := http.Header{}
	if secret != "" {
		header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte("hook:"+secret)))
	}
	return header, encode(object{"publisherId": "tfs", "eventType": "git.pullrequest.updated", "resource": azurePull(r, p)})
}
