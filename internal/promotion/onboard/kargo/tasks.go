package kargo

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/internal/manifest/gitops"
)

type variable struct {
	Name  string
	Value any
}

// taskSpec is that of a PromotionTask, or of a Stage's template.
type taskSpec struct {
	Vars  []variable
	Steps []struct {
		Uses, If        string
		Task            *struct{ Name, Kind string }
		Vars            []variable
		Config          map[string]any
		ContinueOnError bool
	}
}

var taskKeys = append(under("steps", "uses", "as", "if", "task", "vars", "config", "continueOnError"), "vars")

// action is a step with its variables filled in, and the place where it is written.
type action struct {
	uses        string
	config      any
	conditional bool
	// optional marks one whose failure does not stop the promotion.
	optional bool
	object   *unstructured.Unstructured
	at       string
}

// actions returns a Stage's steps, with those of each task in its place, and whether all tasks were found.
func (c *conversion) actions(s *stage) (all []action, complete bool) {
	complete = true
	template := s.spec.PromotionTemplate.Spec
	outer := scope{"ctx.stage": s.GetName(), "ctx.project": s.GetNamespace()}.with(s.spec.Vars).with(template.Vars)
	for i, step := range template.Steps {
		at, given := fmt.Sprintf("spec.promotionTemplate.spec.steps[%d]", i), outer.with(step.Vars)
		if given.decides(step.If) == never {
			continue
		}
		open := given.decides(step.If) == perhaps
		if step.Task == nil {
			all = append(all, action{step.Uses, given.fill(step.Config), open, step.ContinueOnError, s.Unstructured, at})
			continue
		}
		kind, namespace := cmp.Or(step.Task.Kind, "PromotionTask"), s.GetNamespace()
		if kind == "ClusterPromotionTask" {
			namespace = ""
		}
		task := c.find(kind, namespace, step.Task.Name)
		if task == nil {
			c.warn(s.Unstructured, at, "%s %s is not among these files, so approval is pr-review; import it too", kind, step.Task.Name)
			complete = false
			continue
		}
		spec := gitops.As[taskSpec](task.Object["spec"])
		// A task's own values are defaults, which the Stage's override.
		for _, v := range spec.Vars {
			if _, set := given["vars."+v.Name]; !set {
				given = given.with([]variable{v})
			}
		}
		for j, inner := range spec.Steps {
			if own := given.with(inner.Vars); own.decides(inner.If) != never {
				all = append(all, action{inner.Uses, own.fill(inner.Config), open || own.decides(inner.If) == perhaps, inner.ContinueOnError, task, fmt.Sprintf("spec.steps[%d]", j)})
			}
		}
	}
	return all, complete
}

// scope has the values of the names that are known before a promotion starts.
type scope map[string]string

func (s scope) with(variables []variable) scope {
	inner := maps.Clone(s)
	for _, v := range variables {
		if v.Value != nil {
			inner["vars."+v.Name] = inner.text(fmt.Sprint(v.Value))
		}
	}
	return inner
}

var (
	loneName = regexp.MustCompile(`\$\{\{\s*((?:vars|ctx)\.\w+)\s*\}\}`)
	argument = regexp.MustCompile(`\(\s*(vars\.\w+)`)
)

// text fills in the expressions that are one name, and the variable that a function is given.
func (s scope) text(text string) string {
	replace := func(pattern *regexp.Regexp, format string) {
		text = pattern.ReplaceAllStringFunc(text, func(use string) string {
			if value, known := s[pattern.FindStringSubmatch(use)[1]]; known {
				return fmt.Sprintf(format, value)
			}
			return use
		})
	}
	replace(loneName, "%s")
	replace(argument, "(%q")
	return text
}

func (s scope) fill(value any) any { return gitops.MapStrings(value, s.text) }

// outcome is whether a step runs, as far as that is known before a promotion.
type outcome int

const (
	perhaps outcome = iota
	always
	never
)

var comparison = regexp.MustCompile(`^\s*\$\{\{\s*((?:vars|ctx)\.\w+)\s*(?:([=!]=)\s*(?:'([^']*)'|"([^"]*)"|(true|false)))?\s*\}\}\s*$`)

// decides reads a condition that is one name, or that compares one with a constant.
func (s scope) decides(condition string) outcome {
	if condition == "" {
		return always
	}
	match := comparison.FindStringSubmatch(condition)
	if match == nil {
		return perhaps
	}
	value, known := s[match[1]]
	constant := match[3] + match[4] + match[5]
	if match[2] == "" {
		constant = "true"
	}
	switch {
	case !known || !isKnown(value):
		return perhaps
	case (value == constant) == (match[2] != "!="):
		return always
	}
	return never
}
