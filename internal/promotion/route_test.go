package promotion_test

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion"
)

func TestRoute(t *testing.T) {
	for _, tc := range []struct{ why, environments, target, want string }{
		{"list order is the default", "[{name: a}, {name: b}, {name: c}]", "", "a b<a c<b"},
		{"an empty list starts at once", "[{name: a}, {name: b, dependsOn: []}]", "", "a b"},
		{"fan out and in", "[{name: a}, {name: b}, {name: c, dependsOn: [a]}, {name: d, dependsOn: [c, b]}]", "", "a b<a c<a d<b,c"},
		{"a dependency may be listed later", "[{name: a, dependsOn: [b]}, {name: b, dependsOn: []}]", "", "b a<b"},
		{"wave numbers may have gaps", "[{name: a}, {name: b, wave: 2}, {name: c, wave: 2}, {name: d, wave: 7}]", "", "a b<a c<a d<b,c"},
		{"what follows a wave waits for all of it", "[{name: a, wave: 1}, {name: b, wave: 1}, {name: c}]", "", "a b c<a,b"},
		{"waves go by number, not position", "[{name: a}, {name: b, wave: 2}, {name: c, wave: 1}]", "", "a c<a b<c"},
		{"dependsOn adds to a wave", "[{name: a}, {name: b, wave: 1}, {name: c, wave: 1, dependsOn: [b]}]", "", "a b<a c<a,b"},
		{"a target leaves out its siblings", "[{name: a}, {name: b, wave: 1}, {name: c, wave: 1}, {name: d}]", "c", "a c<a"},
		{"a cycle is named", "[{name: a, dependsOn: [c]}, {name: b}, {name: c}]", "", "the environments wait for each other in a cycle: a -> c -> b -> a"},
		{"so is one of one", "[{name: a, dependsOn: [a]}]", "", "the environments wait for each other in a cycle: a -> a"},
		{"an unknown name is named", "[{name: a}, {name: b, dependsOn: [z]}]", "", `environment "b" depends on "z", which is not one of a, b`},
		{"so is an unknown target", "[{name: a}]", "z", `intent.targetEnvironment "z" is not one of a`},
	} {
		var environments []v1alpha1.Environment
		if err := yaml.UnmarshalStrict([]byte(tc.environments), &environments); err != nil {
			t.Fatal(err)
		}
		route, err := promotion.NewRoute(environments)
		if err == nil {
			route, err = route.For(v1alpha1.Intent{TargetEnvironment: tc.target})
		}
		if got := describe(route, err); got != tc.want {
			t.Errorf("%s: got %q, want %q", tc.why, got, tc.want)
		}
	}
}

func describe(route *promotion.Route, err error) string {
	if err != nil {
		return err.Error()
	}
	var parts []string
	for _, name := range route.Order {
		parts = append(parts, strings.TrimSuffix(name+"<"+strings.Join(route.Upstream[name], ","), "<"))
	}
	return strings.Join(parts, " ")
}
