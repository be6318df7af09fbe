package bench_test

import (
	_ "embed"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/locate"
)

var ownManifests = flag.String("manifests", "", "a folder on which the benchmarks beside yamlfmt and kube-linter compare too")

// measured returns the program. The GOGC that speeds up a build must not reach it, or its rival.
func measured(b *testing.B) string {
	sluice := testkit.Binary(b, "sluice")
	b.Setenv("GOGC", "")
	return sluice
}

// plain takes what needs rendering out of a folder.
func plain(b *testing.B, dir string) string {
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
	sluice := measured(b)
	compare := func(b *testing.B, dir string) {
		var ours, theirs formatCost
		for b.Loop() {
			ours.run(b, dir, sluice, "review", ".")
			theirs.run(b, dir, linter, "lint", ".")
		}
		ours.report(b)
		b.ReportMetric(float64(theirs.wall)/float64(ours.wall), "x-wall")
		b.ReportMetric(float64(theirs.cpu)/float64(ours.cpu), "x-cpu")
	}
	b.Run("corpus", func(b *testing.B) { compare(b, plain(b, unformattedCopies(b, 10))) })
	// Most of the corpus's bytes are schemas and dashboards, where these are all workloads.
	b.Run("apps", func(b *testing.B) {
		dir := b.TempDir()
		for i := range 1000 {
			must(b, os.WriteFile(filepath.Join(dir, fmt.Sprintf("app%d.yaml", i)), []byte(strings.Join(reviewedApp(i), "---\n")), 0o600))
		}
		compare(b, dir)
	})
	if *ownManifests != "" {
		b.Run("yours", func(b *testing.B) { compare(b, plain(b, ownCopy(b))) })
	}
}

func ownCopy(b *testing.B) string {
	dir := b.TempDir()
	must(b, os.CopyFS(dir, os.DirFS(*ownManifests)))
	return dir
}

// BenchmarkReviewLongList reviews one List of 50 MB, as kubectl get prints for a large cluster.
func BenchmarkReviewLongList(b *testing.B) {
	sluice, dir := measured(b), longList(b)
	var cost formatCost
	for b.Loop() {
		cost.run(b, dir, sluice, "review", "list.yaml")
	}
	cost.report(b)
}

// longList returns a folder with that List in list.yaml. Its kind comes last, as kubectl prints it.
func longList(b *testing.B) string {
	dir, list := b.TempDir(), []byte("apiVersion: v1\nitems:\n")
	for i := 0; len(list) < 50_000_000; i++ {
		for _, object := range reviewedApp(i) {
			list = append(list, "- "+strings.ReplaceAll(strings.TrimSpace(object), "\n", "\n  ")+"\n"...)
		}
	}
	must(b, os.WriteFile(filepath.Join(dir, "list.yaml"), append(list, "kind: List\n"...), 0o600))
	return dir
}

// reviewedApp returns the objects of one of many apps, with the usual omissions.
func reviewedApp(i int) []string {
	return strings.Split(strings.NewReplacer("APP", fmt.Sprint("app", i), "TEAM", fmt.Sprint("team", i/20)).Replace(reviewedObjects), "---\n")
}

//go:embed testdata/app.yaml
var reviewedObjects string

// BenchmarkReviewGrowth shows how time and memory follow the size of the input, overlays and charts included.
func BenchmarkReviewGrowth(b *testing.B) {
	sluice := measured(b)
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
	sluice, cases := measured(b), filepath.Join(locate.Root(b), "internal/manifest/review/testdata/cases")
	var cost formatCost
	for b.Loop() {
		cost.run(b, cases, sluice, "review", "lint-empty-podselector.yaml")
	}
	cost.report(b)
}
