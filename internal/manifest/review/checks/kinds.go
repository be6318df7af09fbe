package checks

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/kubernetes/scheme"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"

	"github.com/sluice-cd/sluice/internal/manifest/crd"
	"github.com/sluice-cd/sluice/internal/manifest/review/world"
)

// goTypes come from a scheme of our own, since any package can add to client-go's.
var goTypes = sync.OnceValue(func() map[schema.GroupVersionKind]reflect.Type {
	kinds := runtime.NewScheme()
	utilruntime.Must(scheme.AddToScheme(kinds))
	utilruntime.Must(apiextensionsv1.AddToScheme(kinds))
	utilruntime.Must(apiregistrationv1.AddToScheme(kinds))
	return kinds.AllKnownTypes()
})

func goType(o *world.Object) reflect.Type { return goTypes()[o.GVK()] }

// served returns the versions of every kind of Kubernetes, Flux and Argo CD, the most mature first.
var served = sync.OnceValue(func() map[string][]schema.GroupVersion {
	versions := map[string][]schema.GroupVersion{}
	for _, gvk := range slices.AppendSeq(slices.Collect(maps.Keys(goTypes())), maps.Keys(crd.Known())) {
		versions[gvk.Kind] = append(versions[gvk.Kind], gvk.GroupVersion())
	}
	for _, list := range versions {
		slices.SortFunc(list, matureFirst)
	}
	return versions
})

// Prepare builds the tables of kinds, so that a caller can have that done while it reads files.
func Prepare() { served() }

func matureFirst(a, b schema.GroupVersion) int {
	if a.Version == b.Version {
		return strings.Compare(a.Group, b.Group)
	}
	return version.CompareKubeAwareVersionStrings(b.Version, a.Version)
}

// removedIn returns the minor version of Kubernetes that stops serving an object's API, or 0.
func removedIn(o *world.Object) int {
	// These have no Go type to ask, or not in every release of the client libraries.
	switch o.APIVersion {
	case "apiextensions.k8s.io/v1beta1", "apiregistration.k8s.io/v1beta1":
		return 22
	case "autoscaling/v2beta1":
		return 25
	case "autoscaling/v2beta2":
		return 26
	case "batch/v2alpha1":
		return 21
	}
	if o.Type == "PodSecurityPolicy" {
		return 25
	}
	if t := goType(o); t != nil {
		if lifecycle, ok := reflect.New(t).Interface().(interface{ APILifecycleRemoved() (int, int) }); ok {
			_, minor := lifecycle.APILifecycleRemoved()
			return minor
		}
	}
	return 0
}

func isPreview(o *world.Object) bool {
	return strings.Contains(o.GVK().Version, "beta") || strings.Contains(o.GVK().Version, "alpha")
}

// droppedByFlux returns what has replaced a version that only older releases of Flux serve, or nothing.
func droppedByFlux(p *Pass, o *world.Object) string {
	if !strings.HasSuffix(o.Group, ".fluxcd.io") || !isPreview(o) || len(p.schemasOf(o)) > 0 {
		return ""
	}
	for _, current := range served()[o.Kind] {
		if own := o.GVK().Version; current.Group == o.Group && own[:2] <= current.Version[:2] && version.CompareKubeAwareVersionStrings(current.Version, own) > 0 {
			return current.String()
		}
	}
	return ""
}

func removedAPI(p *Pass, o *world.Object) {
	field := o.Get("apiVersion")
	if current := droppedByFlux(p, o); current != "" {
		p.reportAs(P3, field, "Flux no longer serves %s; use %s", o.APIVersion, current)
	}
	if o.Custom() || !isPreview(o) {
		return
	}
	minor := removedIn(o)
	if minor == 0 {
		return
	}
	advice := ""
	if versions := served()[o.Kind]; len(versions) > 0 && len(versions[0].Version) == len("v1") {
		advice = "; use " + versions[0].String()
	}
	if minor <= p.KubeMinor {
		p.Report(field, "%s was removed in Kubernetes 1.%d%s", o.APIVersion, minor, advice)
	} else {
		p.reportAs(P3, field, "%s is removed in Kubernetes 1.%d%s", o.APIVersion, minor, advice)
	}
}

