// Package demo promotes two releases through a small GitOps repository, by the same
// means as any user: it applies objects, creates Bundles, approves one and watches.
//
// Playing it again on the same data goes on where it stopped, and repeats nothing.
package demo

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"text/template"

	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/charts"
	"github.com/sluice-cd/sluice/internal/cli/progress"
	"github.com/sluice-cd/sluice/internal/cli/terminal"
	"github.com/sluice-cd/sluice/internal/local/datadir"
	"github.com/sluice-cd/sluice/internal/promotion/ops"
	"github.com/sluice-cd/sluice/internal/server/install"
)

const (
	// name is that of the namespace and of the Pipeline.
	name  = "demo"
	image = "registry.example/shop"
)

//go:embed objects.yaml.tmpl
var objectsTemplate string

// Play sets the demo up, shows its releases moving, and says what to try next.
func Play(ctx context.Context, kube client.WithWatch, dir *datadir.Dir, out io.Writer) error {
	repository, source := dir.Path("demo.git"), dir.Path("shop.git")
	if err := errors.Join(createRepository(ctx, repository, writeManifests), createRepository(ctx, source, writeHistory)); err != nil {
		return fmt.Errorf("making the demo's repositories: %w", err)
	}
	if err := applyObjects(ctx, kube, repository, source); err != nil {
		return err
	}
	commits := map[string]string{}
	for _, version := range []string{firstVersion, secondVersion, ownVersion} {
		commit, err := git(ctx, source, "rev-parse", version)
		if err != nil {
			return err
		}
		commits[version] = commit
	}

	show := &show{service: ops.New(kube, clock.RealClock{}), screen: terminal.New(out), commits: commits}
	if err := show.first(ctx); err != nil {
		return err
	}
	waiting, err := show.second(ctx)
	if err != nil {
		return err
	}
	suggest(show.screen, dir.Path(datadir.KubeconfigFile), repository, progress.Commit(commits[ownVersion]), waiting)
	return show.screen.Err()
}

func applyObjects(ctx context.Context, kube client.Client, repository, source string) error {
	var text bytes.Buffer
	err := template.Must(template.New("objects").Parse(objectsTemplate)).Execute(&text, map[string]any{
		"Environments": []string{"test", "uat", "prod"},
		"URL":          (&url.URL{Scheme: "file", Path: repository}).String(),
		"Image":        image,
		"SourceURL":    (&url.URL{Scheme: "file", Path: source}).String(),
	})
	if err != nil {
		return err
	}
	objects, err := charts.Decode(text.Bytes())
	if err != nil {
		return err
	}
	return install.Apply(ctx, kube, objects)
}

func suggest(screen *terminal.Stream, kubeconfig, repository, ownCommit string, waiting bool) {
	screen.Printf("\n%s\n\n  export KUBECONFIG=%s\n", terminal.Strong.Of("Try next, in another terminal:"), terminal.ShellWord(kubeconfig))
	if _, err := exec.LookPath("sluice"); err != nil {
		if self, err := os.Executable(); err == nil {
			screen.Printf("  export PATH=%s:\"$PATH\"\n", terminal.ShellWord(filepath.Dir(self)))
		}
	}
	tries := [][2]string{
		{"Let " + secondVersion + " into prod", "sluice approve demo -n demo --env prod --wait"},
		{"What is live where", "sluice status -n demo"},
		{"The commits", "git -C " + terminal.ShellWord(repository) + " log --patch"},
		{"A release of your own, as far as uat", "sluice create bundle demo -n demo --image " + image + ":" + ownVersion + " --commit-sha " + ownCommit + " --target uat --wait"},
		{"One that never becomes healthy: after 30 seconds test rolls back", "sluice create bundle demo -n demo --image " + image + ":1.4.0-broken --wait"},
		{"What happened, and who did it", "sluice history demo -n demo"},
		{"Why something is not moving", "sluice explain demo -n demo"},
	}
	if !waiting {
		tries = tries[1:]
	}
	for _, try := range tries {
		screen.Printf("\n  %s\n  %s\n", terminal.Faint.Of("# "+try[0]), try[1])
	}
	screen.Printf("\nSluice keeps running. Press Ctrl-C to stop.\n")
}
