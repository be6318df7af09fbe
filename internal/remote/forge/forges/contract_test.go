package forges

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice-cd/sluice/internal/remote/forge"
	"github.com/sluice-cd/sluice/internal/remote/git"
	"github.com/sluice-cd/sluice/internal/remote/giturl"
	"github.com/sluice-cd/sluice/internal/testkit/forgetest"
)

func TestContract(t *testing.T) {
	t.Parallel()
	for provider, start := range map[string]func(testing.TB) *forgetest.Server{
		"gitea": forgetest.Gitea, "github": forgetest.GitHub, "gitlab": forgetest.GitLab, "azuredevops": forgetest.AzureDevOps, "bitbucket": forgetest.Bitbucket,
	} {
		for name, test := range map[string]func(*fixture){
			"adoption": testAdoption, "reviews": testReviews, "faults": testFaults, "merges": testMerges,
			"protection": testProtection, "conflict": testConflict, "heads": testHeads, "strangers": testStrangers,
		} {
			t.Run(provider+"/"+name, func(t *testing.T) {
				t.Parallel()
				test(newFixture(t, start(t)))
			})
		}
	}
}

func testAdoption(f *fixture) {
	ctx := f.Context()
	f.repo.CommitTo(f, "env/prod", "Start prod", files{"prod": "1\n"})
	request := f.branch("sluice/shop/prod", "version")
	other := f.ensure(request)

	// A rival opens it between the look and the creation, so the forge sees a duplicate.
	request.Base = "env/prod"
	var first int64
	f.server.BeforeWrite(func() { first = f.repo.Open(f, request.Head, request.Base) })
	pull := f.ensure(request)
	equal(f, "the duplicate", pull.Number, first)
	equal(f, "the pull request", pull, forge.PullRequest{
		Number: first, URL: f.repo.Pull(f, first).URL, HeadSHA: f.repo.Tip(f, request.Head), Base: "env/prod", Open: true, Conflicted: pull.Conflicted,
	})

	request.Labels = []string{"a", "b", "sluice/rollback"}
	labels := request.Labels
	if f.repo.Provider == "bitbucket" { // It has none.
		labels = nil
	}
	f.ensure(request)
	ok(f, f.forge.Update(ctx, first, "A new\ntitle", "New `evidence`."))
	seen := f.repo.Pull(f, first)
	equal(f, "after the update", []any{seen.Title, seen.Body, seen.Labels}, []any{"A new title", "New `evidence`.", labels})

	f.server.IgnoreWrite()
	_ = wantReason(f, f.forge.Close(ctx, first, "Superseded."), forge.RequestRejected)
	for range 2 {
		ok(f, f.forge.Close(ctx, first, "Superseded."))
	}
	equal(f, "comments", f.repo.Comments(f, first), []string{"Superseded."})
	closed := f.ensure(request)
	equal(f, "closed unmerged", []any{closed.Number, closed.Open, closed.Merged, closed.MergeCommit}, []any{first, false, false, ""})
	f.wantUnmergeable("it is closed", first, pull.HeadSHA)

	// The open one is on neither the first page of the oldest nor that of the newest.
	f.repo.Close(f, f.repo.Open(f, request.Head, request.Base))
	open := f.repo.Open(f, request.Head, request.Base)
	f.repo.Close(f, other.Number)
	f.repo.Close(f, f.repo.Open(f, request.Head, "main"))
	f.repo.Close(f, f.repo.Open(f, request.Head, "main"))
	equal(f, "among closed ones", f.ensure(request).Number, open)
	equal(f, "its labels", f.repo.Pull(f, open).Labels, labels)
	f.repo.Close(f, open)
	f.repo.DeleteBranch(f, request.Head)
	equal(f, "with the branch gone", f.ensure(request).Number, open)

	request.Head = "absent"
	if _, err := f.forge.Ensure(ctx, request); forge.StatusOf(err)/100 != 4 {
		f.Errorf("a missing head: got %v", err)
	}
	_, err := f.forge.Get(ctx, 999)
	_ = wantReason(f, err, forge.NotFound)
}

