package manifest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice-cd/sluice/internal/cli/command"
	"github.com/sluice-cd/sluice/internal/cli/startup"
	"github.com/sluice-cd/sluice/internal/manifest/review"
	"github.com/sluice-cd/sluice/internal/manifest/review/builtin"
	"github.com/sluice-cd/sluice/internal/manifest/review/checks"
	"github.com/sluice-cd/sluice/internal/manifest/review/external"
	"github.com/sluice-cd/sluice/internal/manifest/review/report"
	"github.com/sluice-cd/sluice/internal/manifest/review/workdir"
	"github.com/sluice-cd/sluice/internal/manifest/source"
)

// reviewCommand holds the flags of review.
type reviewCommand struct {
	*command.App
	format, failOn, base, baseline, explain string
	podSecurity, kubeVersion                string
	values, remoteSources                   []string
	external, diff, fix                     bool
	// known are the findings of the baseline.
	known []review.Finding
}

var reviewFormats = []string{"text", command.FormatJSON, "sarif", "github", "markdown"}

func newReview(a *command.App) *cobra.Command {
	r := &reviewCommand{App: a}
	cmd := &cobra.Command{
		Use:   "review [PATH...]",
		Short: "Find what is wrong with manifests, overlays and charts",
		Long: `Check Kubernetes manifests, Kustomize overlays and Helm charts, and point at the
line that causes each finding. It follows Flux's and Argo CD's objects to what they
deploy. It needs no cluster, and fetches only from the hosts that you allow.

P0 blocks a merge, P1 is to be fixed first, P2 followed up, and P3 is optional.
The exit status is 1 if a finding is at least as urgent as --fail-on.
A comment "# sluice:ignore ID reason" on or above a line silences its finding.`,
		Example: `  sluice review
  sluice review charts/shop --values prod.yaml --pod-security restricted

  # Only what this branch adds, removals included
  sluice review --base origin/main -o github

  # What it does to every environment, as a pull request's comment
  sluice review --base origin/main --diff -o markdown

  # Mend what has one right answer
  sluice review --fix

  # Accept today's findings, and fail only on new ones
  sluice review -o json > .sluice-baseline.json
  sluice review --baseline .sluice-baseline.json`,
		RunE: r.run,
	}
	flags := cmd.Flags()
	flags.StringVarP(&r.format, "output", "o", "text", "print as `FORMAT`: text, json, sarif, github or markdown")
	flags.StringVar(&r.failOn, "fail-on", "P1", "exit with 1 at this `SEVERITY` or worse: P0 to P3, or none")
	flags.StringVar(&r.base, "base", "", "report only what is new since this git `REVISION`")
	flags.BoolVar(&r.diff, "diff", false, "with --base, show what changes in the rendered objects")
	flags.BoolVar(&r.fix, "fix", false, "apply the fixes that have one right answer, and show them")
	flags.StringSliceVar(&r.remoteSources, "allow-remote-sources", nil, "fetch remote bases and charts from these `HOSTS`")
	flags.StringVar(&r.baseline, "baseline", "", "leave out the findings in this `FILE`, saved from -o json")
	flags.StringVar(&r.podSecurity, "pod-security", "", "the `LEVEL` that the cluster enforces: privileged, baseline or restricted")
	flags.StringVar(&r.kubeVersion, "kube-version", "", "the cluster's `VERSION` (default "+review.LatestKubeVersion+")")
	flags.StringSliceVarP(&r.values, "values", "f", nil, "a values `FILE` for the charts; may be repeated")
	flags.StringVar(&r.explain, "explain", "", "describe the check with this `ID`, and review nothing")
	flags.BoolVar(&r.external, "external", false, "also run kubeconform, helm lint, Conftest, Kyverno and gator where they apply")
	for flag, words := range map[string][]string{
		"output": reviewFormats, "fail-on": {"P0", "P1", "P2", "P3", "none"}, "pod-security": {"privileged", "baseline", "restricted"},
	} {
		command.CompleteFlag(cmd, flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
	}
	command.CompleteFlag(cmd, "explain", func(*cobra.Command, []string, string) (ids []string, _ cobra.ShellCompDirective) {
		for _, check := range checks.All() {
			ids = append(ids, check.ID)
		}
		return ids, cobra.ShellCompDirectiveNoFileComp
	})
	return cmd
}

func (r *reviewCommand) validate(cmd *cobra.Command, paths []string) error {
	for _, flag := range []string{"base", "baseline", "explain"} {
		if f := cmd.Flag(flag); f.Changed && f.Value.String() == "" {
			return command.Usagef("--%s is empty", flag)
		}
	}
	_, err := review.ParseSeverity(r.failOn)
	switch {
	case err != nil && r.failOn != "none":
		return command.Usagef("--fail-on: %w, or none", err)
	case !slices.Contains(reviewFormats, r.format):
		return command.Usagef("--output: choose one of %s", strings.Join(reviewFormats, ", "))
	case r.base != "" && (r.external || slices.ContainsFunc(paths, isStream)):
		return command.Usagef("--base goes with neither --external nor standard input or a pipe, which have no earlier revision")
	case r.diff && r.base == "":
		return command.Usagef("--diff needs --base, the revision to compare with")
	case r.diff && (r.format == "sarif" || r.format == "github"):
		return command.Usagef("--diff is shown as text, json or markdown")
	case r.fix && slices.ContainsFunc(paths, isStream):
		return command.Usagef("--fix writes to files, so it takes neither standard input nor a pipe")
	case slices.ContainsFunc(r.values, isStream):
		return command.Usagef("--values takes files, not standard input or a pipe")
	}
	return command.AtMost(len(paths))(cmd, paths)
}

func (r *reviewCommand) run(cmd *cobra.Command, paths []string) error {
	startup.Pace()
	if err := r.validate(cmd, paths); err != nil {
		return err
	}
	if r.explain != "" {
		return r.explainCheck()
	}
	if len(paths) == 0 {
		paths = []string{"."}
	}
	var err error
	if r.known, err = r.readBaseline(); err != nil {
		return err
	}
	result, unread, err := r.review(cmd.Context(), paths, cmd.InOrStdin())
	if err != nil {
		return err
	}
	findings := review.Subtract(result.Findings, r.known, fileExists)
	if err := r.print(findings, result); err != nil || unread != nil {
		return errors.Join(err, unread)
	}
	threshold, err := review.ParseSeverity(r.failOn)
	if err == nil && slices.ContainsFunc(findings, func(f review.Finding) bool { return f.Severity.AtLeast(threshold) }) {
		return command.ErrNegative
	}
	return nil
}

func fileExists(file string) bool {
	_, err := os.Lstat(file)
	return err == nil
}

func (r *reviewCommand) readBaseline() ([]review.Finding, error) {
	if r.baseline == "" {
		return nil, nil
	}
	data, err := source.Read(r.baseline)
	if err != nil {
		return nil, err
	}
	known, err := report.ReadBaseline(data)
	if err != nil {
		return nil, &source.Error{Path: r.baseline, Err: err}
	}
	return known, nil
}

// review returns findings with paths for people. Unread holds the paths that it had to go on without.
func (r *reviewCommand) review(ctx context.Context, paths []string, stdin io.Reader) (result review.Result, unread, err error) {
	onDisk := slices.DeleteFunc(slices.Clone(paths), isStream)
	dir, err := workdir.Open(slices.Concat(onDisk, r.values))
	if err != nil {
		return result, nil, err
	}
	options := review.Options{PodSecurity: r.podSecurity, KubeVersion: r.kubeVersion, Mends: r.fix, Skip: dir.Skip, Repository: dir.Repository(), Validate: builtin.Validate}
	var before fs.FS
	if r.base != "" {
		if before, options.Changed, err = dir.Before(ctx, r.base); err != nil {
			return result, nil, err
		}
	}
	var files []string
	options.Paths, files, unread = selectPaths(dir, before, onDisk)
	for _, path := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		if !isStream(path) {
			continue
		}
		name, content, err := readStream(path, stdin)
		if err != nil {
			return result, nil, err
		}
		options.Paths = append(options.Paths, dir.Add(name, content))
	}
	if len(options.Paths) == 0 {
		return result, nil, unread
	}
	for _, name := range r.values {
		options.Values = append(options.Values, dir.Name(name))
	}
	if err := r.followEngines(ctx, dir, &options); err != nil {
		return result, nil, err
	}
	if result, err = review.Review(ctx, before, dir.FS, options); err != nil {
		return result, nil, withUserPath(dir, err)
	}
	if len(r.values) > 0 && len(result.Charts) == 0 && (before == nil || len(options.Changed) > 0) {
		return result, nil, command.Usagef("--values is for charts, and the paths hold none")
	}
	if r.fix {
		if result, err = r.mend(ctx, dir, before, options, result); err != nil {
			return result, nil, err
		}
	}
	if n := len(result.Fixtures); n > 0 {
		r.Log.Printf("Passed over test fixtures in %s (folders: %d). Name a folder to review it.\n", dir.Path(result.Fixtures[0]), n)
	}
	for i, f := range result.Findings {
		result.Findings[i].File, result.Findings[i].Message = dir.Path(f.File), dir.Shorten(f.Message)
	}
	if r.external {
		err = r.runExternal(ctx, dir, files, &result)
	}
	return result, unread, err
}

