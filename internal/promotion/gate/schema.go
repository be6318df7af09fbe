package gate

import (
	"fmt"
	"strings"
	"time"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
)

// Variable documents one root or field of the CEL context.
type Variable struct {
	// Path is how an expression spells it; [] stands for any item of a list or map.
	Path string
	// Type is its CEL type.
	Type string
	// Description is one line of Markdown.
	Description string
}

// Variables lists all that an expression can read, each root before its fields.
func Variables() []Variable {
	return describe("", roots)
}

func describe(prefix string, fields []field) []Variable {
	var all []Variable
	for _, f := range fields {
		path := prefix + f.name
		typ := strings.NewReplacer(typePrefix+f.name, "object", "google.protobuf.Timestamp", "timestamp").Replace(f.typ.String())
		all = append(all, Variable{Path: path, Type: typ, Description: f.doc})
		if kind := f.typ.Kind(); kind == types.ListKind || kind == types.MapKind {
			path += "[]"
		}
		all = append(all, describe(path+".", f.fields)...)
	}
	return all
}

// typePrefix keeps the names of object types apart from those of variables. An
// object's type is named after its field, so no two objects may share a name.
const typePrefix = "sluice."

// field is a root of the CEL context, or a part of one.
type field struct {
	name, doc string
	typ       *cel.Type
	// get is nil for an object, and for the fields of the items of a list or map.
	get func(*facts) any
	// present is set on an object that may be absent.
	present func(*facts) bool
	// fields belong to the object, or to each item of the list or map.
	fields []field
	// unit is set if the value follows the calendar and repeats every week.
	unit unit
	// tick is set if the value grows with time. It returns when the value should
	// next be sampled, or the zero time for never.
	tick func(*facts) time.Time
	// hasEdges is set on a root that time changes at instants which its objects give.
	hasEdges bool
	// brief, if set, stands for an item of the list where people are shown what was read.
	brief func(record) string
}

// record is an object at run time. It leaves out what is not set, and holds an
// error in place of what is not known.
type record = map[string]any

// unknown is what reading a value gives when it cannot be told. CEL carries an error
// through every operator, unless the answer does not depend on it.
type unknown struct {
	kind    unknownKind
	message string
}

type unknownKind int

const (
	// faulty needs someone to correct something.
	faulty unknownKind = iota
	// awaited is about to be known, with nobody's help.
	awaited
	// absent is not there yet, which is an ordinary reason to wait.
	absent
)

func lacking(kind unknownKind, format string, args ...any) *unknown {
	return &unknown{kind, truncate(oneLine(fmt.Sprintf(format, args...)), maxError)}
}

func (u *unknown) Error() string { return u.message }

// value is the form that a record holds. It stays an error however it is reached, by dyn() too.
func (u *unknown) value() ref.Val { return types.WrapErr(u) }

func put(r record, name string, value any) {
	if value != nil && value != "" {
		r[name] = value
	}
}

func scalar(name string, typ *cel.Type, doc string, get func(*facts) any) field {
	return field{name: name, doc: doc, typ: typ, get: get}
}

func text(name, doc string, get func(*facts) string) field {
	f := field{name: name, doc: doc, typ: cel.StringType}
	if get != nil {
		f.get = func(in *facts) any { return get(in) }
	}
	return f
}

func dictionary(name, doc string, get func(*facts) map[string]string) field {
	return scalar(name, cel.MapType(cel.StringType, cel.StringType), doc, func(in *facts) any { return get(in) })
}

func object(name, doc string, fields ...field) field {
	return field{name: name, doc: doc, typ: cel.ObjectType(typePrefix + name), fields: fields}
}

func list(name, doc string, get func(*facts) any, fields ...field) field {
	return field{name: name, doc: doc, typ: cel.ListType(cel.ObjectType(typePrefix + name)), get: get, fields: fields}
}

// keyed is a map from names to objects.
func keyed(name, doc string, get func(*facts) any, fields ...field) field {
	return field{name: name, doc: doc, typ: cel.MapType(cel.StringType, cel.ObjectType(typePrefix+name)), get: get, fields: fields}
}

func (f field) presentIf(present func(*facts) bool) field {
	f.present = present
	return f
}

func (f field) shownAs(brief func(record) string) field {
	f.brief = brief
	return f
}

func (f field) withEdges() field {
	f.hasEdges = true
	return f
}

func (f field) every(u unit) field {
	f.unit = u
	return f
}

func (f field) growing(tick func(*facts) time.Time) field {
	f.tick = tick
	return f
}

func (f *field) value(in *facts) any {
	if f.get != nil {
		return f.get(in)
	}
	if f.present != nil && !f.present(in) {
		return nil
	}
	r := make(record, len(f.fields))
	for i := range f.fields {
		put(r, f.fields[i].name, f.fields[i].value(in))
	}
	return r
}

func find(fields []field, name string) *field {
	for i := range fields {
		if fields[i].name == name {
			return &fields[i]
		}
	}
	return nil
}

func names(fields []field) []string {
	all := make([]string, len(fields))
	for i, f := range fields {
		all[i] = f.name
	}
	return all
}

// provider teaches CEL the object types of the context.
type provider struct {
	types.Provider
	objects map[string][]field
}

func (p *provider) register(fields []field) {
	for _, f := range fields {
		if len(f.fields) > 0 || f.typ.Kind() == types.StructKind {
			p.objects[typePrefix+f.name] = f.fields
			p.register(f.fields)
		}
	}
}

// FindStructType implements [types.Provider].
func (p *provider) FindStructType(name string) (*types.Type, bool) {
	if _, ok := p.objects[name]; ok {
		return types.NewTypeTypeWithParam(cel.ObjectType(name)), true
	}
	return p.Provider.FindStructType(name)
}

// FindStructFieldType implements [types.Provider]. As in a protobuf message, a
// string or object that is not set fails has() and reads as empty.
func (p *provider) FindStructFieldType(object, name string) (*types.FieldType, bool) {
	f := find(p.objects[object], name)
	if f == nil {
		return p.Provider.FindStructFieldType(object, name)
	}
	lookup := func(target any) (any, bool) {
		r, _ := target.(record)
		value, ok := r[name]
		return value, ok
	}
	return &types.FieldType{
		Type: f.typ,
		IsSet: func(target any) bool {
			_, ok := lookup(target)
			return ok
		},
		GetFrom: func(target any) (any, error) {
			if value, ok := lookup(target); ok {
				if err, unknown := value.(error); unknown {
					return nil, err
				}
				return value, nil
			}
			if f.typ == cel.StringType {
				return "", nil
			}
			if f.present != nil {
				return record{}, nil
			}
			return nil, fmt.Errorf("%s.%s is not set; test for it with has()", strings.TrimPrefix(object, typePrefix), name)
		},
	}, true
}
