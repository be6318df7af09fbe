package checks

import (
	"embed"
	"strings"
)

//go:embed examples
var examples embed.FS

// Example returns a failing and a passing input for the check as one diff: a
// line that begins with - is only in the failing one, and with + only in the
// passing one. A line that begins with @@ says where the lines after it go: a
// file, or a part of a workload. It is empty for a custom check.
func (c *Check) Example() string {
	all, err := examples.ReadFile("examples/" + c.Checklist + ".diff")
	if err != nil {
		return ""
	}
	_, example, _ := strings.Cut(string(all), "=== "+c.ID+"\n")
	example, _, _ = strings.Cut(example, "\n=== ")
	return strings.TrimRight(example, "\n") + "\n"
}
