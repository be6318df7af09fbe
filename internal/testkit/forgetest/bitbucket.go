package forgetest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// Bitbucket returns a stand-in for Bitbucket Cloud with enforced merge checks, whose
// tokens are a repository's access tokens. A required check stands for one successful
// build. It stops with the test.
func Bitbucket(t testing.TB) *Server {
	t.Helper()
	s := newServer(t, "bitbucket", "/2.0")
	s.turnAway = bitbucketLogin
	f := newStandIn(t, s)
	f.announce, f.counts = bitbucketDelivery, true
	for route, handle := range map[string]handler{
		"GET /refs/branches":                                  bitbucketBranches,
		"GET /refs/branches/{branch...}":                      bitbucketBranch,
		"GET /branch-restrictions":                            bitbucketRestrictions,
		"GET /commit/{sha}":                                   bitbucketCommit,
		"GET /merge-base/{spec}":                              bitbucketMergeBase,
		"GET /commit/{sha}/statuses":                          bitbucketStatuses,
		"POST /commit/{sha}/statuses/build":                   bitbucketSetStatus,
		"GET /pullrequests":                                   bitbucketList,
		"POST /pullrequests":                                  bitbucketCreate,
		"GET /pullrequests/{number}":                          func(c *call) (int, any) { return http.StatusOK, bitbucketPull(c.project, c.pull) },
		"PUT /pullrequests/{number}":                          bitbucketEdit,
		"POST /pullrequests/{number}/decline":                 bitbucketDecline,
		"POST /pullrequests/{number}/comments":                bitbucketComment,
		"POST /pullrequests/{number}/merge":                   bitbucketMerge,
		"GET /pullrequests/{number}/merge/task-status/{task}": bitbucketTask,
		"GET /pullrequests/{number}/conflicts":                bitbucketToConflicts,
		"GET /file-conflicts/{spec}":                          bitbucketConflicts,
	} {
		f.routes.HandleFunc(strings.Replace(route, " ", " /2.0/repositories/{owner}/{name}", 1), func(w http.ResponseWriter, r *http.Request) {
			status, body := f.dispatch(w, r, r.PathValue("owner")+"/"+r.PathValue("name"), handle)
			reply(w, status, body)
		})
	}
	f.routes.HandleFunc("GET /2.0/workspaces/{owner}/permissions/repositories/{name}", func(w http.ResponseWriter, r *http.Request) {
		status, body := f.dispatch(w, r, r.PathValue("owner")+"/"+r.PathValue("name"), bitbucketPermissions)
		reply(w, status, body)
	})
	return s
}

// bitbucketPermissions knows the filter by a user's UUID.
func bitbucketPermissions(c *call) (int, any) {
	name := strings.TrimSuffix(strings.TrimPrefix(c.URL.Query().Get("q"), `user.uuid = "{`), `}"`)
	return http.StatusOK, object{"values": []object{{"user": object{"uuid": "{" + name + "}"}, "permission": permissionOf(name)}}}
}

// bitbucketLogin takes an access token from git under one username, and in the API under none.
func bitbucketLogin(w http.ResponseWriter, r *http.Request, valid bool) bool {
	user, _, basic := r.BasicAuth()
	if valid && (isAPI(r) && !basic || !isAPI(r) && user == "x-token-auth") {
		return false
	}
	w.Header().Set("WWW-Authenticate", `Basic realm="Bitbucket.org HTTP"`)
	w.WriteHeader(http.StatusUnauthorized)
	return true
}

func bitbucketProblem(status int, message string) (int, any) {
	return status, object{"type": "error", "error": object{"message": message}}
}

func (c *call) bitbucketAPI() string { return c.forge.url + "/2.0/repositories/" + c.path }

