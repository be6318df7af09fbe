package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"
	"sigs.k8s.io/yaml"

	"github.com/sluice-cd/sluice/internal/cli/terminal"
)

// The values of --output.
const (
	formatTable = "table"
	formatJSON  = "json"
	formatYAML  = "yaml"
)

var formats = []string{formatTable, formatJSON, formatYAML}

// printer is the --output flag, and prints a view as it says.
type printer struct {
	out    *terminal.Stream
	format string
}

// newPrinter gives a command the --output flag.
func newPrinter(a *app, cmd *cobra.Command) *printer {
	p := &printer{out: a.out, format: formatTable}
	cmd.Flags().VarP(p, "output", "o", "print as table, json or yaml")
	completeFlag(cmd, "output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
	return p
}

func (p *printer) String() string { return p.format }

func (p *printer) Type() string { return "FORMAT" }

func (p *printer) Set(format string) error {
	if !slices.Contains(formats, format) {
		return fmt.Errorf("choose one of %s", strings.Join(formats, ", "))
	}
	p.format = format
	return nil
}

// print encodes the view, or calls forPeople if the format is table.
func (p *printer) print(view any, forPeople func()) error {
	if p.format == formatTable {
		forPeople()
		return nil
	}
	data, err := encodeJSON(view)
	if err == nil && p.format == formatYAML {
		data, err = yaml.JSONToYAML(data)
	}
	if err != nil {
		return fmt.Errorf("encoding the output: %w", err)
	}
	_, err = p.out.Write(data)
	return err
}

// encodeJSON also escapes the control characters that JSON allows in a string.
func encodeJSON(view any) ([]byte, error) {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(view); err != nil {
		return nil, err
	}
	var safe bytes.Buffer
	for _, r := range encoded.String() {
		if r != '\n' && terminal.IsControl(r) {
			_, _ = fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.Bytes(), nil
}

// age says how long ago something was, as kubectl does, or gives a dash for never.
func age(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return duration.HumanDuration(max(0, time.Since(t)))
}

// few keeps a list short enough for a cell, and gives a dash for an empty one.
func few(names []string) string {
	const limit = 3
	switch {
	case len(names) == 0:
		return "-"
	case len(names) > limit:
		return fmt.Sprintf("%s,+%d", strings.Join(names[:limit], ","), len(names)-limit)
	}
	return strings.Join(names, ",")
}
