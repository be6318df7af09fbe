package bench_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/gittest"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

// teamSize is how many Pipelines share a namespace, its gates and a folder.
const teamSize = 20

// fleet is Pipelines that share a repository. Their pods run in a second cluster, so that
// the first one's writes and CPU are all Sluice's.
type fleet struct {
	*workload
	nodes *testkit.Cluster
	// deployed is the commit that the second cluster runs.
	deployed string
	model    model
	size     int
}

// The names have a fixed width, so that none is the start of another.
func appName(i int) string  { return fmt.Sprintf("app%05d", i) }
func teamName(i int) string { return fmt.Sprintf("team%04d", i/teamSize) }

// newFleet really makes the releases of the first Pipeline, and leaves the programs stopped.
func newFleet(b *testing.B) *fleet {
	app, folder := appName(0), teamName(0)+"/"+appName(0)
	files := map[string]string{
		folder + "/base/deployment.yaml":    scenario.Deployment(app, "registry.example/"+app),
		folder + "/base/kustomization.yaml": "resources:\n- deployment.yaml\n",
	}
	nodes := testkit.NewCluster(b, "--control-plane-only", "--simulate-nodes=3")
	spec := "environments:\n"
	for _, env := range environments {
		must(b, nodes.Client.Create(b.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: env}}))
		files[folder+"/"+env+"/kustomization.yaml"] = fmt.Sprintf("namespace: %s\nresources:\n- ../base\nimages:\n- name: registry.example/%s\n  newTag: v0\n", env, app)
		spec += fmt.Sprintf("- {name: %s, path: %s/%[1]s, supersede: never, health: {cluster: nodes}}\n", env, folder)
	}
	team := &scenario.Team{T: b, Cluster: testkit.NewCluster(b, "--control-plane-only"), Namespace: teamName(0), Repo: gittest.NewServer(b).Repo(b, "deploy", files)}
	f := &fleet{workload: &workload{Hosted: &scenario.Hosted{Team: team}, b: b}, nodes: nodes}
	f.deployed = f.git("rev-parse", "main")

	f.startController()
	if f.loadModel() {
		f.version = f.model.Releases
		f.stop()
		return f
	}
	f.addTeam(teamName(0))
	team.NamedPipeline(app, spec)
	f.rollingOut(f.makeHistory)
	f.rest()
	f.stop()
	f.model, f.size = f.readModel(files), 1
	return f
}

// addTeam makes a namespace with three gates, which each guard two environments and are open.
func (f *fleet) addTeam(name string) {
	kubeconfig, err := os.ReadFile(f.nodes.Kubeconfig)
	must(f.b, err)
	objects := []client.Object{
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}},
		&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: "nodes"}, Data: map[string][]byte{"value": kubeconfig}},
	}
	for gate, expression := range map[string]string{
		"release-days": fmt.Sprintf("schedule.dayOfWeek != %q", time.Now().AddDate(0, 0, 3).Weekday()),
		"soaked":       "bundle.upstreamSoakMinutes >= 0",
		"not-on-hold":  `!("hold" in bundle.labels)`,
	} {
		objects = append(objects, &v1alpha1.PolicyGate{
			ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: gate},
			Spec:       v1alpha1.PolicyGateSpec{GateRule: v1alpha1.GateRule{Expression: expression}, AppliesTo: &v1alpha1.Scope{Environments: environments[1:]}},
		})
	}
	for _, object := range objects {
		must(f.b, f.Cluster.Client.Create(f.b.Context(), object))
	}
}

func (f *fleet) pipeline(i int) (pipeline v1alpha1.Pipeline) {
	must(f.b, f.Cluster.Client.Get(f.b.Context(), client.ObjectKey{Namespace: teamName(i), Name: appName(i)}, &pipeline))
	return pipeline
}

// makeHistory has a release on its way to each environment at once, which saves time.
func (f *fleet) makeHistory() {
	pipeline := f.pipeline(0)
	var names []string
	for f.version < *pastReleases || len(names) > 0 {
		if f.version < *pastReleases && len(names) <= len(environments) {
			f.version++
			bundle := newBundle(&pipeline, fmt.Sprint("v", f.version))
			must(f.b, f.Cluster.Client.Create(f.b.Context(), bundle))
			names = append(names, bundle.Name)
		} else {
			f.Await(names[0], v1alpha1.BundleVerified)
			names = names[1:]
		}
	}
}

// rollingOut deploys what reaches the branch during some work, as Flux or Argo CD would.
func (f *fleet) rollingOut(work func()) {
	ctx, cancel := context.WithCancel(f.b.Context())
	done := make(chan struct{})
	defer func() { cancel(); <-done }()
	go func() {
		defer close(done)
		for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
			f.sync()
		}
	}()
	work()
}

var newTag = regexp.MustCompile(`(?s)\+\+\+ b/\w+/(\w+)/(\w+)/.*?\n\+ +newTag: (\w+)`)

func (f *fleet) sync() {
	ref, _ := os.ReadFile(filepath.Join(f.Team.Repo.Dir, "refs", "heads", "main"))
	head := strings.TrimSpace(string(ref))
	if head == "" || head == f.deployed {
		return
	}
	for _, edit := range newTag.FindAllStringSubmatch(f.git("diff-tree", "--patch", f.deployed, head), -1) {
		app, env, tag := edit[1], &scenario.Team{T: f.b, Namespace: edit[2]}, edit[3]
		if err := env.TryApply(f.nodes.Client, scenario.Deployment(app, "registry.example/"+app+":"+tag)); err != nil {
			f.b.Errorf("rolling out %s: %v", app, err)
		}
	}
	f.deployed = head
}

func (f *fleet) git(args ...string) string { return strings.TrimSpace(f.Team.Repo.Git(f.b, args...)) }

func (f *fleet) stop() {
	must(f.b, f.controller.Stop())
	f.Cluster.Stop(f.b)
}
