package render

import "testing"

func TestGitAddress(t *testing.T) {
	for reference, want := range map[string]bool{
		"github.com/org/repo//base?ref=v1": true,
		"GitHub.com:org/repo":              true,
		"git@git.example.com:org/repo.git": true,
		"ssh://git.example.com/org/repo":   true,
		"git::git.example.com/org/repo":    true,
		"file:///srv/repo":                 true,
		"../base":                          false,
		"app@v2.yaml":                      false,
		"example.com/base":                 false,
	} {
		if got := gitAddress.MatchString(reference); got != want {
			t.Errorf("%s is remote: %v, want %v", reference, got, want)
		}
	}
}
