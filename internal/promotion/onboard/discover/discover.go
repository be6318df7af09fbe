// Package discover finds the applications in a GitOps repository and their
// environments, and writes Pipelines for them. It reads only the files it is given.
//
// A survey lists what is deployed where. Those deployments are grouped into
// applications, and each gets an image, a file to write, a turn and a health check.
// What the files do not settle becomes a remark, never a silent default.
package discover

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/manifest/gitops"
	"github.com/sluice-cd/sluice/internal/manifest/image"
	"github.com/sluice-cd/sluice/internal/promotion/onboard/checkout"
	"github.com/sluice-cd/sluice/internal/promotion/onboard/engine"
	"github.com/sluice-cd/sluice/internal/promotion/onboard/kargo"
)

// ErrNothing says that the repository has no environments that fit.
var ErrNothing = errors.New("found no environments")

// Environment is a place in the repository to which releases can be written.
type Environment struct {
	v1alpha1.Environment
	// Missing says what has to change before a release can get through.
	Missing []string

	// deployments are several where clusters share the file that is written.
	deployments []*deployment
	// syncs are the engines' objects that deploy it.
	syncs []*engine.Sync
	// blocked marks one that has no file of its own to write.
	blocked bool
	// watched are the engine's objects that its health check starts from.
	watched []*engine.Sync
	// turn is the same for those that go side by side.
	turn int32
}

// App is one application.
type App struct {
	// Name is a name for its Pipeline, which no other application of the repository has.
	Name string
	// Pattern is the path of its environments, with a * where they differ.
	Pattern string
	// Environments are in the order that releases take.
	Environments []*Environment
	// Image is the repository of its image, if the files or the filter name it.
	Image string
	// Mirrors are the repositories that some environments use in its place.
	Mirrors []string
	// Branch is the one that was asked for, or else the one that the engines follow, if they name it.
	Branch string
	// Guessed says that only the environments' names have decided their order.
	Guessed bool
	// Notes say what is guessed, left out or not promoted.
	Notes []string

	deployments []*deployment
	// doubtful marks one whose environments may as well be options or tests.
	doubtful bool
}

// Filter narrows the search. Each field may be empty.
type Filter struct {
	// Dir is the folder to search. Engines' objects count wherever they are.
	Dir string
	// App is an application's name, or a part of its path.
	App string
	// Image is the repository of the application's image.
	Image string
	// URL is the repository's address, by which engines refer to it.
	URL string
	// Branch is the one to write, and DefaultBranch the remote's HEAD.
	Branch, DefaultBranch string
}

// Result is what a search has found.
type Result struct {
	// Apps has at least one application, and starts with the likeliest.
	Apps []*App
	// Unread has an error for each file that is not YAML.
	Unread []error
}

// Find searches some files of a repository. The result's Unread is set even with an error.
func Find(repository fs.FS, files []string, filter Filter) (result Result, err error) {
	filter.Dir = cmp.Or(filter.Dir, ".")
	s := newSurvey(checkout.New(repository, files), filter)
	apps := group(s.deployments())
	for _, file := range slices.Sorted(maps.Keys(s.Broken)) {
		if gitops.Within(filter.Dir, file) {
			result.Unread = append(result.Unread, fmt.Errorf("%s:%w", file, s.Broken[file]))
		}
	}
	readers := readersOf(apps)
	for _, app := range apps {
		app.chooseImage(filter.Image, readers)
		app.sift(s)
		app.locate(s.Checkout, readers)
	}
	name(apps)
	apps = slices.DeleteFunc(apps, func(a *App) bool {
		return !slices.ContainsFunc(a.Environments, func(e *Environment) bool {
			return gitops.Within(filter.Dir, e.Dir()) || gitops.Within(filter.Dir, e.target())
		})
	})
	routes := kargo.Routes(s.Objects(s.Files...))
	for _, app := range apps {
		app.order(routes)
		app.checkIncludes()
		app.noteHeadless(apps)
		app.follow(s.syncs, len(apps) == 1, filter)
		app.findWriters(s.Checkout)
		app.watch(s)
	}
	slices.SortStableFunc(apps, func(a, b *App) int { return cmp.Compare(a.Pattern, b.Pattern) })
	result.Apps, err = choose(apps, filter)
	return result, err
}

