package render

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// HookAnnotation lists the events at which Helm runs an object as a hook.
const HookAnnotation = "helm.sh/hook"

// HookList splits the value of one of Helm's annotations for hooks.
func HookList(value string) []string {
	return strings.FieldsFunc(strings.ToLower(value), func(r rune) bool { return strings.ContainsRune(", \t\n", r) })
}

// IsHook reports whether a helm.sh/hook annotation names an event that Helm knows.
func IsHook(events string) bool {
	return IsInstallHook(events) || slices.ContainsFunc(HookList(events), func(event string) bool {
		return slices.Contains([]string{"pre-rollback", "post-rollback", "pre-delete", "post-delete", "test", "test-success"}, event)
	})
}

// IsInstallHook reports whether an install or an upgrade runs a hook with this
// helm.sh/hook annotation.
func IsInstallHook(events string) bool {
	return slices.ContainsFunc(HookList(events), func(event string) bool {
		return slices.Contains([]string{"pre-install", "post-install", "pre-upgrade", "post-upgrade"}, event)
	})
}

// leavesOut reports whether a document is a hook that the chart is not rendered for.
func (c Chart) leavesOut(document any) bool {
	fields, _ := document.(map[string]any)
	events, isHook, _ := unstructured.NestedString(fields, "metadata", "annotations", HookAnnotation)
	forRollback := slices.Contains(HookList(events), "pre-rollback") || slices.Contains(HookList(events), "post-rollback")
	return isHook && !IsInstallHook(events) && (!c.Rollback || !forRollback)
}
