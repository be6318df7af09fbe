package e2e_test

import (
	"crypto/rand"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

func TestCacheSizeEvictsTheRepositoryUsedLongestAgo(t *testing.T) {
	cluster, cache := testkit.SharedCluster(t), t.TempDir()
	cluster.StartController(t, cache, "--cache-size=1")
	for range 2 {
		// Random text hardly compresses, so the two do not fit together.
		var filler strings.Builder
		for filler.Len() < 1<<20 {
			filler.WriteString("# " + rand.Text() + "\n")
		}
		files := scenario.Overlays("test")
		files[scenario.Overlay("test")] += filler.String()
		tm := scenario.New(t, cluster, files)
		tm.Pipeline("environments: [{name: test, health: {type: none}}]")
		tm.Await(tm.Release("2"), v1alpha1.BundleVerified)
	}
	testkit.Eventually(t, func() error {
		if kept, _ := filepath.Glob(filepath.Join(cache, "*.git")); len(kept) != 1 {
			return fmt.Errorf("the cache holds %q", kept)
		}
		return nil
	})
}
