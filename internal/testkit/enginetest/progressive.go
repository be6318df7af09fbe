package enginetest

import (
	"testing"

	"github.com/sluice-cd/sluice/internal/testkit"
)

// Rollouts is the controller of Argo Rollouts.
var Rollouts = &Engine{name: "Argo Rollouts", start: func(t testing.TB, cluster *testkit.Cluster) {
	cluster.Apply(t, "apiVersion: v1\nkind: Namespace\nmetadata: {name: argo-rollouts}")
	program{
		name: "rollouts-controller", path: built("rollouts", "bin", "rollouts-controller"), namespace: "argo-rollouts", port: 7300,
		args: []string{"--healthzPort=7300", "--metricsPort=7301", "--leader-elect=false"},
	}.run(t, cluster)
}}

// Flagger has the provider kubernetes, which needs no mesh. It has no metrics
// server, so a Canary must ask for no metric.
var Flagger = &Engine{name: "Flagger", start: func(t testing.TB, cluster *testkit.Cluster) {
	program{name: "flagger", path: built("flagger", "bin", "flagger"), port: 7400, args: []string{
		"-kubeconfig=" + cluster.Kubeconfig, "-port=7400", "-mesh-provider=kubernetes", "-control-loop-interval=1s", "-log-level=info",
		// It asks this address once as it starts, and goes on after its own 404 or a refusal.
		"-metrics-server=http://127.0.0.1:7400",
	}}.run(t, cluster)
}}
