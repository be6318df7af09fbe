package change

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/manifest/fetch"
	"github.com/sluice-cd/sluice/internal/manifest/render"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/halt"
	"github.com/sluice-cd/sluice/internal/remote/git"
	"github.com/sluice-cd/sluice/internal/remote/outbound"
)

const (
	// fetchTimeout bounds the downloads of one rendering.
	fetchTimeout = 2 * time.Minute
	// maxDownload bounds a remote base or chart.
	maxDownload = 64 << 20
)

// NewRemotes returns the Remotes of [Services] for a list of hosts.
func NewRemotes(hosts []string, policy outbound.Policy, plainHTTP bool) (*fetch.Remotes, error) {
	client, err := policy.Client(outbound.Limits{Timeout: fetchTimeout, MaxBytes: maxDownload})
	if err != nil {
		return nil, err
	}
	return fetch.NewRemotes(client, hosts, plainHTTP), nil
}

var errNoChart = errors.New("the environment's folder holds no Chart.yaml and update.helm.chart names no chart")

// Rendering is an environment's objects.
type Rendering = []*unstructured.Unstructured

// Unrenderable reports whether an error from rendering is a limit of Sluice's
// rather than a fault in the files.
func Unrenderable(err error) bool {
	return errors.Is(err, errNoChart) || errors.Is(err, render.ErrNeedsProgram) || halt.Has[*render.RemoteError](err)
}

// Render renders the environment from its sources.
func (e *Environment) Render(files fs.FS) (Rendering, error) {
	built, err := e.build(e.env.Update.Strategy, files)
	return built.objects, err
}

// built is a rendering, and what it was made from.
type built struct {
	objects Rendering
	// sources has the remote ones too, as far as the rendering got.
	sources *fetch.Workspace
	// dir is the overlay's, the chart's or the manifests' folder in sources.
	dir string
}

func (e *Environment) build(strategy v1alpha1.UpdateStrategy, files fs.FS) (built, error) {
	b, err := e.assemble(strategy, files, render.Chart{})
	return b, asUnread(err)
}

// buildLive renders what a change replaces, and fails only while that cannot be
// read. It need not render, nor its remote sources still exist: the change may be
// what mends it.
func (e *Environment) buildLive(files fs.FS) (built, error) {
	b, err := e.assemble(e.env.Update.Strategy, files, render.Chart{})
	if unread := asUnread(err); halt.Has[*git.Error](unread) && !errors.Is(err, fetch.ErrNotFound) {
		return b, unread
	}
	return b, nil
}

// asUnread classes a failed download. As with the repository's own files, not
// having read a source says nothing about the release.
func asUnread(err error) error {
	if halt.Has[*fetch.UnavailableError](err) {
		return &git.Error{Kind: ReasonSourceUnavailable, Message: err.Error(), Cause: err}
	}
	return err
}

// fetchContext is not a promotion's: promotions share a download, so the end of one must not cancel it.
func fetchContext() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), fetchTimeout)
}

// assemble takes a chart's revision, lookup and hooks from how, which only the apply step sets.
func (e *Environment) assemble(strategy v1alpha1.UpdateStrategy, files fs.FS, how render.Chart) (b built, err error) {
	ctx, cancel := fetchContext()
	defer cancel()
	b = built{sources: e.workspace(files), dir: e.env.Dir()}
	switch strategy {
	case v1alpha1.UpdateHelm:
		if b.dir, err = chartDir(ctx, b.sources, e.env); err != nil {
			return b, err
		}
		chart := e.chartIn(b.dir)
		chart.Revision, chart.Rollback, chart.Lookup = how.Revision, how.Rollback, how.Lookup
		if chart.Capabilities, err = e.Site.Capabilities(ctx); err == nil {
			b.objects, err = b.sources.Helm(ctx, chart)
		}
	case v1alpha1.UpdateYAML:
		b.objects, err = b.sources.Plain(ctx, b.dir)
	default:
		b.objects, err = b.sources.Kustomize(ctx, b.dir)
	}
	return b, err
}

// chartIn says how the environment renders the chart in a folder.
func (e *Environment) chartIn(dir string) render.Chart {
	return render.Chart{
		Dir:         dir,
		ValuesFiles: []string{valuesFile(e.env)},
		Release:     promotion.ReleaseName(e.Pipeline.Name, e.env),
		Namespace:   e.Site.Namespace(),
	}
}

// chartDir finds the chart at its address, from the repository's root, or else
// from the environment's folder.
func chartDir(ctx context.Context, files *fetch.Workspace, env *v1alpha1.Environment) (string, error) {
	chart := helmOf(env).Chart
	if fetch.IsAddress(chart) {
		return files.AddChart(ctx, chart)
	}
	candidates := []string{path.Join(env.Dir(), chart)}
	if chart != "" {
		candidates = append([]string{path.Clean(chart)}, candidates...)
	}
	for _, dir := range candidates {
		if _, err := files.Resolve(ctx, path.Join(dir, "Chart.yaml")); err == nil {
			return dir, nil
		} else if halt.Has[*git.Error](asUnread(err)) || Unrenderable(err) {
			return "", err
		}
	}
	if chart == "" {
		return "", errNoChart
	}
	return "", fmt.Errorf("update.helm.chart: %s: %w", path.Join(chart, "Chart.yaml"), fs.ErrNotExist)
}
