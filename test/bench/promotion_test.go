package bench_test

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/server/install"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/forgetest"
	"github.com/sluice-cd/sluice/internal/testkit/locate"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

var environments = []string{"test", "uat", "prod"}

// samples is how many times a single release, push or script is timed.
const samples = 11

// BenchmarkPromotion promotes through one repository on a real Gitea, with no
// health checks. Run it with -benchtime=1x; docs/performance.md reads the results.
func BenchmarkPromotion(b *testing.B) {
	var base struct{ one, burst time.Duration }
	b.Run("apps=100", func(b *testing.B) {
		w := newWorkload(b, 100, 2000)
		script := w.script()
		w.besideTheFloor()
		base.one, base.burst = w.oneRelease(), w.bursts(3)
		b.ReportMetric(script.Seconds(), "script-s")
		b.ReportMetric(float64(script)/float64(base.burst), "x-script")
		w.idle()
	})
	b.Run("proof", func(b *testing.B) { newWorkload(b, 200, 2000).besideUnproved() })
	b.Run("apps=1000", func(b *testing.B) {
		burst := newWorkload(b, 1000, 2000).bursts(1)
		if base.burst > 0 {
			b.ReportMetric(float64(burst)/float64(base.burst), "x-100apps")
		}
	})
	b.Run("history=50000", func(b *testing.B) {
		one := newWorkload(b, 100, 50000).oneRelease()
		if base.one > 0 {
			b.ReportMetric(float64(one)/float64(base.one), "x-2000commits")
		}
	})
}

type workload struct {
	*scenario.Hosted
	b          *testing.B
	controller *testkit.Controller
	pipelines  []v1alpha1.Pipeline
	version    int
}

func overlay(app, env string) string { return "apps/" + app + "/" + env }

func appFiles(app string, environments []string) map[string]string {
	files := map[string]string{
		overlay(app, "base") + "/deployment.yaml":    scenario.Deployment(app, "registry.example/"+app),
		overlay(app, "base") + "/kustomization.yaml": "resources:\n- deployment.yaml\n",
	}
	for _, env := range environments {
		files[overlay(app, env)+"/kustomization.yaml"] = "resources:\n- ../base\nimages:\n- name: registry.example/" + app + "\n  newTag: v0\n"
	}
	return files
}

func appEnvironments(app string, environments []string) string {
	spec := "environments:\n"
	for _, env := range environments {
		spec += fmt.Sprintf("- {name: %s, path: %s, health: {type: none}}\n", env, overlay(app, env))
	}
	return spec
}

func newWorkload(b *testing.B, apps, commits int) *workload {
	files := map[string]string{}
	for i := range apps {
		maps.Copy(files, appFiles(fmt.Sprint("app", i), environments))
	}
	// Unlike in tests, etcd waits for the disk.
	cluster := testkit.NewCluster(b, "--control-plane-only", "--unsafe-no-fsync=false")
	must(b, install.Base(b.Context(), cluster.Client))
	w := &workload{Hosted: scenario.New(b, cluster, nil).On(forgetest.Gitea(b), files), b: b}
	w.Repo.AddHistory(b, commits)
	for i := range apps {
		app := fmt.Sprint("app", i)
		w.NamedPipeline(app, "git: {url: $URL, secretRef: {name: git}}\n"+appEnvironments(app, environments))
	}
	w.start()
	w.release(w.pipelines[:1])
	w.settle()
	return w
}

// start runs the controller, and waits until it has found what every environment holds.
func (w *workload) start() {
	b, cluster := w.b, w.Cluster
	w.controller = cluster.StartController(b, b.TempDir())
	testkit.Eventually(b, func() error {
		var list v1alpha1.PipelineList
		must(b, cluster.Client.List(b.Context(), &list))
		if w.pipelines = list.Items; slices.ContainsFunc(list.Items, func(p v1alpha1.Pipeline) bool {
			return len(p.Status.Environments) == 0 || slices.ContainsFunc(p.Status.Environments, func(e v1alpha1.PipelineEnvironmentStatus) bool { return e.Live == nil })
		}) {
			return fmt.Errorf("not every Pipeline is ready")
		}
		return nil
	})
	b.ReportMetric(0, "ns/op")
}

