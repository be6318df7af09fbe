// Package change builds the commit that brings a release to an environment.
//
// An [Environment] reads, renders and edits files, and knows of no release. A
// [Change] is one release's edits to it, from a draft to a commit, and [Landed]
// answers for that commit afterwards. All that differs between the directory and
// the branch layout is in layout.go.
package change

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube"
	"github.com/sluice-cd/sluice/internal/manifest/fetch"
	"github.com/sluice-cd/sluice/internal/manifest/proof"
	"github.com/sluice-cd/sluice/internal/manifest/render"
	"github.com/sluice-cd/sluice/internal/manifest/review"
	"github.com/sluice-cd/sluice/internal/manifest/setimage"
	"github.com/sluice-cd/sluice/internal/promotion/halt"
	"github.com/sluice-cd/sluice/internal/promotion/repos"
	"github.com/sluice-cd/sluice/internal/promotion/site"
	"github.com/sluice-cd/sluice/internal/remote/forge"
	"github.com/sluice-cd/sluice/internal/remote/git"
)

// The reasons that building a change gives.
const (
	ReasonPathNotFound    = "PathNotFound"
	ReasonInvalidManifest = "InvalidManifest"
	ReasonImageNotUsed    = "ImageNotUsed"
	// ReasonChartNotPinned says that no place chooses the chart's version, and
	// ReasonChartNotFound that the chart's host lacks that version.
	ReasonChartNotPinned = "ChartNotPinned"
	ReasonChartNotFound  = "ChartNotFound"
	// ReasonEditRefused says that no edit sets the release's versions and leaves all else as it is.
	ReasonEditRefused   = "EditRefused"
	ReasonCannotRender  = "CannotRender"
	ReasonMergeConflict = "MergeConflict"
	ReasonReviewFailed  = "ReviewFailed"
	ReasonPodSecurity   = "PodSecurity"
	// ReasonSourceUnavailable says that a remote base or chart could not be fetched.
	ReasonSourceUnavailable = "SourceUnavailable"
	// ReasonSourceBehind says that the source branch lacks a live release's edit, and
	// that Sluice cannot make it there.
	ReasonSourceBehind = "SourceBehind"
	// ReasonSharedFiles says that a config commit changes shared files, and cannot bring that change.
	ReasonSharedFiles = "SharedFiles"
	// ReasonSourcesDoNotBuild says that an environment's own files do not go with the release's shared ones.
	ReasonSourcesDoNotBuild = "SourcesDoNotBuild"
	// ReasonSharedCommitGone says that the source branch has lost the commit of those.
	ReasonSharedCommitGone = "SharedCommitGone"
)

// Services are the outside systems that environments are read from. They are safe
// for concurrent use.
type Services struct {
	Repos *repos.Opener
	// Remotes fetches remote bases and charts. If it is nil, none is fetched.
	Remotes *fetch.Remotes
	// Clusters may be nil where nothing is applied. Charts then get default capabilities.
	Clusters *kube.Clusters
	// Objects reads the management cluster.
	Objects client.Reader
	// Readings spares renderings. If it is nil, each environment remembers only its own.
	Readings *Readings
	// Limiter bounds the renderings that run at once. It may be nil.
	Limiter *render.Limiter
	// Validate is the API server's validation of its own kinds. If it is nil, only their fields' names and types are checked.
	Validate review.Validator
	// Listings spares reading images' sources. If it is nil, each environment remembers only its own.
	Listings *Listings
}

// Environment is one environment's files in its repository. It knows of no
// release, serves one pass, and is not for concurrent use.
type Environment struct {
	// Pipeline is as it stands now, and Plan is what is followed.
	Pipeline *v1alpha1.Pipeline
	Plan     *v1alpha1.Plan
	Site     *site.Site

	env     *v1alpha1.Environment
	layout  layout
	repos   *repos.Opener
	remotes *fetch.Session
	repo    *git.Repo
	// services made it, and make its neighbours.
	services Services
	// pass is the same for it and its neighbours, and for no other.
	pass uint64
	// renderings are its own, and no neighbour's.
	renderings *renderings
}