func bitbucketPage(c *call, items []object) (int, any) {
	items, next := page(c, items)
	answer := object{"values": items, "pagelen": pageSize}
	if next != 0 {
		query := c.URL.Query()
		query.Set("page", strconv.Itoa(next))
		answer["next"] = c.forge.url + c.URL.Path + "?" + query.Encode()
	}
	return http.StatusOK, answer
}

var bitbucketTerm = regexp.MustCompile(`^([\w.]+) ?[=~] ?("(?:[^"\\]|\\.)*")$`)

// bitbucketFilter reads a query of terms that are joined by AND.
func bitbucketFilter(c *call) (terms map[string]string, ok bool) {
	terms = map[string]string{}
	for term := range strings.SplitSeq(c.URL.Query().Get("q"), " AND ") {
		if m := bitbucketTerm.FindStringSubmatch(term); m != nil {
			terms[m[1]], _ = strconv.Unquote(m[2])
		} else if term != "" {
			return nil, false
		}
	}
	return terms, true
}

func bitbucketBranches(c *call) (int, any) {
	terms, _ := bitbucketFilter(c)
	var items []object
	names, tips := c.branches("")
	for _, name := range names {
		if strings.Contains(name, terms["name"]) {
			items = append(items, object{"name": name, "target": object{"hash": tips[name]}})
		}
	}
	return bitbucketPage(c, items)
}

var bitbucketStrategies = map[string]Method{"merge_commit": MergeCommit, "squash": Squash, "rebase_fast_forward": Rebase, "fast_forward": fastForward}

func (r *project) bitbucketMethods() []Method {
	if r.strict {
		r.methods = []Method{fastForward}
	}
	return r.methods
}

func bitbucketBranch(c *call) (int, any) {
	tip := c.tips()[c.PathValue("branch")]
	if tip == "" {
		return bitbucketProblem(http.StatusNotFound, "there is no such branch")
	}
	var strategies []string
	for _, method := range c.bitbucketMethods() {
		strategies = append(strategies, keyOf(bitbucketStrategies, method))
	}
	return http.StatusOK, object{"name": c.PathValue("branch"), "target": object{"hash": tip}, "merge_strategies": strategies, "default_merge_strategy": strategies[0]}
}

func bitbucketRestrictions(c *call) (int, any) {
	var items []object
	for _, name := range slices.Sorted(maps.Keys(c.protected)) {
		items = append(items, object{"kind": "push", "branch_match_kind": "glob", "pattern": name})
	}
	return bitbucketPage(c, items)
}

func bitbucketHash(hash string, err error) (int, any) {
	if err != nil {
		return bitbucketProblem(http.StatusNotFound, "there is no such commit")
	}
	return http.StatusOK, object{"type": "commit", "hash": hash}
}

func bitbucketCommit(c *call) (int, any) {
	return bitbucketHash(c.run("rev-parse", "--verify", "--end-of-options", c.PathValue("sha")+"^{commit}"))
}

func bitbucketMergeBase(c *call) (int, any) {
	one, other, _ := strings.Cut(c.PathValue("spec"), "..")
	return bitbucketHash(c.run("merge-base", "--end-of-options", one, other))
}

var bitbucketStates = map[string]string{"INPROGRESS": "pending", "SUCCESSFUL": "success", "FAILED": "failure"}

func bitbucketSetStatus(c *call) (int, any) {
	var in struct{ Key, State, Description, URL string }
	if !c.decode(&in) || bitbucketStates[in.State] == "" || in.Key == "" || len(in.Key) > 40 || !strings.HasPrefix(in.URL, "http") {
		return bitbucketProblem(http.StatusBadRequest, "a status needs a state, a URL, and a key of at most 40 characters")
	}
	c.setStatus(c.PathValue("sha"), in.Key, Status{State: bitbucketStates[in.State], Description: in.Description, URL: in.URL})
	return http.StatusCreated, object{"key": in.Key, "state": in.State}
}

