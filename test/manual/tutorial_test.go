package manual_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/sluice-cd/sluice/internal/testkit"
)

// looks matches a script that changes nothing. A reader types more slowly than
// Sluice works and a test does not, so such a script is repeated until it agrees.
var looks = regexp.MustCompile(`^(sluice (explain|status|diff|history|doctor) .*\n)+$`)

// followTutorial types each command into a second terminal, and compares what it prints with the page.
func followTutorial(t *testing.T, sluice instance, commands []command) {
	terminal := newShell(t, sluice.home, programs(t))
	for _, c := range commands {
		attempt := func() error {
			// The one command that is meant to fail is a doctor's, and the page shows it.
			want := 0
			if strings.Contains(c.output, "\nfailed ") {
				want = 1
			}
			output, status := terminal.try(t, c.script)
			if status != want {
				return fmt.Errorf("%s: exit status %d:\n%s", c.place, status, output)
			}
			if line := missingLine(output, c.output); line != "" {
				return fmt.Errorf("%s: the page shows %q, and the commands printed:\n%s", c.place, line, output)
			}
			return nil
		}
		if looks.MatchString(c.script) {
			testkit.Eventually(t, attempt)
		} else {
			must(t, attempt())
		}
	}
}

// missingLine returns the first line of an excerpt that the output lacks, in
// that order. Spacing does not count, and … stands for any text.
func missingLine(output, excerpt string) string {
	for line := range strings.Lines(excerpt) {
		pattern := regexp.QuoteMeta(strings.Join(strings.Fields(line), " "))
		at := regexp.MustCompile(strings.NewReplacer("…", ".*", " ", `\s+`).Replace(pattern)).FindStringIndex(output)
		if at == nil {
			return line
		}
		if strings.TrimSpace(line) != "…" {
			output = output[at[1]:]
		}
	}
	return ""
}
