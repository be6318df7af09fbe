package step

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/git"
	"github.com/sluice-cd/sluice/internal/manifest/image"
	"github.com/sluice-cd/sluice/internal/manifest/render"
	"github.com/sluice-cd/sluice/internal/manifest/setimage"
)

// edit changes a draft, and returns the release's images that the files then
// use. It may be called again on another draft, from another goroutine.
type edit func(draft *git.Draft) ([]image.Ref, error)

func kustomizeSetImage(_ context.Context, p *pass) (string, error) {
	dir := p.env.Dir()
	return p.setImages(func(files fs.FS) (setimage.Result, error) {
		return setimage.Kustomize(files, dir, p.Images, func() ([]image.Ref, error) {
			objects, err := render.Kustomize(files, dir)
			return render.Images(objects...), err
		})
	})
}

func helmSetImage(_ context.Context, p *pass) (string, error) {
	helm := helmOf(p.env)
	values := setimage.HelmValues{File: valuesFile(p.env), TagPath: cmp.Or(helm.ImagePathTemplate, ".image.tag")}
	if !fs.ValidPath(values.File) {
		return "", stall(ReasonPathNotFound, fmt.Errorf("update.helm.valuesFile %q leaves the repository", helm.ValuesFile))
	}
	for _, img := range helm.Images {
		values.Images = append(values.Images, setimage.HelmImage(img))
	}
	return p.setImages(func(files fs.FS) (setimage.Result, error) { return setimage.Helm(files, values, p.Images) })
}

func yamlSetImage(_ context.Context, p *pass) (string, error) {
	dir := p.env.Dir()
	return p.setImages(func(files fs.FS) (setimage.Result, error) { return setimage.Plain(files, dir, p.Images) })
}

func helmOf(env *v1alpha1.Environment) v1alpha1.HelmUpdate {
	return ptr.Deref(env.Update.Helm, v1alpha1.HelmUpdate{})
}

func valuesFile(env *v1alpha1.Environment) string {
	return path.Join(env.Dir(), cmp.Or(helmOf(env).ValuesFile, "values.yaml"))
}

// setImages makes an edit on the pass's draft and keeps it for the writer.
func (p *pass) setImages(set func(fs.FS) (setimage.Result, error)) (string, error) {
	change := func(draft *git.Draft) ([]image.Ref, error) {
		result, err := set(draft)
		if err != nil {
			return nil, fileError(err)
		}
		for _, name := range slices.Sorted(maps.Keys(result.Files)) {
			if err := draft.WriteFile(name, result.Files[name]); err != nil {
				return nil, fileError(err)
			}
		}
		return result.Used, nil
	}
	used, err := change(p.draft)
	if err != nil {
		return "", err
	}
	p.edits = append(p.edits, change)
	p.Status.Images = imageStrings(used)

	images := strings.Join(p.Status.Images, ", ")
	if changed := p.draft.Changed(); len(changed) > 0 {
		return fmt.Sprintf("set %s in %s", images, strings.Join(changed, ", ")), nil
	}
	return "already at " + images, nil
}

// fileError classes an error from reading or editing the repository's files.
func fileError(err error) error {
	switch {
	case is[*git.Error](err), errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return err
	case is[*setimage.MismatchError](err):
		return fail(ReasonImageNotUsed, err)
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, git.ErrOutside):
		return stall(ReasonPathNotFound, err)
	default:
		return stall(ReasonInvalidManifest, err)
	}
}

func imageStrings(refs []image.Ref) []string {
	var texts []string
	for _, ref := range refs {
		texts = append(texts, ref.String())
	}
	return texts
}

func imageRefs(texts []string) []image.Ref {
	var refs []image.Ref
	for _, text := range texts {
		refs = append(refs, image.Split(text))
	}
	return refs
}
