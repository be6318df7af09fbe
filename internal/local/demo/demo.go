// Package demo promotes a release through a small GitOps repository, by the same
// means as any user: it applies objects, creates a Bundle and watches.
//
// Playing it again on the same data shows where things stand and changes nothing.
package demo

import (
	"bytes"
	"context"
	_ "embed"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"text/template"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/charts"
	"github.com/sluice-cd/sluice/internal/cli/progress"
	"github.com/sluice-cd/sluice/internal/cli/terminal"
	"github.com/sluice-cd/sluice/internal/install"
	"github.com/sluice-cd/sluice/internal/local/datadir"
	"github.com/sluice-cd/sluice/internal/ops"
)

const (
	// name is that of the namespace and of the Pipeline.
	name  = "demo"
	image = "registry.example/shop"
)

//go:embed objects.yaml.tmpl
var objectsTemplate string

// Play sets the demo up, shows its release moving, and says what to try next.
func Play(ctx context.Context, kube client.WithWatch, dir *datadir.Dir, out io.Writer) error {
	repository := dir.Path("demo.git")
	if err := createRepository(ctx, repository); err != nil {
		return fmt.Errorf("making %s: %w", repository, err)
	}
	if err := applyObjects(ctx, kube, repository); err != nil {
		return err
	}

	screen := terminal.New(out)
	service := ops.New(kube, clock.RealClock{})
	bundle, err := release(ctx, service, "1.1.0")
	if err != nil {
		return err
	}
	screen.Printf("\n%s\nEach stop is a commit and a rollout, and a gate guards prod.\n\n",
		terminal.Strong.Of(fmt.Sprintf("Pipeline demo takes %s:%s through test, uat and prod.", image, bundle.Version)))
	if bundle, err = progress.Follow(ctx, service, bundle, screen); err != nil {
		return err
	}
	progress.Conclude(screen, bundle)
	suggest(screen, dir.Path(datadir.KubeconfigFile), repository)
	return screen.Err()
}

func applyObjects(ctx context.Context, kube client.Client, repository string) error {
	var text bytes.Buffer
	err := template.Must(template.New("objects").Parse(objectsTemplate)).Execute(&text, map[string]any{
		"Environments": []string{"test", "uat", "prod"},
		"URL":          (&url.URL{Scheme: "file", Path: repository}).String(),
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

// release creates the Bundle of a version. If an earlier run made it, it
// returns that one.
func release(ctx context.Context, service *ops.Service, version string) (ops.Bundle, error) {
	earlier, err := service.Bundles(ctx, ops.Query{Namespace: name, Name: name})
	if err != nil {
		return ops.Bundle{}, err
	}
	for _, bundle := range earlier.Items {
		if bundle.Version == version {
			return bundle, nil
		}
	}
	return service.CreateBundle(ctx, ops.BundleRequest{Namespace: name, Spec: v1alpha1.BundleSpec{
		Pipeline:   name,
		Images:     []v1alpha1.Image{{Repository: image, Tag: version}},
		Provenance: v1alpha1.Provenance{Author: "Sluice demo", Timestamp: new(metav1.Now())},
	}})
}

func suggest(screen *terminal.Stream, kubeconfig, repository string) {
	screen.Printf("\n%s\n\n  export KUBECONFIG=%s\n", terminal.Strong.Of("Try next, in another terminal:"), terminal.ShellWord(kubeconfig))
	if _, err := exec.LookPath("sluice"); err != nil {
		if self, err := os.Executable(); err == nil {
			screen.Printf("  export PATH=%s:\"$PATH\"\n", terminal.ShellWord(filepath.Dir(self)))
		}
	}
	for _, try := range [][2]string{
		{"What is live where", "sluice status -n demo"},
		{"The commits", "git -C " + terminal.ShellWord(repository) + " log --patch"},
		{"A release of your own", "sluice create bundle demo -n demo --image " + image + ":1.3.0 --wait"},
		{"One that never becomes healthy, and stops at test", "sluice create bundle demo -n demo --image " + image + ":1.4.0-broken --wait"},
		{"Why something is not moving", "sluice explain demo -n demo"},
	} {
		screen.Printf("\n  %s\n  %s\n", terminal.Faint.Of("# "+try[0]), try[1])
	}
	screen.Printf("\nSluice keeps running. Press Ctrl-C to stop.\n")
}
