package main

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

var escape = strings.NewReplacer("|", `\|`, "<", `\<`, "*", `\*`, "[", `\[`).Replace

func isSelector(object *schema) bool {
	_, found := object.Properties["matchExpressions"]
	return found
}

// isReference reports whether an object has a name and nothing else.
func isReference(object *schema) bool {
	_, found := object.Properties["name"]
	return found && len(object.Properties) == 1
}

// meaningOf turns a Go comment, which starts with the field's name, into a table's cell.
func meaningOf(name string, field *schema) string {
	words := strings.Fields(field.Description)
	if len(words) > 2 && strings.EqualFold(words[0], name) {
		if words = words[1:]; words[0] == "is" || words[0] == "are" {
			words = words[1:]
		}
		// A value that the user is to write keeps its spelling.
		first := strings.TrimRight(words[0], ",.:")
		isValue := slices.ContainsFunc(field.Enum, func(value apiextensionsv1.JSON) bool { return literal(value) == first })
		if !isValue && !strings.ContainsFunc(first, func(r rune) bool { return !unicode.IsLower(r) }) {
			words[0] = strings.ToUpper(words[0][:1]) + words[0][1:]
		}
	}
	return escape(strings.Join(words, " "))
}

// valueOf says what a field takes, and what holds if it is left out.
func valueOf(field *schema, required bool) string {
	text := typeOf(field)
	switch {
	case field.Default != nil && field.Type != "object":
		text += "; default `" + literal(*field.Default) + "`"
	case required:
		text += "; required"
	}
	return text
}

func typeOf(field *schema) string {
	switch {
	case len(field.Enum) > 0:
		var values []string
		for _, value := range field.Enum {
			values = append(values, "`"+literal(value)+"`")
		}
		return strings.Join(values, ", ")
	case field.Items != nil:
		return "list" + span(field.MinItems, field.MaxItems) + ofItems(field.Items.Schema)
	case field.AdditionalProperties != nil && field.AdditionalProperties.Schema != nil:
		return "map" + span(field.MinProperties, field.MaxProperties) + ofItems(field.AdditionalProperties.Schema)
	case isSelector(field):
		return "label selector"
	case isReference(field):
		return "`{name: …}`"
	case field.XIntOrString:
		return "quantity"
	case field.Format == "date-time":
		return "time"
	case strings.Contains(field.Pattern, "(ms|s|m|h)") || strings.Contains(field.Pattern, "[smh]"):
		return "duration"
	case field.Type == "string":
		return "text" + span(nil, field.MaxLength)
	case field.Type == "":
		return "any"
	}
	return field.Type + span(field.Minimum, field.Maximum)
}

// ofItems says what a list or a map holds, unless their fields get rows of their own.
func ofItems(item *schema) string {
	if len(item.Properties) > 0 {
		return ""
	}
	return " of " + typeOf(item)
}

// span gives the bounds of a length or a number.
func span[N int64 | float64](least, most *N) string {
	switch {
	case least != nil && most != nil:
		return fmt.Sprintf(" (%d to %d)", int64(*least), int64(*most))
	case least != nil:
		return fmt.Sprintf(" (%d or more)", int64(*least))
	case most != nil:
		return fmt.Sprintf(" (up to %d)", int64(*most))
	}
	return ""
}

func literal(value apiextensionsv1.JSON) string { return strings.Trim(string(value.Raw), `"`) }
