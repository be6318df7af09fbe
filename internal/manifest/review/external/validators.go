package external

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/review"
	"github.com/sluice-cd/sluice/internal/manifest/source"
)

// validator is a program that is run once for each of its targets.
type validator struct {
	program, install string
	// targets returns the files that show that it applies. One is blamed where a verdict names no object.
	targets func(*runner) []string
	args    func(r *runner, target string) []string
	// parse is nil for a program that has only its exit status.
	parse func(stdout []byte) []verdict
}

func validators() []validator {
	return []validator{
		{"kubeconform", "https://github.com/yannh/kubeconform#installation", firstSource, kubeconformArgs, parseKubeconform},
		{"helm", "https://helm.sh/docs/intro/install/", chartFiles, helmArgs, parseHelm},
		{"conftest", "https://www.conftest.dev/install/", conftestMarker,
			func(r *runner, _ string) []string {
				return []string{"test", "--all-namespaces", "--output", "json", r.rendered}
			}, parseConftest},
		{"kyverno", "https://kyverno.io/docs/kyverno-cli/", kyvernoTests,
			func(_ *runner, test string) []string { return []string{"test", operand(filepath.Dir(test))} }, nil},
		{"gator", "https://open-policy-agent.github.io/gatekeeper/website/docs/gator/", gatorSuites,
			func(_ *runner, suite string) []string { return []string{"verify", operand(suite)} }, nil},
	}
}

// operand keeps a path from being taken for a flag.
func operand(name string) string {
	if strings.HasPrefix(name, "-") {
		return "./" + name
	}
	return name
}

func firstSource(r *runner) []string {
	if len(r.sources) == 0 {
		return nil
	}
	return []string{r.sources["0.json"]}
}

func kubeconformArgs(r *runner, _ string) []string {
	args := []string{"-strict", "-ignore-missing-schemas", "-output", "json"}
	if r.KubeVersion != "" {
		args = append(args, "-kubernetes-version", r.KubeVersion)
	}
	return append(args, r.rendered)
}

// Output that does not parse gives no verdicts, which leaves the exit status to decide.
func parseKubeconform(stdout []byte) []verdict {
	var output struct {
		Resources []struct{ Filename, Kind, Name, Status, Msg string }
	}
	_ = json.Unmarshal(stdout, &output)
	var verdicts []verdict
	for _, r := range output.Resources {
		if r.Status == "statusInvalid" || r.Status == "statusError" {
			verdicts = append(verdicts, verdict{r.Filename, r.Kind + " " + r.Name + ": " + tail(r.Msg), review.P1})
		}
	}
	return verdicts
}

func chartFiles(r *runner) []string {
	files := make([]string, len(r.Charts))
	for i, dir := range r.Charts {
		files[i] = filepath.Join(dir, "Chart.yaml")
	}
	return files
}

func helmArgs(r *runner, chart string) []string {
	args := []string{"lint", operand(filepath.Dir(chart))}
	for _, values := range r.Values {
		args = append(args, "--values", values)
	}
	if r.KubeVersion != "" {
		args = append(args, "--kube-version", r.KubeVersion)
	}
	return args
}

func parseHelm(stdout []byte) []verdict {
	var verdicts []verdict
	for line := range strings.Lines(string(stdout)) {
		if message, ok := strings.CutPrefix(line, "[ERROR] "); ok {
			verdicts = append(verdicts, verdict{message: tail(message), severity: review.P1})
		} else if message, ok := strings.CutPrefix(line, "[WARNING] "); ok {
			verdicts = append(verdicts, verdict{message: tail(message), severity: review.P2})
		}
	}
	return verdicts
}

func conftestMarker(r *runner) []string {
	markers, _ := filepath.Glob("policy/*.rego")
	nested, _ := filepath.Glob("policy/*/*.rego")
	if _, err := os.Stat("conftest.toml"); err == nil {
		markers = []string{"conftest.toml"}
	}
	if markers = append(markers, nested...); len(markers) == 0 || len(r.sources) == 0 {
		return nil
	}
	return markers[:1]
}

func parseConftest(stdout []byte) []verdict {
	var results []struct {
		Filename           string
		Failures, Warnings []struct{ Msg string }
	}
	_ = json.Unmarshal(stdout, &results)
	var verdicts []verdict
	for _, r := range results {
		for _, failure := range r.Failures {
			verdicts = append(verdicts, verdict{r.Filename, failure.Msg, review.P1})
		}
		for _, warning := range r.Warnings {
			verdicts = append(verdicts, verdict{r.Filename, warning.Msg, review.P2})
		}
	}
	return verdicts
}

func kyvernoTests(r *runner) []string {
	return slices.DeleteFunc(slices.Clone(r.Files), func(name string) bool { return filepath.Base(name) != "kyverno-test.yaml" })
}

func gatorSuites(r *runner) []string {
	return slices.DeleteFunc(slices.Clone(r.Files), func(name string) bool {
		content, err := source.Read(name)
		return err != nil || !bytes.Contains(content, []byte("apiVersion: test.gatekeeper.sh/"))
	})
}
