// Package checks is the catalogue of what a review looks for.
//
// A check is an entry in its checklist's table and a function that reports
// fields. It says nothing where it cannot be sure: a field of the wrong type is
// one finding, not the start of many. Each has an example in examples/, which
// the tests run and the documentation shows.
package checks

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-cd/sluice/internal/manifest/review/world"
)

// Severity is how urgent a finding is. The zero value is the most urgent.
type Severity int

// The severities.
const (
	// P0 blocks a merge.
	P0 Severity = iota
	// P1 is to be fixed first.
	P1
	// P2 is to be followed up.
	P2
	// P3 is optional.
	P3
)

// ParseSeverity reads P0 to P3, in either case.
func ParseSeverity(text string) (Severity, error) {
	for s := P0; s <= P3; s++ {
		if strings.EqualFold(text, s.String()) {
			return s, nil
		}
	}
	return 0, fmt.Errorf("%q is not a severity: choose one of P0, P1, P2, P3", text)
}

// String returns P0 to P3.
func (s Severity) String() string { return fmt.Sprintf("P%d", int(s)) }

// AtLeast reports whether s is as urgent as the threshold, or more.
func (s Severity) AtLeast(threshold Severity) bool { return s <= threshold }

// MarshalText returns P0 to P3.
func (s Severity) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads P0 to P3.
func (s *Severity) UnmarshalText(text []byte) (err error) {
	*s, err = ParseSeverity(string(text))
	return err
}

// Check is one thing to look for.
type Check struct {
	ID, Checklist string
	// Severity is the usual one. A finding's own may differ, where Why says so.
	Severity Severity
	// Why says what is wrong and what it leads to, and Fix what to do.
	Why, Fix string
	// ByValue makes a finding a new one when its field's value changes.
	ByValue bool
	// Run is nil for a check whose findings come from elsewhere.
	Run func(*Pass)
}

// Removal is the checklist whose checks compare two revisions.
const Removal = "removal-plan"

// All returns the built-in checks, a checklist after another.
var All = sync.OnceValue(func() []*Check {
	var all []*Check
	add := func(checklist string, tables ...[]Check) {
		for _, check := range slices.Concat(tables...) {
			check.Checklist = checklist
			all = append(all, &check)
		}
	}
	add("security", podSecurityChecks(), accessChecks(), secretChecks(), exposureChecks())
	add("architecture", selectorChecks(), referenceChecks(), placementChecks())
	add("quality", schemaChecks(), containerChecks())
	add(Removal, removalChecks())
	add("reliability", reliabilityChecks(), batchChecks())
	add("helm", helmChecks())
	add("kustomize", kustomizeChecks())
	add("gitops", gitopsChecks())
	return all
})

// Find returns the built-in check with an ID, or nil.
func Find(id string) *Check {
	if i := slices.IndexFunc(All(), func(c *Check) bool { return c.ID == id }); i >= 0 {
		return All()[i]
	}
	return nil
}

// NoSuch says that no check has an ID, and which one may have been meant.
func NoSuch(id string) string {
	var ids []string
	for _, check := range All() {
		ids = append(ids, check.ID)
	}
	return fmt.Sprintf("there is no check %q%s", id, suggestion(id, ids))
}

// Hit is what a check found.
type Hit struct {
	Check    *Check
	Severity Severity
	// Field is the zero value for input that gave no object.
	Field   world.Field
	Place   world.Place
	Message string
	// About tells apart the findings of one check at one field.
	About string
}

// Pass runs checks over a world.
type Pass struct {
	*world.World
	// Before is the earlier revision, or nil.
	Before *world.World
	// Objects are those to report on, and Earlier those of Before: a batch of each. What
	// they refer to is looked for in the whole World.
	Objects, Earlier []*world.Object
	// PodSecurity is the level that the cluster enforces, if it is known.
	PodSecurity string
	// KubeMinor is the cluster's version: 33 for 1.33.
	KubeMinor int
	// Validate may be nil. The built-in kinds are then only decoded.
	Validate Validator
	// Committed reports whether a file that exists is one that git does not ignore.
	Committed func(name string) bool

	check *Check
	hits  map[*Check][]Hit
	// refusing holds the checks that report the verdicts, by ID.
	refusing map[string]*Check

	// These are worked out once, for the several checks that need them.
	pods       []*Pod
	unresolved []reference
	verdicts   map[*world.Object]func() verdict
}

// Run returns what some checks find, in their order. It is called once.
func (p *Pass) Run(ctx context.Context, checks []*Check) ([]Hit, error) {
	p.hits, p.refusing = map[*Check][]Hit{}, map[string]*Check{}
	finishJudging := p.startJudging(ctx)
	for _, p.check = range checks {
		if p.check.Run != nil && (p.check.Checklist != Removal || p.Before != nil) && ctx.Err() == nil {
			p.check.Run(p)
		}
	}
	if finishJudging(); ctx.Err() != nil {
		return nil, ctx.Err()
	}
	p.reportRefusals()
	lists := make([][]Hit, len(checks))
	for i, check := range checks {
		lists[i] = p.hits[check]
	}
	return slices.Concat(lists...), nil
}

