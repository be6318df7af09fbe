package forgetest

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// GitLab returns a stand-in for GitLab, where a repository's name may have
// subgroups in it. Squash and Rebase are fast-forwards, which GitLab rebases by itself.
// A required check stands for "Pipelines must succeed". It stops with the test.
func GitLab(t testing.TB) *Server {
	t.Helper()
	s := newServer(t, "gitlab", "/api/v4")
	f := newStandIn(t, s)
	f.announce, f.shelf, f.counts = gitlabDelivery, gitlabShelf, true
	for route, handle := range map[string]handler{
		"GET /repository/branches/{branch}":      getBranch,
		"GET /merge_requests":                    gitlabList,
		"POST /merge_requests":                   gitlabCreate,
		"GET /merge_requests/{number}":           func(c *call) (int, any) { return http.StatusOK, gitlabWithPipeline(c.project, c.pull) },
		"PUT /merge_requests/{number}":           gitlabEdit,
		"PUT /merge_requests/{number}/merge":     gitlabMerge,
		"GET /merge_requests/{number}/approvals": gitlabApprovals,
		"GET /merge_requests/{number}/reviewers": gitlabReviewers,
		"POST /merge_requests/{number}/notes":    addComment,
		"POST /statuses/{sha}":                   gitlabSetStatus,
		"GET /repository/commits/{sha}/statuses": gitlabStatuses,
		"GET /repository/branches":               gitlabBranches,
		"GET /members/all/{user}":                gitlabMember,
		"GET /pipelines":                         gitlabPipelines,
	} {
		f.routes.HandleFunc(strings.Replace(route, " ", " /api/v4/projects/{project}", 1), func(w http.ResponseWriter, r *http.Request) {
			status, body := f.dispatch(w, r, r.PathValue("project"), handle)
			reply(w, status, body)
		})
	}
	return s
}

func gitlabPage(c *call, items []object) (int, any) {
	items, next := page(c, items)
	if c.header.Set("X-Next-Page", ""); next != 0 {
		c.header.Set("X-Next-Page", strconv.Itoa(next))
	}
	return http.StatusOK, items
}

func gitlabRequest(r *project, p *pull) object {
	o := object{
		"id": 1000 + p.Number, "iid": p.Number, "web_url": p.URL, "state": "closed", "title": p.Title, "description": p.Body,
		"labels": append([]string{}, p.Labels...), "sha": p.HeadSHA, "has_conflicts": p.conflict, "squash_on_merge": r.methods[0] == Squash,
		"source_branch": p.Head, "target_branch": p.Base, "source_project_id": 1, "target_project_id": 1,
		"merge_commit_sha": nil, "squash_commit_sha": nil, "merge_user": nil, "merged_at": orNull(p.mergedAt),
	}
	if p.Open {
		o["state"] = "opened"
	}
	if p.behind {
		o["detailed_merge_status"] = "need_rebase"
	}
	if p.Merged {
		o["state"], o["merge_user"] = "merged", object{"username": p.mergedBy}
		// The rebase is made on a ref of GitLab's own, so no field has its commit, and sha stays.
		if field := map[Method]string{MergeCommit: "merge_commit_sha", Squash: "squash_commit_sha"}[p.method]; field != "" {
			o[field] = p.mergeCommit
		}
	}
	return o
}

func gitlabList(c *call) (int, any) {
	query := c.URL.Query()
	var items []object
	for _, p := range slices.Backward(c.pulls) {
		item, state := gitlabRequest(c.project, p), cmp.Or(query.Get("state"), "all")
		if (state == "all" || state == item["state"]) && cmp.Or(query.Get("source_branch"), p.Head) == p.Head && cmp.Or(query.Get("target_branch"), p.Base) == p.Base {
			items = append(items, item)
		}
	}
	return gitlabPage(c, items)
}

// quickActions runs the one command in a description that the stand-in knows.
func quickActions(c *call, p *pull) {
	if slices.Contains(strings.Split(p.Body, "\n"), "/close") {
		c.close(p)
	}
}

