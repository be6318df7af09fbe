package crd

import (
	"math"
	"reflect"
	"regexp"
	"slices"
	"sync"
	"unicode/utf8"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// plain goes through a value that only has to meet the commonest rules, and notes the
// required fields that it lacks. The server's validator builds itself anew for every
// field of every object, and is left for the values of which plain is not sure.
type plain struct {
	missing field.ErrorList
	// patterns are those of the kind, compiled.
	patterns *sync.Map
	// way leads to the value at hand.
	way []step
}

// step is a key, or else an index.
type step struct {
	key   string
	index int
}

const noIndex = -1

var noLimits structural.ValueValidation

// below is sure for a value that is a step further down.
func (p *plain) below(to step, value any, s structural.Structural) bool {
	p.way = append(p.way, to)
	sure := p.sure(value, s)
	p.way = p.way[:len(p.way)-1]
	return sure
}

func (p *plain) path() (path *field.Path) {
	for _, to := range p.way {
		if to.index == noIndex {
			path = path.Child(to.key)
		} else {
			path = path.Index(to.index)
		}
	}
	return path
}

// intOrString is how schemas spell out x-kubernetes-int-or-string.
var intOrString = []structural.NestedValueValidation{{ForbiddenGenerics: structural.Generic{Type: "integer"}}, {ForbiddenGenerics: structural.Generic{Type: "string"}}}

// sure reports whether nothing else is wrong with a value.
func (p *plain) sure(value any, s structural.Structural) bool {
	limits := s.ValueValidation
	if limits == nil {
		limits = &noLimits
	}
	alternatives := len(limits.AnyOf) > 0 && (!s.XIntOrString || !reflect.DeepEqual(limits.AnyOf, intOrString))
	if alternatives || len(limits.AllOf)+len(limits.OneOf) > 0 || limits.Not != nil || limits.MultipleOf != nil || limits.UniqueItems ||
		len(limits.Enum) > 0 && !slices.ContainsFunc(limits.Enum, func(allowed structural.JSON) bool { return reflect.DeepEqual(allowed.Object, value) }) {
		return false
	}
	switch value := value.(type) {
	case map[string]any:
		return (s.Type == "object" || s.Type == "" && !s.XIntOrString) && within(len(value), limits.MinProperties, limits.MaxProperties) && p.mapping(value, s.Properties, s.AdditionalProperties, limits.Required)
	case []any:
		if s.Type != "array" || s.Items == nil || !within(len(value), limits.MinItems, limits.MaxItems) {
			return false
		}
		for i, item := range value {
			if !p.below(step{index: i}, item, *s.Items) {
				return false
			}
		}
		return true
	case string:
		return (s.Type == "string" || s.XIntOrString) && limits.Format == "" && within(utf8.RuneCountInString(value), limits.MinLength, limits.MaxLength) && p.matches(limits.Pattern, value)
	case int64:
		return (s.Type == "integer" || s.XIntOrString) && value == int64(int32(value)) && !limits.ExclusiveMinimum && !limits.ExclusiveMaximum &&
			(limits.Minimum == nil || float64(value) >= math.Ceil(*limits.Minimum)) && (limits.Maximum == nil || float64(value) <= math.Floor(*limits.Maximum))
	case bool:
		return s.Type == "boolean"
	}
	return false
}

func (p *plain) mapping(value map[string]any, properties map[string]structural.Structural, others *structural.StructuralOrBool, required []string) bool {
	for _, name := range required {
		if _, has := value[name]; !has {
			p.missing = append(p.missing, field.Required(p.path().Child(name), ""))
		}
	}
	for name, child := range value {
		schema, named := properties[name]
		if !named && others != nil {
			if others.Structural == nil {
				return false
			}
			schema, named = *others.Structural, true
		}
		if named && !p.below(step{name, noIndex}, child, schema) {
			return false
		}
	}
	return true
}

func within(n int, least, most *int64) bool {
	return (least == nil || int64(n) >= *least) && (most == nil || int64(n) <= *most)
}

func (p *plain) matches(pattern, text string) bool {
	if pattern == "" {
		return true
	}
	known, compiled := p.patterns.Load(pattern)
	if !compiled {
		expression, err := regexp.Compile(pattern)
		if err != nil {
			return false
		}
		known, _ = p.patterns.LoadOrStore(pattern, expression)
	}
	return known.(*regexp.Regexp).MatchString(text)
}
