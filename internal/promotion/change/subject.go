package change

import (
	"cmp"
	"context"
	"io/fs"
	"path"
	"slices"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/manifest/image"
	"github.com/sluice-cd/sluice/internal/manifest/proof"
	"github.com/sluice-cd/sluice/internal/manifest/setimage"
	"github.com/sluice-cd/sluice/internal/remote/git"
)

const defaultTagPath = ".image.tag"

// subject returns the environment as a proof sees it. A patient one waits out a remote
// source that is away; any other does without.
func (v view) subject(ctx context.Context, files *git.Draft, patient bool) proof.Subject {
	return proof.Subject{
		Name: v.Path(),
		With: func(replaced map[string][]byte) (fs.FS, error) {
			edited := files.Fork()
			return edited, writeFiles(edited, replaced)
		},
		Read: func(edited fs.FS) (*proof.Reading, error) {
			r, err := v.read(ctx, edited.(*git.Draft))
			if err != nil {
				return nil, err
			} else if patient && r.outage != nil {
				return nil, r.outage
			}
			return r.Reading, nil
		},
		Charts:   func(edited fs.FS) ([]proof.Chart, error) { return v.chartsIn(ctx, edited.(*git.Draft)) },
		Guess:    v.guess,
		Own:      func(r *proof.Reading) []string { return v.own(files, r) },
		ByValues: v.strategy == v1alpha1.UpdateHelm,
		Aimed:    v.aimed,
		Entries:  v.entries(files),
	}
}

// guess sets images by the structure that the strategy knows.
func (v view) guess(files fs.FS, images []image.Ref) (setimage.Result, error) {
	switch dir := v.env.Dir(); v.strategy {
	case v1alpha1.UpdateHelm:
		helm := helmOf(v.env)
		values := setimage.HelmValues{File: valuesFile(v.env), TagPath: cmp.Or(helm.ImagePathTemplate, defaultTagPath)}
		for _, img := range helm.Images {
			values.Images = append(values.Images, setimage.HelmImage(img))
		}
		return setimage.Helm(files, values, images)
	case v1alpha1.UpdateYAML:
		return setimage.Plain(files, dir, images)
	default:
		return setimage.Kustomize(files, dir, images, func() ([]string, error) {
			ctx, cancel := fetchContext()
			defer cancel()
			return v.workspace(files).KustomizeRepositories(ctx, dir)
		})
	}
}

// aimed reports whether the Pipeline says where in the values an image goes.
func (v view) aimed(ref image.Ref) bool {
	helm := helmOf(v.env)
	if v.strategy != v1alpha1.UpdateHelm {
		return false
	} else if len(helm.Images) == 0 {
		return cmp.Or(helm.ImagePathTemplate, defaultTagPath) != defaultTagPath
	}
	return slices.ContainsFunc(helm.Images, func(listed v1alpha1.HelmImage) bool { return image.Split(listed.Repository).Name() == ref.Name() })
}

// own returns the files that are the environment's to change: its values file, or else those
// that are read in its folder. A chart that is kept there is not.
func (v view) own(files fs.FS, r *proof.Reading) []string {
	if v.strategy == v1alpha1.UpdateHelm {
		return []string{valuesFile(v.env)}
	}
	return slices.DeleteFunc(v.inFolder(files, r.Files), func(name string) bool {
		return slices.ContainsFunc(r.Files, func(other string) bool {
			return path.Base(other) == "Chart.yaml" && within(name, path.Dir(other))
		})
	})
}

// entries returns update.edits, each with its file from the repository's root.
func (v view) entries(files fs.FS) (entries []setimage.Entry) {
	for _, edit := range v.env.Update.Edits {
		entry := setimage.Entry(edit)
		entry.File = path.Join(v.env.Dir(), edit.File)
		if _, err := fs.Stat(files, entry.File); err != nil {
			if _, err := fs.Stat(files, path.Clean(edit.File)); err == nil {
				entry.File = path.Clean(edit.File)
			}
		}
		entries = append(entries, entry)
	}
	return entries
}
