package cli

import (
	"github.com/spf13/cobra"

	"github.com/sluice-cd/sluice/internal/version"
)

func newVersion(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Print this program's version",
		Example: `  sluice version
  sluice version -o json`,
		Args:              needs(),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	printer := newPrinter(a, cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		info := version.Get()
		return printer.print(info, func() { a.out.Printf("sluice %s\n", info) })
	}
	return cmd
}
