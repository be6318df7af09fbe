// Package e2e_test uses the built programs as people do.
package e2e_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/sluice-cd/sluice/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// run runs a program against a cluster and returns all that it printed.
func run(t *testing.T, cluster *testkit.Cluster, stdin, program string, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), program, args...)
	command.Env = append(os.Environ(), "KUBECONFIG="+cluster.Kubeconfig)
	command.Stdin = strings.NewReader(stdin)
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", program, strings.Join(args, " "), err, output)
	}
	return string(output)
}
