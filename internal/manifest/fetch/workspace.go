package fetch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/internal/manifest/render"
)

const (
	// maxSources bounds what one rendering fetches, since remote bases can name each other.
	maxSources = 64
	// vendored starts the name of a remote base's or chart's copy.
	vendored = render.CopyPrefix
)

// Workspace is a repository that gains a copy of each remote source that a
// rendering needs. Afterwards, what reads it as an [fs.FS] can render the same with
// no network. A source that may not be fetched gives a [*render.RemoteError]. A
// Workspace is not safe for concurrent use.
type Workspace struct {
	*overlay
	remotes *Remotes
}

// Workspace returns a workspace over a repository, which it never changes.
func (r *Remotes) Workspace(repository fs.FS) *Workspace {
	return &Workspace{&overlay{base: repository, added: tree{}, origins: map[string]string{}}, r}
}

// Kustomize is [render.Kustomize] with remote resources and components.
func (w *Workspace) Kustomize(ctx context.Context, dir string) ([]*unstructured.Unstructured, error) {
	return complete(ctx, w, render.Kustomize, dir, w.remotes.addBase)
}

// KustomizeRepositories is [render.KustomizeRepositories] with remote resources and components.
func (w *Workspace) KustomizeRepositories(ctx context.Context, dir string) ([]string, error) {
	return complete(ctx, w, render.KustomizeRepositories, dir, w.remotes.addBase)
}

// Helm is [render.Helm] with remote dependencies.
func (w *Workspace) Helm(ctx context.Context, chart render.Chart) ([]*unstructured.Unstructured, error) {
	return complete(ctx, w, render.Helm, chart, w.remotes.addDependency)
}

// HelmValues is [render.HelmValues] with remote dependencies.
func (w *Workspace) HelmValues(ctx context.Context, chart render.Chart) ([]byte, error) {
	return complete(ctx, w, render.HelmValues, chart, w.remotes.addDependency)
}

// IsAddress tells a chart's address from its folder.
func IsAddress(chart string) bool { return strings.Contains(chart, "://") }

// AddChart copies the chart at ADDRESS@VERSION, with an address that [Parse] takes,
// and returns its folder.
func (w *Workspace) AddChart(ctx context.Context, chart string) (dir string, err error) {
	address, version := chart, ""
	if at := strings.LastIndex(chart, "@"); at > strings.LastIndex(chart, "/") {
		address, version = chart[:at], chart[at+1:]
	}
	source, err := Parse(address, version)
	if err != nil {
		return "", fmt.Errorf("a remote chart is given as ADDRESS@VERSION: %w", err)
	}
	fetched, err := w.remotes.download(ctx, source)
	if err != nil {
		return "", explain(&render.RemoteError{File: "the chart", Source: address}, err)
	}
	w.mount(vendored, fetched.files, root, source.location())
	return path.Join(vendored, source.Path), nil
}

// HasCopies reports whether anything has been fetched.
func (w *Workspace) HasCopies() bool { return len(w.origins) > 0 }

// IsCopy reports whether a file has been fetched.
func (w *Workspace) IsCopy(name string) bool { return w.Origin(name) != name }

// Origin returns the address that a copy came from, and any other name as it is.
func (w *Workspace) Origin(name string) string {
	for dir := name; dir != "." && dir != "/"; dir = path.Dir(dir) {
		if address, ok := w.origins[dir]; ok {
			return address + name[len(dir):]
		}
	}
	return name
}

// adder copies a source that a rendering lacks into the files.
type adder func(ctx context.Context, files *overlay, missing *render.RemoteError) error

// complete renders until no source is missing.
func complete[In, Out any](ctx context.Context, w *Workspace, build func(fs.FS, In) (Out, error), in In, add adder) (Out, error) {
	for fetched := 0; ; fetched++ {
		out, err := build(w, in)
		missing, ok := errors.AsType[*render.RemoteError](err)
		if !ok {
			return out, err
		}
		if fetched == maxSources {
			return out, fmt.Errorf("%s: the rendering needs more than %d remote sources", missing.File, maxSources)
		}
		if err := add(ctx, w.overlay, missing); err != nil {
			return out, explain(missing, err)
		}
	}
}

func explain(missing *render.RemoteError, err error) error {
	_, tried := errors.AsType[*UnavailableError](err)
	if why, ok := errors.AsType[refusal](err); ok && !tried {
		return fmt.Errorf("%w (%s)", missing, why.Error())
	}
	return fmt.Errorf("%s: %w", missing.File, err)
}
