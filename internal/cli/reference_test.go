package cli_test

import (
	"os"
	"testing"

	"github.com/sluice-cd/sluice/internal/cli"
)

func TestReferenceIsCurrentOnAnyMachine(t *testing.T) {
	for _, variable := range []string{"HOME", "KUBECONFIG", "XDG_CACHE_HOME", "XDG_DATA_HOME"} {
		t.Setenv(variable, t.TempDir())
	}
	page, err := os.ReadFile("../../docs/cli.md")
	if err != nil || string(page) != cli.Reference() {
		t.Errorf("docs/cli.md is stale (%v): run go generate ./internal/cli", err)
	}
}
