package render

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Plain returns the objects in the .yaml, .yml and .json files below dir, in
// the order of their paths, with Lists flattened. It skips hidden files and
// folders, Helm charts in folders below dir, and documents that are not meant
// for a cluster. A file that does not parse is an error.
func Plain(fsys fs.FS, dir string) ([]*unstructured.Unstructured, error) {
	repo := newRepository(fsys)
	files, err := repo.walk(dir, func(relative string, info fs.FileInfo) bool {
		return repo.plainSkips(path.Join(dir, relative), info.IsDir())
	})
	if err != nil {
		return nil, err
	}
	var objects []*unstructured.Unstructured
	for _, file := range files {
		found, err := repo.objectsIn(path.Join(dir, file))
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	return objects, nil
}

// File is [Plain] for one file.
func File(fsys fs.FS, name string) ([]*unstructured.Unstructured, error) {
	return newRepository(fsys).objectsIn(name)
}

func (r *repository) objectsIn(file string) ([]*unstructured.Unstructured, error) {
	data, err := r.readText(file)
	if err != nil {
		return nil, err
	}
	return decode(file, data, isOtherYAML)
}

// PlainSkips reports whether [Plain] passes over a file or folder that it meets.
func PlainSkips(fsys fs.FS, name string, folder bool) bool {
	return newRepository(fsys).plainSkips(name, folder)
}

func (r *repository) plainSkips(name string, folder bool) bool {
	switch {
	case strings.HasPrefix(path.Base(name), "."):
		return true
	case folder:
		_, _, err := r.resolve(path.Join(name, chartFile))
		return err == nil
	default:
		return !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name)))
	}
}

// isOtherYAML tells values files and the configuration of tools from objects.
// An object with a mistake in it must not pass for one of those: it would be
// left out in silence, and then pruned.
func isOtherYAML(document any) bool {
	fields, ok := document.(map[string]any)
	if !ok {
		return true
	}
	object := &unstructured.Unstructured{Object: fields}
	gvk := object.GroupVersionKind()
	switch {
	case gvk.Group == "kustomize.config.k8s.io", object.GetAnnotations()["config.kubernetes.io/local-config"] == "true":
		return true
	case fields["apiVersion"] == nil && fields["kind"] == nil:
		return true
	case fields["apiVersion"] == nil || fields["kind"] == nil:
		return fields["metadata"] == nil
	default:
		return fields["metadata"] == nil && fields["spec"] == nil && !isList(object) && !builtinKinds().Recognizes(gvk)
	}
}
