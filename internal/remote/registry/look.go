package registry

import (
	"cmp"
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

// releasesRemembered bounds the tags that a cursor knows to have been released.
const releasesRemembered = 100

// Cursor is a place in a repository's history.
type Cursor = v1alpha1.SubscriptionCursor

// Source is a repository with tags.
type Source interface {
	// names returns the repositories that make a release together, the watched one first.
	names() []string
	tags(context.Context) ([]string, error)
	// date fills in build times, and resolve digests. Both return a copy without the tags that have gone.
	date(context.Context, []Image) ([]Image, error)
	resolve(context.Context, []Image) ([]Image, error)
	// Provenance returns what an image says of its origin.
	Provenance(context.Context, Image) (v1alpha1.Provenance, error)
	// Close ends the source's connections.
	Close()
}

// Release is an image to release, and the cursor once that is done.
type Release struct {
	Image
	Cursor Cursor
}

// Look is what a source has after a cursor.
type Look struct {
	// New runs from the oldest to the newest.
	New []Release
	// Cursor is the place once all of those are released.
	Cursor Cursor
	// Deleted is true if the cursor's tag has gone.
	Deleted bool
	// Awaited is the newest tag, if it is not complete.
	Awaited    *Awaited
	PassedOver []v1alpha1.PassedOver
}

// Awaited is a tag that only some of a release's repositories have.
type Awaited struct {
	Tag string
	// Missing are the repositories that lack the tag or, if it has Moved, have the old image under it.
	Missing []string
	Moved   bool
}

// Look finds the releases that come after a cursor. A first look takes only the newest,
// since a history is no news.
func (s *Selection) Look(ctx context.Context, source Source, cursor Cursor, first bool) (Look, error) {
	l := &looking{Selection: s, source: source, passed: tally{}, first: first, Look: Look{Cursor: *cursor.DeepCopy()}}
	if cursor.Tag != "" && len(cursor.Released) == 0 {
		l.Cursor.Released = []string{cursor.Tag}
	}
	if err := l.list(ctx); err != nil {
		return Look{}, err
	}
	news, err := l.news(ctx)
	if err != nil {
		return Look{}, err
	}
	if l.first && len(news) == 0 {
		l.Cursor = Cursor{Source: cursor.Source, Moves: cursor.Moves}
	}
	for _, image := range distinct(l.complete(news)) {
		l.take(image)
	}
	l.account()
	return l.Look, nil
}

// looking is one look that is under way.
type looking struct {
	Look
	*Selection
	source Source
	first  bool
	// images are the selected tags, oldest first.
	images []Image
	// incomplete are the new tags that some repository lacks.
	incomplete []string
	passed     tally
}

// list reads manifests only where the order depends on them.
func (l *looking) list(ctx context.Context) error {
	tags, err := l.source.tags(ctx)
	if err != nil {
		return err
	}
	last := l.Cursor.Tag
	if l.first {
		last = ""
	}
	if l.images, err = l.pick(tags, last, l.passed); err == nil && l.strategy == v1alpha1.TagNewest {
		l.images, err = l.source.date(ctx, l.images)
	}
	slices.SortFunc(l.images, l.compare)
	// The first real version shows that a bare number was none.
	l.first = l.first || l.strategy == v1alpha1.TagSemver && last != "" && !dotted(l.last()) && slices.ContainsFunc(l.images, dotted)
	return err
}

// last returns the image that the cursor is at.
func (l *looking) last() Image {
	image := l.image(l.Cursor.Tag)
	image.Digest, image.With = l.Cursor.Digest, l.Cursor.With
	if at := l.Cursor.BuiltAt; at != nil {
		image.BuiltAt = at.Time
	}
	return image
}

// news returns the images after the cursor or, if there are none, what its tag points at now.
func (l *looking) news(ctx context.Context) ([]Image, error) {
	if l.first {
		return l.newest(ctx, l.images)
	} else if l.strategy == v1alpha1.TagDigest || l.Cursor.Tag == "" {
		return l.source.resolve(ctx, l.images)
	}
	from, found := slices.BinarySearchFunc(l.images, l.last(), l.compare)
	if found && from < len(l.images)-1 {
		from++
	}
	if from < len(l.images) || l.strategy == v1alpha1.TagNewest || l.Cursor.Below == nil {
		return l.source.resolve(ctx, l.images[from:])
	}
	// The highest tag has been deleted. What stood below it stays unreleased, but a tag
	// that was pushed by mistake must not hide those that come later.
	below := l.image(*l.Cursor.Below)
	return l.newest(ctx, slices.DeleteFunc(slices.Clone(l.images), func(image Image) bool {
		return below.Tag != "" && l.compare(image, below) <= 0 || slices.Contains(l.Cursor.Released, image.Tag)
	}))
}

func (l *looking) newest(ctx context.Context, images []Image) ([]Image, error) {
	for i := len(images) - 1; i >= 0; i-- {
		if newest, err := l.source.resolve(ctx, images[i:i+1]); err != nil || len(newest) > 0 {
			return newest, err
		}
	}
	return nil, nil
}

// complete returns the images that every repository has.
func (l *looking) complete(images []Image) (complete []Image) {
	for _, image := range images {
		if l.Awaited = l.awaited(image); l.Awaited == nil {
			complete = append(complete, image)
		} else {
			l.incomplete = append(l.incomplete, image.Tag)
		}
	}
	return complete
}

// awaited returns nil for a tag that is complete. One that is pushed again must have moved
// everywhere, or a release would have one new image beside the old others.
func (l *looking) awaited(image Image) *Awaited {
	now, before := image.digests(), make([]string, 1+len(image.With))
	again := !l.first && image.Tag == l.Cursor.Tag
	if again {
		copy(before, l.last().digests())
	}
	awaited := &Awaited{Tag: image.Tag, Moved: again}
	for i, name := range l.source.names() {
		if now[i] == "" || now[i] == before[i] {
			awaited.Missing = append(awaited.Missing, name)
		}
	}
	if len(image.With) == 0 || len(awaited.Missing) == 0 || len(awaited.Missing) == len(now) {
		return nil
	}
	return awaited
}

// content tells one release from another. A chart has only its version for that.
func (i Image) content() string {
	return cmp.Or(strings.Join(i.digests(), " "), strings.TrimPrefix(i.Tag, "v"))
}

// distinct keeps the last tag of each release. An earlier one, such as 1.3 beside
// 1.3.1, is apt to move, and would put its image out of order.
func distinct(images []Image) (kept []Image) {
	seen := map[string]bool{}
	for _, image := range slices.Backward(images) {
		if !seen[image.content()] {
			kept, seen[image.content()] = append(kept, image), true
		}
	}
	slices.Reverse(kept)
	return kept
}

// take moves the cursor to an image, and releases that unless it has just been released.
func (l *looking) take(image Image) {
	last, c := l.last(), &l.Cursor
	// The last release's tag may have been deleted in some of the repositories.
	if slices.Contains(image.With, "") {
		return
	}
	// Another tag for the same image is no news, unless it is a candidate's final one, or replaces a mistaken one.
	renamed := last.prerelease() && image.version != nil && !image.prerelease() ||
		!l.first && l.strategy != v1alpha1.TagDigest && l.compare(image, last) < 0
	isNew := image.content() != last.content() || renamed || l.first && l.charts
	if isNew && image.Tag == last.Tag {
		c.Moves++
	}
	c.Tag, c.Digest, c.With, c.BuiltAt = image.Tag, image.Digest, image.With, nil
	if !image.BuiltAt.IsZero() {
		c.BuiltAt = &metav1.MicroTime{Time: image.BuiltAt}
	}
	l.markBelow()
	if isNew {
		c.Released = append(slices.DeleteFunc(slices.Clone(c.Released), func(tag string) bool { return tag == image.Tag }), image.Tag)
		c.Released = c.Released[max(0, len(c.Released)-releasesRemembered):]
		l.New = append(l.New, Release{image, *c})
	}
}

// markBelow notes the highest tag below the cursor's, unless that is awaited. A list with
// no tag at all may be a registry's fault, and changes nothing.
func (l *looking) markBelow() {
	if l.strategy == v1alpha1.TagNewest || l.strategy == v1alpha1.TagDigest || l.Cursor.Tag == "" || len(l.images) == 0 {
		return
	}
	at, found := slices.BinarySearchFunc(l.images, l.last(), l.compare)
	if !found && l.Awaited != nil {
		return
	}
	if l.Cursor.Below = new(""); at > 0 {
		l.Cursor.Below = new(l.images[at-1].Tag)
	}
}

// account counts the selected tags that have not been released.
func (l *looking) account() {
	last := l.last()
	// A first look that waits has no place yet.
	placed := !l.first || l.Awaited == nil
	if placed {
		l.markBelow()
		l.Deleted = last.Tag != "" && !slices.ContainsFunc(l.images, func(image Image) bool { return image.Tag == last.Tag })
	}
	for _, image := range l.images {
		switch {
		case slices.Contains(l.Cursor.Released, image.Tag):
		case slices.Contains(l.incomplete, image.Tag) && l.Awaited != nil:
			l.passed.add(v1alpha1.PassIncomplete, image.Tag)
		case !placed || l.compare(image, last) < 0:
			l.passed.add(v1alpha1.PassOlder, image.Tag)
		case image.Tag == last.Tag:
			l.passed.add(v1alpha1.PassSameImage, image.Tag)
		}
	}
	l.PassedOver = l.passed.list()
}
