package render

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"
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
	repo := newRepository(fsys)
	root, err := repo.folder(dir)
	if err != nil {
		return nil, err
	}
	sources := &survey{repo: repo, finished: map[visit]bool{}}
	if err := sources.folder(root, false); err != nil {
		return nil, err
	}
	if err := trackOrigins(sources, root); err != nil {
		return nil, err
	}
	built, err := build(repo, root, sources.customSchema)
	if err != nil {
		return nil, fmt.Errorf("%s: %s", root, strings.ReplaceAll(err.Error(), mountPoint+"/", ""))
	}
	outputs := make([]Output, built.Size())
	for i, resource := range built.Resources() {
		// An object whose annotations a patch replaced has no origin left.
		if origin, err := resource.GetOrigin(); err == nil && origin != nil {
			outputs[i].Source = path.Join(root, cmp.Or(origin.Path, origin.ConfiguredIn))
		}
		if err = resource.SetOrigin(nil); err == nil {
			outputs[i].Data, err = resource.MarshalJSON()
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %s %s: %w", root, resource.GetKind(), resource.GetName(), err)
		}
	}
	return outputs, nil
}

// trackOrigins changes the kustomization that the build will read, since
// Kustomize takes the request from nowhere else.
func trackOrigins(sources *survey, dir string) error {
	file, k, err := sources.load(dir)
	if err != nil {
		return err
	}
	resolved, err := sources.repo.follow(file)
	if err != nil {
		return inFile(file, err)
	}
	k.BuildMetadata = append(k.BuildMetadata, types.OriginAnnotations)
	if sources.repo.content[resolved], err = yaml.Marshal(k); err != nil {
		return inFile(file, err)
	}
	return nil
}

// Resolve returns the path of a file or folder without symbolic links, and
// refuses one that leaves the repository.
func Resolve(fsys fs.FS, name string) (string, fs.FileInfo, error) {
	return newRepository(fsys).resolve(name)
}

// IsRemote reports whether Kustomize would fetch a resource or component.
func IsRemote(entry string) bool {
	return isURL(entry) || gitAddress.MatchString(entry)
}
