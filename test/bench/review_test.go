package bench_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/locate"
)

// plainCopies returns copies of the corpus without what needs rendering.
func plainCopies(b *testing.B, copies int) string {
	dir := unformattedCopies(b, copies)
	err := filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if _, err := os.Stat(filepath.Join(name, "Chart.yaml")); err == nil {
			if err := os.RemoveAll(name); err != nil {
				return err
			}
			return fs.SkipDir
		}
		if entry.Name() == "kustomization.yaml" {
			return os.Remove(name)
		}
		return nil
	})
	if err != nil {
		b.Fatal(err)
	}
	return dir
}

// BenchmarkReviewBesideKubeLinter runs the two in turn, so that they meet the same
// load. The other is golang.stackrox.io/kube-linter/cmd/kube-linter at v0.6.4.
func BenchmarkReviewBesideKubeLinter(b *testing.B) {
	linter, err := exec.LookPath("kube-linter")
	if err != nil {
		b.Skip("kube-linter is not on PATH")
	}
	sluice, dir := testkit.Binary(b, "sluice"), plainCopies(b, 10)
	var ours, theirs formatCost
	for b.Loop() {
		ours.run(b, dir, sluice, "review", ".")
		theirs.run(b, dir, linter, "lint", ".")
	}
	ours.report(b)
	b.ReportMetric(float64(theirs.wall)/float64(ours.wall), "x-wall")
	b.ReportMetric(float64(theirs.cpu)/float64(ours.cpu), "x-cpu")
}

// BenchmarkReviewGrowth shows how time and memory follow the size of the input, overlays and charts included.
func BenchmarkReviewGrowth(b *testing.B) {
	sluice := testkit.Binary(b, "sluice")
	for _, copies := range []int{1, 5, 10} {
		b.Run(fmt.Sprint(copies, "-copies"), func(b *testing.B) {
			var cost formatCost
			for dir := unformattedCopies(b, copies); b.Loop(); {
				cost.run(b, dir, sluice, "review")
			}
			cost.report(b)
		})
	}
}

// BenchmarkReviewOneFile is mostly the program's start, as in a pre-commit hook.
func BenchmarkReviewOneFile(b *testing.B) {
	sluice, cases := testkit.Binary(b, "sluice"), filepath.Join(locate.Root(b), "internal/manifest/review/testdata/cases")
	var cost formatCost
	for b.Loop() {
		cost.run(b, cases, sluice, "review", "lint-empty-podselector.yaml")
	}
	cost.report(b)
}