// OfType returns those of Objects that have one of the types.
func (p *Pass) OfType(types ...string) []*world.Object { return ofType(p.Objects, types) }

func ofType(objects []*world.Object, types []string) (found []*world.Object) {
	for _, o := range objects {
		if slices.Contains(types, o.Type) {
			found = append(found, o)
		}
	}
	return found
}

// Report records a finding at a field.
func (p *Pass) Report(f world.Field, format string, args ...any) {
	p.reportAs(p.check.Severity, f, format, args...)
}

func (p *Pass) reportAs(severity Severity, f world.Field, format string, args ...any) {
	about := ""
	if p.check.ByValue {
		about = fmt.Sprint(f.Value())
	}
	p.reportAbout(about, severity, f, format, args...)
}

func (p *Pass) reportAbout(about string, severity Severity, f world.Field, format string, args ...any) {
	p.record(Hit{p.check, severity, f, f.Place(), fmt.Sprintf(format, args...), about})
}

func (p *Pass) record(hit Hit) { p.hits[p.check] = append(p.hits[p.check], hit) }

// Pod is a pod, or a template of pods.
type Pod struct {
	*world.Object
	Spec world.Field
	// Containers has the init and ephemeral ones too, after the main ones.
	Containers []world.Field
	main       int
	decoded    *corev1.PodTemplateSpec
}

// Pods returns every pod and pod template.
func (p *Pass) Pods() []*Pod {
	if p.pods == nil {
		p.pods = []*Pod{}
		for _, o := range p.Objects {
			if o.Template().Get("spec").Exists() {
				pod := podOf(o)
				pod.decoded = p.verdicts[o]().template
				p.pods = append(p.pods, pod)
			}
		}
	}
	return p.pods
}

func podOf(o *world.Object) *Pod {
	spec := o.Template().Get("spec")
	main := spec.Get("containers").Items()
	return &Pod{o, spec, slices.Concat(main, spec.Get("initContainers").Items(), spec.Get("ephemeralContainers").Items()), len(main), nil}
}

// serves reports whether the pods are meant to keep running.
func (pod *Pod) serves() bool {
	return pod.Type == "Deployment" || pod.Type == "StatefulSet" || pod.Type == "DaemonSet" || pod.Type == "Rollout.argoproj.io"
}

func each(run func(*Pass, *world.Object), types ...string) func(*Pass) {
	return func(p *Pass) {
		objects := p.Objects
		if len(types) > 0 {
			objects = p.OfType(types...)
		}
		for _, o := range objects {
			run(p, o)
		}
	}
}

func eachPod(run func(*Pass, *Pod)) func(*Pass) {
	return func(p *Pass) {
		for _, pod := range p.Pods() {
			run(p, pod)
		}
	}
}

// eachContainer leaves out custom resources, whose operators complete their containers.
func eachContainer(run func(*Pass, *Pod, world.Field)) func(*Pass) {
	return eachPod(func(p *Pass, pod *Pod) {
		if !pod.Custom() || pod.serves() {
			for _, c := range pod.Containers {
				run(p, pod, c)
			}
		}
	})
}

// troubles reports the input that gave no objects.
func troubles(wanted ...world.Trouble) func(*Pass) {
	return func(p *Pass) {
		for _, problem := range p.Problems {
			if slices.Contains(wanted, problem.Trouble) {
				p.record(Hit{Check: p.check, Severity: p.check.Severity, Place: problem.Place, Message: problem.Cause})
			}
		}
	}
}

func name(f world.Field) string { return f.Get("name").Text() }

// listed quotes the first few items of a list.
func listed(f world.Field) string {
	const most = 4
	var texts []string
	for _, item := range f.Items()[:min(most, len(f.Items()))] {
		texts = append(texts, strconv.Quote(item.Text()))
	}
	if len(f.Items()) > most {
		texts = append(texts, "and more")
	}
	return strings.Join(texts, ", ")
}

// whole is where a finding about an object as a whole is reported.
func whole(o *world.Object) world.Field { return o.Get("metadata", "name") }

// placeholder reports whether text is filled in later, by a shell, Flux or Kubernetes.
func placeholder(text string) bool {
	return strings.Contains(text, "${") || strings.Contains(text, "$(") || strings.Contains(text, "{{")
}

// Refusals are the checks for what no API server would accept, whatever its version.
var Refusals = []string{
	"missing-field", "wrong-type", "unknown-field", "invalid-value", "unknown-kind", "invalid-name", "selector-mismatch", "missing-volume",
	"request-over-limit", "duplicate-container", "service-port-name", "conflicting-pdb", "rollout-stuck", "hpa-range", "restart-policy", "cron-schedule",
}
