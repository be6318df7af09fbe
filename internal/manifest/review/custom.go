package review

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/ext"

	"github.com/sluice-cd/sluice/internal/manifest/config"
	"github.com/sluice-cd/sluice/internal/manifest/review/checks"
	"github.com/sluice-cd/sluice/internal/manifest/review/world"
	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// costLimit bounds one evaluation, as Kubernetes bounds one rule of an admission policy.
const costLimit = 1_000_000

// customCheck is a check that a repository writes in CEL.
type customCheck struct {
	checks.Check
	kinds      []string
	containers bool
	field      []string
	message    string
	program    cel.Program
}

var environment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true), ext.Strings(), ext.Sets(),
		cel.ASTValidators(cel.ValidateRegexLiterals()), cel.Variable("object", cel.DynType))
})

var checkID = regexp.MustCompile(`^[A-Za-z0-9][\w.-]*$`)

func decodeCustom(section *config.Section, n *yamldoc.Node) (*customCheck, error) {
	err := section.CheckKeys(n, "id", "severity", "kinds", "each", "expression", "field", "message", "fix")
	if err != nil {
		return nil, err
	}
	for _, key := range []string{"id", "expression", "message"} {
		if n.Get(key).Text() == "" {
			return nil, section.Errorf(n, "a check needs its %s", key)
		}
	}
	c := &customCheck{message: n.Get("message").Text(), containers: n.Get("each").Text() == "container"}
	c.Check = checks.Check{ID: n.Get("id").Text(), Checklist: "custom", Why: "The repository requires: " + n.Get("expression").Text(), Fix: n.Get("fix").Text()}
	if !checkID.MatchString(c.ID) {
		return nil, section.Errorf(n.Get("id"), "an id has only letters, digits, dots, dashes and underscores")
	}
	if each := n.Get("each"); each != nil && !c.containers && each.Text() != "object" {
		return nil, section.Errorf(each, "expected object or container")
	}
	if c.Severity, err = ParseSeverity(cmp.Or(n.Get("severity").Text(), "P1")); err != nil {
		return nil, section.Errorf(n.Get("severity"), "%v", err)
	}
	if c.kinds, err = section.Strings(n.Get("kinds")); err != nil {
		return nil, err
	}
	c.field = strings.FieldsFunc(n.Get("field").Text(), func(r rune) bool { return r == '.' })
	if cause := c.compile(n.Get("expression").Text()); cause != "" {
		return nil, section.Errorf(n.Get("expression"), "%s", cause)
	}
	return c, nil
}

// compile returns what is wrong with the expression, if anything.
func (c *customCheck) compile(expression string) string {
	env, err := environment()
	if err == nil && c.containers {
		env, err = env.Extend(cel.Variable("container", cel.DynType))
	}
	if err != nil {
		return err.Error()
	}
	compiled, issues := env.Compile(expression)
	if issues.Err() != nil {
		return issues.Errors()[0].Message
	}
	if result := compiled.OutputType(); !result.IsAssignableType(cel.BoolType) {
		return "the expression gives " + result.String() + ", not true or false"
	}
	if c.program, err = env.Program(compiled, cel.CostLimit(costLimit)); err != nil {
		return err.Error()
	}
	return ""
}

// over returns the check, held to some objects.
func (c *customCheck) over(objects []*world.Object) *checks.Check {
	check := c.Check
	check.Run = func(p *checks.Pass) {
		for _, o := range objects {
			if len(c.kinds) == 0 || slices.Contains(c.kinds, o.Kind) {
				c.evaluate(p, o)
			}
		}
	}
	return &check
}

func (c *customCheck) evaluate(p *checks.Pass, o *world.Object) {
	subjects := []world.Field{o.Get()}
	if spec := o.Template().Get("spec"); c.containers {
		subjects = slices.Concat(spec.Get("initContainers").Items(), spec.Get("containers").Items(), spec.Get("ephemeralContainers").Items())
	}
	if len(subjects) == 0 {
		return
	}
	variables := map[string]any{"object": o.Data()}
	for _, subject := range subjects {
		if c.containers {
			variables["container"] = subject.Value()
		}
		// An expression that gives no answer has not passed.
		if result, _, err := c.program.Eval(variables); err != nil {
			p.Report(subject.Get(c.field...), "%s (the expression failed: %v)", c.message, err)
		} else if result.Value() != true {
			p.Report(subject.Get(c.field...), "%s", c.message)
		}
	}
}
