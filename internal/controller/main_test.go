package controller_test

import (
	"context"
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/sluice-cd/sluice/internal/controller"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/gittest"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	testkit.Main(m)
}

var startControllers sync.Once

// newTeam returns a team on the package's cluster, where the controllers run in
// this process until it ends. The test runs in parallel with the others.
func newTeam(t *testing.T, files map[string]string, options ...gittest.Option) *scenario.Team {
	t.Helper()
	t.Parallel()
	cluster := testkit.SharedCluster(t)
	startControllers.Do(func() {
		go func() {
			err := controller.Run(context.Background(), cluster.Config, controller.Options{
				CacheDir: cluster.DataDir + "/git", AllowLocalGit: true, Log: logr.Discard(),
			})
			_, _ = fmt.Fprintln(os.Stderr, "the controllers stopped:", err)
		}()
	})
	return scenario.New(t, cluster, files, options...)
}
