package render

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"

	"sigs.k8s.io/kustomize/api/types"
)

// Output is rendered YAML or JSON, and where it came from.
type Output struct {
	// Source is the template, the resource's file, or the file that configures its generator.
	Source string
	Data   []byte
}

// KustomizeOutput builds dir as [Kustomize] does, and returns each object with
// the file in which it began.
func KustomizeOutput(fsys fs.FS, dir string) ([]Output, error) {
	return kustomizeOutput(fsys, dir, func(k *types.Kustomization) {
		k.BuildMetadata = append(k.BuildMetadata, types.OriginAnnotations)
	})
}

// KustomizeUntraced is [KustomizeOutput] without the files, and takes about half the time.
func KustomizeUntraced(fsys fs.FS, dir string) ([]Output, error) {
	return kustomizeOutput(fsys, dir, nil)
}

func kustomizeOutput(fsys fs.FS, dir string, amend func(*types.Kustomization)) ([]Output, error) {
	sources, built, err := kustomize(fsys, dir, amend)
	if err != nil {
		return nil, err
	}
	outputs := make([]Output, built.Size())
	for i, resource := range built.Resources() {
		// An object whose annotations a patch replaced has no origin left.
		if origin, err := resource.GetOrigin(); err == nil && origin != nil {
			outputs[i].Source = sources.configuring(path.Join(sources.root, cmp.Or(origin.Path, origin.ConfiguredIn)))
		}
		if err = resource.SetOrigin(nil); err == nil {
			outputs[i].Data, err = resource.MarshalJSON()
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %s %s: %w", sources.root, resource.GetKind(), resource.GetName(), err)
		}
	}
	return outputs, nil
}

// ReadOverlay opens every file that a build of dir would, and builds nothing.
func ReadOverlay(fsys fs.FS, dir string) { _, _ = surveyOverlay(newRepository(fsys), dir) }

// ReadChart opens every file of a chart and of its dependencies, and runs no template.
func ReadChart(fsys fs.FS, dir string) { _, _ = loadChart(newRepository(fsys), dir, nil) }

// Resolve returns the path of a file or folder without symbolic links, and
// refuses one that leaves the repository.
func Resolve(fsys fs.FS, name string) (string, fs.FileInfo, error) {
	return newRepository(fsys).resolve(name)
}

// ReadText returns a file as a rendering reads it: through links, and in UTF-8.
func ReadText(fsys fs.FS, name string) ([]byte, error) {
	return newRepository(fsys).readText(name)
}

// IsRemote reports whether Kustomize would fetch a resource or component.
func IsRemote(entry string) bool {
	return isURL(entry) || gitAddress.MatchString(entry)
}