// Environment returns a plan's environment. It only looks at its cluster, unless
// the caller sets Site.Wake.
func (s Services) Environment(pipeline *v1alpha1.Pipeline, plan *v1alpha1.Plan) *Environment {
	if s.Readings == nil {
		s.Readings = NewReadings()
	}
	if s.Listings == nil {
		s.Listings = NewListings(0)
	}
	e := &Environment{Pipeline: pipeline, Plan: plan, env: &plan.Environment, repos: s.Repos, services: s, pass: s.Readings.passes.Add(1), renderings: &renderings{}}
	e.remotes = s.Remotes.For(e.owner())
	e.Site = &site.Site{Clusters: s.Clusters, Secrets: s.Repos.Secrets, Objects: s.Objects, Outbound: s.Repos.Outbound, Pipeline: pipeline, Env: e.env}
	if e.layout = (directoryLayout{e}); plan.Layout() == v1alpha1.LayoutBranch {
		e.layout = branchLayout{e}
	}
	return e
}

// share is the tenant's part of the renderings that may run at once.
func (e *Environment) share() render.Share { return e.services.Limiter.For(e.Pipeline.Namespace) }

// Remote returns the plan's repository with the Pipeline's present credential.
func (e *Environment) Remote() v1alpha1.Git { return repos.Remote(e.Plan.Git, e.Pipeline) }

// Repo opens the repository, once.
func (e *Environment) Repo(ctx context.Context) (repo *git.Repo, err error) {
	if e.repo == nil {
		e.repo, err = e.repos.Open(ctx, e.Pipeline, e.Remote())
	}
	return e.repo, err
}

// Forge returns the repository's forge, which it must have.
func (e *Environment) Forge(ctx context.Context) (forge.Forge, error) {
	return e.repos.Forge(ctx, e.Pipeline, e.Remote())
}

// Branch returns the branch that the environment is deployed from. Empty means
// the remote's default.
func (e *Environment) Branch() string { return e.layout.branch() }

// Path returns the file or folder that a release edits in the sources.
func (e *Environment) Path() string {
	if e.env.Update.Strategy == v1alpha1.UpdateHelm {
		return valuesFile(e.env)
	}
	return e.env.Dir()
}

// Objects returns the environment's objects in a commit of [Environment.Branch].
// Where it cannot be rendered, unrendered says why, and the objects are those of
// its values file and the named files, such as a HelmRelease or an Application.
func (e *Environment) Objects(ctx context.Context, files *git.Draft, own ...string) (objects Rendering, unrendered, err error) {
	if holder := e.layout.holder(files); holder != "" {
		own, unrendered = append([]string{holder}, own...), holdsObjects(holder)
	} else {
		objects, unrendered = e.layout.knownObjects(files)
	}
	if halt.Has[*git.Error](unrendered) || halt.Is(unrendered) || ctx.Err() != nil {
		return nil, nil, unrendered
	}
	if unrendered == nil {
		return objects, nil, nil
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(own))) {
		found, err := render.File(files, name)
		if halt.Has[*git.Error](err) {
			return nil, nil, err
		}
		objects = append(objects, found...)
	}
	return objects, unrendered, nil
}

func holdsObjects(name string) error {
	return fmt.Errorf("%s holds objects, and not a chart's values", name)
}

// CannotRender fails a promotion because something needs objects that the environment does not give.
func (e *Environment) CannotRender(needer string, cause error) error {
	return halt.Fail(ReasonCannotRender, fmt.Errorf("%s needs the rendered objects, and %s cannot be rendered: %w", needer, e.env.Dir(), cause))
}

// readIfPresent returns nil for a file that does not exist, and never for one that does.
func readIfPresent(files fs.FS, name string) ([]byte, error) {
	data, err := fs.ReadFile(files, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return append([]byte{}, data...), err
}

func writeFiles(draft *git.Draft, files map[string][]byte) error {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := draft.WriteFile(name, files[name]); err != nil {
			return fileError(err)
		}
	}
	return nil
}

// fileError classes an error from reading or editing the repository's files.
func fileError(err error) error {
	switch {
	case halt.Is(err), halt.Has[*git.Error](err), errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return err
	case halt.Has[*proof.Refusal](err):
		return halt.Fail(ReasonEditRefused, err)
	case halt.Has[*setimage.MismatchError](err):
		return halt.Fail(ReasonImageNotUsed, err)
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, git.ErrOutside):
		return halt.Stall(ReasonPathNotFound, err)
	default:
		return halt.Stall(ReasonInvalidManifest, err)
	}
}
