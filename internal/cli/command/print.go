package command

import (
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
	FormatTable = "table"
	FormatJSON  = "json"
	FormatYAML  = "yaml"
)

var formats = []string{FormatTable, FormatJSON, FormatYAML}

// Printer is the --output flag, and prints a view as it says.
type Printer struct {
	Out    *terminal.Stream
	Format string
}

// NewPrinter gives a command the --output flag.
func NewPrinter(a *App, cmd *cobra.Command) *Printer {
	p := &Printer{Out: a.Out, Format: FormatTable}
	cmd.Flags().VarP(p, "output", "o", "print as table, json or yaml")
	CompleteFlag(cmd, "output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
	return p
}

func (p *Printer) String() string { return p.Format }

func (p *Printer) Type() string { return "FORMAT" }

func (p *Printer) Set(format string) error {
	if !slices.Contains(formats, format) {
		return fmt.Errorf("choose one of %s", strings.Join(formats, ", "))
	}
	p.Format = format
	return nil
}

// Print encodes the view, or calls forPeople if the format is table.
func (p *Printer) Print(view any, forPeople func()) error {
	if p.Format == FormatTable {
		forPeople()
		return nil
	}
	data, err := terminal.JSON(view)
	if err == nil && p.Format == FormatYAML {
		data, err = yaml.JSONToYAML(data)
	}
	if err != nil {
		return fmt.Errorf("encoding the output: %w", err)
	}
	_, err = p.Out.Write(data)
	return err
}

// Age says how long ago something was, as kubectl does, or gives a dash for never.
func Age(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return duration.HumanDuration(max(0, time.Since(t)))
}

// Few keeps a list short enough for a cell, and gives a dash for an empty one.
func Few(names []string) string {
	const limit = 3
	switch {
	case len(names) == 0:
		return "-"
	case len(names) > limit:
		return fmt.Sprintf("%s,+%d", strings.Join(names[:limit], ","), len(names)-limit)
	}
	return strings.Join(names, ",")
}
