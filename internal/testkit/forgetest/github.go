package forgetest

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"
)

// GitHub returns a stand-in for GitHub Enterprise Server. It stops with the test.
func GitHub(t testing.TB) *Server {
	t.Helper()
	s := newServer(t, "github", "/api/v3")
	f := newStandIn(t, s)
	f.announce = githubDelivery
	for route, handle := range map[string]handler{
		"GET ":                                     githubRepository,
		"GET /branches/{branch...}":                getBranch,
		"GET /collaborators/{user}/permission":     githubPermission,
		"GET /pulls":                               githubList,
		"POST /pulls":                              githubCreate,
		"GET /pulls/{number}":                      func(c *call) (int, any) { return http.StatusOK, githubPull(c.pull) },
		"PATCH /pulls/{number}":                    githubEdit,
		"PUT /pulls/{number}/merge":                githubMerge,
		"GET /pulls/{number}/reviews":              githubReviews,
		"POST /issues/{number}/labels":             githubLabel,
		"POST /issues/{number}/comments":           addComment,
		"POST /statuses/{sha}":                     githubStatus,
		"GET /commits/{sha}/status":                githubCombinedStatus,
		"GET /git/matching-refs/heads/{prefix...}": githubRefs,
	} {
		f.routes.HandleFunc(strings.Replace(route, " ", " /api/v3/repos/{owner}/{name}", 1), func(w http.ResponseWriter, r *http.Request) {
			// Later versions have no merge_commit_sha.
			if r.Header.Get("X-GitHub-Api-Version") != "2022-11-28" {
				refuse(w, http.StatusBadRequest, "only API version 2022-11-28 is served")
				return
			}
			status, body := f.dispatch(w, r, r.PathValue("owner")+"/"+r.PathValue("name"), handle)
			if r.Method == http.MethodGet && status == http.StatusOK {
				tag := fmt.Sprintf(`W/"%x"`, sha256.Sum256(encode(body)))
				if w.Header().Set("ETag", tag); r.Header.Get("If-None-Match") == tag {
					w.WriteHeader(http.StatusNotModified)
					return
				}
			}
			reply(w, status, body)
		})
	}
	f.routes.HandleFunc("POST /api/graphql", f.serveGraphQL)
	return s
}

func githubInvalid(why string) (int, any) {
	return http.StatusUnprocessableEntity, object{"message": "Validation Failed", "errors": []object{{"code": "custom", "message": why}}}
}

func githubPage(c *call, items []object) (int, any) {
	items, next := page(c, items)
	if next != 0 {
		query := c.URL.Query()
		query.Set("page", strconv.Itoa(next))
		c.header.Set("Link", fmt.Sprintf(`<%s%s?%s>; rel="next"`, c.forge.url, c.URL.Path, query.Encode()))
	}
	return http.StatusOK, items
}

func githubRepository(c *call) (int, any) {
	return http.StatusOK, object{
		"id": 1, "full_name": c.path, "allow_merge_commit": slices.Contains(c.methods, MergeCommit),
		"allow_squash_merge": slices.Contains(c.methods, Squash), "allow_rebase_merge": slices.Contains(c.methods, Rebase),
	}
}

// getBranch is the same on GitLab.
func getBranch(c *call) (int, any) {
	name := c.PathValue("branch")
	if c.tips()[name] == "" {
		return problem(http.StatusNotFound, "Branch not found")
	}
	_, protected := c.protected[name]
	return http.StatusOK, object{"name": name, "protected": protected}
}

// githubSummary is a list's item, which says less than a single pull request.
func githubSummary(p *pull) object {
	state, labels := "closed", []object{}
	if p.Open {
		state = "open"
	}
	for _, label := range p.Labels {
		labels = append(labels, object{"name": label})
	}
	return object{
		"number": p.Number, "html_url": p.URL, "state": state, "title": p.Title, "body": p.Body, "labels": labels,
		"head": object{"ref": p.Head, "sha": p.HeadSHA, "repo": object{"id": 1}}, "base": object{"ref": p.Base, "repo": object{"id": 1}},
		"merge_commit_sha": orNull(cmp.Or(p.mergeCommit, p.testMerge)), "merged_at": orNull(p.mergedAt),
	}
}

func githubPull(p *pull) object {
	o := githubSummary(p)
	o["merged"], o["mergeable"], o["merged_by"] = p.Merged, nil, nil
	if p.Open {
		o["mergeable"] = !p.conflict
	}
	if p.behind {
		o["mergeable_state"] = "behind"
	}
	if p.Merged {
		o["merged_by"] = object{"login": p.mergedBy}
	}
	return o
}

func githubList(c *call) (int, any) {
	query := c.URL.Query()
	state := cmp.Or(query.Get("state"), "open")
	// A head without its owner filters nothing.
	_, head, byHead := strings.Cut(query.Get("head"), ":")
	var items []object
	for _, p := range slices.Backward(c.pulls) {
		if (state == "all" || p.Open == (state == "open")) && (!byHead || p.Head == head) && cmp.Or(query.Get("base"), p.Base) == p.Base {
			items = append(items, githubSummary(p))
		}
	}
	return githubPage(c, items)
}

