// Package scenario plays a team in tests: it has a namespace on a real API server
// and a repository on a real git server, and does what a user would.
package scenario

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/manifest/image"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/gittest"
	"github.com/sluice-cd/sluice/internal/testkit/locate"
)

const (
	// App is the name of the team's Pipeline, unless a test gives another.
	App = "shop"
	// Image is the repository of the app's image. The overlays start at the tag 0.1.
	Image = "registry.example/shop"
)

// Team is one namespace and one repository.
type Team struct {
	T         testing.TB
	Cluster   *testkit.Cluster
	Namespace string
	Server    *gittest.Server
	Repo      *gittest.Repo
}

// New returns a team whose repository holds the files.
func New(t testing.TB, cluster *testkit.Cluster, files map[string]string, options ...gittest.Option) *Team {
	t.Helper()
	server := gittest.NewServer(t, options...)
	team := &Team{T: t, Cluster: cluster, Namespace: cluster.Namespace(t), Server: server, Repo: server.Repo(t, "deploy", files)}
	t.Cleanup(func() {
		// Otherwise a controller that outlives the test would keep calling its server.
		_ = cluster.Client.DeleteAllOf(context.WithoutCancel(t.Context()), &v1alpha1.Pipeline{}, client.InNamespace(team.Namespace))
	})
	return team
}

// Overlays returns a base with the Deployment shop, and for each environment an
// overlay that makes it shop-<environment>.
func Overlays(environments ...string) map[string]string {
	files := map[string]string{
		"base/kustomization.yaml": "resources:\n- deployment.yaml\n",
		"base/deployment.yaml":    Deployment(App, Image+":0.1"),
	}
	for _, env := range environments {
		files[Overlay(env)] = fmt.Sprintf(`resources:
- ../../base
nameSuffix: -%[1]s
labels:
- pairs: {environment: %[1]s}
  includeSelectors: true
images:
- name: %[2]s
  newTag: "0.1" # set by Sluice
`, env, Image)
	}
	return files
}

// Overlay returns the path of an environment's kustomization.
func Overlay(env string) string { return "environments/" + env + "/kustomization.yaml" }

// With returns files with others added or replaced.
func With(files, more map[string]string) map[string]string {
	merged := maps.Clone(files)
	maps.Copy(merged, more)
	return merged
}

// Deployment returns the manifest of a Deployment with a container for each image.
func Deployment(name string, images ...string) string {
	manifest := fmt.Sprintf(`apiVersion: apps/v1
kind: Deployment
metadata:
  name: %[1]s
spec:
  selector:
    matchLabels: {app: %[1]s}
  template:
    metadata:
      labels: {app: %[1]s}
    spec:
      containers:
`, name)
	for i, img := range images {
		manifest += fmt.Sprintf("      - name: c%d\n        image: %s\n", i, img)
	}
	return manifest
}

// Apply applies one manifest in the team's namespace.
func (tm *Team) Apply(manifest string) {
	tm.T.Helper()
	if err := tm.TryApply(tm.Cluster.Client, manifest); err != nil {
		tm.T.Fatal(err)
	}
}

// Example applies a file of one object from the folder examples, in the team's namespace.
func (tm *Team) Example(name string) {
	tm.T.Helper()
	data, err := os.ReadFile(filepath.Join(locate.Root(tm.T), "examples", name))
	tm.must(err)
	tm.Apply(string(data))
}

// Object applies an object of one of Sluice's kinds, given its spec in YAML.
func (tm *Team) Object(kind, name, spec string) {
	tm.T.Helper()
	tm.Apply(Manifest(kind, name, spec))
}

// Manifest returns an object of one of Sluice's kinds, given its spec in YAML.
func Manifest(kind, name, spec string) string {
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: %q}\nspec:\n  %s\n",
		v1alpha1.GroupVersion, kind, name, strings.ReplaceAll(strings.TrimSpace(spec), "\n", "\n  "))
}

// Pipeline applies the Pipeline shop, given its spec in YAML. Where that has no
// git field, it gets the team's repository. $URL stands for its address.
func (tm *Team) Pipeline(spec string) {
	tm.T.Helper()
	tm.NamedPipeline(App, spec)
}

