package tenancy

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

// flatten lays a profile over those that it includes. One that is included twice
// counts once, where it is first met, so it does not undo what was laid over it.
func (p Presets) flatten(name string) (v1alpha1.ComponentProfileSpec, error) {
	flat := v1alpha1.ComponentProfileSpec{NodeGroups: map[string]v1alpha1.NodeGroup{}}
	includes := func(name string, by []string) ([]string, error) {
		profile, err := lookUp("ComponentProfile", name, p.Components)
		if err != nil && len(by) > 0 {
			return nil, refuse(ReasonInvalidProfile, "ComponentProfile %s includes another, but %v", by[len(by)-1], err)
		}
		return profile.Include, err
	}
	order, err := prerequisitesFirst([]string{name}, includes, "ComponentProfiles include")
	for _, name := range order {
		profile := p.Components[name]
		flat.Version = cmp.Or(profile.Version, flat.Version)
		maps.Copy(flat.NodeGroups, profile.NodeGroups)
		for _, component := range profile.Components {
			if i := indexOf(flat.Components, component.Name); i >= 0 {
				flat.Components[i] = component
			} else {
				flat.Components = append(flat.Components, component)
			}
		}
	}
	return flat, err
}

func indexOf(components []v1alpha1.Component, name string) int {
	return slices.IndexFunc(components, func(c v1alpha1.Component) bool { return c.Name == name })
}

// ordered returns the components as one cluster gets them.
func ordered(components []v1alpha1.Component, cluster *v1alpha1.Kubernetes) ([]v1alpha1.Component, error) {
	var all []string
	for _, component := range components {
		all = append(all, component.Name)
	}
	dependencies := func(name string, of []string) ([]string, error) {
		i := indexOf(components, name)
		if i < 0 {
			return nil, refuse(ReasonInvalidProfile, "component %s depends on %q, which is not among: %s", of[len(of)-1], name, strings.Join(all, ", "))
		}
		return components[i].DependsOn, nil
	}
	order, err := prerequisitesFirst(all, dependencies, "components depend on")
	if err != nil {
		return nil, err
	}
	variables := strings.NewReplacer("${CLUSTER_NAME}", cluster.Name, "${MACHINERY_NAMESPACE}", cluster.MachineryNamespace())
	result := make([]v1alpha1.Component, len(order))
	for i, name := range order {
		component := components[indexOf(components, name)]
		if err := CheckChart(component.ChartSource); err != nil {
			return nil, refuse(ReasonInvalidProfile, "component %s: %v", name, err)
		}
		component.RunsOn = cmp.Or(component.RunsOn, v1alpha1.RunsOnCluster)
		component.Namespace = cmp.Or(component.Namespace, name)
		if component.RunsOn == v1alpha1.RunsOnManagement {
			component.Namespace = cluster.MachineryNamespace()
		}
		if component.Values != nil {
			component.Values = &runtime.RawExtension{Raw: []byte(variables.Replace(string(component.Values.Raw)))}
		}
		result[i] = component
	}
	return result, nil
}

// prerequisitesFirst orders the roots and all that they need, keeping the given
// order where it can. Needs is also told the path that led to the name.
func prerequisitesFirst(roots []string, needs func(name string, path []string) ([]string, error), relation string) ([]string, error) {
	var order []string
	var visit func(names, path []string) error
	visit = func(names, path []string) error {
		for _, name := range names {
			if start := slices.Index(path, name); start >= 0 {
				return refuse(ReasonInvalidProfile, "%s each other: %s -> %s", relation, strings.Join(path[start:], " -> "), name)
			}
			if slices.Contains(order, name) {
				continue
			}
			needed, err := needs(name, path)
			if err == nil {
				err = visit(needed, append(path, name))
			}
			if err != nil {
				return err
			}
			order = append(order, name)
		}
		return nil
	}
	err := visit(roots, nil)
	return order, err
}

// Skips reports whether a component is not for this cluster.
func (p *Plan) Skips(component v1alpha1.Component) bool { return p.WhySkipped(component) != "" }

// WhySkipped says why a component is not for this cluster, or returns "".
func (p *Plan) WhySkipped(component v1alpha1.Component) string {
	installed := func(c v1alpha1.ComponentStatus) bool { return c.Name == component.Name && len(c.Inventory) > 0 }
	switch {
	case len(component.Provisioners) > 0 && !slices.Contains(component.Provisioners, p.Provisioner):
		return "not installed by the provisioner " + string(p.Provisioner)
	case component.Retired && (p.Cluster.Spec.DropRetired || !slices.ContainsFunc(p.Cluster.Status.Components, installed)):
		return "retired"
	}
	return ""
}

// ComponentNamespaces returns the sorted namespaces of the cluster that hold add-ons.
func (p *Plan) ComponentNamespaces() []string {
	var namespaces []string
	for _, component := range p.Components {
		if !p.Skips(component) && component.RunsOn == v1alpha1.RunsOnCluster {
			namespaces = append(namespaces, component.Namespace)
		}
	}
	slices.Sort(namespaces)
	return slices.Compact(namespaces)
}