func testReviews(f *fixture) {
	number := f.ensure(f.branch("topic", "version")).Number
	for _, step := range []struct {
		why, reviewer string
		verdict       forgetest.Verdict
		approved      bool
		count         int
	}{
		{"an objection is no approval", forgetest.Bob, forgetest.RequestChanges, false, 0},
		{"an objection outweighs another's approval", forgetest.Alice, forgetest.Approve, false, 1},
		{"the latest review counts, on the second page", forgetest.Bob, forgetest.Approve, true, 2},
		{"a comment withdraws nothing", forgetest.Bob, forgetest.Comment, true, 2},
		{"nobody counts twice", forgetest.Alice, forgetest.Approve, true, 2},
		{"an approval can be taken back", forgetest.Alice, forgetest.RequestChanges, false, 1},
	} {
		f.repo.Review(f, number, step.reviewer, step.verdict)
		pull := f.get(number)
		equal(f, step.why, []any{pull.Approved, len(pull.Approvals)}, []any{step.approved, step.count})
	}
	ok(f, f.forge.Update(f.Context(), number, "Another title", "The start.\n"+strings.Repeat("`@everyone`\n", 7000)))
	equal(f, "approvals after an update", len(f.get(number).Approvals), 1)
	equal(f, "a long body is cut between lines", strings.HasSuffix(f.repo.Pull(f, number).Body, "`@everyone`\n\n... The forge takes no more text."), true)
}

// Anyone may review on a public repository.
func testStrangers(f *fixture) {
	number := f.ensure(f.branch("topic", "version")).Number
	f.repo.Review(f, number, forgetest.Stranger, forgetest.Approve)
	pull := f.get(number)
	equal(f, "a stranger's approval", []any{pull.Approved, len(pull.Approvals), pull.Uncounted}, []any{false, 0, []string{forgetest.Stranger}})
	f.repo.Review(f, number, forgetest.Bob, forgetest.Approve)
	f.repo.Review(f, number, forgetest.Stranger, forgetest.RequestChanges)
	equal(f, "approved over a stranger's objection", f.get(number).Approved, true)
}

func testFaults(f *fixture) {
	ctx, request := f.Context(), f.branch("topic", "version")
	request.Body = strings.Repeat("é", 70000)
	f.server.LoseAnswer()
	_, err := f.forge.Ensure(ctx, request)
	_ = wantReason(f, err, forge.ForgeUnavailable)
	number := f.ensure(request).Number
	equal(f, "pull requests after a lost answer", len(f.repo.Pulls(f)), 1)
	get := func(through forge.Forge) error { _, err := through.Get(ctx, number); return err }

	before := f.server.Requests()
	f.server.Fail(http.StatusInternalServerError)
	f.server.Fail(http.StatusInternalServerError)
	failure := wantReason(f, get(f.forge), forge.ForgeUnavailable)
	equal(f, "temporary", failure.Temporary(), true)
	equal(f, "the same failure again", get(f.forge).Error(), failure.Error())
	equal(f, "requests, with no hidden retries", f.server.Requests()-before, 2)

	f.server.ExpireTokens()
	failure = wantReason(f, get(f.forge), forge.AuthenticationFailed)
	equal(f, "the token is shown", strings.Contains(failure.Error(), string(f.repo.Secret["token"])), false)
	secret := f.server.NewToken()
	ok(f, get(f.open(secret)))

	f.server.RateLimit(30 * time.Minute)
	failure = wantReason(f, get(f.open(secret)), forge.RateLimited)
	equal(f, "wait", failure.RetryAfter, 30*time.Minute)
	before = f.server.Requests()
	again := wantReason(f, f.open(secret).Close(ctx, number, ""), forge.RateLimited)
	equal(f, "the same message", again.Message, failure.Message)
	equal(f, "what is left of the wait", again.RetryAfter > 0 && again.RetryAfter <= failure.RetryAfter, true)
	equal(f, "requests during the wait", f.server.Requests(), before)
	ok(f, get(f.open(f.server.NewToken())))

	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	_, err = f.forge.Get(cancelled, number)
	equal(f, "a cancelled call", err, context.Canceled)
}