func gitlabCreate(c *call) (int, any) {
	var in struct {
		Title, Description, Labels string
		Head                       string `json:"source_branch"`
		Base                       string `json:"target_branch"`
	}
	if !c.decode(&in) || in.Title == "" {
		return http.StatusBadRequest, object{"error": "title is missing"}
	}
	p, err := c.open(in.Head, in.Base, in.Title, in.Description)
	switch {
	case errors.Is(err, errDuplicate):
		return problem(http.StatusConflict, []string{err.Error()})
	case err != nil:
		return problem(http.StatusBadRequest, object{"source_branch": []string{err.Error()}})
	}
	p.label(strings.Split(in.Labels, ","))
	quickActions(c, p)
	return http.StatusCreated, gitlabRequest(c.project, p)
}

func gitlabEdit(c *call) (int, any) {
	in := struct {
		Title, Description string
		Labels             string `json:"add_labels"`
		Event              string `json:"state_event"`
	}{Title: c.pull.Title, Description: c.pull.Body}
	if !c.decode(&in) {
		return http.StatusBadRequest, object{"error": "a field has the wrong type"}
	}
	c.pull.Title, c.pull.Body = in.Title, in.Description
	c.pull.label(strings.Split(in.Labels, ","))
	if quickActions(c, c.pull); in.Event == "close" {
		c.close(c.pull)
	}
	return http.StatusOK, gitlabRequest(c.project, c.pull)
}

func gitlabMerge(c *call) (int, any) {
	var in struct {
		SHA           string
		Squash        bool
		MergeMessage  string `json:"merge_commit_message"`
		SquashMessage string `json:"squash_commit_message"`
	}
	if !c.decode(&in) || c.methods[0] == Squash && !in.Squash {
		return problem(http.StatusUnprocessableEntity, "Branch cannot be merged")
	}
	if c.pull.subject = in.MergeMessage; in.Squash {
		c.pull.subject = in.SquashMessage
	}
	switch err := c.merge(c.pull, c.methods[0], in.SHA, Bot); {
	case errors.Is(err, errMoved):
		return problem(http.StatusConflict, err.Error())
	case err != nil:
		return problem(http.StatusMethodNotAllowed, "405 Method Not Allowed")
	}
	return http.StatusOK, gitlabRequest(c.project, c.pull)
}

// gitlabIDs has each user's name at their ID.
var gitlabIDs = []string{"", Alice, Bob, Carol, Stranger, Bot}

// gitlabMember knows only members, of whom one with write access is a Developer.
func gitlabMember(c *call) (int, any) {
	id, err := strconv.Atoi(c.PathValue("user"))
	if err != nil || id < 1 || id >= len(gitlabIDs) || permissionOf(gitlabIDs[id]) == "read" {
		return problem(http.StatusNotFound, "404 Not found")
	}
	return http.StatusOK, object{"id": id, "username": gitlabIDs[id], "access_level": 30}
}

func gitlabUsers(p *pull, verdict Verdict, state string) []object {
	users := []object{}
	for _, name := range p.reviewers(verdict) {
		users = append(users, object{"user": object{"id": slices.Index(gitlabIDs, name), "username": name}, "state": state})
	}
	return users
}

// gitlabApprovals says "approved" when no approval is missing, so with no rules it always does.
func gitlabApprovals(c *call) (int, any) {
	by := gitlabUsers(c.pull, Approve, "approved")
	return http.StatusOK, object{"approved": len(by) >= c.protected[c.pull.Base].Approvals, "approved_by": by}
}

func gitlabReviewers(c *call) (int, any) {
	return http.StatusOK, append(gitlabUsers(c.pull, Approve, "approved"), gitlabUsers(c.pull, RequestChanges, "requested_changes")...)
}

// gitlabBranches knows the search for a name's beginning.
func gitlabBranches(c *call) (int, any) {
	var items []object
	names, tips := c.branches(strings.TrimPrefix(c.URL.Query().Get("search"), "^"))
	for _, name := range names {
		items = append(items, object{"name": name, "commit": object{"id": tips[name]}})
	}
	return gitlabPage(c, items)
}

func gitlabDelivery(r *project, p *pull, secret string) (http.Header, []byte) {
	header := http.Header{}
	if header.Set("X-Gitlab-Event", "Merge Request Hook"); secret != "" {
		header.Set("X-Gitlab-Token", secret)
	}
	return header, encode(object{
		"object_kind": "merge_request", "object_attributes": object{"id": 1000 + p.Number, "iid": p.Number},
		"project": object{"path_with_namespace": r.path, "web_url": r.webURL(), "git_http_url": r.git.URL, "git_ssh_url": "git@127.0.0.1:" + r.path + ".git"},
	})
}
