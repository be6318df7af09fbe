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
	session *Session
	fetched bool
	// resolvesRanges is set where an engine would choose the version of a chart's dependency.
	resolvesRanges bool
	// branch is set for a release, whose source may name the repository itself.
	branch Branch
	// valuesFiles are those that the release names.
	valuesFiles []ValuesFile
}

// Workspace returns a workspace over a repository, which it never changes.
func (s *Session) Workspace(repository fs.FS) *Workspace {
	return &Workspace{overlay: &overlay{base: repository, added: tree{}, origins: map[string]string{}}, session: s}
}

// Kustomize is [render.Kustomize] with remote sources.
func (w *Workspace) Kustomize(ctx context.Context, dir string) ([]*unstructured.Unstructured, error) {
	return complete(ctx, w, render.Kustomize, dir)
}

// KustomizeOutput is [render.KustomizeOutput] with remote sources.
func (w *Workspace) KustomizeOutput(ctx context.Context, dir string) ([]render.Output, error) {
	return complete(ctx, w, render.KustomizeOutput, dir)
}

// HelmOutput is [render.HelmOutput] with remote dependencies and submodules.
func (w *Workspace) HelmOutput(ctx context.Context, chart render.Chart) ([]render.Output, error) {
	return complete(ctx, w, render.HelmOutput, chart)
}

// Put lays a file over the repository.
func (w *Workspace) Put(name string, data []byte) { w.write(name, data) }

// AddRepository copies a Git repository at a revision or a range of tags, and returns its folder.
func (w *Workspace) AddRepository(ctx context.Context, url, revision string) (string, error) {
	source, err := gitSource(ctx, w, argoSource{RepoURL: url, TargetRevision: revision})
	if err == nil {
		err = w.copyIn(ctx, vendored, source)
	}
	return vendored, unfetched("its source", url, err)
}

// KustomizeRepositories is [render.KustomizeRepositories] with remote sources.
func (w *Workspace) KustomizeRepositories(ctx context.Context, dir string) ([]string, error) {
	return complete(ctx, w, render.KustomizeRepositories, dir)
}

// Helm is [render.Helm] with remote dependencies and submodules.
func (w *Workspace) Helm(ctx context.Context, chart render.Chart) ([]*unstructured.Unstructured, error) {
	return complete(ctx, w, render.Helm, chart)
}

// HelmValues is [render.HelmValues] with remote dependencies and submodules.
func (w *Workspace) HelmValues(ctx context.Context, chart render.Chart) ([]byte, error) {
	return complete(ctx, w, render.HelmValues, chart)
}

// Plain is [render.Plain] with submodules.
func (w *Workspace) Plain(ctx context.Context, dir string) ([]*unstructured.Unstructured, error) {
	return complete(ctx, w, render.Plain, dir)
}

// Resolve is [render.Resolve] with submodules.
func (w *Workspace) Resolve(ctx context.Context, name string) (string, error) {
	return complete(ctx, w, func(fsys fs.FS, name string) (string, error) {
		resolved, _, err := render.Resolve(fsys, name)
		return resolved, err
	}, name)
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
	if err := w.copyIn(ctx, vendored, source); err != nil {
		return "", explain(&render.RemoteError{File: "the chart", Source: address}, err)
	}
	return path.Join(vendored, source.Path), nil
}

// copyIn puts a whole download in a folder.
func (w *Workspace) copyIn(ctx context.Context, dir string, source Source) error {
	files, err := w.download(ctx, source)
	if err == nil {
		w.mount(dir, files, root, source.location())
	}
	return err
}

// Fetched reports whether a rendering has depended on a remote host, be the answer
// an error or one from the cache. The same files may then render otherwise later.
func (w *Workspace) Fetched() bool { return w.fetched }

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

// complete renders until no source is missing.
func complete[In, Out any](ctx context.Context, w *Workspace, build func(fs.FS, In) (Out, error), in In) (Out, error) {
	for fetched := 0; ; fetched++ {
		out, err := render.Limited(w.session.owner.Share, build, w, in)
		missing, ok := errors.AsType[*render.RemoteError](err)
		if !ok {
			return out, err
		}
		if fetched == maxSources {
			return out, fmt.Errorf("%s: the rendering needs more than %d remote sources", placeOf(missing), maxSources)
		}
		if err := w.add(ctx, missing); err != nil {
			return out, explain(missing, err)
		}
	}
}

// add copies a source that a rendering lacks into the files.
func (w *Workspace) add(ctx context.Context, missing *render.RemoteError) error {
	switch {
	case missing.IsSubmodule():
		return w.addSubmodule(ctx, missing)
	case missing.Dir != "":
		return w.addListedChart(ctx, missing)
	case path.Base(missing.File) == "Chart.yaml":
		return w.addDependency(ctx, missing)
	}
	return w.addBase(ctx, missing)
}

func explain(missing *render.RemoteError, err error) error {
	_, tried := errors.AsType[*UnavailableError](err)
	if why, ok := errors.AsType[refusal](err); ok && !tried {
		return fmt.Errorf("%w (%s)", missing, why.Error())
	}
	return fmt.Errorf("%s: %w", placeOf(missing), err)
}

func placeOf(missing *render.RemoteError) string {
	if missing.IsSubmodule() {
		return "the submodule " + missing.Dir
	}
	return missing.File
}
