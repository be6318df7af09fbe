package compat_test

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

// schema is an OpenAPI schema, as JSON decodes it.
type schema = map[string]any

// breaks lists the changes from one schema to the next that could refuse, drop or
// alter a value that the first took. A keyword that it does not know must not change.
func breaks(path string, old, next schema) (found []string) {
	if next == nil {
		return []string{path + " is gone"}
	}
	keywords := maps.Clone(old)
	maps.Copy(keywords, next)
	for _, keyword := range slices.Sorted(maps.Keys(keywords)) {
		before, after := old[keyword], next[keyword]
		if list, ok := after.([]any); ok && keyword == "x-kubernetes-validations" {
			after = slices.DeleteFunc(slices.Clone(list), func(rule any) bool {
				text := rule.(schema)["rule"].(string)
				return tiesWhatIsNew(text, old) || takesWhatWasRequired(text, old)
			})
			if len(after.([]any)) == 0 {
				after = nil
			}
		}
		switch {
		case keyword == "properties":
			fields, _ := before.(schema)
			nextFields, _ := after.(schema)
			for _, name := range slices.Sorted(maps.Keys(fields)) {
				field, _ := nextFields[name].(schema)
				found = append(found, breaks(path+"."+name, fields[name].(schema), field)...)
			}
		case isSchema(before) && isSchema(after) && (keyword == "items" || keyword == "additionalProperties"):
			found = append(found, breaks(path+"[]", before.(schema), after.(schema))...)
		case !loosens(keyword, before, after):
			found = append(found, fmt.Sprintf("%s: %s was %v, and is %v", path, keyword, before, after))
		}
	}
	return found
}

var tie = regexp.MustCompile(`^\(self\.type == '(\w+)'\) == has\(self\.(\w+)\)$`)

// tiesWhatIsNew reports whether a rule ties a type to a field, neither of which a schema took.
func tiesWhatIsNew(rule string, old schema) bool {
	match := tie.FindStringSubmatch(rule)
	fields, _ := old["properties"].(schema)
	kind, _ := fields["type"].(schema)
	return match != nil && fields[match[2]] == nil && kind["enum"] != nil && !within([]any{match[1]}, kind["enum"])
}

var either = regexp.MustCompile(`^has\(self\.(\w+)\) \|\| has\(self\.\w+\)$`)

// takesWhatWasRequired reports whether a rule is met by a field that a schema required.
func takesWhatWasRequired(rule string, old schema) bool {
	match := either.FindStringSubmatch(rule)
	return match != nil && within([]any{match[1]}, old["required"])
}

func isSchema(value any) bool {
	_, ok := value.(schema)
	return ok
}

// loosens reports whether a keyword takes all that it took before. Nil is its absence.
func loosens(keyword string, before, after any) bool {
	switch {
	case reflect.DeepEqual(before, after):
		return true
	case keyword == "required":
		return within(after, before)
	case keyword == "x-kubernetes-validations":
		return !slices.ContainsFunc(rules(after), func(rule string) bool {
			// An alternative before the old rule takes nothing away.
			return !slices.ContainsFunc(rules(before), func(old string) bool {
				return rule == old || strings.HasSuffix(rule, " || ("+old+")") && !strings.Contains(rule, "?")
			})
		})
	case keyword == "enum":
		return after == nil || before != nil && within(before, after)
	case keyword == "pattern" || keyword == "format":
		return after == nil
	case strings.HasPrefix(keyword, "max"):
		return after == nil || before != nil && after.(float64) > before.(float64)
	case strings.HasPrefix(keyword, "min"):
		return after == nil || before != nil && after.(float64) < before.(float64)
	}
	return false
}

func within(some, all any) bool {
	items, _ := some.([]any)
	others, _ := all.([]any)
	return !slices.ContainsFunc(items, func(item any) bool { return !slices.Contains(others, item) })
}

// rules leaves out the messages, which may change.
func rules(validations any) (expressions []string) {
	list, _ := validations.([]any)
	for _, validation := range list {
		expressions = append(expressions, validation.(schema)["rule"].(string))
	}
	return expressions
}

func TestBreaks(t *testing.T) {
	for why, tc := range map[string]struct{ old, next, want string }{
		"a new optional field":     {`{properties: {a: {}}}`, `{properties: {a: {}, b: {type: string}}}`, ""},
		"a wider range":            {`{minimum: 1, maxLength: 5, enum: [a]}`, `{minimum: 0, enum: [a, b]}`, ""},
		"a rule's new message":     {`{x-kubernetes-validations: [{rule: r, message: a}]}`, `{x-kubernetes-validations: [{rule: r, message: b}]}`, ""},
		"a rule's new alternative": {`{x-kubernetes-validations: [{rule: r}]}`, `{x-kubernetes-validations: [{rule: "q || (r)"}]}`, ""},
		"a rule's new condition":   {`{x-kubernetes-validations: [{rule: r}]}`, `{x-kubernetes-validations: [{rule: "q && (r)"}]}`, "x: x-kubernetes-validations was [map[rule:r]], and is [map[rule:q && (r)]]"},
		"a field no longer needed": {`{required: [a, b]}`, `{required: [a]}`, ""},
		"a field removed in lists": {`{items: {properties: {a: {}}}}`, `{items: {}}`, "x[].a is gone"},
		"another type":             {`{type: string}`, `{type: integer}`, "x: type was string, and is integer"},
		"a newly required field":   {`{}`, `{required: [a]}`, "x: required was <nil>, and is [a]"},
		"a value taken away":       {`{enum: [a, b]}`, `{enum: [a]}`, "x: enum was [a b], and is [a]"},
		"a first enum":             {`{}`, `{enum: [a]}`, "x: enum was <nil>, and is [a]"},
		"a lower limit":            {`{maxItems: 5}`, `{maxItems: 4}`, "x: maxItems was 5, and is 4"},
		"a first limit":            {`{}`, `{minLength: 1}`, "x: minLength was <nil>, and is 1"},
		"another default":          {`{default: a}`, `{default: b}`, "x: default was a, and is b"},
		"a new type's own field":   {`{properties: {type: {enum: [a]}}}`, `{properties: {type: {enum: [a, b]}}, x-kubernetes-validations: [{rule: "(self.type == 'b') == has(self.b)"}]}`, ""},
		"an old type's new field":  {`{properties: {type: {enum: [a]}}}`, `{properties: {type: {enum: [a]}}, x-kubernetes-validations: [{rule: "(self.type == 'a') == has(self.b)"}]}`, "x: x-kubernetes-validations was <nil>, and is [map[rule:(self.type == 'a') == has(self.b)]]"},
		"a new rule":               {`{}`, `{x-kubernetes-validations: [{rule: r}]}`, "x: x-kubernetes-validations was <nil>, and is [map[rule:r]]"},
	} {
		var old, next schema
		must(t, yaml.Unmarshal([]byte(tc.old), &old))
		must(t, yaml.Unmarshal([]byte(tc.next), &next))
		if got := strings.Join(breaks("x", old, next), "\n"); got != tc.want {
			t.Errorf("%s: got %q, want %q", why, got, tc.want)
		}
	}
}
