package world

import (
	"encoding/base64"
	"encoding/json"
	"reflect"
	"regexp"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// Mismatch is a field that does not fit its Go type.
type Mismatch struct {
	Field Field
	// Want describes the right type. It is empty for an unknown key.
	Want string
	// Key is the unknown key, and Known are those that the type has.
	Key   string
	Known []string
	// Deferred marks a value that is not wrong, only not known yet.
	Deferred bool
}

var variable = regexp.MustCompile(`\$[{(]|\$[A-Z_]{2}|\{\{|^ENC\[`)

// Deferred reports whether text is replaced before it is applied: a variable of Flux,
// envsubst or Kustomize, a template, or what SOPS has encrypted.
func Deferred(text string) bool {
	return strings.ContainsAny(text, "${[") && variable.MatchString(text)
}

// Decode fills a Kubernetes type from the field. Unlike a JSON decoder it goes
// on past what does not fit, and returns all of that.
func (f Field) Decode(into any) []Mismatch {
	var d decoder
	d.value(f, reflect.ValueOf(into).Elem())
	return d.mismatches
}

type decoder struct{ mismatches []Mismatch }

func (d *decoder) value(f Field, v reflect.Value) {
	if !f.Exists() {
		return
	}
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	// A placeholder takes its type when it is filled in. Text that is one of a few
	// words, which has a type of its own, decides what other fields may hold.
	want := d.fill(f, v)
	if v.Type() != reflect.TypeFor[string]() && Deferred(f.Text()) {
		d.mismatches = append(d.mismatches, Mismatch{Field: f, Deferred: true})
	} else if want != "" {
		d.mismatches = append(d.mismatches, Mismatch{Field: f, Want: want})
	}
}

// fill returns what the value should have been, if it does not fit.
func (d *decoder) fill(f Field, v reflect.Value) string {
	if custom, ok := v.Addr().Interface().(json.Unmarshaler); ok {
		// Rounding a number with a huge exponent would take for ever.
		if _, exponent, _ := strings.Cut(strings.ToLower(f.Text()), "e"); len(exponent) > 3 && v.Type() == reflect.TypeFor[resource.Quantity]() {
			return "a valid Quantity"
		}
		if data, err := json.Marshal(f.Value()); err != nil || custom.UnmarshalJSON(data) != nil {
			return "a valid " + v.Type().Name()
		}
		return ""
	}
	switch v.Kind() {
	case reflect.Struct, reflect.Map:
		if !f.node.Is(yamldoc.Mapping) {
			return "a mapping"
		}
		d.mapping(f, v)
	case reflect.Slice:
		return d.list(f, v)
	case reflect.String:
		_, ok := f.Value().(string)
		v.SetString(f.Text())
		return unless(ok, "a string")
	case reflect.Bool:
		v.SetBool(f.True())
		return unless(f.True() || f.False(), "true or false")
	case reflect.Int, reflect.Int32, reflect.Int64:
		n, ok := f.Int()
		if ok && v.OverflowInt(n) {
			return "a smaller number"
		}
		v.SetInt(n)
		return unless(ok, "a whole number")
	}
	return ""
}

func unless(fits bool, want string) string {
	if fits {
		return ""
	}
	return want
}

func (d *decoder) list(f Field, v reflect.Value) string {
	if v.Type().Elem().Kind() == reflect.Uint8 {
		data, err := base64.StdEncoding.DecodeString(f.Text())
		v.SetBytes(data)
		_, isText := f.Value().(string)
		return unless(err == nil && isText, "base64 text")
	}
	if !f.node.Is(yamldoc.Sequence) {
		return "a list"
	}
	v.Set(reflect.MakeSlice(v.Type(), f.Len(), f.Len()))
	for i, item := range f.Items() {
		d.value(item, v.Index(i))
	}
	return ""
}

func (d *decoder) mapping(f Field, v reflect.Value) {
	if v.Kind() == reflect.Map {
		v.Set(reflect.MakeMap(v.Type()))
		for key, value := range f.Entries() {
			element := reflect.New(v.Type().Elem()).Elem()
			d.value(value, element)
			v.SetMapIndex(reflect.ValueOf(key).Convert(v.Type().Key()), element)
		}
		return
	}
	fields := fieldsOf(v.Type())
	for key, value := range f.Entries() {
		if index, ok := fields.index[key]; ok {
			d.value(value, v.FieldByIndex(index))
		} else {
			d.mismatches = append(d.mismatches, Mismatch{Field: value, Key: key, Known: fields.names})
		}
	}
}

// structFields are a struct's fields by their names in JSON.
type structFields struct {
	names []string
	index map[string][]int
}

var knownStructs sync.Map

func fieldsOf(t reflect.Type) *structFields {
	if known, ok := knownStructs.Load(t); ok {
		return known.(*structFields)
	}
	fields := &structFields{index: map[string][]int{}}
	add := func(name string, index ...int) {
		fields.names, fields.index[name] = append(fields.names, name), index
	}
	for i := range t.NumField() {
		field := t.Field(i)
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case name == "" && field.Anonymous && field.Type.Kind() == reflect.Struct:
			inner := fieldsOf(field.Type)
			for _, name := range inner.names {
				add(name, append([]int{i}, inner.index[name]...)...)
			}
		case name != "" && name != "-":
			add(name, i)
		}
	}
	knownStructs.Store(t, fields)
	return fields
}
