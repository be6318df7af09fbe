package promotion

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

// Route is a Pipeline's environments as a directed acyclic graph. It must not be changed.
type Route struct {
	// Order has every environment after those that it waits for, and otherwise
	// as they are listed.
	Order []string
	// Upstream gives the environments that each one waits for directly.
	Upstream map[string][]string
	// Skipped are the environments that a Bundle has asked to leave out.
	Skipped []string
	// Passed gives, for a Bundle that starts after an environment, the direct upstreams that it leaves out for that.
	Passed map[string][]string
}

// NewRoute works out the order that list position, waves and dependsOn give.
// The error names an unknown environment or a cycle.
func NewRoute(environments []v1alpha1.Environment) (*Route, error) {
	route := &Route{Upstream: make(map[string][]string, len(environments))}
	names := make([]string, len(environments))
	for i := range environments {
		names[i] = environments[i].Name
		route.Upstream[names[i]] = upstreamOf(environments, i)
	}
	for _, env := range environments {
		for _, upstream := range env.DependsOn {
			if _, known := route.Upstream[upstream]; !known {
				return nil, fmt.Errorf("environment %q depends on %q, which is not one of %s", env.Name, upstream, strings.Join(names, ", "))
			}
		}
	}
	for _, name := range names {
		if err := route.visit(name, nil); err != nil {
			return nil, err
		}
	}
	return route, nil
}

// visit adds an environment to the order, after all that it waits for. trail is
// the chain of environments that wait for this one.
func (r *Route) visit(name string, trail []string) error {
	if slices.Contains(r.Order, name) {
		return nil
	}
	if i := slices.Index(trail, name); i >= 0 {
		return fmt.Errorf("the environments wait for each other in a cycle: %s -> %s", strings.Join(trail[i:], " -> "), name)
	}
	for _, upstream := range r.Upstream[name] {
		if err := r.visit(upstream, append(trail, name)); err != nil {
			return err
		}
	}
	r.Order = append(r.Order, name)
	return nil
}

func upstreamOf(environments []v1alpha1.Environment, i int) []string {
	env := &environments[i]
	upstream := slices.Clone(env.DependsOn)
	switch {
	case env.Wave > 0:
		upstream = append(upstream, beforeWave(environments, env.Wave)...)
	case env.DependsOn != nil || i == 0:
	case environments[i-1].Wave > 0:
		upstream = wave(environments, environments[i-1].Wave)
	default:
		upstream = []string{environments[i-1].Name}
	}
	slices.Sort(upstream)
	return slices.Compact(upstream)
}

// beforeWave returns the previous wave that is present, or for the first wave
// the environment outside any wave that is listed before it.
func beforeWave(environments []v1alpha1.Environment, number int32) []string {
	var previous int32
	for _, env := range environments {
		if env.Wave < number {
			previous = max(previous, env.Wave)
		}
	}
	if previous > 0 {
		return wave(environments, previous)
	}
	first := slices.IndexFunc(environments, func(env v1alpha1.Environment) bool { return env.Wave == number })
	for _, env := range slices.Backward(environments[:first]) {
		if env.Wave == 0 {
			return []string{env.Name}
		}
	}
	return nil
}

func wave(environments []v1alpha1.Environment, number int32) []string {
	var names []string
	for _, env := range environments {
		if env.Wave == number {
			names = append(names, env.Name)
		}
	}
	return names
}

// For returns the part of the route that a Bundle with this intent takes. Those
// of the further targets that exist are added to intent's.
func (r *Route) For(intent v1alpha1.Intent, further ...string) (*Route, error) {
	target, skip := intent.TargetEnvironment, intent.SkipEnvironments
	if target != "" && !r.Has(target) {
		return nil, fmt.Errorf("intent.targetEnvironment %q is not one of %s", target, strings.Join(r.Order, ", "))
	}
	for _, name := range skip {
		if !r.Has(name) {
			return nil, fmt.Errorf("intent.skipEnvironments has %q, which is not one of %s", name, strings.Join(r.Order, ", "))
		}
	}

	passed, ends := []string(nil), r.Order
	if intent.StartAfter != "" {
		if err := r.checkStart(intent); err != nil {
			return nil, err
		}
		passed, ends = r.around(intent.StartAfter)
	} else if target == "" && len(skip) == 0 && len(r.Order) > 0 {
		return r, nil
	}

	wanted := sets.New(target).Insert(further...)
	if target == "" {
		wanted.Insert(ends...)
	}
	for _, name := range slices.Backward(r.Order) {
		if wanted.Has(name) {
			wanted.Insert(r.Upstream[name]...)
		}
	}
	part := &Route{Upstream: map[string][]string{}, Passed: map[string][]string{}}
	// What waited for a skipped environment waits for what that one waited for.
	through := map[string][]string{}
	for _, name := range r.Order {
		var upstream []string
		for _, before := range r.Upstream[name] {
			upstream = append(upstream, through[before]...)
		}
		slices.Sort(upstream)
		upstream = slices.Compact(upstream)
		switch through[name] = []string{name}; {
		case !wanted.Has(name), slices.Contains(passed, name):
		case slices.Contains(skip, name):
			through[name], part.Skipped = upstream, append(part.Skipped, name)
		default:
			part.Order, part.Upstream[name] = append(part.Order, name), without(upstream, passed)
			part.Passed[name] = without(upstream, part.Upstream[name])
		}
	}
	if len(part.Order) == 0 {
		return nil, errors.New("intent.skipEnvironments leaves no environment")
	}
	return part, nil
}

// Has reports whether the environment is on the route.
func (r *Route) Has(environment string) bool {
	_, ok := r.Upstream[environment]
	return ok
}
