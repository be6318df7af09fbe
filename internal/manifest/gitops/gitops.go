// Package gitops reads what the objects of Flux and Argo CD ask for: which folder of
// which repository, and with which changes. It reads only the files that it is given.
package gitops

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

// FromRoot returns a path of a source as a name in its repository, which it cannot leave.
func FromRoot(name string) string { return cmp.Or(strings.TrimPrefix(path.Clean("/"+name), "/"), ".") }

// Within reports whether name is dir, or lies below it.
func Within(dir, name string) bool {
	rest, below := strings.CutPrefix(name, dir)
	return dir == "." || below && (rest == "" || rest[0] == '/')
}

var pinned = regexp.MustCompile(`^([0-9a-f]{7,40}|(refs/tags/.*)|v?\d+\.[\dx*].*|.*[*^~<>].*)$`)

// Pinned reports whether a revision is a commit, a version or a range, and so no branch.
func Pinned(revision string) bool { return pinned.MatchString(revision) }

// Evidence is how strongly a path speaks for its repository being the one at hand.
type Evidence int

// The degrees of evidence.
const (
	NoEvidence Evidence = iota
	// Hint only settles a tie, as a path that every repository has.
	Hint
	// Found is a path that is there.
	Found
)

// Claim is a repository that an engine's object reads.
type Claim struct {
	Repository string
	Evidence   Evidence
}

// OwnRepository returns the name that the engines have for the repository at hand, or "". A fork or
// a copy is at none of their addresses, and is then taken for the one of which it has most paths.
func OwnRepository(claims []Claim, addresses ...string) (own string) {
	votes := map[string]int{}
	for _, claim := range claims {
		switch {
		case slices.Contains(addresses, claim.Repository):
			return claim.Repository
		case claim.Evidence == Found:
			votes[claim.Repository] += len(claims)
		case claim.Evidence == Hint:
			votes[claim.Repository]++
		}
	}
	for _, name := range slices.Sorted(maps.Keys(votes)) {
		if votes[name] > votes[own] {
			own = name
		}
	}
	return own
}
