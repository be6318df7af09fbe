package review_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/sluice-cd/sluice/internal/manifest/review"
	"github.com/sluice-cd/sluice/internal/manifest/review/builtin"
	"github.com/sluice-cd/sluice/internal/manifest/review/checks"
)

// files is a repository.
type files map[string]string

func (f files) fs() fstest.MapFS {
	fsys := fstest.MapFS{}
	for name, text := range f {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return fsys
}

// with returns a copy in which some files are replaced, or removed if empty.
func (f files) with(changes files) files {
	changed := maps.Clone(f)
	maps.Copy(changed, changes)
	maps.DeleteFunc(changed, func(_, text string) bool { return text == "" })
	return changed
}

// deployment returns Deployment web with lines added to its spec, its pod's spec and its container.
func deployment(spec, pod, container string) string {
	indent := func(text, by string) (indented string) {
		for line := range strings.Lines(text) {
			indented += by + strings.TrimSuffix(line, "\n") + "\n"
		}
		return indented
	}
	if !strings.Contains(container, "image:") {
		container = "image: registry.example/web:1.4.0\n" + container
	}
	return fmt.Sprintf(`apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
%s  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
%s      containers:
      - name: app
%s`, indent(spec, "  "), indent(pod, "      "), indent(container, "        "))
}

// side returns one side of an example, and the base revision if it has one.
func side(example string, mark byte) (before, after files) {
	parts, heading := files{}, ""
	for line := range strings.Lines(example) {
		if name, ok := strings.CutPrefix(line, "@@ "); ok {
			heading = strings.TrimSpace(name)
		} else if line[0] == ' ' || line[0] == mark {
			parts[heading] += line[1:]
		}
	}
	var workload [3]string
	after = files{}
	for heading, text := range parts {
		switch name, earlier := strings.CutPrefix(heading, "base revision: "); {
		case earlier:
			before = files{name: text}
		case strings.HasPrefix(heading, "in the spec of"):
			workload[0] = text
		case heading == "in a pod's spec":
			workload[1] = text
		case heading == "in a container":
			workload[2] = text
		default:
			after[heading] = text
		}
	}
	if strings.Contains(example, "@@ in ") {
		after["deployment.yaml"] = deployment(workload[0], workload[1], workload[2])
	}
	return before, after
}

func run(t *testing.T, before, after files, o review.Options) []review.Finding {
	t.Helper()
	o.Validate = builtin.Validate
	findings, err := review.Run(t.Context(), after.fs(), o)
	if before != nil {
		findings, err = review.Introduced(t.Context(), before.fs(), after.fs(), o)
	}
	if err != nil {
		t.Fatal(err)
	}
	return findings
}

func of(findings []review.Finding, check string) []review.Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f review.Finding) bool { return f.Check != check })
}

func TestEveryCheckFailsAndPassesItsExample(t *testing.T) {
	for _, check := range checks.All() {
		t.Run(check.ID, func(t *testing.T) {
			t.Parallel()
			example := check.Example()
			before, failing := side(example, '-')
			found := of(run(t, before, failing, review.Options{}), check.ID)
			if len(found) != 1 {
				t.Fatalf("want one finding in the failing example, got %+v", run(t, before, failing, review.Options{}))
			}
			// Where the fix changes a line of the file that is blamed, the finding is on such a line.
			if text, ok := failing[found[0].File]; ok && strings.Contains(example, "\n-") && check.ID != "shared-claim" {
				line := strings.TrimSpace(strings.Split(text, "\n")[found[0].Line-1])
				if !slices.ContainsFunc(strings.Split(example, "\n"), func(l string) bool { return strings.HasPrefix(l, "-") && strings.TrimSpace(l[1:]) == line }) {
					t.Errorf("the finding is at %q, which the fix does not touch", line)
				}
			}
			before, passing := side(example, '+')
			for _, f := range run(t, before, passing, review.Options{}) {
				if f.Check == check.ID || slices.Contains([]string{"invalid-yaml", "wrong-type", "unknown-field", "kustomize-build", "chart-render"}, f.Check) {
					t.Errorf("the passing example has %s: %s", f.Check, f.Message)
				}
			}
		})
	}
}
