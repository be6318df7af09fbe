package render

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	yamlv2 "go.yaml.in/yaml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

func toUTF8(data []byte) ([]byte, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return data, err
}

// decode returns the objects in a file. Documents for which foreign is true
// are left out; any other must be an object or a List of them.
func decode(file string, data []byte, foreign func(document any) bool) ([]*unstructured.Unstructured, error) {
	documents, err := parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	var objects []*unstructured.Unstructured
	for i, document := range documents {
		if foreign(document) {
			continue
		}
		if objects, err = appendObjects(objects, document); err != nil {
			return nil, fmt.Errorf("%s: document %d: %w", file, i+1, err)
		}
	}
	return objects, nil
}

// parse reads values as kubectl does: by YAML 1.1, into the types of JSON.
func parse(data []byte) ([]any, error) {
	if json.Valid(data) {
		var document any
		err := utiljson.Unmarshal(data, &document)
		return []any{document}, err
	}
	var documents []any
	// One decoder for the whole file makes errors count lines from its top.
	for decoder := yamlv2.NewDecoder(bytes.NewReader(data)); ; {
		var document any
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if err == nil {
			document, err = toJSONTypes(document)
		}
		if err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
}

func toJSONTypes(document any) (any, error) {
	data, err := yamlv2.Marshal(document)
	if err != nil {
		return nil, err
	}
	if data, err = yaml.YAMLToJSON(data); err != nil {
		return nil, err
	}
	var converted any
	err = utiljson.Unmarshal(data, &converted)
	return converted, err
}

func appendObjects(objects []*unstructured.Unstructured, document any) ([]*unstructured.Unstructured, error) {
	fields, ok := document.(map[string]any)
	if !ok {
		return nil, errors.New("not a Kubernetes object")
	}
	object := &unstructured.Unstructured{Object: fields}
	switch {
	case isList(object):
		return appendItems(objects, object)
	case object.GetKind() == "":
		return nil, errors.New("kind is missing")
	case object.GetAPIVersion() == "":
		return nil, fmt.Errorf("%s has no apiVersion", object.GetKind())
	case object.GetName() == "":
		return nil, fmt.Errorf("%s needs a metadata.name that is a string", object.GetKind())
	}
	return append(objects, object), nil
}

func isList(object *unstructured.Unstructured) bool {
	_, hasItems := object.Object["items"]
	return hasItems && strings.HasSuffix(object.GetKind(), "List")
}

func appendItems(objects []*unstructured.Unstructured, list *unstructured.Unstructured) ([]*unstructured.Unstructured, error) {
	items, ok := list.Object["items"].([]any)
	if !ok && list.Object["items"] != nil {
		return nil, errors.New("items is not a list")
	}
	for i, item := range items {
		// The items of a typed list, such as a RoleList, need not repeat their type.
		if fields, ok := item.(map[string]any); ok && fields["kind"] == nil && fields["apiVersion"] == nil {
			fields["kind"], fields["apiVersion"] = strings.TrimSuffix(list.GetKind(), "List"), list.GetAPIVersion()
		}
		var err error
		if objects, err = appendObjects(objects, item); err != nil {
			return nil, fmt.Errorf("items[%d]: %w", i, err)
		}
	}
	return objects, nil
}

func isEmpty(document any) bool {
	fields, ok := document.(map[string]any)
	return document == nil || ok && len(fields) == 0
}
