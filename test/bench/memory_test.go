package bench_test

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"strconv"
	"testing"

	"github.com/prometheus/procfs"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/server/install"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/locate"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

// BenchmarkMemory has the controller render kube-prometheus for 32 Pipelines at once: first as
// it meets them, and then to prove a release of each. It has the chart's memory limit.
func BenchmarkMemory(b *testing.B) {
	const pipelines, limit = 32, 2 << 30
	files, stack := map[string]string{}, os.DirFS(locate.Shared(b, "corpus/kube-prometheus"))
	names, err := fs.Glob(stack, "manifests/*.yaml")
	must(b, err)
	definitions, err := fs.Glob(stack, "manifests/setup/*.yaml")
	must(b, err)
	files["stack/kustomization.yaml"] = "resources:\n"
	for _, name := range append(names, definitions...) {
		text, err := fs.ReadFile(stack, name)
		must(b, err)
		files["stack/"+name] = string(text)
		files["stack/kustomization.yaml"] += "- " + name + "\n"
	}
	for i := range pipelines {
		app := fmt.Sprint("app", i)
		maps.Copy(files, appFiles(app, environments[:1]))
		files[overlay(app, "base")+"/kustomization.yaml"] += "- ../../../stack\n"
	}

	cluster := testkit.NewCluster(b, "--control-plane-only")
	must(b, install.Base(b.Context(), cluster.Client))
	team := scenario.New(b, cluster, files)
	for i := range pipelines {
		app := fmt.Sprint("app", i)
		team.NamedPipeline(app, appEnvironments(app, environments[:1]))
	}
	b.Setenv("GOGC", "")
	b.Setenv("SLUICE_MEMORY_LIMIT", strconv.Itoa(limit))
	w := &workload{Hosted: &scenario.Hosted{Team: team}, b: b, controller: cluster.StartController(b, b.TempDir())}
	// Each Ledger may take as long as Eventually allows.
	for found := range pipelines {
		testkit.Eventually(b, func() error {
			var ledgers v1alpha1.LedgerList
			if must(b, cluster.Client.List(b.Context(), &ledgers)); len(ledgers.Items) <= found {
				return fmt.Errorf("only %d environments have been read", len(ledgers.Items))
			}
			return nil
		})
	}
	var list v1alpha1.PipelineList
	must(b, cluster.Client.List(b.Context(), &list))
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(peakMB(b, w.controller), "first-look-MB")
	b.ReportMetric(w.release(list.Items).Seconds(), "burst-s")
	b.ReportMetric(peakMB(b, w.controller), "peak-MB")
	b.ReportMetric(w.controller.Metric(b, "process_cpu_seconds_total"), "cpu-s")

	var steps v1alpha1.PromotionStepList
	must(b, cluster.Client.List(b.Context(), &steps))
	for _, step := range steps.Items {
		if !step.Status.Proof.Proved {
			b.Fatalf("%s was not rendered: %s", step.Name, step.Status.Proof.Message)
		}
	}
}

// peakMB returns the most memory that the controller has had resident. It needs Linux.
func peakMB(b *testing.B, controller *testkit.Controller) float64 {
	process, err := procfs.NewProc(controller.PID())
	must(b, err)
	status, err := process.NewStatus()
	must(b, err)
	return float64(status.VmHWM) / (1 << 20)
}
