package manifest

import (
	"math"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sluice-cd/sluice/internal/cli/command"
	"github.com/sluice-cd/sluice/internal/manifest/config"
	"github.com/sluice-cd/sluice/internal/manifest/format"
	"github.com/sluice-cd/sluice/internal/manifest/source"
)

func newFmt(a *command.App) *cobra.Command {
	run := &fmtRun{App: a, passedOver: map[string]int{}}
	cmd := &cobra.Command{
		Use:     "fmt [PATH...]",
		Aliases: []string{"format"},
		Short:   "Put manifests in one order and one indentation",
		Long: `Put manifests in one order and one indentation, and change nothing else.

A path is a file, a folder, or - for standard input. With no path, standard input
is read, or the working directory if -w, --check or --diff is given. Settings come
from the nearest .sluice.yaml, .kfix.yaml or .kfix.yml.

Exit status is 1 if --check lists a file, and 2 if a file could not be formatted.`,
		Example: `  # Rewrite every manifest below the working directory
  sluice fmt -w

  # Fail a build if any is not formatted, and show what is wrong
  sluice fmt --check --diff deploy/

  # Tidy what a cluster returns
  kubectl get deployment shop -o yaml | sluice fmt`,
		Args: command.AtMost(math.MaxInt),
	}
	flags := cmd.Flags()
	flags.BoolVarP(&run.inPlace, "in-place", "w", false, "rewrite the files instead of printing them")
	flags.BoolVar(&run.check, "check", false, "list the files that are not formatted, and exit 1 if there are any")
	flags.BoolVar(&run.diff, "diff", false, "print the changes as a patch")
	flags.BoolVar(&run.ignoreUnknown, "ignore-unknown", false, "skip a named file that is not a manifest, instead of refusing it")
	indent := flags.IntP("indent", "i", format.Default().Indent, "indent each level by `N` spaces, whatever the configuration says")
	flags.StringVar((*string)(&run.sequenceIndent), "sequence-indent", "", "put every list's dashes at `PLACE`, whatever the configuration says: flush, indented or preserve")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		if flags.Changed("indent") {
			if err := format.Default().WithIndent(*indent).Validate(); err != nil {
				return command.Usage(err)
			}
			run.indent = *indent
		}
		if flags.Changed("sequence-indent") {
			if err := format.Default().WithSequenceIndent(run.sequenceIndent).Validate(); err != nil {
				return command.Usage(err)
			}
		}
		finder := config.OnDisk()
		run.stdin, run.settings = cmd.InOrStdin(), format.NewSettings(finder)
		files, err := run.find(paths, finder)
		if err != nil {
			return err
		}
		return run.all(cmd.Context(), files)
	}
	return cmd
}

// find returns the files to format, with standard input first.
func (r *fmtRun) find(paths []string, finder *config.Finder) ([]source.File, error) {
	piped := slices.Contains(paths, stdinPath) || len(paths) == 0 && r.prints()
	switch {
	case r.inPlace && r.check:
		return nil, command.Usagef("--check changes nothing, so it cannot go with --in-place")
	case r.inPlace && piped:
		return nil, command.Usagef("standard input cannot be rewritten in place")
	}
	var files []source.File
	if piped {
		files = append(files, source.File{Path: stdinName, Named: true})
		if paths = slices.DeleteFunc(paths, func(path string) bool { return path == stdinPath }); len(paths) == 0 {
			return files, nil
		}
	}
	found, errs := source.Walk(paths, func(path string) bool {
		finder.Saw(path)
		return source.IsYAML(path) || source.IsKustomization(path)
	})
	r.problems.report(r.Log, errs...)
	return append(files, found...), nil
}
