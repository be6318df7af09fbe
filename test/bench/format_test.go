package bench_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/sluice-cd/sluice/internal/testkit/locate"
)

// formatCost is what runs of a formatter took, added up.
type formatCost struct {
	wall, cpu time.Duration
	peakMB    float64
}

// run adds a run in dir. Exit status 1 is how both formatters say that they
// found something, and how yamlfmt says that it could not read a template.
func (c *formatCost) run(b *testing.B, dir, program string, args ...string) {
	cmd := exec.CommandContext(b.Context(), program, args...)
	cmd.Dir = dir
	start := time.Now()
	err := cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() != 1) {
		b.Fatalf("%s: %v", cmd, err)
	}
	c.wall += time.Since(start)
	c.cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	peak := float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
	if runtime.GOOS == "darwin" { // It counts bytes, where Linux counts kilobytes.
		peak /= 1024
	}
	c.peakMB = max(c.peakMB, peak)
}

func (c *formatCost) report(b *testing.B) {
	b.ReportMetric(float64(c.wall)/float64(b.N), "ns/op")
	b.ReportMetric(c.cpu.Seconds()/float64(b.N), "cpu-s/op")
	b.ReportMetric(c.peakMB, "peak-MB")
}

// unformattedCopies returns a new folder that holds copies of the corpus.
func unformattedCopies(b *testing.B, copies int) string {
	dir, corpus := b.TempDir(), os.DirFS(locate.Shared(b, "corpus"))
	for i := range copies {
		if err := os.CopyFS(filepath.Join(dir, fmt.Sprint(i)), corpus); err != nil {
			b.Fatal(err)
		}
	}
	return dir
}

// BenchmarkFormatBesideYamlfmt runs the two in turn, so that they meet the same
// load. To get the other: go install github.com/google/yamlfmt/cmd/yamlfmt@v0.21.0
func BenchmarkFormatBesideYamlfmt(b *testing.B) {
	yamlfmt, err := exec.LookPath("yamlfmt")
	if err != nil {
		b.Skip("yamlfmt is not on PATH")
	}
	sluice := measured(b)
	compare := func(name string, input func(*testing.B) string, ourFlag string, theirFlags ...string) {
		b.Run(name, func(b *testing.B) {
			var ours, theirs formatCost
			for b.Loop() {
				ours.run(b, input(b), sluice, "fmt", ourFlag)
				theirs.run(b, input(b), yamlfmt, append(theirFlags, "-continue_on_error", ".")...)
			}
			ours.report(b)
			b.ReportMetric(float64(theirs.wall)/float64(ours.wall), "x-wall")
			b.ReportMetric(float64(theirs.cpu)/float64(ours.cpu), "x-cpu")
		})
	}
	corpus := func(b *testing.B) string { return unformattedCopies(b, 10) }
	compare("write", corpus, "-w")
	compare("check", corpus, "--check", "-lint", "-quiet")
	if *ownManifests != "" {
		compare("yours", ownCopy, "-w")
	}
}

// BenchmarkFormatLongList rewrites one List of 50 MB.
func BenchmarkFormatLongList(b *testing.B) {
	sluice := measured(b)
	var cost formatCost
	for b.Loop() {
		cost.run(b, longList(b), sluice, "fmt", "-w")
	}
	cost.report(b)
}

// BenchmarkFormatGrowth shows how time and memory follow the size of the input.
func BenchmarkFormatGrowth(b *testing.B) {
	sluice := measured(b)
	for _, copies := range []int{5, 10, 20} {
		b.Run(fmt.Sprint(copies, "-copies"), func(b *testing.B) {
			var cost formatCost
			for dir := unformattedCopies(b, copies); b.Loop(); {
				cost.run(b, dir, sluice, "fmt", "--check")
			}
			cost.report(b)
		})
	}
}

// BenchmarkFormatOneFile is mostly the program's start, as when an editor saves.
func BenchmarkFormatOneFile(b *testing.B) {
	sluice, cases := measured(b), filepath.Join(locate.Root(b), "internal/manifest/format/testdata/cases")
	var cost formatCost
	for b.Loop() {
		cost.run(b, cases, sluice, "fmt", "flux-imagepolicy.yaml")
	}
	cost.report(b)
}
