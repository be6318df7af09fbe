package health_test

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/sluice-cd/sluice/internal/kube/health"
	"github.com/sluice-cd/sluice/internal/manifest/image"
)

// Argo CD compares Git with its own cache of the cluster, which may not have its last sync yet.
func TestSyncedWithNoSyncMayBeArgoCDsStaleView(t *testing.T) {
	broken, rollback := strings.Repeat("a", 40), strings.Repeat("b", 40)
	relations := map[string]health.Relation{broken: health.Lacks, rollback: health.Carries}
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
  sync: {status: Synced, revision: %s, comparedTo: {source: {path: prod}}}, summary: {images: [%s]},
  operationState: {phase: Succeeded, syncResult: {revision: %s, source: {path: prod}}}}}`
		if err := yaml.Unmarshal(fmt.Appendf(nil, manifest, rollback, c.pods, broken), live); err != nil {
			t.Fatal(err)
		}
		q := health.Inquiry{ByCommit: true}
		q.Commit, q.Relate = rollback, func(commit string) health.Relation { return relations[commit] }
		q.Images = []image.Ref{{Repository: "shop", Tag: "1.1"}}
		if got := health.Application(live, q); got.Stage != c.want || got.State != health.Healthy {
			t.Errorf("%s: got %+v", why, got)
		}
	}
}
