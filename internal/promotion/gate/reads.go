package gate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

// The caps on [Result.Values], which end up in a status.
const (
	maxValues      = 32
	maxValueLength = 256
)

// read is one place where an expression reads the context: a root and all the
// fields and constant keys that follow it.
type read struct {
	name string
	root *field
	keys []ref.Val
	// field is the last declared field on the way.
	field *field
	node  ast.NavigableExpr
}

func findReads(tree *ast.AST) []read {
	var reads []read
	for _, node := range ast.MatchDescendants(ast.NavigateAST(tree), ast.KindMatcher(ast.IdentKind)) {
		name := node.AsIdent()
		if name != "" && name[0] == '.' {
			name = name[1:]
		}
		// The type tells a root from a loop variable of the same name.
		if root := find(roots, name); root != nil && node.Type().IsExactType(root.typ) {
			r := read{name: name, root: root, field: root, node: node}
			for r.extend() {
			}
			reads = append(reads, r)
		}
	}
	return reads
}

// narrowRoots returns the roots without the fields that no read reaches. A search through
// time evaluates a gate dozens of times, and building a whole root would be most of that work.
func narrowRoots(reads []read) []field {
	narrow := slices.Clone(roots)
	for i, root := range narrow {
		narrow[i].fields = slices.DeleteFunc(slices.Clone(root.fields), func(f field) bool {
			return !slices.ContainsFunc(reads, func(r read) bool {
				return r.root.name == root.name && (len(r.keys) == 0 || r.keys[0] == types.String(f.name))
			})
		})
	}
	return narrow
}

// ReadsReviews reports whether a rule may read the reviews of the release's change to an
// environment. One that works out the environment's name may. One that does not compile does not.
func ReadsReviews(rule v1alpha1.GateRule, env string) bool {
	p, err := compiled(rule)
	return err == nil && slices.ContainsFunc(p.reads, func(r read) bool {
		return r.root.name == "bundle" && len(r.keys) > 0 && r.keys[0] == types.String("pr") && (len(r.keys) == 1 || r.keys[1] == ownEnvironment || r.keys[1] == types.String(env))
	})
}

// ownEnvironment is the key environment.name. No environment has this name.
var ownEnvironment ref.Val = types.String("@environment")

func isEnvironmentName(e ast.Expr) bool {
	return e.Kind() == ast.SelectKind && e.AsSelect().FieldName() == "name" && e.AsSelect().Operand().AsIdent() == "environment"
}

// extend takes in the field or constant key that follows, if one does.
func (r *read) extend() bool {
	parent, ok := r.node.Parent()
	if !ok {
		return false
	}
	var key ref.Val
	switch call := parent.AsCall(); {
	case parent.Kind() == ast.SelectKind:
		key = types.String(parent.AsSelect().FieldName())
		r.name += "." + parent.AsSelect().FieldName()
	case call.FunctionName() == operators.Index && (r.root.name == pipelinesRoot || r.name == "bundle.pr") && isEnvironmentName(call.Args()[1]):
		key = ownEnvironment
		r.name += "[environment.name]"
	case len(call.Args()) != 2 || call.Args()[1].Kind() != ast.LiteralKind:
		return false
	case call.FunctionName() == operators.OptSelect:
		key = call.Args()[1].AsLiteral()
		r.name += "." + string(key.(types.String))
	case call.FunctionName() == operators.Index || call.FunctionName() == operators.OptIndex:
		key = call.Args()[1].AsLiteral()
		r.name += "[" + types.Format(key) + "]"
	default:
		return false
	}
	if name, ok := key.(types.String); ok {
		if child := find(r.field.fields, string(name)); child != nil {
			r.field = child
		}
	}
	r.keys, r.node = append(r.keys, key), parent
	return true
}

// value gives null for a missing key, and for a field with no empty value.
func (r *read) value(e *evaluation) ref.Val {
	root, _ := e.ResolveName(r.root.name)
	value := types.DefaultTypeAdapter.NativeToValue(root)
	for i, key := range r.keys {
		if key == ownEnvironment {
			key = types.String(e.Environment.Name)
		}
		container, ok := value.(traits.Indexer)
		if !ok {
			return types.NullValue
		}
		if value = container.Get(key); !types.IsError(value) {
			continue
		}
		if i == len(r.keys)-1 && r.field.typ == types.StringType && r.root.name != metricsRoot && r.root.name != pipelinesRoot {
			return types.String("")
		}
		return types.NullValue
	}
	return value
}

// shown returns the value in CEL's notation, with a line of text for each item of a list that has one.
func (r *read) shown(e *evaluation) string {
	value := r.value(e)
	items, ok := value.Value().([]any)
	if !ok || r.field.brief == nil {
		return types.Format(value)
	}
	var texts []string
	for i, item := range items {
		text := types.Format(types.String(truncate(r.field.brief(item.(record)), maxValueLength/2)))
		if i > 0 && len(strings.Join(texts, ", "))+len(text) > maxValueLength-len(`[, , "and 1000 more"]`) {
			texts = append(texts, fmt.Sprintf(`"and %d more"`, len(items)-i))
			break
		}
		texts = append(texts, text)
	}
	return "[" + strings.Join(texts, ", ") + "]"
}

func (p *program) values(e *evaluation) []v1alpha1.GateValue {
	byName := map[string]string{}
	for name, value := range e.windows {
		byName[name] = types.Format(value)
	}
	for i := range p.reads {
		if r := &p.reads[i]; r.root.name != windowRoot && byName[r.name] == "" {
			byName[r.name] = r.shown(e)
		}
	}
	var values []v1alpha1.GateValue
	for _, name := range slices.Sorted(maps.Keys(byName))[:min(len(byName), maxValues)] {
		values = append(values, v1alpha1.GateValue{
			Name:  truncate(name, maxValueLength),
			Value: truncate(byName[name], maxValueLength),
		})
	}
	return values
}
