package gate

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/ext"
	"github.com/kubernetes-sigs/kro/pkg/cel/library"
	kubernetes "k8s.io/apiserver/pkg/cel/library"
	"k8s.io/utils/lru"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

const (
	// maxExpression repeats the API's limit for rules that are read from files.
	maxExpression = 4096
	maxPrograms   = 1024
)

var environment = sync.OnceValues(func() (*cel.Env, error) {
	options := []cel.EnvOption{
		cel.OptionalTypes(),
		cel.CrossTypeNumericComparisons(true),
		cel.ParserExpressionSizeLimit(maxExpression),
		cel.ASTValidators(cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals(), cel.ValidateRegexLiterals()),
		ext.Strings(),
		library.JSON(), library.Maps(), library.Lists(), library.Random(),
		kubernetes.SemverLib(kubernetes.SemverVersion(1)),
		// Last, because the libraries register their types with CEL's own provider.
		func(env *cel.Env) (*cel.Env, error) {
			p := &provider{Provider: env.CELTypeProvider(), objects: map[string][]field{}}
			p.register(roots)
			return cel.CustomTypeProvider(p)(env)
		},
	}
	options = append(options, windowFunctions()...)
	for _, root := range roots {
		options = append(options, cel.Variable(root.name, root.typ))
	}
	return cel.NewEnv(options...)
})

// program is a compiled rule. It is immutable.
type program struct {
	cel    cel.Program
	source *ast.SourceInfo
	zone   *time.Location
	reads  []read
	roots  []field
	timing timing
	// metrics are the names of the MetricChecks that it reads, sorted.
	metrics []string
	// pipelines are the names of the Pipelines that it reads, sorted.
	pipelines []string
	// attestationsAt is a node that reads attestations, or 0.
	attestationsAt int64
}

var programs = lru.New(maxPrograms)

// compiled returns a rule's program. Failures are cached too, since a broken
// gate is evaluated as often as a sound one.
func compiled(rule v1alpha1.GateRule) (*program, error) {
	type key struct{ expression, timezone string }
	type entry struct {
		program *program
		err     error
	}
	k := key{rule.Expression, rule.Timezone}
	if cached, ok := programs.Get(k); ok {
		e := cached.(entry)
		return e.program, e.err
	}
	p, err := compile(rule.Expression, rule.Timezone)
	programs.Add(k, entry{p, err})
	return p, err
}

func compile(expression, timezone string) (*program, error) {
	zone, err := loadZone(timezone)
	if err != nil {
		return nil, fmt.Errorf("timezone: %w", err)
	}
	env, err := environment()
	if err != nil {
		return nil, fmt.Errorf("set up CEL: %w", err)
	}
	checked, err := typeCheck(env, expression)
	if err != nil {
		return nil, err
	}
	tree := checked.NativeRep()
	p := &program{source: tree.SourceInfo(), zone: zone, reads: findReads(tree), attestationsAt: findAttestations(tree)}
	p.roots, p.timing = narrowRoots(p.reads), analyse(p.reads)
	if p.metrics, err = p.findMetrics(); err != nil {
		return nil, err
	}
	if p.pipelines, err = p.findPipelines(); err != nil {
		return nil, err
	}
	if err := p.checkChange(); err != nil {
		return nil, err
	}
	p.cel, err = env.Program(checked, cel.CostLimit(costLimit), cel.CustomDecoratorV2(p.interceptor(env)))
	if err != nil {
		return nil, located(nil, err.Error())
	}
	return p, nil
}

func typeCheck(env *cel.Env, expression string) (*cel.Ast, error) {
	if strings.TrimSpace(expression) == "" {
		return nil, errors.New("expression: is empty")
	}
	parsed, issues := env.Parse(expression)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return nil, located(first.Location, first.Message)
	}
	ast.PostOrderVisit(parsed.NativeRep().Expr(), ast.NewExprVisitor(matchNumbers))
	checked, issues := env.Check(parsed)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return nil, located(first.Location, explain(env, parsed.NativeRep(), first))
	}
	// What json.unmarshal gives has no type until it is evaluated.
	if out := checked.OutputType(); out.Kind() != types.BoolKind && out.Kind() != types.DynKind {
		return nil, notBoolean(cel.FormatCELType(out))
	}
	return checked, nil
}

// matchNumbers lets an integer field equal a literal such as 30.0, and a metric
// one such as 0. CEL's type checker mixes integers and doubles in orderings only.
func matchNumbers(e ast.Expr) {
	call := e.AsCall()
	if name := call.FunctionName(); name != operators.Equals && name != operators.NotEquals {
		return
	}
	for i, arg := range call.Args() {
		other := declared(call.Args()[1-i])
		if other == nil {
			continue
		}
		switch number := arg.AsLiteral().(type) {
		case types.Double:
			if other.typ == cel.IntType && types.Double(int64(number)) == number {
				arg.SetKindCase(ast.NewExprFactory().NewLiteral(arg.ID(), types.Int(number)))
			}
		case types.Int:
			if other.typ == cel.DoubleType {
				arg.SetKindCase(ast.NewExprFactory().NewLiteral(arg.ID(), types.Double(number)))
			}
		}
	}
}
