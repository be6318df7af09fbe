package bench_test

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/server/install"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

var (
	pastReleases     = flag.Int("releases", 200, "how many releases an old Pipeline has had")
	manyEnvironments = flag.Int("environments", 100, "how many environments BenchmarkCost's long Pipeline has")
	rounds           = flag.Int("rounds", 9, "how many times BenchmarkCost compares two Pipelines, and BenchmarkSteady releases each of its sample")
)

// BenchmarkCost compares the controller's CPU time for a promotion in an old Pipeline,
// and in a long one, with that in a new Pipeline of three environments. Run it with
// -benchtime=1x; docs/performance.md reads the results.
func BenchmarkCost(b *testing.B) {
	b.Run("history", func(b *testing.B) { compareCost(b, len(environments), *pastReleases, youngReleases) })
	b.Run("environments", func(b *testing.B) { compareCost(b, *manyEnvironments, 1, 1) })
	b.Run("gates", costOfGates)
}

// costOfGates takes one release through a long Pipeline with many gates at each environment.
func costOfGates(b *testing.B) {
	const gates = 25
	w := newChains(b, map[string]int{"subject": *manyEnvironments})
	for i := range gates {
		w.Object("PolicyGate", fmt.Sprint("release-policy-", i), fmt.Sprintf(`{expression: '!("hold-%d" in bundle.labels)'}`, i))
	}
	began := time.Now()
	spent := w.cost(w.named("subject"), 1)
	b.ReportMetric(time.Since(began).Seconds(), "s/release")
	b.ReportMetric(spent.milliseconds, "cpu-ms/promotion")
	b.ReportMetric(spent.writes, "writes/promotion")
	b.ReportMetric(peakMB(b, w.controller), "peak-MB")
}

// youngReleases is how many releases of a new Pipeline are measured. They follow its
// first, which also pays for the first look at each environment.
const youngReleases = 5

// compareCost sets a Pipeline of some length and past against new ones, in the same
// repository and controller. The two take turns, since the machine's speed drifts.
func compareCost(b *testing.B, length, past, releases int) {
	apps := map[string]int{"subject": length}
	for i := range *rounds {
		apps[fmt.Sprint("new", i)] = len(environments)
	}
	w := newChains(b, apps)
	for range past {
		w.release(w.named("subject"))
	}

	var young, subject []cost
	for i := range *rounds {
		pipeline := w.named(fmt.Sprint("new", i))
		w.release(pipeline)
		young, subject = append(young, w.cost(pipeline, youngReleases)), append(subject, w.cost(w.named("subject"), releases))
		b.Logf("round %d: %+.1f against a new Pipeline's %+.1f", i+1, subject[i], young[i])
	}
	middle := func(figure func(i int) float64) float64 { return medianOf(*rounds, figure) }
	b.ReportMetric(middle(func(i int) float64 { return subject[i].milliseconds / young[i].milliseconds }), "x-new")
	b.ReportMetric(middle(func(i int) float64 { return subject[i].milliseconds }), "cpu-ms/promotion")
	b.ReportMetric(middle(func(i int) float64 { return young[i].milliseconds }), "new-cpu-ms/promotion")
	b.ReportMetric(middle(func(i int) float64 { return subject[i].writes }), "writes/promotion")
	b.ReportMetric(middle(func(i int) float64 { return young[i].writes }), "new-writes/promotion")
}

// newChains gives each app a Pipeline with so many environments, one after the other.
func newChains(b *testing.B, apps map[string]int) *workload {
	files, specs := map[string]string{}, map[string]string{}
	for app, length := range apps {
		names := make([]string, length)
		for i := range names {
			names[i] = "env" + strconv.Itoa(i)
		}
		maps.Copy(files, appFiles(app, names))
		specs[app] = appEnvironments(app, names)
	}
	cluster := testkit.NewCluster(b, "--control-plane-only")
	must(b, install.Base(b.Context(), cluster.Client))
	w := &workload{Hosted: &scenario.Hosted{Team: scenario.New(b, cluster, files)}, b: b}
	for app, spec := range specs {
		w.NamedPipeline(app, spec)
	}
	w.start()
	return w
}

func (w *workload) named(name string) []v1alpha1.Pipeline {
	i := slices.IndexFunc(w.pipelines, func(p v1alpha1.Pipeline) bool { return p.Name == name })
	return w.pipelines[i : i+1]
}

// cost is what the controller spends on one promotion.
type cost struct{ milliseconds, writes float64 }

// cost makes some releases of one Pipeline, each after the last one's verdict.
func (w *workload) cost(pipeline []v1alpha1.Pipeline, releases int) cost {
	// Each reading costs the controller a scrape, so only one falls within the measurement.
	const aftermath = time.Second
	time.Sleep(aftermath)
	writes := w.controller.APIWrites(w.b)
	seconds := w.controller.Metric(w.b, "process_cpu_seconds_total")
	for range releases {
		w.release(pipeline)
	}
	time.Sleep(aftermath)
	seconds = w.controller.Metric(w.b, "process_cpu_seconds_total") - seconds
	promotions := float64(releases * len(pipeline[0].Spec.Environments))
	return cost{1000 * seconds / promotions, (w.controller.APIWrites(w.b) - writes) / promotions}
}