func testMerges(f *fixture) {
	type delivery struct {
		header http.Header
		body   []byte
	}
	deliveries := make(chan delivery, 100)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if body, err := io.ReadAll(r.Body); err == nil {
			deliveries <- delivery{r.Header, body}
		}
	}))
	f.Cleanup(receiver.Close)

	// They all start from one commit, so each later merge meets a base that has moved.
	methods := []forgetest.Method{forgetest.MergeCommit, forgetest.Squash, forgetest.Rebase}
	var requests []forge.Request
	for _, method := range methods {
		requests = append(requests, f.branch(string(method), string(method)))
	}
	for i, method := range methods {
		pull := f.ensure(requests[i])
		equal(f, "merge commit before the merge", pull.MergeCommit, "")
		if i == 0 {
			f.repo.AddWebhook(f, receiver.URL, "hush")
		}
		f.repo.Merge(f, pull.Number, method)
		merged, landed := f.ensure(requests[i]), f.repo.Tip(f, "main")
		if f.repo.Provider == "gitlab" && method == forgetest.Rebase { // Only Git knows that commit.
			landed = pull.HeadSHA
		}
		equal(f, string(method), merged, forge.PullRequest{
			Number: pull.Number, URL: pull.URL, HeadSHA: merged.HeadSHA, Base: "main",
			Merged: true, MergeCommit: landed, MergedBy: forgetest.Alice, MergedAt: merged.MergedAt,
		})
		equal(f, "merged just now", time.Since(merged.MergedAt).Abs() < time.Hour, true)
		equal(f, "content", f.repo.File(f, merged.MergeCommit, string(method)), string(method)+"\n")
		ok(f, f.forge.Merge(f.Context(), pull.Number, pull.HeadSHA, ""))
		ok(f, f.forge.Close(f.Context(), pull.Number, "Too late."))
	}

	select {
	case d := <-deliveries:
		hint, err := ParseWebhook(d.header, d.body)
		ok(f, err)
		equal(f, "the hint names the repository", slices.Contains(hint.Repositories, giturl.Parse(f.repo.URL).Repository()), true)
		equal(f, "the hint names a pull request", f.get(hint.Number).Merged, true)
		equal(f, "the right secret", VerifyWebhook(d.header, d.body, []byte("hush")), true)
		equal(f, "a wrong secret", VerifyWebhook(d.header, d.body, []byte("hash")), false)
	case <-time.After(2 * time.Minute):
		f.Fatal("no webhook arrived")
	}
}

func testProtection(f *fixture) {
	ctx := f.Context()
	old := f.repo.CommitTo(f, "sluice/topic", "Begin", files{"version": "2\n"})
	pull := f.ensure(f.branch("sluice/topic", "version"))
	f.repo.Protect(f, "main", forgetest.Protection{Approvals: 1, Checks: []string{"sluice/gates"}})
	f.repo.AllowOnly(f, forgetest.Squash)
	for branch, want := range map[string]bool{"main": true, "sluice/topic": false} {
		protected, err := f.forge.Protected(ctx, branch)
		ok(f, err)
		equal(f, branch+" is protected", protected, want)
	}
	_, err := f.forge.Protected(ctx, "absent")
	_ = wantReason(f, err, forge.NotFound)

	set := func(state forge.State) {
		ok(f, f.forge.SetStatus(ctx, forge.Head{Number: pull.Number, Branch: "sluice/topic", Commit: pull.HeadSHA}, forge.Status{Context: "sluice/gates", State: state, Description: strings.Repeat("x", 300), URL: "https://example.com/why"}))
		equal(f, "statuses", f.repo.Statuses(f, pull.HeadSHA), map[string]forgetest.Status{
			"sluice/gates": {State: string(state), Description: strings.Repeat("x", 137) + "...", URL: "https://example.com/why"},
		})
	}
	set(forge.Success)
	f.await(pull.Number, func(p forge.PullRequest) bool { return !p.Conflicted })
	f.wantUnmergeable("nobody has approved", pull.Number, pull.HeadSHA)
	f.repo.Approve(f, pull.Number, forgetest.Bob)
	for _, state := range []forge.State{forge.Pending, forge.Pending, forge.Failure} {
		set(state)
		f.wantUnmergeable("the check is "+string(state), pull.Number, pull.HeadSHA)
	}
	set(forge.Success)
	f.wantUnmergeable("the head has moved", pull.Number, old)
	f.merge(pull)
	merged := f.get(pull.Number)
	equal(f, "the merge", []string{merged.MergedBy, merged.MergeCommit}, []string{forgetest.Bot, f.repo.Tip(f, "main")})
	equal(f, "commits after a squash", f.repo.Git(f, "rev-list", "--count", "main"), "2")
	equal(f, "its subject", f.repo.Log(f, "main")[0].Subject, "chore: merge it")
}

