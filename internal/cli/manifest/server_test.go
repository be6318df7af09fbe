package manifest_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/sluice-cd/sluice/internal/manifest/render"
	"github.com/sluice-cd/sluice/internal/manifest/review/checks"
	"github.com/sluice-cd/sluice/internal/manifest/review/report"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/locate"
)

var (
	seed      = flag.Uint64("seed", 1, "picks the mutations of TestReviewAgreesWithTheAPIServer")
	mutations = flag.Int("mutations", 2000, "how many it makes")
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// mutant is a changed object, and what each side says against it.
type mutant struct {
	object         *unstructured.Unstructured
	change         string
	server, review string
}

// The review reads the Prometheus operator's definitions from a folder, and has to know Flux's kinds by itself.
func TestReviewAgreesWithTheAPIServer(t *testing.T) {
	t.Parallel()
	sluice, cluster, dir := testkit.Binary(t, "sluice"), testkit.NewCluster(t, "--control-plane-only"), t.TempDir()
	corpus := objectsIn(t, locate.Shared(t, "corpus"))
	for i, definition := range corpus["CustomResourceDefinition"] {
		if kind, _, _ := unstructured.NestedString(definition.Object, "spec", "names", "kind"); corpus[kind] != nil {
			cluster.Apply(t, write(t, filepath.Join(dir, fmt.Sprintf("crd%d.yaml", i)), definition))
		}
	}
	for _, definition := range objectsIn(t, locate.Shared(t, "crds/flux"))["CustomResourceDefinition"] {
		text, err := definition.MarshalJSON()
		must(t, err)
		cluster.Apply(t, string(text))
	}
	// The server takes a second over a definition of that size.
	delete(corpus, "CustomResourceDefinition")
	refusal := dryRun(t, cluster)

	// What is refused as it stands is a patch, or of a kind that nothing defines.
	for kind, objects := range corpus {
		if corpus[kind] = slices.DeleteFunc(objects, func(o *unstructured.Unstructured) bool { return refusal(t.Context(), o) != "" }); len(corpus[kind]) == 0 {
			delete(corpus, kind)
		}
	}
	// Workloads are most of what people write, and rare kinds get their turn too.
	var kinds []string
	for _, kind := range slices.Sorted(maps.Keys(corpus)) {
		kinds = append(kinds, slices.Repeat([]string{kind}, min(len(corpus[kind]), 10))...)
	}
	random, mutants := rand.New(rand.NewPCG(*seed, 0)), map[string]*mutant{}
	var asking errgroup.Group
	asking.SetLimit(4)
	for i := range *mutations {
		m, name := &mutant{object: pick(random, corpus[pick(random, kinds...)]...).DeepCopy()}, fmt.Sprintf("%d.yaml", i)
		m.change, mutants[name] = m.object.GetKind()+": "+mutate(random, m.object), m
		write(t, filepath.Join(dir, name), m.object)
		asking.Go(func() error { m.server = refusal(t.Context(), m.object); return nil })
	}
	must(t, asking.Wait())

	cmd := exec.CommandContext(t.Context(), sluice, "review", "-o", "json", "--fail-on", "none")
	cmd.Dir = dir
	output, err := cmd.Output()
	must(t, err)
	var found report.Findings
	must(t, json.Unmarshal(output, &found))
	for _, f := range found.Findings {
		if m := mutants[f.File]; m != nil && slices.Contains(checks.Refusals, f.Check) {
			m.review = f.Message
		}
	}

	refused, different := 0, 0
	for _, name := range slices.Sorted(maps.Keys(mutants)) {
		m := mutants[name]
		if m.server != "" {
			refused++
		}
		if (m.server == "") != (m.review == "") {
			different++
			t.Logf("%s\n\tserver: %.300s\n\treview: %s", m.change, m.server, m.review)
		}
	}
	t.Logf("%d mutations of %d kinds: the server refuses %d, and the review disagrees on %d", len(mutants), len(corpus), refused, different)
	if different*100 > len(mutants) || refused < len(mutants)/4 || refused > len(mutants)*3/4 {
		t.Error("want 99% agreement, on mutations of which between a quarter and three quarters are refused")
	}
}

// objectsIn returns the objects of the plain files below a folder, by kind.
func objectsIn(t *testing.T, dir string) map[string][]*unstructured.Unstructured {
	t.Helper()
	byKind, files := map[string][]*unstructured.Unstructured{}, os.DirFS(dir)
	must(t, fs.WalkDir(files, ".", func(name string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(name, ".yaml") {
			// Templates do not parse.
			objects, _ := render.File(files, name)
			for _, object := range objects {
				byKind[object.GetKind()] = append(byKind[object.GetKind()], object)
			}
		}
		return err
	}))
	return byKind
}

func write(t *testing.T, name string, object *unstructured.Unstructured) string {
	t.Helper()
	text, err := yaml.Marshal(object.Object)
	must(t, err)
	must(t, os.WriteFile(name, text, 0o600))
	return string(text)
}

// dryRun returns a function that says why the server would not create an object, as kubectl asks it.
func dryRun(t *testing.T, cluster *testkit.Cluster) func(context.Context, *unstructured.Unstructured) string {
	t.Helper()
	// This mapper does not ask again for each kind that it lacks.
	groups, err := restmapper.GetAPIGroupResources(discovery.NewDiscoveryClientForConfigOrDie(cluster.Config))
	must(t, err)
	config, namespace := rest.CopyConfig(cluster.Config), cluster.Namespace(t)
	config.WarningHandlerWithContext = rest.NoWarnings{}
	server, err := client.New(config, client.Options{Mapper: restmapper.NewDiscoveryRESTMapper(groups)})
	must(t, err)
	return func(ctx context.Context, object *unstructured.Unstructured) string {
		object = object.DeepCopy()
		object.SetNamespace(namespace)
		if object.GetAPIVersion() == "" {
			return "no apiVersion"
		}
		err := server.Create(ctx, object, client.DryRunAll, client.FieldValidation("Strict"))
		if err == nil || apierrors.IsAlreadyExists(err) {
			return ""
		}
		return err.Error()
	}
}
