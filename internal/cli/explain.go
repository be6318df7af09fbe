package cli

import (
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice-cd/sluice/internal/cli/progress"
	"github.com/sluice-cd/sluice/internal/cli/terminal"
	"github.com/sluice-cd/sluice/internal/ops"
)

func newExplain(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain PIPELINE",
		Short: "Say why a Pipeline is not moving",
		Long: `Say why each release of a Pipeline is where it is.

Gates are evaluated now, by the controller's own rules. Each is shown with the
values that it read, and with when it will open if time alone opens it.`,
		Example: `  sluice explain shop
  sluice explain shop --env prod -o json`,
		Args:              needs("PIPELINE"),
		ValidArgsFunction: a.completePipeline,
	}
	env := cmd.Flags().String("env", "", "explain only `ENV`")
	completeFlag(cmd, "env", a.completeEnvironment)
	printer := newPrinter(a, cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		service, name, err := a.connectTo(args[0])
		if err != nil {
			return err
		}
		explanation, err := service.Explain(cmd.Context(), name, *env)
		if err != nil {
			return err
		}
		return printer.print(explanation, func() { printExplanation(a.out, explanation) })
	}
	return cmd
}

func printExplanation(out *terminal.Stream, e ops.Explanation) {
	if e.Problem != nil {
		out.Printf("Pipeline %s is %s:\n", e.Pipeline, terminal.Bad.Of("not ready"))
		out.Paragraph("  ", e.Problem.Message)
	}
	if e.Paused {
		out.Printf("Pipeline %s is %s. Resume it with: sluice resume %s -n %s\n", e.Pipeline, terminal.Caution.Of("paused"), e.Pipeline, e.Namespace)
	}
	switch {
	case len(e.Waits) > 0:
	case e.Environment != "":
		out.Printf("Nothing is waiting for %s in Pipeline %s.\n", e.Environment, e.Pipeline)
	default:
		out.Printf("Nothing is waiting in Pipeline %s.\n", e.Pipeline)
	}

	for i, wait := range e.Waits {
		if i == 0 || wait.Bundle != e.Waits[i-1].Bundle {
			if i > 0 || e.Problem != nil || e.Paused {
				out.Printf("\n")
			}
			out.Printf("Bundle %s (%s)\n", terminal.Strong.Of(wait.Bundle), wait.Version)
		}
		printWait(out, wait, e.At)
	}
}

func printWait(out *terminal.Stream, wait ops.Wait, now time.Time) {
	where := wait.Environment
	if where == "" {
		where = "not started"
	}
	out.Printf("  %s: %s", where, progress.State(wait.State))
	if wait.Step != "" {
		out.Printf(" at step %s", wait.Step)
	}
	if wait.Commit != "" {
		out.Printf(", written as %s", progress.Commit(wait.Commit))
	}
	out.Printf("\n")
	out.Paragraph("    ", wait.Message)
	if holder := wait.Holder; holder != nil {
		out.Printf("    Bundle %s (%s) holds %s and is %s: %s\n", holder.Bundle, holder.Version, where, progress.State(holder.State), holder.Message)
	}
	for _, check := range wait.Gates {
		printGateCheck(out, check, now)
	}
}

func printGateCheck(out *terminal.Stream, check ops.GateCheck, now time.Time) {
	answer := terminal.Caution.Of("Closed")
	if check.Open {
		answer = terminal.Good.Of("Open")
	} else if check.Invalid {
		answer = terminal.Bad.Of("Invalid")
	}
	out.Printf("    Gate %s: %s\n", check.Name, answer)
	out.Paragraph("      expression  ", check.Expression)
	for _, value := range check.Values {
		out.Printf("      read        %s = %s\n", value.Name, value.Value)
	}
	if check.Timezone != "" {
		out.Printf("      time zone   %s\n", check.Timezone)
	}
	if !check.Open && check.Reason != check.Expression {
		out.Paragraph("      reason      ", check.Reason)
	}
	if !check.OpensAt.IsZero() {
		at := check.OpensAt.Local().Format("Mon 2006-01-02 15:04:05 MST")
		out.Printf("      opens       %s, in %s\n", at, timeLeft(check.OpensAt.Sub(now)))
	}
}

// timeLeft keeps the minutes that an age drops, since people plan by it.
func timeLeft(d time.Duration) string {
	if d < time.Hour {
		return d.Round(time.Second).String()
	}
	return strings.TrimSuffix(d.Round(time.Minute).String(), "0s")
}
