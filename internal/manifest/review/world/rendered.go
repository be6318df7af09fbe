package world

import (
	"encoding/json"
	"io/fs"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Of returns a world of objects that have been rendered already. Their places mean nothing.
func Of(fsys fs.FS, objects []*unstructured.Unstructured) (*World, error) {
	l := &loader{World: &World{files: newFiles(fsys)}}
	unit := &Unit{}
	for _, object := range objects {
		data, err := json.Marshal(object.Object)
		if err != nil {
			return nil, err
		}
		f := parseFile("", data)
		if f.err != nil {
			return nil, f.err
		}
		l.Objects = append(l.Objects, l.objectsIn(f.yaml.Documents[0].Root, f.name, unit, written{file: f})...)
	}
	l.buildIndex()
	return l.World, nil
}
