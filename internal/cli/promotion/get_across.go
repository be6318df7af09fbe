package promotion

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice-cd/sluice/internal/cli/command"
	"github.com/sluice-cd/sluice/internal/cli/progress"
	"github.com/sluice-cd/sluice/internal/cli/terminal"
	"github.com/sluice-cd/sluice/internal/kube/access"
	"github.com/sluice-cd/sluice/internal/promotion/ops"
)

func newGetNotices(a *app) *cobra.Command {
	return listing[ops.Notice]{
		kinds:  "notices",
		list:   (*ops.Service).Notices,
		header: []string{"NAMESPACE", "PIPELINE", "ENVIRONMENT", "VERSION", "KIND", "AGE", "DETAIL"},
		row: func(n ops.Notice) []any {
			return []any{n.Namespace, n.Pipeline, dash(n.Environment), dash(n.Version), n.Kind, age(n.Since), noticeDetail(n)}
		},
	}.command(a, &cobra.Command{
		Use:     "notices [PIPELINE]",
		Aliases: []string{"notice"},
		Short:   "List all that has failed, is stuck or needs a person, most urgent first",
		Example: `  sluice get notices -A
  sluice get notices shop -o json`,
	})
}

func noticeDetail(n ops.Notice) string {
	switch {
	case n.UndoneBy != "":
		return "rolled back by Bundle " + n.UndoneBy + ", after: " + n.Message
	case n.Rollback != nil && n.Rollback.Reason != "":
		return "a rollback (" + n.Rollback.Reason + "): " + n.Message
	case n.Rollback != nil:
		return "a rollback: " + n.Message
	}
	return n.Message
}

func age(since time.Time) any {
	if since.IsZero() {
		return "-"
	}
	return command.Age(since)
}

// ofEnvironment makes a listing's command take an environment, where the others take a name.
func ofEnvironment[T any](a *app, l listing[T], list func(*ops.Service, context.Context, string, string) (access.List[T], error), cmd *cobra.Command) *cobra.Command {
	var env string
	l.list = func(service *ops.Service, ctx context.Context, query ops.Query) (access.List[T], error) {
		return list(service, ctx, query.Namespace, env)
	}
	run := l.command(a, cmd).RunE
	cmd.Args, cmd.ValidArgsFunction = command.Needs("ENV"), cobra.NoFileCompletions
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		env = args[0]
		return run(cmd, nil)
	}
	return cmd
}

func newGetEnvironment(a *app) *cobra.Command {
	return ofEnvironment(a, listing[ops.Deployed]{
		kinds:  "Pipelines with that environment",
		header: []string{"NAMESPACE", "PIPELINE", "LIVE", "STATE", "AGE", "BEHIND", "FOR"},
		row:    deployedRow,
	}, (*ops.Service).Across, &cobra.Command{
		Use:     "environment ENV",
		Aliases: []string{"env"},
		Short:   "List what each Pipeline has live in an environment, and how far that is behind",
		Example: `  sluice get environment prod -A`,
	})
}

func deployedRow(d ops.Deployed) []any {
	row := []any{d.Namespace, d.Pipeline, "-", "-", "-"}
	if live := d.Live; live != nil {
		row = append(row[:2], withConfig(live), progress.State(live.State), age(live.CompletedAt))
	}
	if lag := d.Behind; lag != nil {
		return append(row, fmt.Sprintf("%s by %d, up to %s", lag.Environment, lag.Releases, lag.Version), age(lag.Since))
	}
	return append(row, "-", "-")
}

func newGetChanges(a *app) *cobra.Command {
	return ofEnvironment(a, listing[ops.Change]{
		kinds:  "changes to that environment",
		header: []string{"NAMESPACE", "TIME", "PIPELINE", "FROM", "TO", "RESULT", "BY", "COMMIT", "DETAIL"},
		row:    changeRow,
	}, (*ops.Service).Changes, &cobra.Command{
		Use:     "changes ENV",
		Short:   "List all that changed in an environment, across Pipelines, oldest first",
		Example: `  sluice get changes prod -A | tail`,
	})
}

func changeRow(c ops.Change) []any {
	result, detail := progress.State(c.State), c.Message
	switch {
	case c.Found:
		result = terminal.Caution.Of(ops.EventFound)
	case c.Rollback != nil && (c.State == ops.StateVerified || c.State == ops.StateUnchecked):
		result, detail = terminal.Caution.Of(ops.EventRolledBack), c.Rollback.Reason
	}
	return []any{c.Namespace, c.At.Local().Format(time.DateTime), c.Pipeline, dash(c.From), dash(c.Version), result, dash(c.By), progress.Commit(c.Commit), dash(detail)}
}