func testHeads(f *fixture) {
	ctx := f.Context()
	tips := func() map[string]string {
		tips, err := f.forge.Tips(ctx, "sluice/")
		ok(f, err)
		return tips
	}
	equal(f, "tips before there are any", len(tips()), 0)
	var want []forge.Head
	wantTips := map[string]string{}
	for _, name := range []string{"sluice/a", "sluice/b/c", "sluice/d", "sluiced", "not/sluice/e"} {
		request := f.branch(name, "version")
		if strings.HasPrefix(name, "sluice/") {
			pull := f.ensure(request)
			want, wantTips[name] = append(want, forge.Head{Number: pull.Number, Branch: name, Commit: pull.HeadSHA}), pull.HeadSHA
		}
	}
	f.repo.Open(f, "sluice/a", "sluiced")
	f.repo.Close(f, f.repo.Open(f, "sluiced", "main"))
	heads, err := f.forge.Heads(ctx, "main")
	ok(f, err)
	slices.SortFunc(heads, func(a, b forge.Head) int { return int(a.Number - b.Number) })
	equal(f, "heads", heads, want)
	equal(f, "tips", tips(), wantTips)

	// The context is longer than a key on Bitbucket.
	const context = "sluice/a-name-of-more-than-forty-characters"
	ok(f, f.forge.SetStatus(ctx, want[1], forge.Status{Context: "sluice/gates", State: forge.Success}))
	for _, state := range []forge.State{"", forge.Pending, forge.Failure, forge.Success} {
		if state != "" {
			ok(f, f.forge.SetStatus(ctx, want[1], forge.Status{Context: context, State: state}))
		}
		got, err := f.forge.Status(ctx, want[1], context)
		ok(f, err)
		equal(f, "the status", got, state)
	}
}

// testConflict takes a proposal through its life with the real git engine.
func testConflict(f *fixture) {
	ctx := f.Context()
	engine, err := git.NewEngine(git.Options{CacheDir: f.TempDir(), AllowLocal: true})
	ok(f, err)
	f.Cleanup(func() { ok(f, engine.Close()) })
	credentials, err := git.CredentialsFrom(f.config(f.repo.Secret).GitSecret())
	ok(f, err)
	repo, err := engine.Open(f.repo.URL, credentials)
	ok(f, err)
	change := git.Change{
		Branch: "main", Subject: "Promote 2", Trailers: []git.Trailer{{Key: "Bundle", Value: "two"}},
		Edit: func(_ context.Context, d *git.Draft) error { return d.WriteFile("version", []byte("2\n")) },
	}
	f.repo.Protect(f, "main", forgetest.Protection{})
	_, err = repo.Land(ctx, change)
	equal(f, "a push to the protected branch", git.KindOf(err), git.PushRejected)
	_, err = repo.Propose(ctx, change, "sluice/two")
	ok(f, err)
	request := forge.Request{Head: "sluice/two", Base: "main", Title: "Promote 2"}
	pull := f.ensure(request)

	f.repo.Commit(f, "Fix in a hurry", files{"version": "1.1\n"})
	f.await(pull.Number, func(p forge.PullRequest) bool { return p.Conflicted })
	f.wantUnmergeable("it conflicts", pull.Number, pull.HeadSHA)

	rebuilt, err := repo.Propose(ctx, change, request.Head)
	ok(f, err)
	f.await(pull.Number, func(p forge.PullRequest) bool { return !p.Conflicted && p.HeadSHA == rebuilt.Commit })
	f.merge(f.ensure(request))
	landed, _, err := repo.Merged(ctx, "main", rebuilt.Commit, change.Trailers)
	ok(f, err)
	equal(f, "git and the forge agree", landed, f.get(pull.Number).MergeCommit)
	equal(f, "content", f.repo.File(f, "main", "version"), "2\n")
	ok(f, repo.DeleteBranch(ctx, request.Head, change.Trailers))
	equal(f, "the branch", f.repo.Tip(f, request.Head), "")
}
