package change

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/manifest/image"
	"github.com/sluice-cd/sluice/internal/manifest/proof"
	"github.com/sluice-cd/sluice/internal/promotion/halt"
	"github.com/sluice-cd/sluice/internal/remote/git"
)

// SetImages is the [Editor] that sets a release's charts and images by a strategy, and proves the edit.
func SetImages(strategy v1alpha1.UpdateStrategy) Editor {
	return func(_ context.Context, e *Environment, release Release) (Edit, error) {
		s := &setter{view: view{e, strategy}, Release: release}
		return s.edit, nil
	}
}

// setter remembers its edit of images, since the writer mostly asks for it again on the same files.
type setter struct {
	view
	Release
	// result is for files that have the reading from.
	from   *reading
	result proof.Result
}

// edit sets the charts first, since their versions decide which values set an image. The
// environment must have something of the release, and may leave the rest to others.
func (s *setter) edit(ctx context.Context, draft *git.Draft) (Effect, error) {
	if len(s.Images)+len(s.Charts) == 0 {
		return Effect{}, nil
	}
	if helm := helmOf(s.env); s.strategy == v1alpha1.UpdateHelm && !fs.ValidPath(valuesFile(s.env)) {
		return Effect{}, halt.Stall(ReasonPathNotFound, fmt.Errorf("update.helm.valuesFile %q leaves the repository", helm.ValuesFile))
	}
	charts, err := s.setCharts(ctx, draft)
	switch {
	case err != nil:
		return Effect{}, err
	case len(s.Images) == 0 && len(charts.Charts) == 0:
		return Effect{}, s.notPinned(ctx, draft)
	case len(s.Images) == 0:
		return charts, nil
	case len(charts.Charts) > 0:
		r, err := s.read(ctx, draft)
		if err != nil || len(s.subject(ctx, draft, false).Unused(draft, r.Reading, s.Images)) == len(s.Images) && !r.Blind && r.outage == nil {
			return charts, err
		}
	}
	images, err := s.setImages(ctx, draft)
	return charts.and(images), err
}

func (s *setter) setImages(ctx context.Context, draft *git.Draft) (Effect, error) {
	before, err := s.read(ctx, draft)
	// Where nothing is rendered, the edit may depend on files that the reading does not.
	if err == nil && (before != s.from || before.Blind) {
		s.from = nil
		s.result, err = proof.Edit(s.subject(ctx, draft, !s.Rollback), s.Images)
	}
	if err != nil {
		return Effect{}, fileError(err)
	}
	s.from = before
	if err := writeFiles(draft, s.result.Files); err != nil {
		return Effect{}, err
	}
	return Effect{Used: s.result.Used, Unproved: s.result.Unproved, Notes: s.result.Notes}, s.checkPinned(draft)
}

// checkPinned refuses an edit that leaves out a digest which a gate has verified. Where no rendering
// shows the image, the digest must at least be in the environment's files.
func (s *setter) checkPinned(draft *git.Draft) error {
	if s.PinnedBy == "" {
		return nil
	}
	for _, ref := range s.result.Used {
		_, digits, pinned := strings.Cut(ref.Digest, ":")
		if pinned && len(s.result.Unproved) > 0 {
			pinned = slices.ContainsFunc(slices.Concat(draft.Changed(), s.from.Files), func(name string) bool {
				text, _ := draft.ReadFile(name) // What cannot be read pins nothing.
				return bytes.Contains(text, []byte(digits))
			})
		}
		if !pinned {
			causes := append([]string{fmt.Sprintf("gate %s has verified the digest of %s, but %s would take it by its tag alone", s.PinnedBy, ref.Repository, s.env.Name)}, s.result.Notes...)
			return halt.Fail(ReasonEditRefused, errors.New(strings.Join(causes, "; ")))
		}
	}
	return nil
}

func helmOf(env *v1alpha1.Environment) v1alpha1.HelmUpdate {
	return ptr.Deref(env.Update.Helm, v1alpha1.HelmUpdate{})
}

func valuesFile(env *v1alpha1.Environment) string {
	return path.Join(env.Dir(), cmp.Or(helmOf(env).ValuesFile, "values.yaml"))
}

// ImageStrings returns images as a status has them.
func ImageStrings(refs []image.Ref) []string {
	var texts []string
	for _, ref := range refs {
		texts = append(texts, ref.String())
	}
	return texts
}

// ImageRefs undoes [ImageStrings].
func ImageRefs(texts []string) []image.Ref {
	var refs []image.Ref
	for _, text := range texts {
		refs = append(refs, image.Split(text))
	}
	return refs
}