// release creates a Bundle for each Pipeline as the CLI does, and returns the time
// until all are Verified.
func (w *workload) release(pipelines []v1alpha1.Pipeline) time.Duration {
	w.version++
	ctx, tag := w.b.Context(), fmt.Sprint("v", w.version)
	selector := client.MatchingLabels{"version": tag}
	events := w.watch(selector)
	defer events.Stop()

	start := time.Now()
	var creators errgroup.Group
	go func() {
		creators.SetLimit(16)
		for _, pipeline := range pipelines {
			creators.Go(func() error { return w.Cluster.Client.Create(ctx, newBundle(&pipeline, tag)) })
		}
	}()
	verified := map[string]bool{}
	for limit := time.After(10 * time.Minute); len(verified) < len(pipelines); {
		var event watch.Event
		select {
		case event = <-events.ResultChan():
		case <-limit:
		}
		bundle, ok := event.Object.(*v1alpha1.Bundle)
		if !ok {
			w.b.Fatalf("the watch ended with %d Bundles verified: %v, %v", len(verified), event.Object, creators.Wait())
		}
		if bundle.Status.Phase == v1alpha1.BundleVerified {
			verified[bundle.Name] = true
		}
	}
	return time.Since(start)
}

func newBundle(pipeline *v1alpha1.Pipeline, tag string) *v1alpha1.Bundle {
	return &v1alpha1.Bundle{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: pipeline.Namespace, Name: pipeline.Name + "-" + tag, Labels: map[string]string{"version": tag},
			OwnerReferences: []metav1.OwnerReference{promotion.OwnedBy(pipeline, "Pipeline")},
		},
		Spec: v1alpha1.BundleSpec{Pipeline: pipeline.Name, Images: []v1alpha1.Image{{Repository: "registry.example/" + pipeline.Name, Tag: tag}}},
	}
}

// watch follows Bundles from now on. A busy API server may drop a watch, so it resumes.
func (w *workload) watch(selector client.MatchingLabels) watch.Interface {
	var now v1alpha1.BundleList
	// Any list tells the present version, and an empty namespace's costs the server nothing.
	must(w.b, w.Cluster.Client.List(w.b.Context(), &now, client.InNamespace(metav1.NamespacePublic)))
	events, err := watchtools.NewRetryWatcherWithContext(w.b.Context(), now.ResourceVersion, &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return w.Cluster.Client.Watch(ctx, &v1alpha1.BundleList{}, &client.ListOptions{Raw: &options}, selector)
		},
	})
	must(w.b, err)
	return events
}

// settle waits until the controller has stopped writing.
func (w *workload) settle() {
	for before := -1.0; before != w.controller.APIWrites(w.b); time.Sleep(time.Second) {
		before = w.controller.APIWrites(w.b)
	}
}

func (w *workload) oneRelease() time.Duration {
	took := median(func(i int) time.Duration { return w.release(w.pipelines[i : i+1]) })
	w.b.ReportMetric(took.Seconds(), "one-release-s")
	return took
}

// bursts reports the median of some bursts by time, and returns its time for each promotion.
func (w *workload) bursts(count int) time.Duration {
	runs := make([]map[string]float64, count)
	for i := range runs {
		runs[i] = w.burst()
		w.b.Logf("burst %d: %.1f s", i+1, runs[i]["burst-s"])
	}
	slices.SortFunc(runs, func(a, b map[string]float64) int { return cmp.Compare(a["burst-s"], b["burst-s"]) })
	for unit, figure := range runs[count/2] {
		w.b.ReportMetric(figure, unit)
	}
	return time.Duration(runs[count/2]["burst-s"] * float64(time.Second) / float64(len(w.pipelines)*len(environments)))
}

// burst releases every app at once, and returns its figures by their units.
func (w *workload) burst() map[string]float64 {
	w.settle()
	b, promotions := w.b, float64(len(w.pipelines)*len(environments))
	counts := func() [4]float64 {
		return [4]float64{w.controller.Metric(b, "sluice_git_pushes_total"), w.controller.APIWrites(b), cpu(b, w.controller.PID()), cpu(b, w.Cluster.PID())}
	}
	before := counts()
	took := w.release(w.pipelines)
	w.settle()
	after := counts()
	figures := map[string]float64{
		"burst-s":             took.Seconds(),
		"pushes":              after[0] - before[0],
		"writes/promotion":    (after[1] - before[1] + float64(len(w.pipelines))) / promotions,
		"cpu-ms/promotion":    1000 * (after[2] - before[2]) / promotions,
		"server-ms/promotion": 1000 * (after[3] - before[3]) / promotions,
		"peak-MB":             peakMB(b, w.controller),
	}

	clone := w.clone("--depth=1")
	for _, pipeline := range w.pipelines {
		for _, env := range environments {
			text, err := os.ReadFile(filepath.Join(clone, overlay(pipeline.Name, env), "kustomization.yaml"))
			if err != nil || !strings.Contains(string(text), fmt.Sprintf("newTag: v%d\n", w.version)) {
				b.Fatalf("%s in %s is wrong in a fresh clone: %v\n%s", pipeline.Name, env, err, text)
			}
		}
	}
	return figures
}