func bitbucketStatuses(c *call) (int, any) {
	sha, err := c.run("rev-parse", "--verify", "--end-of-options", c.PathValue("sha")+"^{commit}")
	if err != nil {
		return bitbucketHash("", err)
	}
	var items []object
	for _, key := range slices.Sorted(maps.Keys(c.statuses[sha])) {
		items = append(items, object{"key": key, "state": keyOf(bitbucketStates, c.statuses[sha][key].State)})
	}
	return bitbucketPage(c, items)
}

// bitbucketSummary is a list's item. Its hashes have 12 characters, and it has no labels.
func bitbucketSummary(r *project, p *pull) object {
	repository := object{"full_name": r.path}
	o := object{
		"id": p.Number, "state": "DECLINED", "title": p.Title, "description": p.Body, "links": object{"html": object{"href": p.URL}},
		"source":       object{"branch": object{"name": p.Head}, "commit": object{"hash": p.HeadSHA[:12]}, "repository": repository},
		"destination":  object{"branch": object{"name": p.Base}, "repository": repository},
		"merge_commit": nil, "closed_by": nil, "updated_on": p.mergedAt,
	}
	if p.Open {
		o["state"] = "OPEN"
	}
	if p.Merged {
		o["state"], o["merge_commit"], o["closed_by"] = "MERGED", object{"hash": p.mergeCommit[:12]}, object{"nickname": p.mergedBy}
	}
	return o
}

// bitbucketPull says nothing of conflicts. Whoever has reviewed is a reviewer.
func bitbucketPull(r *project, p *pull) object {
	participants, reviewers := []object{}, []object{}
	for verdict, state := range map[Verdict]string{Approve: "approved", RequestChanges: "changes_requested"} {
		for _, name := range p.reviewers(verdict) {
			user := object{"nickname": name, "uuid": "{" + name + "}"}
			participants, reviewers = append(participants, object{"user": user, "approved": verdict == Approve, "state": state}), append(reviewers, user)
		}
	}
	o := bitbucketSummary(r, p)
	o["participants"], o["reviewers"] = participants, reviewers
	return o
}

func bitbucketList(c *call) (int, any) {
	terms, ok := bitbucketFilter(c)
	if size, _ := strconv.Atoi(c.URL.Query().Get("pagelen")); !ok || size > 50 {
		return bitbucketProblem(http.StatusBadRequest, "the query or the page's length is invalid")
	}
	states := c.URL.Query()["state"]
	if len(states) == 0 {
		states = []string{cmp.Or(terms["state"], "OPEN")}
	}
	var items []object
	for _, p := range slices.Backward(c.pulls) {
		item := bitbucketSummary(c.project, p)
		if slices.Contains(states, item["state"].(string)) && cmp.Or(terms["source.branch.name"], p.Head) == p.Head && cmp.Or(terms["destination.branch.name"], p.Base) == p.Base {
			items = append(items, item)
		}
	}
	return bitbucketPage(c, items)
}

// bitbucketCreate does not refuse a duplicate, but rewrites the pull request that is open.
func bitbucketCreate(c *call) (int, any) {
	var in struct {
		Title, Description  string
		Source, Destination struct{ Branch struct{ Name string } }
	}
	if !c.decode(&in) || in.Title == "" {
		return bitbucketProblem(http.StatusBadRequest, "the title is missing")
	}
	head, base := in.Source.Branch.Name, in.Destination.Branch.Name
	p, err := c.open(head, base, in.Title, in.Description)
	if errors.Is(err, errDuplicate) {
		p = c.pulls[slices.IndexFunc(c.pulls, func(p *pull) bool { return p.Open && p.Head == head && p.Base == base })]
		p.Title, p.Body = in.Title, in.Description
	} else if err != nil {
		return bitbucketProblem(http.StatusBadRequest, err.Error())
	}
	return http.StatusCreated, bitbucketPull(c.project, p)
}

