package checks

import (
	"path"
	"reflect"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/sluice-cd/sluice/internal/manifest/review/world"
)

// IgnoreCheck is the check of the comments that silence findings.
const IgnoreCheck = "invalid-ignore"

func schemaChecks() []Check {
	return []Check{
		{ID: "invalid-yaml", Severity: P0, Run: troubles(world.Unreadable),
			Why: "A file that cannot be read cannot be applied, and hides whatever else is wrong in it.",
			Fix: "Correct the file at the place given."},
		{ID: "not-reviewed", Severity: P2, Run: troubles(world.Unavailable),
			Why: "The input needs a remote source, a program or values that the review does not have, so some objects went unchecked.",
			Fix: "Copy the source into the repository, run helm dependency build, pass --values, or review the rendered output."},
		{ID: "missing-field", Severity: P1, Run: missingFields,
			Why: "The API server refuses an object that lacks a required field.",
			Fix: "Add the field."},
		{ID: "wrong-type", Severity: P1, Run: mismatches(false),
			Why: "The API server refuses a value of the wrong type. Unquoted, 8080 is a number, and yes, no, on and off are booleans.",
			Fix: "Correct the value; quote it if it is meant as text."},
		{ID: "unknown-field", Severity: P1, Run: mismatches(true),
			Why: "A misspelt or misplaced field is refused, or dropped in silence along with what it was meant to do.",
			Fix: "Correct its spelling or its indentation."},
		{ID: "duplicate-key", Severity: P1, Run: each(duplicateKeys),
			Why: "Of a key that is written twice, some tools keep the last value and others refuse the file.",
			Fix: "Merge the two."},
		{ID: "unknown-kind", Severity: P1, Run: each(unknownKind),
			Why: "No cluster serves this kind in this version of one of Kubernetes' own API groups.",
			Fix: "Correct apiVersion or kind."},
		{ID: "removed-api", Severity: P1, Run: each(removedAPI),
			Why: "The API is no longer served by the version given with --kube-version. One that a later version removes is P3.",
			Fix: "Move to the current version of the API."},
		{ID: "invalid-name", Severity: P1, Run: each(invalidNames),
			Why: "The API server refuses a name or label that is too long or has the wrong characters.",
			Fix: "Use lower-case letters, digits and dashes in a name, and at most 63 characters in a label."},
		{ID: "recommended-labels", Severity: P3, Run: eachPod(recommendedLabels),
			Why: "Dashboards and cost tools group workloads by app.kubernetes.io/name.",
			Fix: "Add the label app.kubernetes.io/name."},
		{ID: IgnoreCheck, Severity: P2,
			Why: "A sluice:ignore comment needs a check's ID, or it silences nothing, and a reason, or nobody can tell when it may go.",
			Fix: "Write # sluice:ignore ID reason."},
	}
}

// builtin is a scheme of our own, since any package can add to client-go's.
var builtin = sync.OnceValue(func() *runtime.Scheme {
	kinds := runtime.NewScheme()
	utilruntime.Must(scheme.AddToScheme(kinds))
	return kinds
})

func goType(o *world.Object) reflect.Type {
	return builtin().AllKnownTypes()[schema.FromAPIVersionAndKind(o.APIVersion, o.Kind)]
}

func mismatches(unknown bool) func(*Pass) {
	return func(p *Pass) {
		if !p.decoded {
			p.decoded = true
			for _, o := range p.Objects {
				p.mismatches = append(p.mismatches, mismatchesOf(o)...)
			}
		}
		for _, m := range p.mismatches {
			switch {
			case unknown && m.Want == "" && m.Field.Path() != "sops":
				p.Report(m.Field, "%s is not a known field%s", m.Field.Path(), suggestion(m.Key, m.Known))
			case !unknown && m.Want != "":
				p.Report(m.Field, "%s must be %s", m.Field.Path(), m.Want)
			}
		}
	}
}

func mismatchesOf(o *world.Object) []world.Mismatch {
	if t := goType(o); t != nil {
		return o.Get().Decode(reflect.New(t).Interface())
	}
	if o.Type == "CustomResourceDefinition" {
		return o.Get("metadata").Decode(&metav1.ObjectMeta{})
	}
	// The configuration files of some tools have a metadata of their own design.
	var labels, annotations map[string]string
	return append(o.Get("metadata", "labels").Decode(&labels), o.Get("metadata", "annotations").Decode(&annotations)...)
}

