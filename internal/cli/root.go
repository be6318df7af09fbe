// Package cli is the sluice command.
//
// A command is a constructor in a file of its own, and a line in [groups]. It
// reads its flags, makes a call to package ops, and hands the view to a printer.
// Data goes to app.out, and progress and advice to app.log. It returns
// errNegative once it has shown a negative answer, and any other error unprinted.
package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/sluice-cd/sluice/internal/cli/terminal"
)

type constructor func(*app) *cobra.Command

// groups holds every command, under its heading in the help.
var groups = []struct {
	title    string
	commands []constructor
}{
	{"Get started", []constructor{
		newUp,
		newInstall,
		newInit,
		newImport,
		newValidate,
		newDoctor,
	}},
	{"Release", []constructor{
		newCreate,
		newApprove,
		newPromote,
		newRollback,
		newRetry,
		newAbort,
		newOverride,
		newPause,
		newResume,
	}},
	{"Look", []constructor{
		newStatus,
		newExplain,
		newGet,
		newHistory,
		newDiff,
		newMetrics,
		newPolicy,
		newUI,
	}},
	{"Manifests", []constructor{
		newFmt,
		newReview,
		newDetect,
		newGuide,
		newProfile,
	}},
	{"Tenant clusters", []constructor{
		newCluster,
		newApps,
	}},
	{"Capacity", []constructor{
		newHost,
	}},
	{otherGroup, []constructor{
		newVersion,
		newOptions,
	}},
}

// otherGroup also takes the commands that cobra adds.
const otherGroup = "Other"

// app is what all commands share.
type app struct {
	// out is for data, and log for progress, advice and errors.
	out, log *terminal.Stream
	*connection
}

// Run carries out a command line, given without the program's name, and returns
// the exit status.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{out: terminal.New(stdout), log: terminal.New(stderr)}
	a.connection = newConnection(a.log)
	root := newRoot(a)
	root.SetArgs(append([]string{}, args...))
	root.SetIn(stdin)
	root.SetOut(a.out)
	root.SetErr(a.log)
	cmd, err := root.ExecuteContextC(ctx)
	return a.exit(cmd, err)
}

func newRoot(a *app) *cobra.Command {
	root := &cobra.Command{
		Use:   "sluice",
		Short: "Take releases from CI to production on Kubernetes",
		Long: `Sluice takes a release from CI to production on Kubernetes, and proves each step.

Exit status is 0 for success, 1 for a negative answer such as a failed
promotion, and 2 for an error.`,
		Example: `  # Watch a release cross three environments, with nothing to set up
  sluice up --demo

  # Release an image, and follow it
  sluice create bundle shop --image registry.example/shop:1.4.0 --wait

  # Find out why it has not reached prod
  sluice explain shop --env prod`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return usageError{err} })
	a.addFlags(root)
	for _, group := range groups {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title + ":"})
		for _, construct := range group.commands {
			cmd := construct(a)
			cmd.GroupID = group.title
			root.AddCommand(cmd)
		}
	}
	root.SetHelpCommandGroupID(otherGroup)
	root.SetCompletionCommandGroupID(otherGroup)
	return root
}
