package fetch

import (
	"context"
	"errors"
	"io/fs"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/internal/manifest/render"
)

// Install is a [Release] whose templates have yet to run.
type Install struct {
	// Files hold Chart.Dir, which is empty where the chart could not be had.
	Files *Workspace
	Chart render.Chart
	// Err says why the chart or some of its values could not be had.
	Err         error
	ValuesFiles []ValuesFile
	// PostRender changes the chart's objects as the engine would.
	PostRender func([]*unstructured.Unstructured) ([]*unstructured.Unstructured, error)
}

// ValuesFile is an entry of a release's list of values files.
type ValuesFile struct {
	Index int
	// Name is the file in the workspace.
	Name string
	// Missing is set for one that is needed, and is not there.
	Missing bool
}

func (w *Workspace) noteValues(index int, name string, err error, optional bool) {
	if missing := errors.Is(err, fs.ErrNotExist); !missing || !optional {
		w.valuesFiles = append(w.valuesFiles, ValuesFile{index, name, missing})
	}
}

// Install prepares the chart of a HelmRelease, or of an Application's source by its
// index. Known are the sources and ConfigMaps that a HelmRelease names.
func (s *Session) Install(ctx context.Context, files fs.FS, object *unstructured.Unstructured, source int, known []*unstructured.Unstructured) Install {
	w := s.Workspace(files)
	w.resolvesRanges = true
	i := install{object: object}
	if object.GetKind() == "HelmRelease" {
		i.engine = readHelmRelease(object, &catalog{files: files, objects: known})
	} else {
		i.engine = sourcesOf(object)[source]
	}
	chart, err := i.prepare(ctx, w, nil)
	return Install{Files: w, Chart: chart, Err: err, ValuesFiles: w.valuesFiles, PostRender: i.finish}
}

// OutOfReach reports whether an error says only that Sluice may not or could not get or
// render something, and so nothing against the input.
func OutOfReach(err error) bool {
	_, unavailable := errors.AsType[*UnavailableError](err)
	return unavailable || isLimit(err)
}