func missingFields(p *Pass) {
	troubles(world.NotAnObject)(p)
	need := func(f world.Field) bool {
		if !f.Exists() {
			p.Report(f, "%s is required", f.Path())
		}
		return f.Exists()
	}
	for _, o := range p.Objects {
		if goType(o) == nil {
			continue
		}
		if o.Name == "" {
			need(whole(o))
		}
		switch o.Type {
		case "Deployment", "StatefulSet", "DaemonSet", "ReplicaSet":
			if !need(o.Get("spec")) {
				continue
			}
			if o.APIVersion == "apps/v1" {
				need(o.Get("spec", "selector"))
			}
		case "CronJob":
			need(o.Get("spec", "schedule"))
		case "RoleBinding", "ClusterRoleBinding":
			need(o.Get("roleRef"))
			continue
		case "Pod", "Job":
		default:
			continue
		}
		if need(o.Template().Get("spec", "containers")) {
			for _, c := range podOf(o).Containers {
				if c.Len() > 0 && need(c.Get("name")) {
					need(c.Get("image"))
				}
			}
		}
	}
}

func duplicateKeys(p *Pass, o *world.Object) {
	for key, field := range o.Written().Get().Repeated {
		p.Report(field, "%s is written twice", key)
	}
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

// stableVersion returns the apiVersion in which a kind is generally available, or nothing.
func stableVersion(kind string) string {
	best := ""
	for gvk := range builtin().AllKnownTypes() {
		if version := gvk.GroupVersion().String(); gvk.Kind == kind && len(gvk.Version) == 2 && version > best {
			best = version
		}
	}
	return best
}

func removedAPI(p *Pass, o *world.Object) {
	if o.Custom() || !strings.Contains(o.APIVersion, "beta") && !strings.Contains(o.APIVersion, "alpha") {
		return
	}
	minor := removedIn(o)
	if minor == 0 {
		return
	}
	advice := ""
	if stable := stableVersion(o.Kind); stable != "" {
		advice = "; use " + stable
	}
	if minor <= p.KubeMinor {
		p.Report(o.Get("apiVersion"), "%s was removed in Kubernetes 1.%d%s", o.APIVersion, minor, advice)
	} else {
		p.reportAs(P3, o.Get("apiVersion"), "%s is removed in Kubernetes 1.%d%s", o.APIVersion, minor, advice)
	}
}

func unknownKind(p *Pass, o *world.Object) {
	settled := []string{"", "apps", "batch", "autoscaling", "policy", "extensions", "rbac.authorization.k8s.io", "networking.k8s.io"}
	if !slices.Contains(settled, o.Group) || goType(o) != nil || removedIn(o) != 0 {
		return
	}
	if stable := stableVersion(o.Kind); stable != "" {
		p.Report(o.Get("apiVersion"), "%s has no %s; use %s", o.APIVersion, o.Kind, stable)
		return
	}
	var known []string
	for kind := range builtin().KnownTypes(schema.GroupVersion{Group: o.Group, Version: path.Base(o.APIVersion)}) {
		known = append(known, kind)
	}
	slices.Sort(known)
	// Other tools call their own formats v1 too.
	if hint := suggestion(o.Kind, known); hint != "" || o.Group != "" {
		p.Report(o.Get("kind"), "%s has no %s%s", o.APIVersion, o.Kind, hint)
	}
}

func invalidNames(p *Pass, o *world.Object) {
	if goType(o) == nil {
		return
	}
	var faults []string
	switch o.Type {
	case "Service", "Namespace":
		faults = validation.IsDNS1123Label(o.Name)
	case "Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob", "Pod", "ConfigMap", "Secret", "ServiceAccount", "Ingress":
		faults = validation.IsDNS1123Subdomain(o.Name)
	}
	const longestCronJob = 52
	if whole(o).Text() != "" && !placeholder(o.Name) && (len(faults) > 0 || o.Type == "CronJob" && len(o.Name) > longestCronJob) {
		p.Report(whole(o), "%q is not a valid name for a %s", o.Name, o.Kind)
	}
	sets := []world.Field{o.Get("metadata", "labels")}
	if o.Type != "Pod" {
		sets = append(sets, o.PodLabels())
	}
	for _, labels := range sets {
		for key, value := range labels.Entries() {
			if !placeholder(key+value.Text()) && !p.validLabel(key, value.Text()) {
				p.Report(value, "%s=%s is not a valid label", key, value.Text())
			}
		}
	}
}

// validLabel remembers its answers, as the same few labels are on most objects.
func (p *Pass) validLabel(key, value string) bool {
	valid, known := p.labels[[2]string{key, value}]
	if !known {
		if p.labels == nil {
			p.labels = map[[2]string]bool{}
		}
		valid = len(validation.IsQualifiedName(key))+len(validation.IsValidLabelValue(value)) == 0
		p.labels[[2]string{key, value}] = valid
	}
	return valid
}

func recommendedLabels(p *Pass, pod *Pod) {
	const key = "app.kubernetes.io/name"
	if label := pod.Get("metadata", "labels", key); pod.serves() && !label.Exists() && !pod.PodLabels().Get(key).Exists() {
		p.Report(label, "the label %s is missing", key)
	}
}
