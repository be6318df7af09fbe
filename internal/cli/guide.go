package cli

import (
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice-cd/sluice/internal/cli/terminal"
	"github.com/sluice-cd/sluice/internal/manifest/profile"
	"github.com/sluice-cd/sluice/plugin"
)

func newGuide(a *app) *cobra.Command {
	phases := strings.Join(profile.Phases, ", ")
	cmd := &cobra.Command{
		Use:   "guide PHASE [PATH...]",
		Short: "Print the guidance that applies to files",
		Long: `Print, as Markdown, what the profiles that apply to files say about a phase of work.
Where none says anything, the guidance is generic.

The phases are ` + phases + `.`,
		Example: `  sluice guide design
  sluice guide review-code --staged
  sluice guide test charts/shop`,
		Args: func(cmd *cobra.Command, args []string) error {
			switch {
			case len(args) == 0:
				return usagef("missing PHASE, one of: %s", phases)
			case !slices.Contains(profile.Phases, args[0]):
				return usagef("%q is not one of: %s", args[0], phases)
			}
			return atMost(math.MaxInt)(cmd, args)
		},
		ValidArgsFunction: func(_ *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveDefault
			}
			return completions(profile.Phases, prefix)
		},
	}
	detector := newDetector(a, cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		found, err := detector.detect(cmd.Context(), args[1:])
		if err != nil {
			return err
		}
		text, errs := found.Guide(args[0], plugin.Generic())
		detector.problems.report(a.log, errs...)
		// A repository's own profile is users' text, and Markdown needs its tabs.
		_, _ = a.out.Write([]byte(strings.Map(func(r rune) rune {
			if r != '\n' && r != '\t' && terminal.IsControl(r) {
				return -1
			}
			return r
		}, text)))
		return detector.problems.err()
	}
	return cmd
}