// besideUnproved compares a burst of half the apps with one of the others, whose bases it
// first gives a remote resource. Nothing is rendered for those, so they are edited by structure alone.
func (w *workload) besideUnproved() {
	proved, unproved := w.pipelines[:len(w.pipelines)/2], w.pipelines[len(w.pipelines)/2:]
	bases := map[string]string{}
	for _, pipeline := range unproved {
		bases[overlay(pipeline.Name, "base")+"/kustomization.yaml"] = "resources:\n- https://forge.example/bases\n- deployment.yaml\n"
	}
	w.Repo.Commit(w.b, "Use a remote base", bases)
	timed := func(pipelines []v1alpha1.Pipeline) float64 {
		w.settle()
		return float64(w.release(pipelines))
	}
	w.b.ReportMetric(medianOf(5, func(int) float64 { return timed(proved) / timed(unproved) }), "x-unproved")
	proof := func(pipeline v1alpha1.Pipeline, version int) bool {
		return w.Step(fmt.Sprint(pipeline.Name, "-v", version), "prod").Status.Proof.Proved
	}
	if !proof(proved[0], w.version-1) || proof(unproved[0], w.version) {
		w.b.Fatal("the halves do not differ in their proofs")
	}
}

// idle counts what the controller does in half a minute with nothing to do.
func (w *workload) idle() {
	calls := func() float64 {
		return w.controller.APIWrites(w.b) + w.controller.Metric(w.b, "sluice_git_pushes_total") + w.controller.Metric(w.b, "sluice_git_fetches_total") + float64(w.Forge.Requests())
	}
	before := calls()
	time.Sleep(30 * time.Second)
	w.b.ReportMetric(calls()-before, "idle-calls")
}

// script times one promotion as a CI job would make it.
func (w *workload) script() time.Duration {
	kustomize := locate.Program(w.b, "kustomize")
	return median(func(i int) time.Duration {
		start := time.Now()
		clone := w.clone("--depth=1")
		w.run(filepath.Join(clone, overlay("app0", "test")), kustomize, "edit", "set", "image", fmt.Sprint("registry.example/app0:script", i))
		w.run(clone, "git", "commit", "--all", "--message=Promote")
		w.run(clone, "git", "push")
		return time.Since(start)
	})
}

// besideTheFloor compares one release with a bare push for each environment. The two
// take turns, because the time of a push drifts by a third from minute to minute.
func (w *workload) besideTheFloor() {
	clone := w.clone()
	var floors []time.Duration
	ratio := median(func(i int) float64 {
		w.run(clone, "git", "pull", "--ff-only")
		var pushes time.Duration
		for _, env := range environments {
			must(w.b, os.WriteFile(filepath.Join(clone, "history"), fmt.Append(nil, env, i), 0o644))
			w.run(clone, "git", "commit", "--all", "--message=Promote")
			start := time.Now()
			w.run(clone, "git", "push")
			floors = append(floors, time.Since(start))
			pushes += floors[len(floors)-1]
		}
		// The first brings the controller's cache up to date, as the pull did the clone.
		w.release(w.pipelines[:1])
		return float64(w.release(w.pipelines[i+1:i+2])) / float64(pushes)
	})
	slices.Sort(floors)
	w.b.ReportMetric(floors[len(floors)/2].Seconds(), "floor-s")
	w.b.ReportMetric(ratio, "one/3floors")
}

func (w *workload) clone(args ...string) string {
	remote, err := url.Parse(w.Repo.URL)
	must(w.b, err)
	remote.User = url.UserPassword(forgetest.Bot, string(w.Repo.Secret["token"]))
	dir := w.b.TempDir()
	w.run(dir, "git", slices.Concat([]string{"clone"}, args, []string{remote.String(), "."})...)
	return dir
}

func (w *workload) run(dir, program string, args ...string) {
	command := exec.CommandContext(w.b.Context(), program, args...)
	command.Dir = dir
	command.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull,
		"GIT_AUTHOR_NAME=CI", "GIT_AUTHOR_EMAIL=ci@example.com", "GIT_COMMITTER_NAME=CI", "GIT_COMMITTER_EMAIL=ci@example.com")
	if output, err := command.CombinedOutput(); err != nil {
		w.b.Fatalf("%s %s: %v\n%s", program, args[0], err, output)
	}
}

func median[T cmp.Ordered](measure func(i int) T) T { return medianOf(samples, measure) }

func medianOf[T cmp.Ordered](count int, measure func(i int) T) T {
	values := make([]T, count)
	for i := range values {
		values[i] = measure(i)
	}
	slices.Sort(values)
	return values[count/2]
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}
