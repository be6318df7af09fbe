package crd

import (
	_ "embed"
	"encoding/json"
	"strconv"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// outline describes the kinds of Flux and Argo CD. hack/kinds.sh writes it, and ./generate says how it reads.
//
//go:embed known.txt
var outline string

// Known returns the kinds of Flux and Argo CD, each compiled on first use. They have
// the fields, types, defaults and limits of those projects' APIs, and no CEL rules.
var Known = sync.OnceValue(func() map[schema.GroupVersionKind]func() (*Kind, error) {
	sections := strings.Split(outline, "\n\n")
	known, shapes := map[schema.GroupVersionKind]func() (*Kind, error){}, strings.Split(sections[2], "\n")
	for line := range strings.Lines(sections[1]) {
		words := strings.Fields(line)
		known[schema.FromAPIVersionAndKind(words[0], words[1])] = sync.OnceValues(func() (*Kind, error) {
			root, err := expand(shapes, words[2], map[string]*apiextensionsv1.JSONSchemaProps{})
			if err != nil {
				return nil, err
			}
			kind, err := New(root)
			if err == nil {
				kind.Namespaced, kind.known = true, words[1]
			}
			return kind, err
		})
	}
	return known
})

// expand returns a shape with all that is below it.
func expand(shapes []string, number string, done map[string]*apiextensionsv1.JSONSchemaProps) (*apiextensionsv1.JSONSchemaProps, error) {
	if props := done[number]; props != nil {
		return props, nil
	}
	i, err := strconv.Atoi(number)
	if err != nil {
		return nil, err
	}
	own, children, _ := strings.Cut(shapes[i], "\t")
	props := &apiextensionsv1.JSONSchemaProps{Properties: map[string]apiextensionsv1.JSONSchemaProps{}}
	if err := json.Unmarshal([]byte(own), props); err != nil {
		return nil, err
	}
	for entry := range strings.FieldsSeq(children) {
		name, number, _ := strings.Cut(entry, "=")
		switch child, err := expand(shapes, number, done); {
		case err != nil:
			return nil, err
		case name == "[]":
			props.Items = &apiextensionsv1.JSONSchemaPropsOrArray{Schema: child}
		case name == "*":
			props.AdditionalProperties = &apiextensionsv1.JSONSchemaPropsOrBool{Allows: true, Schema: child}
		default:
			props.Properties[name] = *child
		}
	}
	done[number] = props
	return props, nil
}
