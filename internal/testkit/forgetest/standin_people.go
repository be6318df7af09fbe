package forgetest

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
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
	maps.Copy(statuses, r.statuses[sha])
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
	r.strict = true
}

func (r *project) AddWebhook(_ testing.TB, url, secret string) {
	defer r.enter()()
	r.hooks = append(r.hooks, hook{url, secret})
}
