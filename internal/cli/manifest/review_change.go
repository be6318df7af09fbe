package manifest

import (
	"context"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/internal/cli/terminal"
	"github.com/sluice-cd/sluice/internal/manifest/diff"
	"github.com/sluice-cd/sluice/internal/manifest/fetch"
	"github.com/sluice-cd/sluice/internal/manifest/review"
	"github.com/sluice-cd/sluice/internal/manifest/review/mend"
	"github.com/sluice-cd/sluice/internal/manifest/review/report"
	"github.com/sluice-cd/sluice/internal/manifest/review/workdir"
	"github.com/sluice-cd/sluice/internal/manifest/source"
	"github.com/sluice-cd/sluice/internal/remote/giturl"
	"github.com/sluice-cd/sluice/internal/remote/outbound"
)

// followEngines tells a review which repository it is in, and what it may fetch.
func (r *reviewCommand) followEngines(ctx context.Context, dir *workdir.Dir, options *review.Options) error {
	options.Home = dir.Home(ctx, options.Paths)
	options.Home.Canonical = func(url string) string { return giturl.Parse(url).Repository().String() }
	if len(r.remoteSources) == 0 {
		return nil
	}
	client, err := outbound.Policy{Loopback: true}.Client(outbound.Limits{Timeout: 2 * time.Minute, MaxBytes: 64 << 20})
	if err == nil {
		options.Remotes = fetch.NewRemotes(client, r.remoteSources, true)
	}
	return err
}

// mend writes the fixes for a review, shows them, and returns the review of what is left.
func (r *reviewCommand) mend(ctx context.Context, dir *workdir.Dir, before fs.FS, options review.Options, first review.Result) (review.Result, error) {
	// What a baseline accepts is left as it is.
	withoutKnown := func(result review.Result) review.Result {
		shown := slices.Clone(result.Findings)
		for i, f := range shown {
			shown[i].File = dir.Path(f.File)
		}
		proposed, fresh := result.Mend, review.Subtract(shown, r.known, fileExists)
		result.Mend = func(f review.Finding) *review.Mend {
			asShown := f
			if asShown.File = dir.Path(f.File); proposed(f) == nil || !slices.Contains(fresh, asShown) {
				return nil
			}
			return proposed(f)
		}
		return result
	}
	outcome, err := mend.All(dir.FS, withoutKnown(first), func(edited map[string][]byte) (review.Result, error) {
		again := options
		if before != nil {
			again.Changed = slices.AppendSeq(slices.Clone(options.Changed), maps.Keys(edited))
		}
		result, err := review.Review(ctx, before, dir.With(edited), again)
		return withoutKnown(result), err
	})
	if err != nil {
		return first, withUserPath(dir, err)
	}
	// Other formats are for programs, which expect nothing else in them.
	out := r.Log
	if r.format == "text" {
		out = r.Out
	}
	var rendered []*unstructured.Unstructured
	if len(outcome.Files) > 0 {
		for _, object := range outcome.Result.Rendered {
			rendered = append(rendered, &unstructured.Unstructured{Object: object})
		}
	}
	sources := diff.NewSources(dir.FS, dir.With(outcome.Files), rendered)
	for _, name := range slices.Sorted(maps.Keys(outcome.Files)) {
		old, err := fs.ReadFile(dir.FS, name)
		if err == nil {
			err = source.Replace(dir.Path(name), outcome.Files[name])
		}
		if err != nil {
			return first, err
		}
		// The two lines of its heading name the file.
		printPatch(out, strings.Replace(sources.File(name, old, outcome.Files[name]), "/"+name+"\n", "/"+dir.Path(name)+"\n", 2))
	}
	if len(outcome.Files) > 0 {
		out.Printf("\nFixed %s in %s.\n\n", report.Counted(len(outcome.Fixed), "finding"), report.Counted(len(outcome.Files), "file"))
	}
	return outcome.Result, nil
}

func printDiff(out *terminal.Stream, d review.Diff) {
	for _, change := range d.Changes {
		for _, name := range change.Environments {
			out.Printf("%s\n", terminal.Strong.Of(name))
		}
		out.Printf("\n")
		for _, o := range change.Objects {
			out.Printf("%s %s\n", o.Action, o.Object)
			printPatch(out, o.Diff)
			out.Printf("\n")
		}
	}
	for _, line := range d.Unrendered {
		out.Printf("%s %s\n", terminal.Caution.Of("Not rendered:"), line)
	}
	out.Printf("%s\n\n", report.DiffTally(d))
}

func printPatch(out *terminal.Stream, patch string) {
	styles := map[byte]terminal.Style{'+': terminal.Good, '-': terminal.Bad, '@': terminal.Faint}
	for line := range strings.Lines(patch) {
		out.Printf("%s\n", styles[line[0]].Of(strings.TrimRight(line, "\r\n")))
	}
}
