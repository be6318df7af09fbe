// Package engine finds what Flux and Argo CD are told to deploy from a repository,
// by the Kustomizations, Applications and ApplicationSets that it holds.
package engine

import (
	"io/fs"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/internal/manifest/gitops"
	"github.com/sluice-cd/sluice/internal/promotion/onboard/checkout"
	"github.com/sluice-cd/sluice/internal/remote/giturl"
)

// Unknown stands in a name for what only a cluster can fill in.
const Unknown = "*"

// The kinds of the engines' objects.
const (
	Kustomization = "Kustomization"
	HelmRelease   = "HelmRelease"
	Application   = "Application"
)

const fluxGroup, argoGroup = "toolkit.fluxcd.io", "argoproj.io"

// Sync is a Flux Kustomization, or one source of an Argo CD Application.
type Sync struct {
	Kind, Name, Namespace string
	Labels                map[string]string
	// From is the file, or the overlay's or chart's folder, that the object comes from.
	From string
	// Revision is the branch or tag that it follows. Empty means the default.
	Revision string
	// Dir is the folder that it deploys. It is empty for a remote chart.
	Dir string
	// Release is set if it is an Application for a chart.
	Release *Release
	// Overrides are what the object changes in the files of its folder.
	Overrides []Override
	// Repository is the address by which it reads this repository, if that is known.
	Repository string
	// Artifact is the kind of its source, if that is something published and no Git repository.
	Artifact string
	// Target is the namespace that it deploys to, if it names one.
	Target string
	// Elsewhere marks one that deploys to another cluster than its own.
	Elsewhere bool
	// ReleasesElsewhere marks a Kustomization that patches its HelmReleases to do that.
	ReleasesElsewhere bool
	// Generated marks an Application that an ApplicationSet or a chart makes.
	Generated bool
}

// origin is a file or folder, and the objects that it gives.
type origin struct {
	name    string
	overlay *checkout.Overlay
	objects []*unstructured.Unstructured
}

// Reader reads the engines' objects in one repository.
type Reader struct {
	*checkout.Checkout
	// written has the objects of all files, by kind.
	written map[string][]*unstructured.Unstructured
	origins []origin
}

// NewReader renders the overlays that hold an engine's objects.
func NewReader(c *checkout.Checkout) *Reader {
	r := &Reader{Checkout: c, written: map[string][]*unstructured.Unstructured{}}
	for _, object := range c.Objects(c.Files...) {
		r.written[object.GetKind()] = append(r.written[object.GetKind()], object)
	}
	for _, overlay := range c.Overlays {
		if !overlay.Included && !overlay.Component && slices.ContainsFunc(c.Objects(overlay.Reads...), isSync) {
			objects, _ := overlay.Build() // What is written will do where it cannot be rendered.
			r.origins = append(r.origins, origin{overlay.Dir, overlay, objects})
		}
	}
	for _, file := range c.Loose() {
		if objects := c.Objects(file); slices.ContainsFunc(objects, isSync) {
			r.origins = append(r.origins, origin{name: file, objects: objects})
		}
	}
	return r
}

func isSync(o *unstructured.Unstructured) bool {
	return checkout.Is(o, fluxGroup, Kustomization) || checkout.Is(o, argoGroup, Application) || checkout.Is(o, argoGroup, "ApplicationSet")
}

// Syncs returns those that read this repository, whose address is url if that is known.
func (r *Reader) Syncs(url string) []*Sync {
	syncs := slices.Concat(r.kustomizations(), r.applications())
	own := r.ownRepository(syncs, url)
	return slices.DeleteFunc(syncs, func(s *Sync) bool {
		return s.Repository != "" && repositoryOf(s.Repository) != own
	})
}

func repositoryOf(url string) string { return giturl.Parse(url).Repository().String() }

// ownRepository returns the name that the engines have for this repository.
func (r *Reader) ownRepository(syncs []*Sync, url string) string {
	var claims []gitops.Claim
	for _, s := range syncs {
		claim := gitops.Claim{Repository: repositoryOf(s.Repository)}
		switch {
		case s.Repository == "":
			continue
		case s.Dir != "." && r.Exists(s.Dir), s.Release != nil && len(s.Release.Files) > 0:
			claim.Evidence = gitops.Found
		case s.Dir == ".":
			claim.Evidence = gitops.Hint
		}
		claims = append(claims, claim)
	}
	return gitops.OwnRepository(claims, repositoryOf(url))
}

// folders returns the folders that a path may mean, where a part of it is unknown.
func (r *Reader) folders(name string) []string {
	name = gitops.FromRoot(name)
	if !strings.Contains(name, Unknown) {
		return []string{name}
	}
	matches, _ := fs.Glob(r.FS, name) // A bad pattern matches nothing.
	return matches
}

// find returns the object that another refers to, from those beside it or else from any file.
func (r *Reader) find(kind, name string, beside []*unstructured.Unstructured) map[string]any {
	for _, object := range slices.Concat(beside, r.written[kind]) {
		if object.GetKind() == kind && object.GetName() == name {
			return object.Object
		}
	}
	return nil
}
