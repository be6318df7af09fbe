package promotion

import (
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/cli/command"
	"github.com/sluice-cd/sluice/internal/cli/progress"
	"github.com/sluice-cd/sluice/internal/cli/terminal"
	"github.com/sluice-cd/sluice/internal/promotion/ops"
)

func newExplain(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain PIPELINE",
		Short: "Say why a Pipeline is not moving",
		Long: `Say why each release of a Pipeline is where it is.

Gates are evaluated now, by the controller's own rules. Each is shown with the
values that it read, and with when it will open if time alone opens it. Where
you may not read some policy, they are shown as the controller last recorded them.

Each of the Pipeline's Subscriptions says which tags it has passed over, and why.`,
		Example: `  sluice explain shop
  sluice explain shop --env prod -o json`,
		Args:              command.Needs("PIPELINE"),
		ValidArgsFunction: a.completePipeline,
	}
	env := cmd.Flags().String("env", "", "explain only `ENV`")
	command.CompleteFlag(cmd, "env", a.completeEnvironment)
	printer := command.NewPrinter(a.App, cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		service, name, err := a.connectTo(args[0])
		if err != nil {
			return err
		}
		explanation, err := service.Explain(cmd.Context(), name, *env)
		if err != nil {
			return err
		}
		return printer.Print(explanation, func() { printExplanation(a.Out, explanation) })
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
	if len(e.Waits) > 0 {
		sayHidden(out, e.Hidden, "Gates are shown as the controller last recorded them.")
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
			if i > 0 || e.Problem != nil || e.Paused || len(e.Hidden) > 0 {
				out.Printf("\n")
			}
			out.Printf("Bundle %s (%s)\n", terminal.Strong.Of(wait.Bundle), wait.Version)
		}
		printWait(out, wait, e.At)
	}
	for _, circle := range e.Circles {
		out.Printf("\n")
		out.Paragraph("", circle+". Change or override one of these gates.")
	}
	for _, s := range e.Subscriptions {
		out.Printf("\nSubscription %s watches %s\n", terminal.Strong.Of(s.Name), strings.Join(s.Repositories, ", "))
		out.Paragraph("  ", s.Message)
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
	if wait.Output != "" {
		out.Paragraph("    Output: ", wait.Output)
	}
	if holder := wait.Holder; holder != nil {
		out.Printf("    Bundle %s (%s) holds %s and is %s: %s\n", holder.Bundle, holder.Version, where, progress.State(holder.State), holder.Message)
	}
	if wait.SharedCommit != "" {
		out.Printf("    Shared files: as of commit %s\n", progress.Commit(wait.SharedCommit))
	}
	if wait.PullRequest != nil {
		printPullRequest(out, wait.PullRequest)
	}
	if approvals := wait.Approvals; approvals != nil {
		printApprovals(out, approvals)
	}
	if bake := wait.Bake; bake != nil && !bake.EndsAt.IsZero() {
		out.Printf("    Bake: ends %s, in %s, if the release stays healthy\n", moment(bake.EndsAt), timeLeft(max(0, bake.EndsAt.Sub(now))))
	}
	for _, check := range wait.Gates {
		// A gate that let the release in has nothing more to do with it.
		if passed := wait.Commit != "" && check.Open && !check.Bypassed && check.When != v1alpha1.GatePostDeploy; !passed {
			printGateCheck(out, "    ", check, now)
		}
	}
}

func printPullRequest(out *terminal.Stream, pr *ops.PullRequest) {
	if pr.URL != "" {
		out.Printf("    Pull request %s: %s", pr.URL, pr.State)
	} else {
		out.Printf("    Branch %s, for %s: %s", pr.Branch, pr.Base, pr.State)
	}
	switch {
	case len(pr.Approvers) > 0:
		out.Printf(", approved by %s", strings.Join(pr.Approvers, ", "))
	case pr.MergedBy != "":
		out.Printf(" by %s", pr.MergedBy)
	case pr.Approvals > 0:
		out.Printf(", approvals: %d", pr.Approvals)
	}
	if len(pr.Uncounted) > 0 {
		out.Printf("; not counted, since they are not known to have write access: %s", strings.Join(pr.Uncounted, ", "))
	}
	out.Printf("\n")
}

func printApprovals(out *terminal.Stream, approvals *ops.Approvals) {
	out.Printf("    Approvals: %d of %d", len(approvals.By), approvals.Needed)
	if len(approvals.By) > 0 {
		out.Printf(", by %s", strings.Join(approvals.By, ", "))
	}
	if approvals.Excluded != "" {
		out.Printf("; %s created the release, and does not count", approvals.Excluded)
	}
	out.Printf("\n")
}

func gateAnswer(check ops.GateCheck) terminal.Text {
	switch {
	case check.Pending:
		return terminal.Faint.Of("No answer yet")
	case check.Override != nil:
		return terminal.Caution.Of("Overridden")
	case check.Open:
		return terminal.Good.Of("Open")
	case check.Invalid:
		return terminal.Bad.Of("Invalid")
	}
	return terminal.Caution.Of("Closed")
}

func printGateCheck(out *terminal.Stream, indent string, check ops.GateCheck, now time.Time) {
	out.Printf(indent+"Gate %s: %s", check.Name, gateAnswer(check))
	switch {
	case check.Bypassed:
		out.Printf(" (the change was merged past it)")
	case check.When == v1alpha1.GatePostDeploy:
		out.Printf(" (post-deploy)")
	case check.Namespace == "":
		out.Printf(" (a ChangeWindow)")
	}
	out.Printf("\n")
	if check.Expression != "" {
		out.Paragraph(indent+"  expression  ", check.Expression)
	}
	for _, value := range check.Values {
		out.Printf(indent+"  read        %s = %s\n", value.Name, value.Value)
	}
	if check.Timezone != "" {
		out.Printf(indent+"  time zone   %s\n", check.Timezone)
	}
	if check.Reason != "" && check.Reason != check.Expression {
		out.Paragraph(indent+"  reason      ", check.Reason)
	}
	if !check.OpensAt.IsZero() {
		out.Printf(indent+"  opens       %s, in %s\n", moment(check.OpensAt), timeLeft(max(0, check.OpensAt.Sub(now))))
	}
}

// sayHidden names the policy that the caller may not read, and what follows from that.
func sayHidden(out *terminal.Stream, hidden []string, consequence string) {
	if len(hidden) > 0 {
		out.Printf("You may not read %s. %s\n", strings.Join(hidden, " or "), consequence)
	}
}

func moment(t time.Time) string { return t.Local().Format("Mon 2006-01-02 15:04:05 MST") }

// timeLeft keeps the minutes that an age drops, since people plan by it.
func timeLeft(d time.Duration) string {
	if d < time.Hour {
		return d.Round(time.Second).String()
	}
	return strings.TrimSuffix(d.Round(time.Minute).String(), "0s")
}