// choose returns the applications that fit the filter, the likeliest first.
func choose(all []*App, filter Filter) ([]*App, error) {
	apps := slices.DeleteFunc(slices.Clone(all), func(a *App) bool { return filter.App == "" && a.doubtful || !a.matches(filter.App) })
	switch {
	case len(all) == 0:
		return nil, fmt.Errorf("%w: no overlays, values files or folders of manifests that run an image and have names such as dev, staging and prod", ErrNothing)
	case len(apps) == 0 && filter.App != "":
		return nil, fmt.Errorf("%w whose path holds %q; there are %s", ErrNothing, filter.App, Patterns(all))
	case len(apps) == 0:
		return nil, fmt.Errorf("%w: %s may be options or tests, or have no version for each environment; to take one, give --app", ErrNothing, Patterns(all))
	}
	apps = narrow(apps, func(a *App) bool { return a.Name == filter.App })
	if filter.Image != "" {
		apps = narrow(apps, func(a *App) bool { return a.pinned() > 0 })
		apps = narrow(apps, func(a *App) bool { return a.pinned() > 0 || related(filter.Image, a.deployments[0].name) })
	}
	slices.SortStableFunc(apps, func(a, b *App) int {
		return cmp.Or(before(a.Writable(), b.Writable()), before(a.pinned() > 0, b.pinned() > 0), before(a.Complete(), b.Complete()),
			b.stages()-a.stages(), len(b.Environments)-len(a.Environments))
	})
	return apps, nil
}

func (a *App) matches(text string) bool {
	return a.Name == text || strings.Contains(a.Pattern, text) || slices.ContainsFunc(a.Environments, func(e *Environment) bool {
		return strings.Contains(e.Dir(), text) || strings.Contains(e.target(), text)
	})
}

// Writable reports whether any environment has a file of its own for a release.
func (a *App) Writable() bool {
	return slices.ContainsFunc(a.Environments, func(e *Environment) bool { return !e.blocked })
}

// Complete reports whether no environment misses anything.
func (a *App) Complete() bool {
	return every(a.Environments, func(e *Environment) bool { return len(e.Missing) == 0 })
}

// Gap is something that environments miss.
type Gap struct {
	Text         string
	Environments []string
}

// Gaps returns each thing that is missing once.
func (a *App) Gaps() (gaps []Gap) {
	for _, env := range a.Environments {
		for _, text := range env.Missing {
			if !slices.ContainsFunc(gaps, func(gap Gap) bool { return gap.Text == text }) {
				gaps = append(gaps, Gap{text, namesOf(keep(a.Environments, func(e *Environment) bool { return slices.Contains(e.Missing, text) }))})
			}
		}
	}
	return gaps
}

// where names some of the application's environments in a few words.
func (a *App) where(some []*Environment) string {
	if len(some) == len(a.Environments) {
		return "every environment"
	}
	return Some(namesOf(some))
}

func namesOf(some []*Environment) []string {
	return distinct(some, func(e *Environment) string { return e.Name })
}

// stages counts those that the application's deployments are in.
func (a *App) stages() int {
	return len(distinct(a.deployments, func(d *deployment) string { return fmt.Sprint(d.place.Stage()) }))
}

// pinned counts the deployments that use the application's image.
func (a *App) pinned() int {
	return len(keep(a.deployments, func(d *deployment) bool { return d.runs(a.Image) }))
}

// target returns the file that a release is written to, or else the folder.
func (e *Environment) target() string {
	if e.Update.Helm != nil {
		return path.Join(e.Dir(), e.Update.Helm.ValuesFile)
	}
	return e.Dir()
}

func (e *Environment) lacks(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(e.Missing, text) {
		e.Missing = append(e.Missing, text)
	}
}

func (a *App) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(a.Notes, text) {
		a.Notes = append(a.Notes, text)
	}
}

func sameImage(a, b string) bool {
	return a != "" && b != "" && image.Ref{Repository: a}.Name() == image.Ref{Repository: b}.Name()
}
