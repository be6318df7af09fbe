package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// application is the [engine] for one source of an Argo CD Application.
type application struct {
	object *unstructured.Unstructured
	// field is the source's place in the object, and fields are what is written there.
	field  string
	fields map[string]any
	source argoSource
	// sources are all of the Application's, among which a $ref is sought.
	sources []argoSource
	invalid error
}

type argoSource struct {
	RepoURL, Path, Chart, TargetRevision, Ref string
	Helm                                      *argoHelm
	Kustomize, Directory, Plugin              map[string]any
}

func sourcesOf(object *unstructured.Unstructured) (all []*application) {
	spec, _ := object.Object["spec"].(map[string]any)
	list, _ := spec["sources"].([]any)
	field := func(i int) string { return fmt.Sprintf("spec.sources[%d]", i) }
	if len(list) == 0 {
		list, field = []any{spec["source"]}, func(int) string { return "spec.source" }
	}
	sources := make([]argoSource, len(list))
	for i, written := range list {
		a := &application{object: object, field: field(i), sources: sources}
		a.fields, _ = written.(map[string]any)
		a.invalid = decodeField(a.field, written, &a.source)
		sources[i], all = a.source, append(all, a)
	}
	return all
}

// chartSources returns the sources of an Application that are charts. A folder of
// another repository counts only if the source says helm, since nothing is fetched to find out.
func (w *Workspace) chartSources(ctx context.Context, object *unstructured.Unstructured) (charts []*application) {
	for _, a := range sourcesOf(object) {
		source := a.source
		isChart := source.Chart != "" || source.Helm != nil && (source.Path != "" || source.Ref == "")
		if !isChart && source.Path != "" && source.Kustomize == nil && source.Directory == nil && source.Plugin == nil && w.session.isOwnRepository(source.RepoURL) {
			var err error
			if isChart, err = w.isOwnChart(ctx, source); err != nil {
				isChart, a.invalid = true, err
			}
		}
		if isChart {
			charts = append(charts, a)
		}
	}
	return charts
}

// isOwnChart looks at the files first, since to know the branch may take a call to the remote.
func (w *Workspace) isOwnChart(ctx context.Context, source argoSource) (bool, error) {
	if holds, err := holdsChart(w, source.Path); !holds {
		return false, err
	}
	return w.ownsSource(ctx, source)
}

// ownsSource reports whether a source is the files that are being rendered.
func (w *Workspace) ownsSource(ctx context.Context, source argoSource) (bool, error) {
	branch := strings.TrimPrefix(source.TargetRevision, "refs/heads/")
	if branch == "HEAD" {
		branch = ""
	}
	return w.isOwn(ctx, source.RepoURL, branch)
}

func (a *application) locate(ctx context.Context, w *Workspace) (location, error) {
	if a.invalid != nil {
		return location{}, a.invalid
	}
	var source Source
	var err error
	switch address := strings.TrimRight(a.source.RepoURL, "/"); {
	case a.source.Chart != "" && !IsAddress(address):
		source, err = w.chartAt(ctx, "oci://"+address+"/"+a.source.Chart, a.source.TargetRevision)
	case strings.HasPrefix(address, "oci://") && (a.source.Chart == "" || path.Base(address) == a.source.Chart):
		source, err = w.chartAt(ctx, address, a.source.TargetRevision)
	case a.source.Chart != "":
		source, err = w.chartAt(ctx, address+"/"+a.source.Chart, a.source.TargetRevision)
	default:
		if own, err := w.ownsSource(ctx, a.source); err != nil {
			return location{}, err
		} else if own {
			return w.chartIn(ctx, w.session.root(), a.source.Path)
		}
		source, err = gitSource(ctx, w, a.source)
	}
	var at location
	if err == nil {
		at, err = w.pull(ctx, source)
	}
	return at, unfetched(a.field, a.source.RepoURL, err)
}

func gitSource(ctx context.Context, w *Workspace, from argoSource) (Source, error) {
	source, err := gitAt(from.RepoURL, cmp.Or(from.TargetRevision, "HEAD"), from.Path)
	if err == nil && strings.ContainsAny(source.Version, "*^~<>= ") {
		source.Version, err = w.highest(ctx, source, source.Version, nil)
	}
	return source, err
}

// fileOf returns a path of valueFiles or fileParameters in the workspace, and the folder
// that it may not leave. Both are empty for a file of a chart that could not be found.
func (a *application) fileOf(ctx context.Context, w *Workspace, at location, written string) (top, name string, err error) {
	first, rest, _ := strings.Cut(written, "/")
	i := slices.IndexFunc(a.sources, func(s argoSource) bool { return s.Ref != "" && "$"+s.Ref == first })
	if i < 0 {
		written, err = a.expand(written)
	} else {
		rest, err = a.expand(rest)
	}
	switch {
	case IsAddress(written):
		return "", "", limit("a file at a URL is not read")
	case err != nil, strings.ContainsAny(written, "*?["):
		return "", "", limit(written + " has a pattern, an unknown variable, or a ref that no source has")
	case i < 0 && at.dir == "":
		return "", "", nil
	case i < 0 && path.IsAbs(written):
		return at.top, path.Join(at.top, written), nil
	case i < 0:
		return at.top, path.Join(at.dir, written), nil
	}
	if own, err := w.ownsSource(ctx, a.sources[i]); own || err != nil {
		return w.session.root(), path.Join(w.session.root(), rest), err
	}
	top = fmt.Sprintf("%s-%d", vendored, i)
	source, err := gitSource(ctx, w, a.sources[i])
	if err == nil {
		err = w.copyIn(ctx, top, source)
	}
	return top, path.Join(top, rest), unfetched(first, a.sources[i].RepoURL, err)
}

// override applies the files in a chart's folder that Argo CD lays over the source.
// Argo CD Image Updater writes its versions there.
func (a *application) override(ctx context.Context, w *Workspace, at location) error {
	for _, file := range []string{".argocd-source.yaml", ".argocd-source-" + a.object.GetName() + ".yaml"} {
		name := path.Join(at.dir, file)
		fields, err := w.mergeFile(ctx, a.fields, at.top, name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		var helm argoHelm
		if err := decodeField(w.Origin(name)+": helm", fields["helm"], &helm); err != nil {
			return err
		}
		a.fields, a.source.Helm = fields, &helm
	}
	return nil
}

func (*application) finish(objects []*unstructured.Unstructured) ([]*unstructured.Unstructured, error) {
	return objects, nil
}
