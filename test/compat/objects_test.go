package compat_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/karpenter/v1beta1/nodeclass"
	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/charts"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/locate"
)

// TestStoredObjectsOpenWhole stores each kept object under today's CRDs, and reads
// it back through today's Go type, as a controller would before it writes.
func TestStoredObjectsOpenWhole(t *testing.T) {
	cluster := testkit.NewCluster(t, "--control-plane-only")
	crds := filepath.Join(locate.Root(t), "charts", "*", "crds")
	cluster.Apply(t, documents(t, crds))
	scheme := runtime.NewScheme()
	must(t, v1alpha1.AddToScheme(scheme))
	must(t, nodeclass.AddToScheme(scheme))
	api := client.WithFieldValidation(cluster.Client, "Strict")

	objects, err := charts.Decode([]byte(documents(t, "testdata/objects")))
	must(t, err)
	kinds := map[string]bool{}
	for _, kept := range objects {
		kinds[kept.GetKind()] = true
		t.Run(kept.GetKind()+"/"+kept.GetName(), func(t *testing.T) {
			stored := kept.DeepCopy()
			stored.SetNamespace(cluster.Namespace(t))
			must(t, api.Create(t.Context(), stored))
			// A kind with a status subresource drops the status of a new object.
			if status, ok := kept.Object["status"]; ok && !cmp.Equal(plain(t, status), plain(t, stored.Object["status"])) {
				stored.Object["status"] = status
				must(t, api.Status().Update(t.Context(), stored))
			}
			typed, err := scheme.New(kept.GroupVersionKind())
			must(t, err)
			must(t, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(stored.Object, typed, true))
			if diff := lost(t, kept, typed); diff != "" {
				t.Errorf("it has changed (-stored +read):\n%s", diff)
			}
		})
	}
	for _, crd := range readCRDs(t, crds) {
		if !kinds[crd.Spec.Names.Kind] {
			t.Errorf("testdata/objects has no %s", crd.Spec.Names.Kind)
		}
	}
}

// lost compares all but the metadata, and allows fields that have been added since.
func lost(t *testing.T, kept *unstructured.Unstructured, read runtime.Object) string {
	want := plain(t, kept.Object)
	delete(want, "metadata")
	added := cmp.FilterPath(func(path cmp.Path) bool {
		step, ok := path.Last().(cmp.MapIndex)
		if !ok {
			return false
		}
		before, _ := step.Values()
		return !before.IsValid()
	}, cmp.Ignore())
	return cmp.Diff(want, plain(t, read), added)
}

// documents joins the YAML files of folders.
func documents(t *testing.T, folders string) (all string) {
	paths, err := filepath.Glob(filepath.Join(folders, "*.yaml"))
	must(t, err)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		must(t, err)
		all += "\n---\n" + string(text)
	}
	return all
}
