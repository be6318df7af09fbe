package forgetest

import (
	"cmp"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/gittest"
)

// Gitea returns a proxy of the test's own in front of a real Gitea, which starts
// on first use, is shared by the test binary, and dies with it.
func Gitea(t testing.TB) *Server {
	t.Helper()
	process := sharedGitea(t)
	target, err := url.Parse(process.url)
	must(t, err)
	s := newServer(t, "gitea", "/api/v1")
	s.backend = &gitea{process: process, url: s.URL, Handler: &httputil.ReverseProxy{
		ErrorLog: log.New(io.Discard, "", 0),
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.SetBasicAuth(Bot, process.botToken)
		},
	}}
	return s
}

type gitea struct {
	http.Handler
	process *giteaProcess
	url     string
}

func (g *gitea) create(t testing.TB, r *Repo, name string) {
	t.Helper()
	name = fmt.Sprintf("%s-%d", name, g.process.repos.Add(1))
	p := &giteaRepo{process: g.process, api: g.process.as(Alice), name: name, clone: gittest.NewServer(t).Repo(t, name, nil)}
	_, _, err := p.api.CreateOrgRepo(Owner, sdk.CreateRepoOption{Name: name, DefaultBranch: gittest.Branch})
	must(t, err)
	r.People, r.write = p, p.write
	r.Repo = &gittest.Repo{URL: g.url + "/" + Owner + "/" + name + ".git", Dir: filepath.Join(g.process.dir, "repositories", Owner, strings.ToLower(name)+".git")}
}

// giteaRepo acts through Gitea's API, and by pushing from a clone.
type giteaRepo struct {
	process *giteaProcess
	api     *sdk.Client
	name    string

	mu    sync.Mutex
	clone *gittest.Repo
}

func (g *giteaRepo) write(t testing.TB, branch string, commit func(*gittest.Repo) string) string {
	t.Helper()
	g.mu.Lock()
	defer g.mu.Unlock()
	remote := strings.Replace(g.process.url, "://", "://"+Alice+":"+g.process.adminToken+"@", 1) + "/" + Owner + "/" + g.name + ".git"
	var id string
	// Sluice may push between the fetch and the push.
	testkit.Eventually(t, func() error {
		if tip(t, g.clone, gittest.Branch) != "" || branch != gittest.Branch {
			g.clone.Git(t, "fetch", "--quiet", "--prune", remote, "+refs/heads/*:refs/heads/*")
		}
		id = commit(g.clone)
		return g.clone.Push(remote, branch)
	})
	// Gitea learns of a first push from a queue, and until then has no pull requests to offer.
	testkit.Eventually(t, func() error {
		repo, _, err := g.api.GetRepo(Owner, g.name)
		if err == nil && repo.Empty {
			return fmt.Errorf("%s is still empty", g.name)
		}
		return err
	})
	return id
}

func everyPage[T any](t testing.TB, read func(sdk.ListOptions) ([]T, *sdk.Response, error)) (all []T) {
	t.Helper()
	for page := 1; ; page++ {
		items, _, err := read(sdk.ListOptions{Page: page, PageSize: pageSize})
		must(t, err)
		if all = append(all, items...); len(items) < pageSize {
			return all
		}
	}
}

func (g *giteaRepo) Pulls(t testing.TB) (pulls []Pull) {
	t.Helper()
	for _, p := range everyPage(t, func(page sdk.ListOptions) ([]*sdk.PullRequest, *sdk.Response, error) {
		return g.api.ListRepoPullRequests(Owner, g.name, sdk.ListPullRequestsOptions{ListOptions: page, State: sdk.StateAll})
	}) {
		pulls = append(pulls, giteaPull(p))
	}
	slices.SortFunc(pulls, func(a, b Pull) int { return cmp.Compare(a.Number, b.Number) })
	// One that is opened during the listing shifts the pages.
	return slices.CompactFunc(pulls, func(a, b Pull) bool { return a.Number == b.Number })
}

func (g *giteaRepo) Comments(t testing.TB, number int64) (texts []string) {
	t.Helper()
	comments, _, err := g.api.ListIssueComments(Owner, g.name, number, sdk.ListIssueCommentOptions{})
	must(t, err)
	for _, c := range comments {
		texts = append(texts, c.Body)
	}
	return texts
}

func (g *giteaRepo) Statuses(t testing.TB, sha string) map[string]Status {
	t.Helper()
	all := everyPage(t, func(page sdk.ListOptions) ([]*sdk.Status, *sdk.Response, error) {
		return g.api.ListStatuses(Owner, g.name, sha, sdk.ListStatusesOption{ListOptions: page})
	})
	slices.SortFunc(all, func(a, b *sdk.Status) int { return cmp.Compare(a.ID, b.ID) })
	latest := map[string]Status{}
	for _, s := range all {
		latest[s.Context] = Status{State: string(s.State), Description: s.Description, URL: s.TargetURL}
	}
	return latest
}

func (g *giteaRepo) Open(t testing.TB, head, base string) int64 {
	t.Helper()
	p, _, err := g.api.CreatePullRequest(Owner, g.name, sdk.CreatePullRequestOption{Head: head, Base: base, Title: "Merge " + head})
	must(t, err)
	return p.Index
}