// NamedPipeline is [Team.Pipeline] with another name.
func (tm *Team) NamedPipeline(name, spec string) {
	tm.T.Helper()
	if !strings.Contains("\n"+spec, "\ngit:") {
		spec = "git: {url: $URL}\n" + strings.TrimSpace(spec)
	}
	tm.Object("Pipeline", name, strings.ReplaceAll(spec, "$URL", tm.Repo.URL))
}

// Edit changes the Pipeline shop.
func (tm *Team) Edit(change func(*v1alpha1.PipelineSpec)) {
	tm.T.Helper()
	pipeline := &v1alpha1.Pipeline{}
	tm.must(tm.Get(App, pipeline))
	before := client.MergeFrom(pipeline.DeepCopy())
	change(&pipeline.Spec)
	tm.must(tm.Cluster.Client.Patch(tm.T.Context(), pipeline, before))
}

// TryApply applies one manifest in the team's namespace through a given client.
func (tm *Team) TryApply(c client.Client, manifest string) error {
	object := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(manifest), object); err != nil {
		return err
	}
	object.SetNamespace(tm.Namespace)
	return c.Apply(tm.T.Context(), client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("team"), client.ForceOwnership)
}

// As returns a client that acts as one of the team's service accounts.
func (tm *Team) As(account string) client.WithWatch {
	tm.T.Helper()
	config := rest.CopyConfig(tm.Cluster.Config)
	config.Impersonate.UserName = "system:serviceaccount:" + tm.Namespace + ":" + account
	c, err := client.NewWithWatch(config, client.Options{Scheme: tm.Cluster.Client.Scheme(), Mapper: tm.Cluster.Client.RESTMapper()})
	tm.must(err)
	return c
}

// Release creates a Bundle of the app's image and returns its name. More of its
// spec may follow in YAML.
func (tm *Team) Release(tag string, more ...string) string {
	tm.T.Helper()
	return tm.Bundle(App, []string{Image + ":" + tag}, more...)
}

// Bundle creates a Bundle and returns its name. More of its spec may follow in YAML.
func (tm *Team) Bundle(pipeline string, images []string, more ...string) string {
	tm.T.Helper()
	bundle := &v1alpha1.Bundle{
		ObjectMeta: metav1.ObjectMeta{Namespace: tm.Namespace, GenerateName: pipeline + "-"},
		Spec:       v1alpha1.BundleSpec{Pipeline: pipeline},
	}
	for _, img := range images {
		bundle.Spec.Images = append(bundle.Spec.Images, v1alpha1.Image(image.Split(img)))
	}
	tm.must(yaml.UnmarshalStrict([]byte(strings.Join(more, "\n")), &bundle.Spec))
	tm.must(tm.Cluster.Client.Create(tm.T.Context(), bundle))
	return bundle.Name
}

// Grant binds a ClusterRole to one of the team's service accounts, in its namespace.
func (tm *Team) Grant(account, clusterRole string) {
	tm.T.Helper()
	tm.Apply(fmt.Sprintf(`apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: %[1]s-%[2]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %[2]s}
subjects: [{kind: ServiceAccount, name: %[1]s, namespace: %[3]s}]
`, account, clusterRole, tm.Namespace))
}

// Get reads an object of the team's.
func (tm *Team) Get(name string, into client.Object) error {
	return tm.Cluster.Client.Get(tm.T.Context(), types.NamespacedName{Namespace: tm.Namespace, Name: name}, into)
}

// Delete deletes an object of the team's.
func (tm *Team) Delete(name string, kind client.Object) {
	tm.T.Helper()
	kind.SetNamespace(tm.Namespace)
	kind.SetName(name)
	tm.must(tm.Cluster.Client.Delete(tm.T.Context(), kind))
}

func (tm *Team) must(err error) {
	tm.T.Helper()
	if err != nil {
		tm.T.Fatal(err)
	}
}

// Unchecked returns the spec of a Pipeline that only writes to git. Each
// environment is its name, and perhaps more fields.
func Unchecked(environments ...string) string {
	spec := "environments:\n"
	for _, env := range environments {
		spec += "- {health: {type: none}, name: " + env + "}\n"
	}
	return spec
}

// Expiring returns the reason and the end of a GateOverride.
func Expiring(in time.Duration) string {
	return "reason: an emergency\nexpiresAt: " + time.Now().Add(in).UTC().Format(time.RFC3339) + "\n"
}
