package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

type schema = apiextensionsv1.JSONSchemaProps

const (
	// fewFields is how many an object may have and still be spelt out wherever it occurs.
	fewFields = 3
	// statusDepth is how many levels are shown of what Sluice writes. The Go types have the rest.
	statusDepth = 2
)

// place is where an object's fields were first described.
type place struct{ kind, path string }

// section builds the tables of one kind.
type section struct {
	kind string
	// seen is keyed by the fields' schemas, and is shared by all kinds.
	seen        map[string]place
	part        string
	rows, rules []string
}

func (s *section) write(root *schema) string {
	var text strings.Builder
	s.noteRules("", root)
	for _, s.part = range []string{"spec", "record", "status"} {
		part, found := root.Properties[s.part]
		if !found {
			continue
		}
		s.rows = nil
		s.noteRules(s.part, &part)
		if s.walk("", &part); len(s.rows) > 0 {
			_, _ = fmt.Fprintf(&text, "\n| Field of `%s` | Value | Meaning |\n|---|---|---|\n%s", s.part, strings.Join(s.rows, ""))
		}
	}
	if len(s.rules) > 0 {
		text.WriteString("\nThe API server also checks these rules:\n\n" + strings.Join(s.rules, ""))
	}
	return text.String()
}

// walk adds a row for each field of an object, the required ones first.
func (s *section) walk(prefix string, object *schema) {
	optional := slices.DeleteFunc(slices.Sorted(maps.Keys(object.Properties)), func(name string) bool { return slices.Contains(object.Required, name) })
	for _, name := range slices.Concat(object.Required, optional) {
		// Every kind has these, and the page of concepts explains them.
		if s.part == "status" && prefix == "" && (name == "conditions" || name == "observedGeneration") {
			continue
		}
		field := object.Properties[name]
		s.add(prefix+name, name, &field, s.part == "spec" && slices.Contains(object.Required, name))
	}
}

func (s *section) add(path, name string, field *schema, required bool) {
	inner, innerPath := field, path
	if field.Items != nil {
		inner, innerPath = field.Items.Schema, path+"[]"
	} else if field.AdditionalProperties != nil && field.AdditionalProperties.Schema != nil {
		inner, innerPath = field.AdditionalProperties.Schema, path+".NAME"
	}
	row := func(path, more string) {
		s.rows = append(s.rows, fmt.Sprintf("| `%s` | %s | %s |\n", path, valueOf(field, required), strings.TrimSpace(meaningOf(name, field)+more)))
	}
	if s.noteRules(s.part+"."+path, field); isSelector(inner) {
		row(path, "")
		return
	}
	if s.part != "spec" && strings.Count(innerPath, ".") >= statusDepth-1 {
		row(path, "")
		return
	}
	if first, repeated := s.firstPlace(innerPath, inner); repeated {
		row(path, " Its fields are those of "+first+".")
		return
	}
	if inner != field {
		s.noteRules(s.part+"."+innerPath, inner)
	}
	if row(path, ""); !isReference(inner) {
		s.walk(innerPath+".", inner)
	}
}

// firstPlace says where the same fields are described already, or notes that they are here.
func (s *section) firstPlace(path string, object *schema) (text string, repeated bool) {
	if len(object.Properties) <= fewFields {
		return "", false
	}
	key, _ := json.Marshal(object.Properties) // They were read from YAML.
	first, repeated := s.seen[string(key)]
	switch {
	case !repeated:
		s.seen[string(key)] = place{s.kind, s.part + "." + path}
		return "", false
	case first.kind == s.kind:
		return "`" + first.path + "`", true
	}
	return fmt.Sprintf("`%s` in a [%s](%s#fields)", first.path, first.kind, pageOf(first.kind)), true
}

// noteRules keeps the messages of the rules on what users write.
func (s *section) noteRules(path string, field *schema) {
	if path != "" && s.part != "spec" {
		return
	}
	if path != "" {
		path = "`" + path + "`: "
	}
	for _, rule := range field.XValidations {
		if line := "- " + path + escape(rule.Message) + "\n"; rule.Message != "" && !slices.Contains(s.rules, line) {
			s.rules = append(s.rules, line)
		}
	}
}
