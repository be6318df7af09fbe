package enginetest

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/locate"
)

// RegistryAddress is where [Registry] serves plain HTTP to anyone.
const RegistryAddress = "127.0.0.1:7500"

// Registry is an OCI registry, for engines that read artifacts and not Git.
var Registry = &Engine{name: "The registry", start: func(t testing.TB, cluster *testkit.Cluster) {
	dir := scratch(t, cluster, "registry")
	config := filepath.Join(dir, "config.yaml")
	must(t, os.WriteFile(config, fmt.Appendf(nil, "version: 0.1\nstorage: {filesystem: {rootdirectory: %q}}\nhttp: {addr: %q}\n", dir, RegistryAddress), 0o600))
	program{name: "registry", path: locate.Program(t, "docker-registry"), port: 7500, args: []string{"serve", config}}.run(t, cluster)
}}
