package forgetest

import (
	"testing"

	"github.com/sluice-cd/sluice/internal/testkit/gittest"
)

// The forge's users. All may write to every repository.
const (
	// Bot is whose tokens a Server issues.
	Bot = "sluice"
	// Alice is the administrator, and does whatever names nobody else.
	Alice = "alice"
	Bob   = "bob"
	Carol = "carol"
	// Stranger can read the repository and review, as anyone can a public one.
	Stranger = "stranger"
)

// Method is a way to merge.
type Method string

// The ways to merge.
const (
	MergeCommit Method = "merge"
	Squash      Method = "squash"
	Rebase      Method = "rebase"
)

// Verdict is what a review says.
type Verdict string

// The verdicts of a review.
const (
	Approve        Verdict = "APPROVED"
	RequestChanges Verdict = "REQUEST_CHANGES"
	Comment        Verdict = "COMMENT"
)

// ReviewText is what every review says, where the forge keeps a text with it.
const ReviewText = "Reviewed."

// Pull is a pull request as a person sees it.
type Pull struct {
	Number                   int64
	URL, Head, Base, HeadSHA string
	Title, Body              string
	Labels                   []string
	Open, Merged             bool
}

// Status is a commit's status. State is pending, success or failure on every forge.
type Status struct{ State, Description, URL string }

// Protection is what a merge into a protected branch needs.
type Protection struct {
	Approvals int
	// Checks are the contexts whose status must be success.
	Checks []string
}

// People act on one repository, by the forge's own rules. What the forge
// refuses fails the test.
type People interface {
	// Pulls lists the pull requests in every state, oldest first.
	Pulls(t testing.TB) []Pull
	// Comments lists what was said on a pull request, oldest first.
	Comments(t testing.TB, number int64) []string
	// Statuses returns a commit's latest status of each context.
	Statuses(t testing.TB, sha string) map[string]Status
	// Open opens a pull request, and returns its number.
	Open(t testing.TB, head, base string) int64
	Review(t testing.TB, number int64, reviewer string, verdict Verdict)
	// Merge returns the commit that landed on the base.
	Merge(t testing.TB, number int64, method Method) string
	Close(t testing.TB, number int64)
	// Retarget gives a pull request another base.
	Retarget(t testing.TB, number int64, base string)
	DeleteBranch(t testing.TB, branch string)
	// Protect keeps Bot from pushing to a branch. The Repo's commits still land.
	Protect(t testing.TB, branch string, protection Protection)
	// AllowOnly forbids the other ways to merge.
	AllowOnly(t testing.TB, method Method)
	// RequireUpToDate lets a pull request be merged only while its branch has all
	// of the base: by a strict rule on GitHub, and by fast-forwards elsewhere.
	// Azure DevOps has no such rule, and is set to rebase instead.
	RequireUpToDate(t testing.TB)
	// AddWebhook sends the events of pull requests and their reviews to a URL.
	AddWebhook(t testing.TB, url, secret string)
}

// Repo is a repository on a forge. Write to it with the Commit methods; Git,
// like File and Log, works on the forge's disk and is for reading.
type Repo struct {
	*gittest.Repo
	People
	// Provider, APIURL and Secret, with URL, are what a Pipeline needs.
	Provider, APIURL string
	Secret           map[string][]byte

	// write lets commit work on a branch, and publishes the result.
	write func(t testing.TB, branch string, commit func(*gittest.Repo) string) string
}

// Repo creates a repository whose main branch has one commit with the files. On
// a forge that tests share, the name gets a suffix.
func (s *Server) Repo(t testing.TB, name string, files map[string]string) *Repo {
	t.Helper()
	s.mu.Lock()
	r := &Repo{Provider: s.Provider, APIURL: s.APIURL, Secret: map[string][]byte{"token": []byte(s.token)}}
	s.mu.Unlock()
	s.backend.create(t, r, name)
	if len(files) > 0 {
		r.Commit(t, "Start the repository", files)
	}
	return r
}

// Pull returns one pull request.
func (r *Repo) Pull(t testing.TB, number int64) Pull {
	t.Helper()
	for _, p := range r.Pulls(t) {
		if p.Number == number {
			return p
		}
	}
	t.Fatalf("there is no pull request %d", number)
	return Pull{}
}

// Approve is a review that approves.
func (r *Repo) Approve(t testing.TB, number int64, reviewer string) {
	t.Helper()
	r.Review(t, number, reviewer, Approve)
}

// Commit writes the files on the main branch and returns the commit's ID.
func (r *Repo) Commit(t testing.TB, message string, files map[string]string) string {
	t.Helper()
	return r.write(t, gittest.Branch, func(g *gittest.Repo) string { return g.Commit(t, message, files) })
}

// CommitTo is Commit on any branch. A new one starts from main.
func (r *Repo) CommitTo(t testing.TB, branch, message string, files map[string]string) string {
	t.Helper()
	entries := map[string]gittest.Entry{}
	for name, data := range files {
		entries[name] = gittest.Entry{Mode: 100644, Data: data}
	}
	return r.write(t, branch, func(g *gittest.Repo) string {
		if tip(t, g, branch) == "" {
			g.Git(t, "branch", branch, gittest.Branch)
		}
		return g.CommitEntries(t, branch, message, entries)
	})
}

// CommitEntries is [gittest.Repo.CommitEntries].
func (r *Repo) CommitEntries(t testing.TB, branch, message string, entries map[string]gittest.Entry) string {
	t.Helper()
	return r.write(t, branch, func(g *gittest.Repo) string { return g.CommitEntries(t, branch, message, entries) })
}

// CommitDir is [gittest.Repo.CommitDir].
func (r *Repo) CommitDir(t testing.TB, message, from, to string) string {
	t.Helper()
	return r.write(t, gittest.Branch, func(g *gittest.Repo) string { return g.CommitDir(t, message, from, to) })
}

// Tip returns the commit that a branch is at, or "" if there is no such branch.
func (r *Repo) Tip(t testing.TB, branch string) string {
	t.Helper()
	return tip(t, r.Repo, branch)
}

func tip(t testing.TB, g *gittest.Repo, branch string) string {
	t.Helper()
	return g.Git(t, "rev-parse", "--revs-only", "refs/heads/"+branch)
}

// AddHistory is [gittest.Repo.AddHistory].
func (r *Repo) AddHistory(t testing.TB, commits int) {
	t.Helper()
	r.write(t, gittest.Branch, func(g *gittest.Repo) string {
		g.AddHistory(t, commits)
		return tip(t, g, gittest.Branch)
	})
}