func githubCreate(c *call) (int, any) {
	var in struct{ Head, Base, Title, Body string }
	if !c.decode(&in) || in.Title == "" || utf8.RuneCountInString(in.Body) > 65536 {
		return githubInvalid("the title is missing or the body too long")
	}
	p, err := c.open(in.Head, in.Base, in.Title, in.Body)
	if err != nil {
		return githubInvalid(err.Error())
	}
	return http.StatusCreated, githubPull(p)
}

func githubEdit(c *call) (int, any) {
	in := struct{ Title, Body, State string }{Title: c.pull.Title, Body: c.pull.Body}
	if !c.decode(&in) || utf8.RuneCountInString(in.Body) > 65536 || in.State != "" && c.pull.Merged {
		return githubInvalid("the body is too long or the pull request merged")
	}
	if c.pull.Title, c.pull.Body = in.Title, in.Body; in.State == "closed" {
		c.close(c.pull)
	}
	return http.StatusOK, githubPull(c.pull)
}

func githubMerge(c *call) (int, any) {
	var in struct {
		SHA    string
		Method Method `json:"merge_method"`
		Title  string `json:"commit_title"`
	}
	if !c.decode(&in) {
		return githubInvalid("the body is not JSON")
	}
	if c.queue != nil {
		return problem(http.StatusMethodNotAllowed, "the branch takes changes only through its merge queue")
	}
	c.pull.subject = in.Title
	switch err := c.merge(c.pull, cmp.Or(in.Method, MergeCommit), in.SHA, Bot); {
	case errors.Is(err, errMoved):
		return problem(http.StatusConflict, err.Error())
	case err != nil:
		return problem(http.StatusMethodNotAllowed, err.Error())
	}
	return http.StatusOK, object{"sha": c.pull.mergeCommit, "merged": true}
}

func githubPermission(c *call) (int, any) {
	return http.StatusOK, object{"permission": permissionOf(c.PathValue("user"))}
}

func githubReviews(c *call) (int, any) {
	states := map[Verdict]string{Approve: "APPROVED", RequestChanges: "CHANGES_REQUESTED", Comment: "COMMENTED"}
	var items []object
	for i, r := range c.pull.reviews {
		items = append(items, object{"id": i + 1, "user": object{"login": r.reviewer}, "state": states[r.verdict], "body": ReviewText})
	}
	return githubPage(c, items)
}

func githubLabel(c *call) (int, any) {
	var in struct{ Labels []string }
	if !c.decode(&in) && !c.decode(&in.Labels) {
		return githubInvalid("the labels are not a list of names")
	}
	c.pull.label(in.Labels)
	return http.StatusOK, githubSummary(c.pull)["labels"]
}

// addComment is the same on GitLab.
func addComment(c *call) (int, any) {
	var in struct{ Body string }
	if !c.decode(&in) || in.Body == "" {
		return problem(http.StatusUnprocessableEntity, "the body is missing")
	}
	c.pull.comments = append(c.pull.comments, in.Body)
	return http.StatusCreated, object{"id": len(c.pull.comments), "body": in.Body}
}

func githubStatus(c *call) (int, any) {
	var in struct {
		State, Context, Description string
		URL                         string `json:"target_url"`
	}
	if !c.decode(&in) || !slices.Contains([]string{"error", "failure", "pending", "success"}, in.State) || utf8.RuneCountInString(in.Description) > 140 {
		return githubInvalid("the state is unknown or the description too long")
	}
	c.setStatus(c.PathValue("sha"), in.Context, Status{State: in.State, Description: in.Description, URL: in.URL})
	return http.StatusCreated, object{"state": in.State, "context": in.Context}
}

func githubCombinedStatus(c *call) (int, any) {
	var items []object
	statuses := c.statusesOf(c.PathValue("sha"))
	for _, context := range slices.Sorted(maps.Keys(statuses)) {
		items = append(items, object{"context": context, "state": statuses[context].State})
	}
	_, shown := githubPage(c, items)
	return http.StatusOK, object{"total_count": len(items), "statuses": shown}
}

// githubRefs has no pages.
func githubRefs(c *call) (int, any) {
	items := []object{}
	names, tips := c.branches(c.PathValue("prefix"))
	for _, name := range names {
		items = append(items, object{"ref": "refs/heads/" + name, "object": object{"type": "commit", "sha": tips[name]}})
	}
	return http.StatusOK, items
}

func githubDelivery(r *project, p *pull, secret string) (http.Header, []byte) {
	body := encode(object{
		"number": p.Number, "pull_request": githubPull(p),
		"repository": object{"full_name": r.path, "html_url": r.webURL(), "clone_url": r.git.URL, "ssh_url": "git@127.0.0.1:" + r.path + ".git"},
	})
	header := http.Header{}
	if header.Set("X-GitHub-Event", "pull_request"); secret != "" {
		header.Set("X-Hub-Signature-256", sign(secret, body))
	}
	return header, body
}

func sign(secret string, body []byte) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(body)
	return fmt.Sprintf("sha256=%x", mac.Sum(nil))
}
