package checks

import (
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/review/world"
)

// Mend is the one edit that answers a finding. It is a proposal, which only another review can confirm.
type Mend struct {
	// Old is the key or the value as it is.
	Old string
	// New takes its place: as a key if IsKey is set, with no quotes if Unquoted is, and otherwise as a string.
	New             string
	IsKey, Unquoted bool
}

var (
	quotedWord = regexp.MustCompile(`"([\w.-]+)"`)
	typedWord  = regexp.MustCompile(`^(true|false|0|-?[1-9]\d*)$`)
	milliBytes = regexp.MustCompile(`^[1-9]\d*m$`)
)

// Mend returns the edit for a finding that has one right answer, and otherwise nil.
func (p *Pass) Mend(hit Hit) *Mend {
	f := hit.Field
	if f.Object == nil || !f.Exists() {
		return nil
	}
	text := f.Text()
	_, isString := f.Value().(string)
	m := Mend{Old: text}
	switch id := hit.Check.ID; {
	case id == "unknown-field":
		m = Mend{Old: f.Key(), New: onlyNear(f.Key(), p.keysBeside(f)), IsKey: true}
	case id == "deprecated-field":
		m = Mend{Old: f.Key(), New: map[string]string{"bases": "resources", "imageTags": "images"}[f.Key()], IsKey: true}
	case text == "":
	// In quotes, 1234 and true are base64 for other bytes. The author may have meant either.
	case f.Object.Type == "Secret" && f.Parent().Path() == "data", f.Object.Type == "ConfigMap" && f.Parent().Path() == "binaryData":
	case (id == "wrong-type" || id == "chart-version" && f.Key() == "appVersion") && !isString:
		m.New = text
	case (id == "wrong-type" || id == "invalid-value" && strings.HasSuffix(strings.ToLower(f.Key()), "port")) && isString && typedWord.MatchString(text):
		m.New, m.Unquoted = text, true
	case id == "invalid-value":
		// A value that is not allowed is listed with those that are.
		for _, word := range quotedWord.FindAllStringSubmatch(hit.Message, -1) {
			if word[1] != text && strings.EqualFold(word[1], text) {
				m.New = word[1]
			}
		}
	case id == "restart-policy" && f.Object.Group == "apps":
		m.New = "Always"
	case id == "memory-unit" && milliBytes.MatchString(text):
		m.New = strings.TrimSuffix(text, "m") + "Mi"
	case id == "unknown-kind" && f.Key() == "apiVersion":
		m.New = meantVersion(p, f.Object)
	case id == "removed-api" && hit.Severity.AtLeast(P1):
		m.New = sameInStable(f.Object)
	}
	if m.New == "" || m.IsKey && f.Parent().Get(m.New).Exists() {
		return nil
	}
	return &m
}

// keysBeside returns the keys that the mapping of a field may hold.
func (p *Pass) keysBeside(f world.Field) []string {
	o := f.Object
	if t := goType(o); t != nil {
		misfits := o.Get().Decode(reflect.New(t).Interface())
		if i := slices.IndexFunc(misfits, func(m world.Mismatch) bool { return m.Field == f }); i >= 0 {
			return misfits[i].Known
		}
	}
	for _, schema := range p.schemasOf(o) {
		if kind, err := schema(); err == nil {
			return kind.Fields(f.Parent().Path())
		}
	}
	return nil
}

// onlyNear returns the known word that the wrong one is a slip for, if no other is as likely.
func onlyNear(wrong string, known []string) string {
	best := closest(wrong, known)
	other := closest(wrong, slices.DeleteFunc(slices.Clone(known), func(word string) bool { return word == best }))
	if other != "" && distance(strings.ToLower(wrong), strings.ToLower(other)) <= distance(strings.ToLower(wrong), strings.ToLower(best)) {
		return ""
	}
	return best
}

// sameInStable returns the stable version in which an object means just what it does now, or nothing.
func sameInStable(o *world.Object) string {
	switch o.APIVersion + " " + o.Kind {
	case "batch/v1beta1 CronJob":
		return "batch/v1"
	case "autoscaling/v2beta2 HorizontalPodAutoscaler":
		return "autoscaling/v2"
	case "policy/v1beta1 PodDisruptionBudget":
		// An empty selector meant no pod, and now means all.
		if o.Get("spec", "selector", "matchLabels").Len()+o.Get("spec", "selector", "matchExpressions").Len() > 0 {
			return "policy/v1"
		}
	case "apps/v1beta2 Deployment", "apps/v1beta2 StatefulSet", "apps/v1beta2 DaemonSet":
		return "apps/v1"
	}
	if slices.Contains([]string{"rbac.authorization.k8s.io", "scheduling.k8s.io", "storage.k8s.io", "coordination.k8s.io", "node.k8s.io"}, o.Group) && o.GVK().Version == "v1beta1" {
		return o.Group + "/v1"
	}
	return ""
}
