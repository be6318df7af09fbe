package promotion

import (
	"context"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/internal/cli/command"
	"github.com/sluice-cd/sluice/internal/cli/progress"
	"github.com/sluice-cd/sluice/internal/cli/terminal"
	"github.com/sluice-cd/sluice/internal/manifest/review/builtin"
	"github.com/sluice-cd/sluice/internal/promotion/change"
	"github.com/sluice-cd/sluice/internal/promotion/convention"
	"github.com/sluice-cd/sluice/internal/promotion/ops"
)

// preview answers no if any environment's promotion would fail.
func (c *createBundle) preview(ctx context.Context, service *ops.Service) error {
	run, err := service.DryRun(ctx, c.request, c.remoteSources, builtin.Validate)
	if err != nil {
		return err
	}
	err = c.printer.Print(run, func() {
		for i, env := range run.Environments {
			if i > 0 {
				c.Out.Printf("\n")
			}
			printPreview(c.Out, run, env)
		}
	})
	c.sayLeftOut(run.LeftOut)
	sayHidden(c.Log, run.Hidden, "Other gates may apply.")
	c.Log.Printf("This was a dry run: nothing was created or written.\n")
	if err == nil && slices.ContainsFunc(run.Environments, func(env ops.Preview) bool { return env.Failure != "" }) {
		return command.ErrNegative
	}
	return err
}

func printPreview(out *terminal.Stream, run ops.DryRun, env ops.Preview) {
	name := terminal.Strong.Of(env.Name)
	switch {
	case env.Failure != "":
		out.Printf("%s: %s\n", name, terminal.Bad.Of("would fail"))
		out.Paragraph("  ", env.Failure)
	case env.Files == "" && env.Rendered == "":
		out.Printf("%s: has %s already\n", name, run.Version)
	default:
		out.Printf("%s: would get %s\n", name, run.Version)
	}
	if caveat := change.Caveat(env.Proof); caveat != "" {
		out.Paragraph("  Note: ", caveat)
	}
	if env.Held != nil {
		out.Paragraph("  It would wait: ", env.Held.Message)
	}
	for _, line := range [][2]string{{"Needs the approval of", env.Approvals}, {"Shared files of", convention.Short(env.SharedCommit)}, {"Commit", env.Subject}, {"Pull request", env.Title}, {"Labels", strings.Join(env.Labels, ", ")}} {
		if line[1] != "" {
			out.Paragraph("  "+line[0]+": ", line[1])
		}
	}
	progress.Change(out, "  ", env.Change)
	if env.Files != "" {
		out.Printf("  Files:\n")
		progress.Diff(out, "    ", env.Files)
	}
	if env.Rendered != "" {
		out.Printf("  Rendered:\n")
		progress.Diff(out, "    ", env.Rendered)
	}
	if len(env.Findings) > 0 {
		out.Printf("  New findings:\n")
		printNewFindings(out, "    ", env.Findings)
	}
	for _, check := range env.Gates {
		printGateCheck(out, "  ", check, run.At)
	}
}
