package checks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/sluice-cd/sluice/internal/manifest/crd"
	"github.com/sluice-cd/sluice/internal/manifest/review/world"
)

// refusalsOf words what did not decode and what validation refused, with one refusal for each cause.
func refusalsOf(o *world.Object, misfits []world.Mismatch, faults []crd.Fault) (all []refusal) {
	for _, m := range misfits {
		switch path := m.Field.Path(); {
		case m.Deferred, path == "sops", m.Want != "" && fromVault(m.Field):
		case m.Want == "":
			all = append(all, refusal{"unknown-field", m.Field, path + " is not a known field" + suggestion(m.Key, m.Known)})
		default:
			all = append(all, refusal{"wrong-type", m.Field, path + " must be " + m.Want})
		}
	}
	for _, fault := range faults {
		for _, f := range blamed(o, fault) {
			if undecided(f, fault) || addedByOperator(f) || slices.ContainsFunc(misfits, func(m world.Mismatch) bool { return explains(m, f, fault) }) {
				continue
			}
			if r := classify(f, fault); r.check != "" && !slices.ContainsFunc(all, func(other refusal) bool { return other.field == r.field }) {
				all = append(all, r)
			}
		}
	}
	return all
}

// The server names some fields as its own types have them.
var asWritten = strings.NewReplacer("template.labels", "template.metadata.labels", "template.annotations", "template.metadata.annotations",
	"resources[storage]", "resources.requests.storage")

// blamed returns the fields that a fault is about. The server names only the mapping for a bad label or request.
func blamed(o *world.Object, fault crd.Fault) []world.Field {
	f := o.Get().At(fault.Field)
	switch {
	case f.Exists():
	case fault.Field == "spec.clusterIPs[0]":
		f = o.Get("spec", "clusterIP")
	case o.Type == "Secret" && strings.HasPrefix(fault.Field, "data["):
		f = o.Get("stringData").At(strings.TrimPrefix(fault.Field, "data")).Or(f)
	case o.Get().At(asWritten.Replace(fault.Field)).Exists() || !o.Custom():
		f = o.Get().At(asWritten.Replace(fault.Field))
	}
	var entries []world.Field
	for key, value := range f.Entries() {
		if fault.Value != "" && (key == fault.Value || value.Text() == fault.Value) && !strings.HasSuffix(fault.Field, ".requests") {
			entries = append(entries, value)
		} else if request, ok := quantity(value); ok && request.String() == fault.Value && strings.HasSuffix(fault.Field, ".requests") {
			if limit, ok := quantity(f.Parent().Get("limits", key)); ok && limit.Cmp(request) != 0 {
				entries = append(entries, value)
			}
		}
	}
	switch {
	case len(entries) > 0:
		return entries
	// The server copies the name of a Job or a Namespace into a label.
	case fault.Value == o.Name && o.Name != "" && strings.HasSuffix(fault.Field, ".labels"):
		return []world.Field{whole(o)}
	}
	return []world.Field{f}
}

// undecided reports whether a fault may be gone by the time that the object is applied.
func undecided(f world.Field, fault crd.Fault) bool {
	if (f.Object.Fragment || amends(f.Object)) && (!f.Exists() || fault.Type == field.ErrorTypeRequired || fault.Type == field.ErrorTypeNotFound) {
		return true
	}
	// Two that are alike now stay alike.
	if fault.Type == field.ErrorTypeDuplicate || world.Deferred(fault.Value) {
		return fault.Type != field.ErrorTypeDuplicate
	}
	// No variable below a field changes its key or its type.
	if !f.Exists() && fault.Field != "" || fault.Value != "" && f.Parent().Get(fault.Value) == f {
		return false
	}
	if fault.Type == field.ErrorTypeTypeInvalid {
		return world.Deferred(f.Text())
	}
	for value := range f.Scalars {
		if world.Deferred(value.Text()) || fromVault(value) {
			return true
		}
	}
	return false
}

// amends reports whether an object asks its engine to lay it over one that is in the cluster, so that it may be only a part.
func amends(o *world.Object) bool {
	annotations := o.Get("metadata", "annotations")
	options := annotations.Get("argocd.argoproj.io/sync-options").Text()
	return strings.EqualFold(annotations.Get("kustomize.toolkit.fluxcd.io/ssa").Text(), "merge") ||
		strings.Contains(options, "ServerSideApply=true") && strings.Contains(options, "Validate=false")
}

// fromVault reports whether Argo CD's Vault plugin fills a value in.
func fromVault(f world.Field) bool {
	_, inside, _ := strings.Cut(f.Text(), "<")
	return strings.Contains(inside, ">") &&
		(strings.HasPrefix(inside, "path:") || f.Object.Get("metadata", "annotations", "avp.kubernetes.io/path").Exists())
}

// explains reports whether a fault may follow from a field that could not be decoded.
func explains(m world.Mismatch, f world.Field, fault crd.Fault) bool {
	around := m.Field.Parent()
	if m.Want == "" && !m.Deferred {
		// What is missing may be what is misspelt.
		key := closest(m.Key, m.Known)
		if i := slices.IndexFunc(m.Known, func(known string) bool { return distance(known, m.Key) == 1 }); key == "" && i >= 0 {
			key = m.Known[i]
		}
		meant := around.Get(key)
		return key != "" && !meant.Exists() && (strings.HasPrefix(f.Path(), meant.Path()) || f == around && fault.Type == field.ErrorTypeRequired)
	}
	if m.Field.Holds(f) || strings.Contains(m.Field.Path(), ".resources.") && around.Parent().Holds(f) {
		return true
	}
	// Rules compare a field with those beside it, but not with a list's items or a template.
	below := strings.TrimPrefix(f.Path(), around.Path())
	return around.Holds(f) && !strings.Contains(below, "[") && !strings.Contains(below, "template.") && !strings.HasPrefix(below, "spec.")
}

