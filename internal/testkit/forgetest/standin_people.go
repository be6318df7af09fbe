package forgetest

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// enter locks the project and brings it up to date, until leave.
func (r *project) enter() (leave func()) {
	r.forge.mu.Lock()
	r.refresh()
	return r.forge.mu.Unlock
}

func (r *project) numbered(t testing.TB, number int64) *pull {
	t.Helper()
	if number < 1 || number > int64(len(r.pulls)) {
		t.Fatalf("there is no pull request %d", number)
	}
	return r.pulls[number-1]
}

func (r *project) Pulls(testing.TB) (pulls []Pull) {
	defer r.enter()()
	for _, p := range r.pulls {
		seen := p.Pull
		seen.Labels = slices.Sorted(slices.Values(p.Labels))
		pulls = append(pulls, seen)
	}
	return pulls
}

func (r *project) Comments(t testing.TB, number int64) []string {
	t.Helper()
	defer r.enter()()
	return slices.Clone(r.numbered(t, number).comments)
}

func (r *project) Statuses(_ testing.TB, sha string) map[string]Status {
	defer r.enter()()
	statuses := map[string]Status{}
	maps.Copy(statuses, r.statusesOf(sha))
	return statuses
}

func (r *project) Open(t testing.TB, head, base string) int64 {
	t.Helper()
	defer r.enter()()
	p, err := r.open(head, base, "Merge "+head, "")
	must(t, err)
	return p.Number
}

func (r *project) Review(t testing.TB, number int64, reviewer string, verdict Verdict) {
	t.Helper()
	defer r.enter()()
	p := r.numbered(t, number)
	p.reviews = append(p.reviews, review{reviewer, verdict})
	r.notify(p)
}

func (r *project) Merge(t testing.TB, number int64, method Method) string {
	t.Helper()
	defer r.enter()()
	p := r.numbered(t, number)
	must(t, r.merge(p, method, "", Alice))
	return p.mergeCommit
}

func (r *project) Close(t testing.TB, number int64) {
	t.Helper()
	defer r.enter()()
	r.close(r.numbered(t, number))
}

func (r *project) Retarget(t testing.TB, number int64, base string) {
	t.Helper()
	defer r.enter()()
	r.numbered(t, number).Base = base
}

func (r *project) DeleteBranch(t testing.TB, branch string) {
	t.Helper()
	r.git.Git(t, "branch", "--delete", "--force", branch)
}

func (r *project) Protect(t testing.TB, branch string, protection Protection) {
	t.Helper()
	defer r.enter()()
	r.protected[branch] = protection
	var refs strings.Builder
	for name := range r.protected {
		refs.WriteString("refs/heads/" + name + "\n")
	}
	must(t, os.WriteFile(filepath.Join(r.git.Dir, "protected"), []byte(refs.String()), 0o644))
	must(t, os.MkdirAll(filepath.Join(r.git.Dir, "hooks"), 0o755))
	must(t, os.WriteFile(filepath.Join(r.git.Dir, "hooks", "update"), []byte(protectHook), 0o755))
}

func (r *project) AllowOnly(_ testing.TB, method Method) {
	defer r.enter()()
	r.methods = []Method{method}
}

func (r *project) RequireUpToDate(testing.TB) {
	defer r.enter()()
	if r.forge.rebasesItself {
		r.methods = []Method{Rebase}
	} else {
		r.strict = true
	}
}

func (r *project) AddWebhook(_ testing.TB, url, secret string) {
	defer r.enter()()
	r.hooks = append(r.hooks, hook{url, secret})
}

// standInOf returns the project of a repository that is on a stand-in.
func standInOf(t testing.TB, r *Repo) *project {
	t.Helper()
	p, ok := r.People.(*project)
	if !ok {
		t.Fatalf("%s is no stand-in", r.Provider)
	}
	return p
}

// LoseMerge has a stand-in say that a pull request was merged an hour ago, with a
// commit that its base does not have, as after a force-push.
func LoseMerge(t testing.TB, r *Repo, number int64) {
	t.Helper()
	project := standInOf(t, r)
	defer project.enter()()
	p := project.numbered(t, number)
	p.Open, p.Merged, p.method, p.mergeCommit, p.mergedBy, p.mergedAt = false, true, MergeCommit, p.testMerge, Alice, time.Now().Add(-time.Hour).UTC()
}

// RunCI has the repository's own CI pass a pull request's head on a stand-in. On
// GitLab that is a new pipeline, as when someone presses "Run pipeline".
func RunCI(t testing.TB, r *Repo, number int64) {
	t.Helper()
	project := standInOf(t, r)
	defer project.enter()()
	p := project.numbered(t, number)
	shelf := p.HeadSHA
	if r.Provider == "gitlab" {
		shelf = project.addPipeline(p.HeadSHA, "refs/merge-requests/"+strconv.FormatInt(number, 10)+"/head", "merge_request_event").shelf()
	}
	project.setStatus(shelf, "test", Status{State: "success"})
}

func permissionOf(user string) string {
	switch user {
	case Alice:
		return "admin"
	case Stranger:
		return "read"
	}
	return "write"
}
