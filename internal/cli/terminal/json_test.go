package terminal_test

import (
	"strings"
	"testing"
	"unicode"

	"sigs.k8s.io/yaml"

	"github.com/sluice-cd/sluice/internal/cli/terminal"
)

// JSON lets some control characters stand in a string, and a terminal obeys them.
func TestEncodedTextIsInertAndWhole(t *testing.T) {
	const text = "a\x1b[2J\u009b2J\x7f\r\n<日本>"
	asJSON, err := terminal.JSON(text)
	if err != nil {
		t.Fatal(err)
	}
	asYAML, err := yaml.JSONToYAML(asJSON)
	if err != nil {
		t.Fatal(err)
	}
	for _, out := range [][]byte{asJSON, asYAML} {
		var back string
		if err := yaml.Unmarshal(out, &back); err != nil || back != text {
			t.Errorf("%q: read back %q, %v", out, back, err)
		}
		if strings.ContainsFunc(strings.TrimSuffix(string(out), "\n"), unicode.IsControl) {
			t.Errorf("got %q", out)
		}
	}
}