func (g *giteaRepo) Review(t testing.TB, number int64, reviewer string, verdict Verdict) {
	t.Helper()
	_, _, err := g.process.as(reviewer).CreatePullReview(Owner, g.name, number, sdk.CreatePullReviewOptions{State: sdk.ReviewStateType(verdict), Body: ReviewText})
	must(t, err)
}

func (g *giteaRepo) Merge(t testing.TB, number int64, method Method) (commit string) {
	t.Helper()
	// Gitea refuses while it checks for conflicts, which it does after every push.
	testkit.Eventually(t, func() error {
		_, response, err := g.api.MergePullRequest(Owner, g.name, number, sdk.MergePullRequestOption{Style: sdk.MergeStyle(method)})
		must(t, err)
		p, _, err := g.api.GetPullRequest(Owner, g.name, number)
		must(t, err)
		if !p.HasMerged {
			return fmt.Errorf("gitea answers the merge of pull request %d with %s", number, response.Status)
		}
		commit = *p.MergedCommitID
		return nil
	})
	return commit
}

// StallGiteaMerge begins a merge, and returns once its commit is on the base. A hook
// then keeps Gitea from calling the pull request merged, until the test ends.
func StallGiteaMerge(t testing.TB, r *Repo, number int64) {
	t.Helper()
	g := r.People.(*giteaRepo)
	hook, stalled := filepath.Join(r.Dir, "hooks", "post-receive.d", "a-stall"), filepath.Join(r.Dir, "stalled")
	// Later pushes find the folder, and go on.
	must(t, os.WriteFile(hook, fmt.Appendf(nil, "#!/bin/sh\nmkdir %q 2>/dev/null || exit 0\nwhile [ -e %q ]; do sleep 0.2; done\n", stalled, hook), 0o755))
	var requests sync.WaitGroup
	var asking atomic.Bool
	t.Cleanup(func() {
		must(t, os.Remove(hook))
		requests.Wait()
	})
	testkit.Eventually(t, func() error {
		_, err := os.Stat(stalled)
		// Gitea refuses while it checks for conflicts, so it is asked until it begins.
		if err != nil && !asking.Swap(true) {
			requests.Go(func() {
				defer asking.Store(false)
				_, _, _ = g.api.MergePullRequest(Owner, g.name, number, sdk.MergePullRequestOption{Style: sdk.MergeStyleMerge})
			})
		}
		return err
	})
}

// SkipGiteaPushChecks removes the two hooks that can refuse a push, as to a protected branch. Each
// starts Gitea's program, which is most of what a push costs. The hook that tells Gitea of a push stays.
func SkipGiteaPushChecks(t testing.TB, r *Repo) {
	t.Helper()
	for _, hook := range []string{"pre-receive", "update"} {
		must(t, os.Remove(filepath.Join(r.Dir, "hooks", hook)))
	}
}

func (g *giteaRepo) Close(t testing.TB, number int64) {
	t.Helper()
	must(t, GiteaPulls{g}.Close(number))
}

func (g *giteaRepo) Retarget(t testing.TB, number int64, base string) {
	t.Helper()
	_, _, err := g.api.EditPullRequest(Owner, g.name, number, sdk.EditPullRequestOption{Base: base})
	must(t, err)
}

func (g *giteaRepo) DeleteBranch(t testing.TB, branch string) {
	t.Helper()
	deleted, response, err := g.api.DeleteRepoBranch(Owner, g.name, branch)
	if must(t, err); !deleted {
		t.Fatalf("gitea answers the deletion of %s with %s", branch, response.Status)
	}
}

func (g *giteaRepo) Protect(t testing.TB, branch string, p Protection) {
	t.Helper()
	_, _, err := g.api.CreateBranchProtection(Owner, g.name, sdk.CreateBranchProtectionOption{
		RuleName: branch, EnablePush: true, EnablePushWhitelist: true, PushWhitelistUsernames: []string{Alice},
		RequiredApprovals: int64(p.Approvals), EnableStatusCheck: len(p.Checks) > 0, StatusCheckContexts: p.Checks,
	})
	must(t, err)
}

func (g *giteaRepo) AllowOnly(t testing.TB, method Method) {
	t.Helper()
	_, _, err := g.api.EditRepo(Owner, g.name, sdk.EditRepoOption{
		HasPullRequests: new(true), AllowMerge: new(method == MergeCommit), AllowSquash: new(method == Squash), AllowRebase: new(method == Rebase),
		AllowRebaseMerge: new(false), AllowFastForwardOnlyMerge: new(method == fastForward),
	})
	must(t, err)
}

const fastForward Method = "fast-forward-only"

func (g *giteaRepo) RequireUpToDate(t testing.TB) {
	t.Helper()
	g.AllowOnly(t, fastForward)
}

func (g *giteaRepo) AddWebhook(t testing.TB, url, secret string) {
	t.Helper()
	_, _, err := g.api.CreateRepoHook(Owner, g.name, sdk.CreateHookOption{
		Type: sdk.HookTypeGitea, Active: true, Events: []string{"pull_request"},
		Config: map[string]string{"url": url, "secret": secret, "content_type": "json"},
	})
	must(t, err)
}
