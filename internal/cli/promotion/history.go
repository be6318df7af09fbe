package promotion

import (
	"cmp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice-cd/sluice/internal/cli/command"
	"github.com/sluice-cd/sluice/internal/cli/progress"
	"github.com/sluice-cd/sluice/internal/cli/terminal"
	"github.com/sluice-cd/sluice/internal/promotion/ops"
)

func newHistory(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "history PIPELINE",
		Short: "List a Pipeline's promotions, and who did what",
		Long: `List a Pipeline's promotions and who did what, oldest first.

It reaches as far back as each environment's Ledger, which keeps who approved what
for longer than the Bundles stay. Of a promotion that was retried it shows the last
attempt. With --git it also reads the older commits' trailers, from this machine and
with the Pipeline's Secret. Anyone who can push can write those, so they are marked.`,
		Example: `  sluice history shop
  sluice history shop --env prod --limit 10`,
		Args:              command.Needs("PIPELINE"),
		ValidArgsFunction: a.completePipeline,
	}
	var env string
	envFlag(a, cmd, &env, "list only what concerns `ENV`")
	limit := cmd.Flags().Uint("limit", 0, "list only the latest `N` events (default: all)")
	withGit := cmd.Flags().Bool("git", false, "add what the repository's older commits say")
	printer := command.NewPrinter(a.App, cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		service, name, err := a.connectTo(args[0])
		if err != nil {
			return err
		}
		history := service.History
		if *withGit {
			history = service.HistoryWithGit
		}
		events, err := history(cmd.Context(), name, env)
		if err != nil {
			return err
		}
		if count := uint(len(events.Items)); *limit > 0 && *limit < count {
			events.Items = events.Items[count-*limit:]
		}
		return printer.Print(events, func() {
			if len(events.Items) == 0 {
				a.Log.Printf("Nothing has happened in Pipeline %s.\n", name.Name)
				return
			}
			table := terminal.NewTable("TIME", "ENVIRONMENT", "EVENT", "VERSION", "BUNDLE", "BY", "COMMIT", "DETAIL")
			for _, event := range events.Items {
				table.Row(eventRow(event)...)
			}
			a.Out.Table(table)
		})
	}
	return cmd
}

func eventRow(e ops.Event) []any {
	what, detail := terminal.Plain.Of(e.Type), e.Message
	if e.Type == ops.EventPromotion {
		what = progress.State(e.State)
	}
	if e.Type == ops.EventPromotion && (e.State == ops.StateVerified || e.State == ops.StateUnchecked) {
		detail = ""
	}
	if e.Found && e.Type != ops.EventFound {
		what = terminal.Caution.Of(string(e.Type) + " (unchecked)")
	}
	if !strings.Contains(detail, e.PRURL) {
		detail = strings.TrimSpace(detail + " " + e.PRURL)
	}
	return []any{e.At.Local().Format(time.DateTime), dash(e.Environment), what, dash(e.Version), dash(e.Bundle), dash(e.By), progress.Commit(e.Commit), dash(detail)}
}

func dash(cell string) string { return cmp.Or(cell, "-") }