// classify gives a fault to the check that has a name for it, at the field that
// check points to. Baselines know findings by these two. It returns no check for a
// fault that only follows from another.
func classify(f world.Field, fault crd.Fault) refusal {
	o := f.Object
	at := func(suffix string) bool { return strings.HasSuffix(fault.Field, suffix) }
	under := func(check string, f world.Field) refusal { return refusal{check, f, wording(f, fault)} }
	absent := func(f world.Field) refusal { return refusal{"missing-field", f, f.Path() + " is required"} }
	top, _, _ := strings.Cut(fault.Field, ".")
	required := fault.Type == field.ErrorTypeRequired
	switch {
	case !o.Get(top).Exists() && (top == "roleRef" || top == "spec" && o.Group == "apps"):
		return absent(o.Get(top))
	case !required && (f == whole(o) || top == "metadata" && at(".labels") || at("template.labels")):
		return under("invalid-name", f)
	case o.Custom() && !o.Template().Exists():
	case at("spec.restartPolicy") && o.Type != "Pod":
		return refusal{"restart-policy", f, "restartPolicy must be " + map[bool]string{true: "Never or OnFailure", false: "Always"}[o.Group == "batch"]}
	case fault.Field == "spec.template.metadata.labels" && fault.Type == field.ErrorTypeInvalid && o.Group != "batch":
		switch selector := o.Get("spec", "selector"); {
		case undecided(selector, fault):
			return refusal{}
		case selector.Exists():
			return refusal{"selector-mismatch", selector, "the selector does not match the template's labels"}
		default:
			return absent(selector)
		}
	case fault.Field == "spec.selector" && !required && f.Get("matchLabels").Len()+f.Get("matchExpressions").Len() > 0 && o.Group == "apps",
		fault.Field == "spec.selector.matchLabels" && o.PodLabels().Len() > 0 && sharesLabel(o, fault.Value):
		// The label or the expression that makes the selector invalid is reported itself.
		return refusal{}
	case at("ontainers"+index(fault)+".name") && fault.Type == field.ErrorTypeDuplicate:
		return refusal{"duplicate-container", f, fmt.Sprintf("two containers are named %q", f.Text())}
	case at(".volumeMounts"+index(fault)+".name") && fault.Type == field.ErrorTypeNotFound:
		if volumes := o.Template().Get("spec", "volumes"); volumes.Find("name", f.Text()).Exists() || volumes.Exists() && len(volumes.Items()) == 0 && volumes.Text() != "" {
			return refusal{}
		}
		return refusal{"missing-volume", f, f.Text() + " is mounted, and is not among the volumes"}
	case at(".resources.requests") && fault.Type == field.ErrorTypeInvalid && f.Text() != "":
		if limit, ok := quantity(f.Parent().Parent().Get("limits", "memory")); ok && tooLittleMemory(limit) && f == f.Parent().Get("memory") {
			return refusal{}
		}
		return under("request-over-limit", f)
	case o.Type == "Service" && at("].name") && fault.Type != field.ErrorTypeInvalid:
		return under("service-port-name", f)
	case o.Type == "CronJob" && fault.Field == "spec.schedule" && !required:
		return under("cron-schedule", f)
	case o.Type == "PodDisruptionBudget" && fault.Field == "spec":
		return refusal{"conflicting-pdb", f.Get("maxUnavailable"), "both minAvailable and maxUnavailable are set"}
	case o.Type == "HorizontalPodAutoscaler" && fault.Field == "spec.maxReplicas" && f.Exists():
		return under("hpa-range", f)
	case o.Type == "Deployment" && fault.Field == "spec.progressDeadlineSeconds":
		return refusal{"rollout-stuck", f.Or(o.Get("spec", "minReadySeconds")), "progressDeadlineSeconds " + fault.Cause}
	case o.Type == "Deployment" && at("rollingUpdate.maxUnavailable") && strings.TrimSuffix(f.Text(), "%") == "0":
		return refusal{"rollout-stuck", f.Parent().Get("maxSurge"), "maxSurge and maxUnavailable are both zero"}
	}
	switch {
	case required:
		return under("missing-field", f)
	case fault.Type == field.ErrorTypeTypeInvalid:
		return under("wrong-type", f)
	}
	return under("invalid-value", f)
}

// index returns the last index in a fault's path, with its brackets.
func index(fault crd.Fault) string {
	start, end := strings.LastIndexByte(fault.Field, '['), strings.LastIndexByte(fault.Field, ']')
	if start < 0 || end < start {
		return ""
	}
	return fault.Field[start : end+1]
}

// sharesLabel reports whether a text is a key or a value of the labels of an object's pods.
func sharesLabel(o *world.Object, text string) bool {
	for key, value := range o.PodLabels().Entries() {
		if key == text || value.Text() == text {
			return true
		}
	}
	return false
}

// wording leaves out the value, which may be a credential, and the regular expression that ends some causes.
func wording(f world.Field, fault crd.Fault) string {
	path := cmp.Or(f.Path(), "the object")
	cause, _, hadPattern := strings.Cut(fault.Cause, ", regex used for validation is ")
	if hadPattern {
		cause += ")"
	}
	bare := cause == strings.ToLower(fault.Type.String())
	switch {
	case fault.Type == field.ErrorTypeRequired && bare:
		return path + " is required"
	case fault.Type == field.ErrorTypeRequired && !f.Exists():
		return path + " is required: " + cause
	case f.Object.Type == "Secret" && fault.Type == field.ErrorTypeInvalid && fault.Value != "" && strings.Contains(fault.Field, "[.docker"):
		return path + " must be JSON"
	}
	return path + ": " + cause
}
