package gate

import (
	"errors"
	"fmt"
	"time"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/functions"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"
)

// evaluationName is how intercepted calls find their evaluation. No expression
// can spell it.
const evaluationName = "@evaluation"

// evaluation is one run of a program: the variables that go in, and the answer
// and observations that come out.
type evaluation struct {
	*facts
	roots     []field
	variables map[string]any

	open bool
	err  error
	cost uint64
	// orders holds the outcome of each comparison with a growing value, in turn.
	orders []int8
	// readings holds the calendar units that accessors read from schedule.now.
	readings []reading
	// windows holds the answer to each question about a ChangeWindow.
	windows map[string]ref.Val
	// windowEdge is when one of those answers next changes.
	windowEdge time.Time
	// blockedBy is the reason of the first window that was found to block.
	blockedBy string
}

// ResolveName implements [interpreter.Activation]. A root is built when first read.
func (e *evaluation) ResolveName(name string) (any, bool) {
	if name == evaluationName {
		return e, true
	}
	if value, ok := e.variables[name]; ok {
		return value, true
	}
	root := find(e.roots, name)
	if root == nil {
		return nil, false
	}
	e.variables[name] = root.value(e.facts)
	return e.variables[name], true
}

// Parent implements [interpreter.Activation].
func (*evaluation) Parent() interpreter.Activation { return nil }

func (p *program) run(f *facts) *evaluation {
	e := &evaluation{facts: f, roots: p.roots, variables: map[string]any{}}
	if len(p.metrics) > 0 {
		e.variables[metricsRoot] = f.samples(p.metrics)
	}
	if len(p.pipelines) > 0 {
		e.variables[pipelinesRoot] = f.others(p.pipelines)
	}
	out, details, err := p.cel.Eval(e)
	if cost := details.ActualCost(); cost != nil {
		e.cost += *cost
	}
	var cancelled interpreter.EvalCancelledError
	var failed *types.Err
	var lack *unknown
	switch {
	case errors.As(err, &lack):
		e.err = lack
	case errors.As(err, &cancelled):
		e.cost = costLimit
		e.err = located(nil, fmt.Sprintf("exceeds the cost limit of %d", costLimit))
	case errors.As(err, &failed):
		e.err = located(p.source.GetStartLocation(failed.NodeID()), err.Error())
	case err != nil:
		e.err = located(nil, err.Error())
	case out.Type() != types.BoolType:
		e.err = notBoolean(out.Type().TypeName())
	default:
		e.open = out == types.True
	}
	return e
}

// interceptor takes over the calls that must be paid for in advance, that read
// the calendar or a window, or that compare a growing value.
func (p *program) interceptor(env *cel.Env) interpreter.InterpretableDecoratorV2 {
	declarations := env.Functions()
	return func(step interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
		call, ok := step.(interpreter.InterpretableCall)
		if !ok {
			return step, nil
		}
		if name := call.Function(); name == isAllowed || name == isBlocked {
			return windowCall{call}, nil
		}
		c := &intercepted{
			InterpretableCall: call,
			args:              call.Args(),
			price:             prices[call.Function()],
			accessor:          accessors[call.Function()],
			watched:           p.timing.watched[call.ID()],
		}
		if c.price == nil && c.accessor.get == nil && !c.watched {
			return step, nil
		}
		bindings, err := declarations[call.Function()].Bindings()
		for _, binding := range bindings {
			// The binding under the function's own name serves all of its overloads.
			if binding.Operator == call.Function() {
				c.binding = binding
				return c, nil
			}
		}
		return nil, errors.Join(fmt.Errorf("function %s has no implementation", call.Function()), err)
	}
}

// intercepted is a call whose arguments are seen before it is made.
type intercepted struct {
	interpreter.InterpretableCall
	args     []interpreter.InterpretableV2
	binding  *functions.Overload
	price    price
	accessor accessor
	watched  bool
}

// Eval implements [interpreter.Interpretable].
func (c *intercepted) Eval(variables interpreter.Activation) ref.Val {
	return c.Exec(interpreter.AsFrame(variables))
}

// Exec implements [interpreter.InterpretableV2].
func (c *intercepted) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	args := make([]ref.Val, len(c.args))
	for i, arg := range c.args {
		if args[i] = arg.Exec(frame); types.IsError(args[i]) {
			return args[i]
		}
	}
	found, _ := frame.ResolveName(evaluationName)
	e := found.(*evaluation)
	if c.price != nil {
		e.pay(c.price(args))
	}
	if at, ok := args[0].(types.Timestamp); ok && c.accessor.get != nil {
		return types.LabelErrNode(c.ID(), c.access(e, at.Time, args[1:]))
	}
	if c.watched && len(args) == 2 {
		e.orders = append(e.orders, order(args[0], args[1]))
	}
	return types.LabelErrNode(c.ID(), c.invoke(args))
}

func (c *intercepted) invoke(args []ref.Val) ref.Val {
	switch b := c.binding; {
	case b.Operator == operators.Equals:
		return types.Equal(args[0], args[1])
	case b.Operator == operators.NotEquals:
		return types.Bool(types.Equal(args[0], args[1]) != types.True)
	case b.OperandTrait != 0 && !args[0].Type().HasTrait(b.OperandTrait):
	case len(args) == 1 && b.Unary != nil:
		return b.Unary(args[0])
	case len(args) == 2 && b.Binary != nil:
		return b.Binary(args[0], args[1])
	case b.Function != nil:
		return b.Function(args...)
	}
	return types.NewErr("no such overload: %s", c.Function())
}

// access reads a part of a timestamp, in the zone given or else the gate's.
func (c *intercepted) access(e *evaluation, at time.Time, args []ref.Val) ref.Val {
	zone := e.zone
	if len(args) > 0 {
		name, ok := args[0].(types.String)
		if !ok {
			return types.MaybeNoSuchOverloadErr(args[0])
		}
		e.pay(zonePrice)
		var err error
		if zone, err = loadZoneOrOffset(string(name)); err != nil {
			e.pay(unknownZonePrice)
			return types.WrapErr(err)
		}
	}
	if c.watched {
		offset := at.Sub(e.Now)
		at = e.calendar.Add(offset)
		e.readings = append(e.readings, reading{unit: c.accessor.unit, zone: zone, offset: offset, weekly: c.accessor.weekly})
	}
	return types.Int(c.accessor.get(at.In(zone)))
}
