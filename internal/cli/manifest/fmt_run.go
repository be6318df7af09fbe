package manifest

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/sluice-cd/sluice/internal/cli/command"
	"github.com/sluice-cd/sluice/internal/manifest/format"
	"github.com/sluice-cd/sluice/internal/manifest/source"
)

// Standard input, as it is given and as it is shown.
const (
	stdinPath = "-"
	stdinName = "<stdin>"
)

// A large file is in memory four times over, and by default the heap may grow to twice what is in use.
const (
	largeFile = 16 << 20
	tightGC   = 30
)

// fmtRun is one run of sluice fmt.
type fmtRun struct {
	*command.App
	inPlace, check, diff, ignoreUnknown bool
	// Where these are zero, the settings decide.
	indent         int
	sequenceIndent format.SequenceIndent
	stdin          io.Reader
	settings       *format.Settings

	problems             fileProblems
	printed, unformatted int
	// passedOver counts, for each reason, the files that were found in a folder and left alone.
	passedOver map[string]int
}

// fmtResult is what became of one file.
type fmtResult struct {
	path    string
	changed bool
	output  []byte // the file or its patch; nil if there is nothing to print
	note    error  // why it was left alone
	err     error
}

func (r *fmtRun) prints() bool { return !r.inPlace && !r.check && !r.diff }

// all formats files on every core, and reports them in their order.
func (r *fmtRun) all(ctx context.Context, files []source.File) error {
	// Next to nothing outlives a file, so the collector would run every few files.
	// This is never touched, and takes no memory itself, but spaces the runs out.
	if len(files) > 1 {
		defer runtime.KeepAlive(make([]byte, 24<<20))
	}
	// Each worker takes every nth file, and gets only so far ahead of the output.
	const lead = 64
	workers := make([]chan fmtResult, min(runtime.GOMAXPROCS(0), len(files)))
	for w := range workers {
		workers[w] = make(chan fmtResult, lead)
		go func() {
			defer close(workers[w])
			for i := w; i < len(files) && ctx.Err() == nil; i += len(workers) {
				workers[w] <- r.one(ctx, files[i])
			}
		}()
	}
	// After an interrupt this still waits, so that no draft of a file is left behind.
	for i := range files {
		if result, ok := <-workers[i%len(workers)]; ok && ctx.Err() == nil {
			r.notice(files[i], result.note)
			r.show(result, len(files) > 1)
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(r.passedOver)) {
		if more := r.passedOver[reason] - maxNotices; more > 0 {
			r.Log.Printf("and %d more: %s\n", more, reason)
		}
	}
	if err := errors.Join(ctx.Err(), r.problems.err()); err != nil || !r.check || r.unformatted == 0 {
		return err
	}
	return command.ErrNegative
}

func (r *fmtRun) one(ctx context.Context, file source.File) fmtResult {
	opts, err := r.settings.For(file.Path)
	if err != nil || opts.Ignored && !file.Named {
		return fmtResult{err: err}
	}
	if r.indent > 0 {
		opts = opts.WithIndent(r.indent)
	}
	if r.sequenceIndent != "" {
		opts = opts.WithSequenceIndent(r.sequenceIndent)
	}
	before, err := r.read(ctx, file.Path)
	if err != nil {
		return fmtResult{err: err}
	}
	if len(before) > largeFile {
		debug.SetGCPercent(tightGC)
	}
	result := fmtResult{path: file.Path}
	after, err := format.Source(before, opts)
	switch {
	case errors.Is(err, format.ErrLeftAlone):
		// A workflow or a chart's values may be a template too, but nobody expects those to be formatted.
		if after = before; file.Named || opts.Kustomization || bytes.Contains(before, []byte("apiVersion")) {
			result.note = err
		}
	case errors.Is(err, format.ErrNotManifest) && (!file.Named || r.ignoreUnknown):
		return result
	case err != nil:
		return fmtResult{err: &source.Error{Path: file.Path, Err: err}}
	}
	if result.changed = !bytes.Equal(before, after); result.changed && r.inPlace {
		result.err = source.Replace(file.Path, after)
	}
	if r.prints() {
		result.output = after
	} else if r.diff && result.changed {
		result.output = fmtPatch(file.Path, before, after)
	}
	return result
}

func (r *fmtRun) read(ctx context.Context, path string) ([]byte, error) {
	if path != stdinName {
		return source.Read(path)
	}
	// A terminal may never end its input, and an interrupt does not end the read.
	read := make(chan fmtResult, 1)
	go func() {
		content, err := source.ReadFrom(stdinName, r.stdin)
		read <- fmtResult{output: content, err: err}
	}()
	select {
	case result := <-read:
		return result.output, result.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// maxNotices is how many of the files that a search finds are named for each reason. A
// repository of charts has thousands of templates.
const maxNotices = 5

func (r *fmtRun) notice(file source.File, reason error) {
	if reason == nil {
		return
	}
	if !file.Named {
		r.passedOver[reason.Error()]++
	}
	if file.Named || r.passedOver[reason.Error()] <= maxNotices {
		r.Log.Printf("%s: %s\n", file.Path, reason)
	}
}

func (r *fmtRun) show(result fmtResult, several bool) {
	if result.changed {
		r.unformatted++
	}
	if several && r.prints() && len(result.output) > 0 {
		joined, err := format.Joinable(result.output, r.printed == 0)
		if result.output = joined; err != nil {
			result.err = &source.Error{Path: result.path, Err: err}
		}
		r.printed++
	}
	switch {
	case result.err != nil:
		r.problems.report(r.Log, result.err)
	case len(result.output) > 0:
		_, _ = r.Out.Write(result.output) // The stream keeps the error for the exit status.
	case result.changed && r.check:
		r.Out.Printf("%s\n", result.path)
	}
}

// fmtPatch returns a patch for git apply, or for patch -p1.
func fmtPatch(path string, before, after []byte) []byte {
	if path = strings.TrimPrefix(path, "/"); strings.Contains(path, " ") {
		path += "\t"
	}
	_, patch, _ := bytes.Cut(diff.Diff("a/"+path, before, "b/"+path, after), []byte("\n"))
	return patch
}
