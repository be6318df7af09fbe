package health

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/image"
)

// Release is what a GitOps engine's object must show.
type Release struct {
	// Repository is the URL to which the release was pushed.
	Repository string
	// Commit is the landed commit.
	Commit string
	// Carries reports whether a full commit ID is Commit, or a descendant that
	// still has its change.
	Carries func(commit string) bool
	// Images are those that the environment uses. A config release has none.
	Images []image.Ref
}

// Member is an object that a GitOps engine manages.
type Member struct {
	Group     string `json:"group"`
	Version   string `json:"version"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// A commit stands alone for Argo CD, and for Flux after "<ref>@sha1:", "sha1:",
// or "<ref>/" in its early versions.
var revisionForm = regexp.MustCompile(`(?:^|sha1:|/)([0-9a-f]{40})$`)

// commitOf returns the commit that a revision names, or "".
func commitOf(revision string) string {
	if match := revisionForm.FindStringSubmatch(revision); match != nil {
		return match[1]
	}
	return ""
}

// in reports whether any of the revisions is our commit.
func (r Release) in(revisions ...string) bool {
	return slices.ContainsFunc(revisions, func(revision string) bool {
		commit := commitOf(revision)
		return commit != "" && r.Carries(commit)
	})
}

// brief returns revisions as people quote them.
func brief(revisions ...string) string {
	var words []string
	for _, revision := range revisions {
		if commit := commitOf(revision); commit != "" {
			revision = commit[:7]
		}
		if revision != "" {
			words = append(words, revision)
		}
	}
	if len(words) == 0 {
		return "no revision"
	}
	return strings.Join(words, ", ")
}

// Runs compares a release with the images that a group of workloads uses. Found
// says that one of them is the release's; related, that one is any version of a
// release's image.
func Runs(release, used []image.Ref) (found, related bool) {
	for _, ours := range release {
		for _, theirs := range used {
			found = found || ours.SatisfiedBy(theirs)
			related = related || ours.Name() == theirs.Name()
		}
	}
	return found, related
}

// Lacking returns the release's images that a group of workloads uses only in other
// versions, or all of them if it uses none. An image that did not change is there
// before the release is, so one match proves nothing.
func Lacking(release, used []image.Ref) []image.Ref {
	if _, related := Runs(release, used); !related {
		return release
	}
	return slices.DeleteFunc(slices.Clone(release), func(ours image.Ref) bool {
		found, related := Runs([]image.Ref{ours}, used)
		return found || !related
	})
}

// pins reports whether a value names the image's version: alone, as in a values
// file, or at the end of a reference.
func pins(value string, img image.Ref) bool {
	if img.Digest != "" && strings.HasSuffix(value, img.Digest) {
		return true
	}
	return img.Tag != "" && (value == img.Tag || strings.HasSuffix(value, ":"+img.Tag))
}

// Describe returns images as a phrase.
func Describe(images []image.Ref) string {
	words := make([]string, len(images))
	for i, img := range images {
		words[i] = img.String()
	}
	return strings.Join(words, " or ")
}
