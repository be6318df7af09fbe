package health_test

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/sluice-cd/sluice/internal/kube/health"
	"github.com/sluice-cd/sluice/internal/manifest/image"
)

// Argo CD compares Git with its own cache of the cluster, which may not have its last sync yet.
func TestSyncedWithNoSyncMayBeArgoCDsStaleView(t *testing.T) {
	for why, c := range map[string]struct {
		pods string
		want health.Stage
	}{
		"it believes that the release runs, so it syncs once it sees otherwise": {"shop:1.1", health.NotBegun},
		"it knows that another version runs, and has nothing to change":         {"shop:1.2", health.Done},
		"it knows of no pod": {"", health.Done},
	} {
		live := &unstructured.Unstructured{}
		manifest := `{apiVersion: argoproj.io/v1alpha1, kind: Application, spec: {source: {path: prod}}, status: {
  sync: {status: Synced, comparedTo: {source: {path: prod}}}, summary: {images: [%s]}}}`
		if err := yaml.Unmarshal(fmt.Appendf(nil, manifest, c.pods), live); err != nil {
			t.Fatal(err)
		}
		var q health.Inquiry
		q.Images = []image.Ref{{Repository: "shop", Tag: "1.1"}}
		if got := health.Application(live, q); got.Stage != c.want || got.State != health.Healthy {
			t.Errorf("%s: got %+v", why, got)
		}
	}
}
