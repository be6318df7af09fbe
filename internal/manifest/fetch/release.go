package fetch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/internal/manifest/render"
)

// Release is the chart of a Flux HelmRelease, or of one source of an Argo CD Application.
type Release struct {
	// Object is the HelmRelease or Application.
	Object *unstructured.Unstructured
	// Objects are what its chart renders, after any post-renderers.
	Objects []*unstructured.Unstructured
	// Files hold Chart.Dir.
	Files fs.FS
	// Chart has all the values, so that [render.Helm] on Files needs nothing more.
	Chart render.Chart
	// Err says why it could not be rendered. Chart then still has the values that could be read.
	Err error
}

// Fallback returns the folder of the chart to use for a release whose own is out of reach.
type Fallback func(context.Context, *Workspace) (dir string, err error)

// Releases renders the charts that the HelmReleases and Applications among objects
// install. The files are from branch. Fallback may be nil, and counts only where there is
// one release. Fetched is as [Workspace.Fetched]. Once ctx ends, each release that is
// left has an [*UnavailableError].
func (s *Session) Releases(ctx context.Context, files fs.FS, branch Branch, objects []*unstructured.Unstructured, fallback Fallback) (releases []Release, fetched bool) {
	workspace := func() *Workspace {
		w := s.Workspace(files)
		w.resolvesRanges, w.branch = true, branch
		return w
	}
	var installs []install
	known := &catalog{files: files, objects: objects}
	for _, object := range objects {
		switch object.GroupVersionKind().GroupKind().String() {
		case "HelmRelease.helm.toolkit.fluxcd.io":
			installs = append(installs, install{object, readHelmRelease(object, known)})
		case "Application.argoproj.io":
			for _, source := range workspace().chartSources(ctx, object) {
				installs = append(installs, install{object, source})
			}
		}
	}
	if len(installs) > 1 {
		fallback = nil
	}
	for _, i := range installs {
		w := workspace()
		releases, fetched = append(releases, i.render(ctx, w, fallback)), fetched || w.fetched
	}
	return releases, fetched
}

// engine is how Flux or Argo CD comes from an object to a chart's objects.
type engine interface {
	// locate brings the chart into the workspace.
	locate(context.Context, *Workspace) (location, error)
	// configure gives the chart's values and names, as far as they can be had. The
	// location is empty where the chart could not be found.
	configure(context.Context, *Workspace, location) (render.Chart, error)
	// finish changes the objects that the chart gave.
	finish([]*unstructured.Unstructured) ([]*unstructured.Unstructured, error)
}

type install struct {
	object *unstructured.Unstructured
	engine
}

// prepare brings the chart into the workspace, and gathers its values.
func (i install) prepare(ctx context.Context, w *Workspace, fallback Fallback) (render.Chart, error) {
	at, err := i.locate(ctx, w)
	if fallback != nil && isLimit(err) {
		if at.dir, err = fallback(ctx, w); err == nil {
			at.dir, err = w.Resolve(ctx, at.dir)
		}
		if at.top = "."; w.origins[vendored] != "" {
			at.top = vendored
		}
	}
	if err != nil {
		at = location{}
	}
	chart, unconfigured := i.configure(ctx, w, at)
	chart.Dir = at.dir
	// A fault, or a failure to read, must not hide behind a limit.
	if err == nil || isLimit(err) && unconfigured != nil && !isLimit(unconfigured) {
		err = unconfigured
	}
	return chart, err
}

func (i install) render(ctx context.Context, w *Workspace, fallback Fallback) Release {
	if err := ctx.Err(); err != nil {
		return Release{Object: i.object, Files: w, Err: i.named(&UnavailableError{fmt.Errorf("no time was left to render it: %w", err)})}
	}
	chart, err := i.prepare(ctx, w, fallback)
	release := Release{Object: i.object, Files: w, Chart: chart}
	if err == nil {
		release.Objects, err = w.Helm(ctx, chart)
	}
	if err == nil {
		release.Objects, err = i.finish(release.Objects)
	}
	if err != nil {
		release.Objects, release.Err = nil, i.named(err)
	}
	return release
}

func (i install) named(err error) error {
	return fmt.Errorf("%s %s: %w", i.object.GetKind(), i.object.GetName(), err)
}

// limit says what only the engine itself could render.
type limit string

func (l limit) Error() string      { return string(l) }
func (limit) Is(target error) bool { return target == render.ErrNeedsProgram }

// isLimit tells what Sluice may not or cannot render from a fault, and from a failure to read.
func isLimit(err error) bool {
	_, remote := errors.AsType[*render.RemoteError](err)
	return remote || errors.Is(err, render.ErrNeedsProgram)
}

// capitals matches what differs between a struct's field and its key in YAML.
var capitals = regexp.MustCompile(`\.[A-Z]+`)

// decodeField reads the fields at a path of an object into a struct. Numbers become
// floats, as they are when an engine gives them to Helm.
func decodeField(path string, fields, into any) error {
	data, err := json.Marshal(fields)
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if wrong.Field != "" {
			path += capitals.ReplaceAllStringFunc("."+wrong.Field, strings.ToLower)
		}
		return fmt.Errorf("%s has the wrong type, %s", path, wrong.Value)
	}
	return err
}