// isStream reports whether a path is standard input or a pipe, such as the shell's <(…).
func isStream(path string) bool {
	info, err := os.Stat(path)
	return path == stdinPath || err == nil && info.Mode()&fs.ModeNamedPipe != 0
}

// readStream returns a stream's content, and the name that it is shown by.
func readStream(path string, stdin io.Reader) (name string, content []byte, err error) {
	if path == stdinPath {
		content, err = source.ReadFrom(stdinName, stdin)
		return stdinName, content, err
	}
	content, err = source.Read(path)
	return "<" + filepath.Base(path) + ">", content, err
}

// selectPaths returns the names of the paths that exist, now or before, and the files below them.
func selectPaths(dir *workdir.Dir, before fs.FS, paths []string) (names, files []string, unread error) {
	var present []string
	for _, path := range paths {
		_, err := os.Stat(path)
		if err == nil {
			present = append(present, path)
		} else if before != nil {
			_, err = fs.Lstat(before, dir.Name(path))
		}
		if err == nil {
			names = append(names, dir.Name(path))
		} else {
			unread = errors.Join(unread, &source.Error{Path: path, Err: err})
		}
	}
	if len(present) == 0 {
		return names, nil, unread
	}
	files, errs := dir.Select(present)
	return names, files, errors.Join(append(errs, unread)...)
}

// withUserPath names the file of an error as the user would.
func withUserPath(dir *workdir.Dir, err error) error {
	if inFile, ok := errors.AsType[*source.Error](err); ok {
		return &source.Error{Path: dir.Path(inFile.Path), Err: inFile.Err}
	}
	return errors.New(dir.Shorten(err.Error()))
}

func (r *reviewCommand) runExternal(ctx context.Context, dir *workdir.Dir, files []string, result *review.Result) error {
	in := external.Input{Files: files, Values: r.values, KubeVersion: result.KubeVersion}
	in.Objects = func(yield func(string, map[string]any) bool) {
		result.Rendered(func(file string, object map[string]any) bool { return yield(dir.Path(file), object) })
	}
	for _, chart := range result.Charts {
		in.Charts = append(in.Charts, dir.Path(chart))
	}
	findings, skips, err := external.Run(ctx, in)
	if err != nil {
		return fmt.Errorf("running the other validators: %w", err)
	}
	for _, skip := range skips {
		r.Log.Printf("Skipped %s, which is not installed. See %s\n", skip.Program, skip.Install)
	}
	result.Findings = append(result.Findings, findings...)
	return nil
}