// bitbucketEdit drops the reviewers that it is not given.
func bitbucketEdit(c *call) (int, any) {
	var in struct {
		Title, Description string
		Reviewers          []struct{ UUID string }
	}
	if !c.decode(&in) || in.Title == "" || !c.pull.Open {
		return bitbucketProblem(http.StatusBadRequest, "the title is missing, or the pull request is not open")
	}
	c.pull.Title, c.pull.Body = in.Title, in.Description
	c.pull.reviews = slices.DeleteFunc(c.pull.reviews, func(r review) bool {
		return !slices.Contains(in.Reviewers, struct{ UUID string }{"{" + r.reviewer + "}"})
	})
	return http.StatusOK, bitbucketPull(c.project, c.pull)
}

func bitbucketDecline(c *call) (int, any) {
	if !c.pull.Open || c.pull.finish != nil {
		return bitbucketProblem(http.StatusBadRequest, "the pull request is closed or being merged")
	}
	c.close(c.pull)
	return http.StatusOK, bitbucketPull(c.project, c.pull)
}

func bitbucketComment(c *call) (int, any) {
	var in struct{ Content struct{ Raw string } }
	if !c.decode(&in) || in.Content.Raw == "" {
		return bitbucketProblem(http.StatusBadRequest, "the content is missing")
	}
	c.pull.comments = append(c.pull.comments, in.Content.Raw)
	return http.StatusCreated, object{"id": len(c.pull.comments)}
}

// bitbucketMerge cannot be told which head to merge. A squash takes it too long to wait for.
func bitbucketMerge(c *call) (int, any) {
	var in struct {
		Message  string
		Strategy string `json:"merge_strategy"`
	}
	if c.bitbucketMethods(); !c.decode(&in) || c.pull.finish != nil {
		return bitbucketProblem(http.StatusBadRequest, "the body is not JSON, or a merge is under way")
	}
	method := bitbucketStrategies[cmp.Or(in.Strategy, "merge_commit")]
	err := c.mayMerge(c.pull, method, "")
	if c.pull.subject = in.Message; err == nil && method == Squash {
		c.mergeLater(c.pull, method)
		c.header.Set("Location", fmt.Sprintf("%s/pullrequests/%d/merge/task-status/1", c.bitbucketAPI(), c.pull.Number))
		return http.StatusAccepted, ""
	}
	if err := c.merge(c.pull, method, "", Bot); err != nil {
		return bitbucketProblem(http.StatusBadRequest, err.Error())
	}
	return http.StatusOK, bitbucketPull(c.project, c.pull)
}

func bitbucketTask(c *call) (int, any) {
	switch {
	case c.pull.finish != nil:
		return http.StatusOK, object{"task_status": "PENDING"}
	case c.pull.Merged:
		return http.StatusOK, object{"task_status": "SUCCESS", "merge_result": bitbucketPull(c.project, c.pull)}
	}
	return bitbucketProblem(http.StatusBadRequest, errBlocked.Error())
}

func bitbucketToConflicts(c *call) (int, any) {
	c.header.Set("Location", fmt.Sprintf("%s/file-conflicts/%d", c.bitbucketAPI(), c.pull.Number))
	return http.StatusFound, ""
}

func bitbucketConflicts(c *call) (int, any) {
	var items []object
	if number, _ := strconv.Atoi(c.PathValue("spec")); number > 0 && number <= len(c.pulls) && c.pulls[number-1].conflict {
		items = append(items, object{"type": "file_conflict"})
	}
	return bitbucketPage(c, items)
}

func bitbucketDelivery(r *project, p *pull, secret string) (http.Header, []byte) {
	body := encode(object{
		"pullrequest": bitbucketPull(r, p),
		"repository":  object{"full_name": r.path, "links": object{"html": object{"href": r.webURL()}}},
	})
	header := http.Header{}
	if header.Set("X-Event-Key", "pullrequest:updated"); secret != "" {
		header.Set("X-Hub-Signature", sign(secret, body))
	}
	return header, body
}
