package git

import (
	"strings"
	"testing"

	"github.com/sluice-cd/sluice/internal/testkit/gittest"
)

func TestBetweenComparesByPatch(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	on := func(branch, subject, name, text string) string {
		return f.remote.CommitEntries(t, branch, subject, map[string]gittest.Entry{name: {Mode: 100644, Data: text}})
	}
	f.remote.Git(t, "branch", "hotfix", on(gittest.Branch, "Start", "src/cart.go", "one\ntwo\nthree\n"))
	on("hotfix", "Fix the total", "src/cart.go", "one\n2\nthree\n")
	on("hotfix", "Fix the tax", "src/cart.go", "one\n2\nthree\ntax\n")
	live := on("hotfix", "Fix a page", "docs/a", "a")
	on(gittest.Branch, "Change the line above\n\nWith a body.", "src/cart.go", "zero\n1\ntwo\nthree\n")
	on(gittest.Branch, "The total, picked", "src/cart.go", "zero\n1\n2\nthree\n")
	next := on(gittest.Branch, ":100644 is\x1b[31m no\nfile", "src/ a\nb", "b")

	subjects := func(patches []Patch) (all string) {
		for _, p := range patches {
			all += p.Subject + " by " + p.Author + "; "
		}
		return strings.ReplaceAll(all, " by Someone Else", "")
	}
	got, err := f.repo.Between(t.Context(), live[:9], next, func(string) bool { return true })
	ok(t, err)
	equal(t, "from", got.From, live)
	equal(t, "added", subjects(got.Added), ":100644 is [31m no file; Change the line above; ")
	equal(t, "dropped", subjects(got.Dropped), "Fix a page; Fix the tax; ")

	got, err = f.repo.Between(t.Context(), live, next, func(path string) bool { return strings.HasPrefix(path, "docs/") })
	ok(t, err)
	equal(t, "in docs", subjects(got.Added)+"|"+subjects(got.Dropped), "|Fix a page; ")

	_, err = f.repo.Between(t.Context(), live, strings.Repeat("1", 40), func(string) bool { return true })
	wantKind(t, err, CommitNotFound)
}
