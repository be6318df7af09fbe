// Package token recognises the access tokens whose form gives them away, whatever they are called.
package token

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// prefixes spare most texts the regular expression.
var prefixes = []string{"AKIA", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "glpat-", "xox"}

var forms = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b(?:AKIA[0-9A-Z]{16}|gh[pousr]_[A-Za-z0-9]{36}|glpat-[\w-]{20}|xox[bap]-\d[\w-]{10,})\b`)
})

// In reports whether a text holds a token of AWS, GitHub, GitLab or Slack. The samples in their manuals do not count.
func In(text string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.Contains(text, prefix) }) &&
		slices.ContainsFunc(forms().FindAllString(text, -1), func(found string) bool { return !strings.HasSuffix(found, "EXAMPLE") })
}
