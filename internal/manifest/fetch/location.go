package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/sluice-cd/sluice/internal/manifest/render"
)

// location is a chart's folder in a workspace, and that of the repository or archive that holds it.
type location struct{ top, dir string }

// pull copies a release's chart into the workspace.
func (w *Workspace) pull(ctx context.Context, source Source) (location, error) {
	if err := w.copyIn(ctx, vendored, source); err != nil {
		return location{}, err
	}
	return w.chartIn(ctx, vendored, source.Path)
}

func (w *Workspace) chartIn(ctx context.Context, top, dir string) (location, error) {
	resolved, err := w.resolveIn(ctx, top, path.Join(top, dir))
	return location{top, resolved}, err
}

// resolveIn is [Workspace.Resolve] for a name that must not lead out of the folder top.
func (w *Workspace) resolveIn(ctx context.Context, top, name string) (string, error) {
	inside := func(name string) bool { return top == "." || strings.HasPrefix(name+"/", top+"/") }
	if inside(name) {
		resolved, err := w.Resolve(ctx, name)
		if err != nil || inside(resolved) {
			return resolved, err
		}
	}
	return "", fmt.Errorf("%s leads out of its source", w.Origin(name))
}

func (w *Workspace) readIn(ctx context.Context, top, name string) ([]byte, error) {
	resolved, err := w.resolveIn(ctx, top, name)
	if err != nil {
		return nil, err
	}
	return render.ReadText(w, resolved)
}

// mergeFile lays the values of a file in top over others.
func (w *Workspace) mergeFile(ctx context.Context, values map[string]any, top, name string) (map[string]any, error) {
	data, err := w.readIn(ctx, top, name)
	if err != nil {
		return values, err
	}
	if values, err = mergeText(values, string(data)); err != nil {
		return values, fmt.Errorf("%s: %w", w.Origin(name), err)
	}
	return values, nil
}

func mergeText(values map[string]any, text string) (map[string]any, error) {
	more, err := loader.LoadValues(strings.NewReader(strings.TrimPrefix(text, "\uFEFF")))
	return loader.MergeMaps(values, more), err
}

// unfetched explains an error from fetching the source at a field.
func unfetched(field, address string, err error) error {
	if _, ok := errors.AsType[refusal](err); !ok {
		return err
	}
	_, tried := errors.AsType[*UnavailableError](err)
	if host, ok := errors.AsType[unlisted](err); ok && !tried {
		return reworded{host.Error(), render.Remote(field, address)}
	}
	return explain(render.Remote(field, address), err)
}

// isOwn reports whether a Git URL and a branch name the files that are being rendered.
// An empty branch is whichever the repository has as its default.
func (w *Workspace) isOwn(ctx context.Context, url, branch string) (bool, error) {
	switch {
	case !w.session.isOwnRepository(url):
		return false, nil
	case w.session.owner.Follows != nil:
		return w.session.owner.Follows(branch), nil
	case branch == "" && w.branch.IsDefault:
		return true, nil
	case branch != "" && w.branch.Name != "":
		return branch == w.branch.Name, nil
	}
	// One of the two is known by its name, and the other only as the default.
	name, err := w.session.defaultBranch(ctx)
	return err == nil && name != "" && name == cmp.Or(branch, w.branch.Name), err
}

// gitAt returns the source for a folder of a Git repository.
func gitAt(url, revision, dir string) (Source, error) {
	address, err := overHTTP(url)
	if err != nil {
		return Source{}, err
	}
	return Source{Kind: Git, URL: address.String(), Version: revision, Path: dir}, nil
}
