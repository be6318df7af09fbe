package promotion

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sluice-cd/sluice/internal/cli/command"
	"github.com/sluice-cd/sluice/internal/cli/progress"
	"github.com/sluice-cd/sluice/internal/cli/terminal"
	"github.com/sluice-cd/sluice/internal/promotion/ops"
)

func newStatus(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status [PIPELINE]",
		Short: "Show what is live where, and what is on its way",
		Long: `Show what is live in each environment, and what is on its way.

Live is the release that was last verified there, or what was found in Git since.
It is Unchecked where nothing has proved it healthy. A release that was written
and has failed, or has no verdict yet, is listed below as written.`,
		Example: `  sluice status shop

  # Every Pipeline in the cluster
  sluice status -A`,
	}
	scope, printer := newScope(a, cmd), command.NewPrinter(a.App, cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		service, err := scope.connect(args)
		if err != nil {
			return err
		}
		if scope.query.Name != "" {
			status, err := service.Status(cmd.Context(), types.NamespacedName(scope.query))
			if err != nil {
				return err
			}
			return printer.Print(status, func() { printStatus(a.Out, status) })
		}
		statuses, err := service.Statuses(cmd.Context(), scope.query.Namespace)
		if err != nil {
			return err
		}
		return printer.Print(statuses, func() {
			if len(statuses.Items) == 0 {
				scope.SayNone("Pipelines")
			}
			for i, status := range statuses.Items {
				if i > 0 {
					a.Out.Printf("\n")
				}
				printStatus(a.Out, status)
			}
		})
	}
	return cmd
}

func printStatus(out *terminal.Stream, status ops.Status) {
	out.Printf("Pipeline %s in namespace %s: %s\n", terminal.Strong.Of(status.Name), status.Namespace, pipelineState(status.Pipeline))
	if !status.Ready {
		out.Paragraph("  ", status.Message)
	}

	table := terminal.NewTable("ENVIRONMENT", "LIVE", "COMMIT", "STATE", "AGE", "BUNDLE")
	for _, env := range status.Environments {
		if live := env.Live; live != nil {
			table.Row(env.Name, withConfig(live), progress.Commit(live.Commit), progress.State(live.State), command.Age(live.CompletedAt), dash(live.Bundle))
		} else {
			table.Row(env.Name, "-", "-", "-", "-", "-")
		}
	}
	out.Printf("\n")
	out.Table(table)

	var notes terminal.Table
	noted := false
	note := func(where, role string, r ops.Release) {
		notes.Row(where, role+" "+r.Version, progress.State(r.State), r.Message)
		noted = true
	}
	for _, env := range status.Environments {
		if live := env.Live; live != nil && live.Found {
			note(env.Name, "live", *live)
		}
		if env.Written != nil {
			note(env.Name, "written", *env.Written)
		}
		if env.Incoming != nil {
			note(env.Name, "incoming", *env.Incoming)
		}
	}
	for _, n := range status.Notices {
		if n.UndoneBy != "" {
			notes.Row(n.Environment, "rolled back "+n.Version, progress.State(n.State), n.Message)
			noted = true
		} else if n.Environment != "" && !n.Written && !slices.ContainsFunc(status.Environments, func(env ops.Environment) bool {
			return env.Name == n.Environment && env.Incoming != nil && env.Incoming.Bundle == n.Bundle
		}) {
			note(n.Environment, "waiting", n.Release)
		}
	}
	for _, release := range status.Queued {
		note("-", "queued", release)
	}
	for _, o := range status.Overrides {
		notes.Row(o.Environment, "override "+o.Version, terminal.Caution.Of("Overridden"), fmt.Sprintf("gate %s, by %s until %s: %s", o.Gate, o.By, moment(o.ExpiresAt), o.Reason))
		noted = true
	}
	if noted {
		out.Printf("\n")
		out.Table(&notes)
	}
}

// withConfig returns a release's version, and that of a config commit which came after it.
func withConfig(r *ops.Release) string {
	if r.Config == "" {
		return r.Version
	}
	return r.Version + "+" + r.Config
}