// slip is what is wrong with a type: the key that is at fault, if any, and how to go on.
type slip struct{ key, advice string }

func unknownKinds(p *Pass) {
	slips := map[schema.GroupVersionKind]slip{}
	for _, o := range p.Objects {
		s, seen := slips[o.GVK()]
		if !seen {
			s = slipIn(p, o)
			slips[o.GVK()] = s
		}
		if s.key != "" {
			p.Report(o.Get(s.key), "%s has no %s%s", o.APIVersion, o.Kind, s.advice)
		}
	}
}

func slipIn(p *Pass, o *world.Object) slip {
	if goType(o) != nil || removedIn(o) != 0 || len(p.schemasOf(o)) > 0 || world.Deferred(o.APIVersion+o.Kind) || droppedByFlux(p, o) != "" {
		return slip{}
	}
	if meant := meantVersion(p, o); meant != "" {
		return slip{"apiVersion", "; use " + meant}
	}
	var known []string
	for _, defined := range p.Defined() {
		if defined.Group == o.Group {
			known = append(known, defined.Kind)
		}
	}
	for kind, versions := range served() {
		if slices.Contains(versions, o.GVK().GroupVersion()) {
			known = append(known, kind)
		}
	}
	slices.Sort(known)
	_, isText := o.Get("kind").Value().(string)
	impossible := !isText || o.Kind == strings.ToLower(o.Kind) || len(validation.IsDNS1035Label(strings.ToLower(o.Kind))) > 0
	// Other tools call their own formats v1 too, and other groups may have gained a kind.
	hint := suggestion(o.Kind, known)
	if hint != "" || impossible && len(known) > 0 || slices.Contains(settledGroups, o.Group) {
		return slip{"kind", hint}
	}
	return slip{}
}

// settledGroups gain no kinds.
var settledGroups = []string{"apps", "batch", "autoscaling", "policy", "extensions", "rbac.authorization.k8s.io", "networking.k8s.io"}

// meantVersion returns the apiVersion of a known kind that an object's is a slip for, or nothing.
func meantVersion(p *Pass, o *world.Object) string {
	if definitions := p.definitionsOf(o); len(definitions) > 0 {
		return o.Group + "/" + slices.MaxFunc(slices.Collect(maps.Keys(definitions[0].Versions)), version.CompareKubeAwareVersionStrings)
	}
	impossible := o.Group != "" && len(validation.IsDNS1123Subdomain(o.Group)) > 0
	candidates := slices.Clone(served()[o.Kind])
	for _, defined := range p.Defined() {
		if defined.Kind == o.Kind {
			candidates = append(candidates, defined.GroupVersion())
		}
	}
	slices.SortStableFunc(candidates[len(served()[o.Kind]):], matureFirst)
	for _, known := range candidates {
		// Another tool's group may well reuse the name of a kind, as Knative and OpenSLO do Service.
		own := strings.HasSuffix(known.Group, ".k8s.io") || !strings.Contains(known.Group, ".")
		switch {
		case known.Group == o.Group, impossible, o.Group == "",
			own && (o.Group == "core" || slices.Contains(settledGroups, o.Group)),
			strings.HasPrefix(known.Group, o.Group+"."),
			own && slices.ContainsFunc(settledGroups, func(group string) bool { return distance(group, o.Group) == 1 }),
			closest(o.Group, []string{known.Group}) != "" && !strings.HasSuffix(o.Group, ".x-k8s.io"),
			strings.HasSuffix(o.Group, "toolkit.fluxcd.io") && strings.HasSuffix(known.Group, "toolkit.fluxcd.io"):
			return known.String()
		}
	}
	return ""
}
