package health

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sluice-cd/sluice/internal/manifest/chart"
	"github.com/sluice-cd/sluice/internal/manifest/image"
)

// Release is what a promotion has written, and the cluster must show.
type Release struct {
	// Repository is the URL to which the release was pushed.
	Repository string
	// Branch and Commit are where it landed. With no Branch, any may be the one.
	Branch, Commit string
	// Relate says how a full commit ID stands to Commit.
	Relate func(commit string) Relation
	// Images are those that the environment uses. A config release has none.
	Images []image.Ref
	// Charts are those that the environment pins.
	Charts []chart.Ref
	// Config says that the release may change more than images.
	Config bool
	// Since is set where an engine may have tried Commit before this attempt
	// began. A failure that is not later is then an old one.
	Since time.Time
}

// Relation is how a commit stands to a release's.
type Relation int

const (
	// Foreign is a commit of another repository or branch.
	Foreign Relation = iota
	// Lacks is an ancestor, or a descendant that has reverted or overwritten the release.
	Lacks
	// Carries is the release's commit, or a descendant that still has its change.
	Carries
)

// A commit stands alone for Argo CD, and for Flux after "<ref>@sha1:", "sha1:",
// or "<ref>/" in its early versions.
var revisionForm = regexp.MustCompile(`^(?:(.*)(?:@sha1:|/)|sha1:)?([0-9a-f]{40})$`)

// parseRevision returns the branch or tag and the commit that a revision names.
// Either may be "".
func parseRevision(revision string) (ref, commit string) {
	if match := revisionForm.FindStringSubmatch(revision); match != nil {
		return match[1], match[2]
	}
	return "", ""
}

func (r Release) relate(revision string) Relation {
	if _, commit := parseRevision(revision); commit != "" {
		return r.Relate(commit)
	}
	return Foreign
}

// in reports whether any of the revisions is our commit.
func (r Release) in(revisions ...string) bool {
	return slices.ContainsFunc(revisions, func(revision string) bool { return r.relate(revision) == Carries })
}

// isBranch reports whether an engine's name for a ref can mean the release's branch.
func (r Release) isBranch(ref string) bool {
	return r.Branch == "" || ref == "HEAD" || strings.TrimPrefix(ref, "refs/heads/") == r.Branch
}

// stale reports whether a failure at that time is an earlier attempt's.
func (r Release) stale(at time.Time) bool { return !r.Since.IsZero() && !at.After(r.Since) }

// brief returns revisions as people quote them.
func brief(revisions ...string) string {
	var words []string
	for _, revision := range revisions {
		if _, commit := parseRevision(revision); commit != "" {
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

// UsedBy returns those of the images of which theirs has any version.
func UsedBy(images, theirs []image.Ref) []image.Ref {
	return matching(images, theirs, func(a, b image.Ref) bool { return a.Name() == b.Name() })
}

// RunBy returns those of the images that theirs has in the same version.
func RunBy(images, theirs []image.Ref) []image.Ref {
	return matching(images, theirs, image.Ref.SatisfiedBy)
}

// Behind returns those of the images that theirs has only in other versions.
func Behind(images, theirs []image.Ref) []image.Ref {
	return slices.DeleteFunc(UsedBy(images, theirs), func(ours image.Ref) bool { return slices.ContainsFunc(theirs, ours.SatisfiedBy) })
}

func matching(images, theirs []image.Ref, match func(ours, theirs image.Ref) bool) []image.Ref {
	return slices.DeleteFunc(slices.Clone(images), func(ours image.Ref) bool {
		return !slices.ContainsFunc(theirs, func(other image.Ref) bool { return match(ours, other) })
	})
}

// Describe returns images as a phrase.
func Describe(images []image.Ref) string {
	words := make([]string, len(images))
	for i, img := range images {
		words[i] = img.String()
	}
	return strings.Join(words, " or ")
}
