package kargo

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

var sameTags = regexp.MustCompile(`^\s*imageFrom\(['"]([^'"]+)['"]\)\.Tag\s*==\s*imageFrom\(['"]([^'"]+)['"]\)\.Tag\s*$`)

// together returns the one subscription that releases no more than a Warehouse's criteria
// allow, or nil. They must say only that all of its images, selected alike, have one tag.
func together(expression string, watched []subscription) *v1alpha1.ImageSubscription {
	if len(watched) < 2 || slices.ContainsFunc(watched, func(s subscription) bool { return s.spec.Image == nil }) {
		return nil
	}
	first := *watched[0].spec.Image
	var pairs [][]string
	for term := range strings.SplitSeq(strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(expression), "${{"), "}}"), "&&") {
		match := sameTags.FindStringSubmatch(term)
		if match == nil {
			return nil
		}
		pairs = append(pairs, match[1:])
	}
	tied := map[string]bool{first.Registry: true}
	for range pairs {
		for _, pair := range pairs {
			if tied[pair[0]] || tied[pair[1]] {
				tied[pair[0]], tied[pair[1]] = true, true
			}
		}
	}
	for _, s := range watched[1:] {
		other := s.spec.Image
		if !tied[other.Registry] || other.Strategy != first.Strategy || other.TagFilter != first.TagFilter || other.Semver != first.Semver {
			return nil
		}
		first.With = append(first.With, other.Registry)
	}
	if len(tied) != len(watched) || slices.ContainsFunc(pairs, func(pair []string) bool { return !tied[pair[0]] }) {
		return nil
	}
	return &first
}
