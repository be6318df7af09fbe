package engines_test

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/testkit/enginetest"
)

var traces = flag.String("traces", "", "write every state of each scenario's objects to a file in this `folder`")

// report saves the scenario's trace if that was asked for, and explains a failure.
func (tm *team) report() {
	history := tm.history.States()
	if *traces != "" {
		tm.must(os.MkdirAll(*traces, 0o755))
		name := strings.ReplaceAll(tm.T.Name(), "/", "-") + ".yaml"
		tm.must(os.WriteFile(filepath.Join(*traces, name), []byte(tm.trace(history)), 0o644))
	}
	if tm.T.Failed() {
		tm.T.Logf("what Sluice said:\n%s\nthe pods:\n%s\nthe last statuses:\n%s\nthe last log lines about %s:\n%s",
			tm.timeline(history), tm.podList(), tm.statuses(history), tm.Namespace, enginetest.Logs(tm.Namespace))
	}
}

// trace returns a YAML document for each state, under a line that says when it was seen.
func (tm *team) trace(history []enginetest.State) string {
	var text strings.Builder
	for _, state := range history {
		fmt.Fprintf(&text, "--- # %s %s %s", since(history, state), state.GetKind(), state.GetName())
		if state.GetKind() == "PromotionStep" {
			fmt.Fprintf(&text, " is %s\n", strings.ReplaceAll(describe(tm.asStep(state)), "\n", " "))
			continue
		}
		object := state.DeepCopy()
		object.SetManagedFields(nil)
		unstructured.RemoveNestedField(object.Object, "metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration")
		fmt.Fprintf(&text, "\n%s", tm.yaml(object.Object))
	}
	return text.String()
}

// timeline returns each change of the promotions' reasons and messages.
func (tm *team) timeline(history []enginetest.State) string {
	var text strings.Builder
	last := map[string]string{}
	for _, state := range history {
		if state.GetKind() != "PromotionStep" {
			continue
		}
		step := tm.asStep(state)
		if said := describe(step); step.Status.Phase != "" && said != last[step.Name] {
			last[step.Name] = said
			fmt.Fprintf(&text, "  %s %s is %s\n", since(history, state), step.Spec.Bundle, said)
		}
	}
	return text.String()
}

func (tm *team) podList() string {
	var text strings.Builder
	for _, pod := range tm.pods(tm.Namespace) {
		fmt.Fprintf(&text, "  %s is %s with %s\n", pod.Name, pod.Status.Phase, pod.Spec.Containers[0].Image)
	}
	return text.String()
}

// statuses returns the last status of each object, on a line each.
func (tm *team) statuses(history []enginetest.State) string {
	last := map[string]*unstructured.Unstructured{}
	for _, state := range history {
		last[state.GetKind()+" "+state.GetNamespace()+"/"+state.GetName()] = state.Unstructured
	}
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(last)) {
		status, err := yaml.YAMLToJSON(tm.yaml(last[name].Object["status"]))
		tm.must(err)
		fmt.Fprintf(&text, "  %s, generation %d: %s\n", name, last[name].GetGeneration(), status)
	}
	return text.String()
}

func since(history []enginetest.State, state enginetest.State) string {
	return fmt.Sprintf("%.1fs", state.Seen.Sub(history[0].Seen).Seconds())
}

func (tm *team) asStep(state enginetest.State) *v1alpha1.PromotionStep {
	step := &v1alpha1.PromotionStep{}
	tm.must(runtime.DefaultUnstructuredConverter.FromUnstructured(state.Object, step))
	return step
}

func (tm *team) yaml(value any) []byte {
	text, err := yaml.Marshal(value)
	tm.must(err)
	return text
}
