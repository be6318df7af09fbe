package registry

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/manifest/chart"
)

const (
	latest = "latest"
	// orderGroup names the group of a filter that picks the part of a tag that is sorted.
	orderGroup = "order"
)

var (
	validTag = regexp.MustCompile(`^\w[\w.-]{0,127}$`)
	// attachment matches the tags under which signatures, attestations and lists
	// of referrers are kept.
	attachment = regexp.MustCompile(`^sha(256|512)-[0-9a-f]{64}`)
	number     = regexp.MustCompile(`^[0-9]+$`)
)

// Selection is which tags are releases, and in what order.
type Selection struct {
	strategy v1alpha1.TagStrategy
	filter   *regexp.Regexp
	// versions is nil where a tag need not be a version.
	versions *semver.Constraints
	// charts is true where a tag must be a version that a Bundle can give a chart.
	charts bool
}

// NewSelection checks the part of a Subscription that selects tags.
func NewSelection(spec *v1alpha1.ImageSubscription) (s *Selection, err error) {
	s = &Selection{strategy: cmp.Or(spec.Strategy, v1alpha1.TagSemver)}
	if s.filter, err = regexp.Compile(spec.TagFilter); err != nil {
		return nil, fail(ReasonInvalidSelection, "image.tagFilter: %v", err)
	}
	if spec.Semver != "" || s.strategy == v1alpha1.TagSemver {
		if s.versions, err = semver.NewConstraint(cmp.Or(spec.Semver, "*")); err != nil {
			return nil, fail(ReasonInvalidSelection, "image.semver: %v", err)
		}
	}
	named := map[string]bool{}
	for _, address := range append([]string{spec.Registry}, spec.With...) {
		if repo, _, err := parseAddress(address); err == nil && named[repo.Name()] {
			return nil, fail(ReasonInvalidSelection, "image.with: %s is named twice, and a Bundle has one version of each image", Name(address))
		} else if err == nil {
			named[repo.Name()] = true
		}
	}
	return s, nil
}

// image returns a tag with the part that is sorted.
func (s *Selection) image(tag string) Image {
	image := Image{Tag: tag, key: tag}
	if names := s.filter.SubexpNames(); slices.Contains(names, orderGroup) {
		// Each of a filter's alternatives may have a group of that name.
		image.key = ""
		for i, match := range s.filter.FindStringSubmatch(tag) {
			if names[i] == orderGroup {
				image.key = cmp.Or(image.key, match)
			}
		}
	}
	image.version, _ = semver.NewVersion(image.key)
	return image
}

// pick returns the tags that may be releases, in no order, and counts the others that match.
// last is the tag that was dealt with last, or empty.
func (s *Selection) pick(tags []string, last string, passed tally) (images []Image, _ error) {
	for _, tag := range slices.Compact(slices.Sorted(slices.Values(tags))) {
		if !s.matches(tag) {
			continue
		}
		image := s.image(tag)
		if reason := s.objection(image); reason != "" {
			passed.add(reason, tag)
		} else {
			images = append(images, image)
		}
	}
	switch s.strategy {
	case v1alpha1.TagDigest:
		return s.followed(images, passed)
	case v1alpha1.TagSemver:
		// Beside real versions, a bare number is a commit, a date or a moving tag.
		if slices.ContainsFunc(images, dotted) || last != "" && dotted(s.image(last)) {
			return passed.keep(images, dotted, v1alpha1.PassBareNumber), nil
		}
	}
	return images, nil
}

func dotted(image Image) bool { return strings.Contains(image.key, ".") }

func (s *Selection) matches(tag string) bool {
	if s.strategy == v1alpha1.TagDigest && s.filter.String() == "" {
		return tag == latest
	}
	return (s.charts || validTag.MatchString(tag)) && !attachment.MatchString(tag) && s.filter.MatchString(tag)
}

// objection returns why a tag that matches is no release, or "".
func (s *Selection) objection(image Image) v1alpha1.PassReason {
	switch {
	case s.charts && (len(image.Tag) > maxTag || !chart.IsVersion(image.Tag)):
		return v1alpha1.PassNotAVersion
	case image.Tag == latest && s.strategy != v1alpha1.TagDigest:
		return v1alpha1.PassLatest
	case s.strategy == v1alpha1.TagNumeric && !number.MatchString(image.key):
		return v1alpha1.PassNotANumber
	case s.versions == nil:
		return ""
	case image.version == nil:
		return v1alpha1.PassNotAVersion
	case s.versions.Check(image.version):
		return ""
	}
	if final, _ := image.version.SetPrerelease(""); image.prerelease() && s.versions.Check(&final) {
		return v1alpha1.PassPrerelease
	}
	return v1alpha1.PassOutOfRange
}

// followed returns the one tag of the strategy digest, if it exists.
func (s *Selection) followed(images []Image, passed tally) ([]Image, error) {
	exact := func(image Image) bool { return image.Tag == s.filter.String() }
	switch {
	case slices.ContainsFunc(images, exact):
		return passed.keep(images, exact, v1alpha1.PassNotFollowed), nil
	case len(images) > 1:
		return nil, fail(ReasonInvalidSelection, "image.tagFilter: the strategy digest follows one tag, but %s and %s both match", images[0].Tag, images[1].Tag)
	}
	return images, nil
}

// compare orders images, the oldest first.
func (s *Selection) compare(a, b Image) int {
	order := 0
	switch s.strategy {
	case v1alpha1.TagNewest:
		order = cmp.Or(a.BuiltAt.Compare(b.BuiltAt), cmp.Compare(finalLast(a), finalLast(b)))
	case v1alpha1.TagLexical:
		order = cmp.Compare(a.key, b.key)
	case v1alpha1.TagNumeric:
		order = compareNumbers(a.key, b.key)
	case v1alpha1.TagSemver:
		if a.version != nil && b.version != nil {
			// Of 1.2 and 1.2.0, the longer is the one that will not move.
			order = cmp.Or(a.version.Compare(b.version), cmp.Compare(len(a.Tag), len(b.Tag)))
		}
	}
	return cmp.Or(order, cmp.Compare(a.Tag, b.Tag))
}

// finalLast returns a text that sorts as the key does, but for a version after its pre-releases.
func finalLast(image Image) string {
	if image.prerelease() {
		return strings.Replace(image.key, "-", "\x00", 1)
	}
	return image.key + "\x01"
}

// compareNumbers orders whole numbers of any length.
func compareNumbers(a, b string) int {
	a, b = strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0")
	return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
}
