package enginetest

import (
	"fmt"
	"testing"

	"github.com/sluice-cd/sluice/internal/testkit"
)

// ShardLabel, on a Kustomization, hands it to [FluxThatCancels] if its value is "cancels".
const ShardLabel = "sharding.fluxcd.io/key"

// Flux is the source, kustomize and helm controllers, with their default features.
var Flux = &Engine{name: "Flux", start: func(t testing.TB, cluster *testkit.Cluster) {
	cluster.Apply(t, "apiVersion: v1\nkind: Namespace\nmetadata: {name: flux-system}")
	fluxController("source-controller", 7101,
		"--storage-path="+scratch(t, cluster, "artifacts"), "--storage-addr=127.0.0.1:7100", "--storage-adv-addr=127.0.0.1:7100",
	).run(t, cluster)
	fluxController("kustomize-controller", 7102, "--watch-label-selector=!"+ShardLabel).run(t, cluster)
	fluxController("helm-controller", 7103).run(t, cluster)
}}

// FluxThatCancels is a further kustomize controller beside [Flux], which gives up
// a health check when a newer revision comes.
var FluxThatCancels = &Engine{name: "Flux's second shard", start: func(t testing.TB, cluster *testkit.Cluster) {
	shard := fluxController("kustomize-controller", 7104,
		"--watch-label-selector="+ShardLabel+"=cancels", "--feature-gates=CancelHealthCheckOnNewRevision=true")
	shard.name += "-cancels"
	shard.run(t, cluster)
}}

// fluxController has a worker for every test, since one that waits for a rollout does nothing else.
func fluxController(name string, port int, args ...string) program {
	return program{
		name: name, path: built("flux", "bin", name), port: port,
		env:  []string{"RUNTIME_NAMESPACE=flux-system"},
		args: append(args, "--metrics-addr=0", fmt.Sprint("--health-addr=127.0.0.1:", port), "--concurrent=64", "--requeue-dependency=2s"),
	}
}
