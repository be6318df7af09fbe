package kargo

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/internal/manifest/gitops"
	"github.com/sluice-cd/sluice/internal/promotion/onboard/checkout"
)

type stageSpec struct {
	Vars              []variable
	RequestedFreight  []request
	PromotionTemplate struct{ Spec taskSpec }
	// PromotionMechanisms stood in for steps before Kargo 1.0.
	PromotionMechanisms map[string]any
	Verification        map[string]any
}

type request struct {
	Origin  struct{ Name string }
	Sources struct {
		Direct                                 bool
		Stages                                 []string
		RequiredSoakTime, AvailabilityStrategy string
	}
}

var stageKeys = slices.Concat([]string{"vars", "promotionMechanisms", "verification", "requestedFreight.origin"}, under("promotionTemplate.spec", taskKeys...),
	under("requestedFreight.sources", "direct", "stages", "requiredSoakTime", "availabilityStrategy"))

// stage is a Kargo Stage.
type stage struct {
	*unstructured.Unstructured
	spec stageSpec
}

func stagesIn(objects []*unstructured.Unstructured) (stages []*stage) {
	for _, object := range objects {
		if checkout.Is(object, Group, "Stage") {
			stages = append(stages, &stage{object, gitops.As[stageSpec](object.Object["spec"])})
		}
	}
	return stages
}

// deploys is false for a Stage that only gathers or spreads Freight.
func (s *stage) deploys() bool {
	return len(s.spec.PromotionTemplate.Spec.Steps) > 0 || s.spec.PromotionMechanisms != nil
}

// Stop is a Stage that deploys.
type Stop struct {
	Name string
	// After are the stops that it takes Freight from, directly or through Stages that deploy nothing.
	After []string

	stage *stage
	// requests are its own, and those of the Stages in between.
	requests []request
}

// Route is the way that a Warehouse's Freight takes. Each stop comes after those that it names.
type Route []Stop

// DependsOn returns what a Pipeline must say of a stop: nothing, if it follows the one before it.
func (r Route) DependsOn(i int) []string {
	if i == 0 && len(r[i].After) == 0 || i > 0 && slices.Equal(r[i].After, []string{r[i-1].Name}) {
		return nil
	}
	return append([]string{}, r[i].After...)
}

// absorb takes on what another route asks at each stop, if that goes the same way.
func (r Route) absorb(other Route) bool {
	if !slices.EqualFunc(r, other, func(a, b Stop) bool { return a.stage == b.stage && slices.Equal(a.After, b.After) }) {
		return false
	}
	for i := range r {
		r[i].requests = append(r[i].requests, other[i].requests...)
	}
	return true
}

// origin is a Warehouse's namespace and name.
type origin struct{ namespace, name string }

// Routes returns the route of each Warehouse that some Stage among the objects asks for.
func Routes(objects []*unstructured.Unstructured) (routes []Route) {
	stages := stagesIn(objects)
	for _, from := range originsOf(stages) {
		routes = append(routes, routeOf(stages, from))
	}
	return routes
}

func originsOf(stages []*stage) (origins []origin) {
	for _, s := range stages {
		for _, r := range s.spec.RequestedFreight {
			if from := (origin{s.GetNamespace(), r.Origin.Name}); !slices.Contains(origins, from) {
				origins = append(origins, from)
			}
		}
	}
	return origins
}

// routeOf keeps a name that is no Stage of the route in After, as it does a cycle, for the caller to report.
func routeOf(stages []*stage, from origin) (route Route) {
	var names []string
	members, requests := map[string]*stage{}, map[string]request{}
	for _, s := range stages {
		for _, r := range s.spec.RequestedFreight {
			if (origin{s.GetNamespace(), r.Origin.Name}) == from {
				names, members[s.GetName()], requests[s.GetName()] = append(names, s.GetName()), s, r
			}
		}
	}
	visited := map[string]bool{}
	var visit func(name string)
	visit = func(name string) {
		if visited[name] || members[name] == nil || !members[name].deploys() {
			return
		}
		visited[name] = true
		stop, seen := Stop{Name: name, stage: members[name], requests: []request{requests[name]}}, map[string]bool{}
		for i := 0; i < len(stop.requests); i++ {
			for _, upstream := range stop.requests[i].Sources.Stages {
				switch s := members[upstream]; {
				case seen[upstream]:
				case s != nil && !s.deploys():
					stop.requests = append(stop.requests, requests[upstream])
				default:
					stop.After = append(stop.After, upstream)
					visit(upstream)
				}
				seen[upstream] = true
			}
		}
		route = append(route, stop)
	}
	for _, name := range names {
		visit(name)
	}
	return route
}
