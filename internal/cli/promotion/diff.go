package promotion

import (
	"context"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/cli/command"
	"github.com/sluice-cd/sluice/internal/cli/progress"
	"github.com/sluice-cd/sluice/internal/cli/terminal"
	"github.com/sluice-cd/sluice/internal/promotion/ops"
)

type diffCommand struct {
	*app
	printer      *command.Printer
	environments []string
	bundle       string
}

func newDiff(a *app) *cobra.Command {
	d := &diffCommand{app: a}
	cmd := &cobra.Command{
		Use:   "diff (BUNDLE BUNDLE | PIPELINE --env ENV [--env ENV])",
		Short: "Compare two releases or two environments, or show a promotion's change",
		Long: `Compare the artifacts of two Bundles, or those that two environments hold in
Git. With one environment, show the commits that a promotion brings, what it
changes in the rendered objects, and its new review findings. No Secret's value
is shown.

The exit status is 0 whether or not anything differs.`,
		Example: `  # What waits for approval
  sluice diff shop --env prod

  # What uat has that prod has not
  sluice diff shop --env prod --env uat

  sluice diff shop-1-3-2-m4q8d shop-1-4-0-x7k2p`,
		Args:              command.AtMost(2),
		ValidArgsFunction: a.completePipeline,
		RunE:              d.run,
	}
	d.printer = command.NewPrinter(a.App, cmd)
	cmd.Flags().StringSliceVar(&d.environments, "env", nil, "look at `ENV`; give two to compare them")
	command.CompleteFlag(cmd, "env", a.completeEnvironment)
	bundleFlag(a, cmd, &d.bundle, "bundle", "show the change of `BUNDLE` (default: the one that runs or waits there, or else the last)")
	return cmd
}

func (d *diffCommand) run(cmd *cobra.Command, args []string) error {
	envs := d.environments
	switch {
	case len(args) == 0, len(args) == 1 && (len(envs) == 0 || len(envs) > 2), len(args) == 2 && len(envs) > 0:
		return command.Usagef("give two Bundles, or a Pipeline with one or two --env")
	case cmd.Flags().Changed("bundle") && len(envs) != 1:
		return command.Usagef("--bundle goes with one --env")
	}
	service, name, err := d.connectTo(args[0])
	if err != nil {
		return err
	}
	var comparison ops.Comparison
	switch len(envs) {
	case 0:
		comparison, err = service.CompareBundles(cmd.Context(), name.Namespace, args[0], args[1])
	case 1:
		return d.promotion(cmd.Context(), service, name)
	default:
		comparison, err = service.CompareEnvironments(cmd.Context(), name, envs[0], envs[1])
	}
	if err != nil {
		return err
	}
	return d.printer.Print(comparison, func() { d.printComparison(comparison) })
}

func (d *diffCommand) printComparison(c ops.Comparison) {
	if len(c.Artifacts) == 0 {
		d.Log.Printf("Nothing has been written to %s or %s.\n", c.From, c.To)
		return
	}
	table := terminal.NewTable("ARTIFACT", c.From, c.To, "CHANGE")
	for _, artifact := range c.Artifacts {
		change := terminal.Caution.Of("changed")
		switch {
		case !artifact.Changed:
			change = terminal.Faint.Of("same")
		case artifact.From == "":
			change = terminal.Good.Of("added")
		case artifact.To == "":
			change = terminal.Bad.Of("absent")
		}
		table.Row(artifact.Name, dash(artifact.From), dash(artifact.To), change)
	}
	d.Out.Table(table)
}

func (d *diffCommand) promotion(ctx context.Context, service *ops.Service, pipeline types.NamespacedName) error {
	detail, err := service.Promotion(ctx, pipeline, d.environments[0], d.bundle)
	if err != nil {
		return err
	}
	return d.printer.Print(detail, func() {
		d.Log.Printf("Bundle %s (%s) in %s: %s\n", detail.Bundle, detail.Version, detail.Environment, detail.State)
		progress.Proof(d.Log, detail.Proof)
		progress.Change(d.Out, "", detail.Change)
		switch {
		case detail.Diff != "":
			progress.Diff(d.Out, "", detail.Diff)
		case detail.Change != nil && detail.Change.Rendered != nil:
		case detail.StartedAt.IsZero():
			d.Log.Printf("It has not started there, so it has no diff yet. 'sluice create bundle --dry-run' shows one.\n")
		default:
			d.Log.Printf("No diff is on record: the promotion changed no object, or had no need to render.\n")
		}
		printNewFindings(d.Out, "", detail.Findings)
	})
}

func printNewFindings(out *terminal.Stream, indent string, findings []v1alpha1.Finding) {
	for _, f := range findings {
		out.Printf(indent+"%s:%d: %s %s: %s\n", f.File, f.Line, terminal.Caution.Of(f.Severity), f.Check, f.Message)
	}
}
