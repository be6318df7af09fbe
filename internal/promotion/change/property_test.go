package change_test

import (
	"flag"
	"fmt"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/manifest/image"
	"github.com/sluice-cd/sluice/internal/promotion/change"
	"github.com/sluice-cd/sluice/internal/promotion/halt"
	"github.com/sluice-cd/sluice/internal/promotion/repos"
	"github.com/sluice-cd/sluice/internal/remote/forge/forges"
	"github.com/sluice-cd/sluice/internal/remote/git"
	"github.com/sluice-cd/sluice/internal/remote/outbound"
	"github.com/sluice-cd/sluice/internal/testkit/gittest"
	"github.com/sluice-cd/sluice/internal/testkit/locate"
)

var worlds = flag.Uint64("worlds", 60, "how many random charts and overlays to edit")

var (
	reference = regexp.MustCompile(`(?:registry|mirror)\.example/[^\s"']*`)
	label     = regexp.MustCompile(`(?m)^    version: "?([^"\n]*)`)
)

// judge returns the images that helm or kustomize gives an environment, and fails for a label that is not valid.
func judge(t *testing.T, w *world, app, env string) (refs []image.Ref) {
	t.Helper()
	program, args := "kustomize", []string{"build", filepath.Join(app, env)}
	if w.strategy == v1alpha1.UpdateHelm {
		program, args = "helm", []string{"template", filepath.Join(app, "chart"), "--values", filepath.Join(app, env, "values.yaml")}
	}
	output, err := exec.CommandContext(t.Context(), locate.Program(t, program), args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", program, err, output)
	}
	for _, match := range label.FindAllStringSubmatch(string(output), -1) {
		if faults := validation.IsValidLabelValue(match[1]); faults != nil {
			t.Errorf("the label %q is not valid", match[1])
		}
	}
	for _, text := range reference.FindAllString(string(output), -1) {
		ref, err := image.Parse(text)
		if err != nil {
			t.Error(err)
		}
		refs = append(refs, ref)
	}
	return refs
}

func newRepository(t *testing.T, files map[string]string) (*gittest.Repo, change.Services) {
	t.Helper()
	engine, err := git.NewEngine(git.Options{CacheDir: t.TempDir(), AllowLocal: true})
	ok(t, err)
	t.Cleanup(func() { _ = engine.Close() })
	services := change.Services{Repos: &repos.Opener{Git: engine, Forges: forges.New(outbound.Policy{})}, Readings: change.NewReadings()}
	return gittest.NewServer(t).Repo(t, "deploy", files), services
}

func planOf(url, app, env string) *v1alpha1.Plan {
	return &v1alpha1.Plan{Git: v1alpha1.Git{URL: url, Branch: gittest.Branch}, Environment: v1alpha1.Environment{Name: env, Path: v1alpha1.RepositoryPath(path.Join(app, env))}}
}

func (w *world) route(url, app string) (plans []*v1alpha1.Plan) {
	for _, env := range []string{"test", "prod"} {
		plan := planOf(url, app, env)
		if plan.Environment.Update.Strategy = w.strategy; w.strategy == v1alpha1.UpdateHelm {
			plan.Environment.Update.Helm = &v1alpha1.HelmUpdate{Chart: path.Join(app, "chart")}
		}
		plans = append(plans, plan)
	}
	return plans
}

// promote writes images to the first environment of a route.
func promote(t *testing.T, services change.Services, images []image.Ref, route ...*v1alpha1.Plan) (*v1alpha1.EditProof, error) {
	t.Helper()
	c := &change.Change{Environment: services.Environment(&v1alpha1.Pipeline{}, route[0])}
	c.Bundle, c.Images, c.Trailers.Identity = &v1alpha1.Bundle{}, images, []git.Trailer{{Key: "Release", Value: fmt.Sprint(c.Path(), images)}}
	_, err := c.Open(t.Context(), 0)
	ok(t, err)
	if _, _, err := c.Edit(t.Context(), change.SetImages(route[0].Environment.Update.Strategy)); err != nil {
		return nil, err
	}
	if err := c.Commit(t.Context(), change.Needs{Apart: route[1:], Route: route}); err != nil {
		return nil, err
	}
	_, err = c.Land(t.Context(), nil, false)
	return c.Proof, err
}

// An edit either holds every rule, as the real helm and kustomize see it, or is refused
// for a cause that the generator has put there.
func TestRandomChartsAndOverlaysAreEditedRightOrNotAtAll(t *testing.T) {
	locate.Heavy(t, "helm and kustomize, for each of many repositories")
	locate.Program(t, "helm")
	locate.Program(t, "kustomize")
	files := map[string]string{}
	for seed := range *worlds {
		for name, text := range newWorld(seed).files {
			files[fmt.Sprint("app", seed, "/", name)] = text
		}
	}
	remote, services := newRepository(t, files)

	before, after := t.TempDir(), t.TempDir()
	remote.Git(t, "clone", "--quiet", remote.Dir, before)
	var edited []uint64
	for seed := range *worlds {
		w := newWorld(seed)
		switch proof, err := promote(t, services, w.release, w.route(remote.URL, fmt.Sprint("app", seed))...); {
		case err == nil && proof.Proved:
			edited = append(edited, seed)
		case err == nil:
			t.Errorf("seed %d is not proved: %s", seed, proof.Message)
		case !halt.Ends(err) || len(w.obstacles) == 0:
			t.Errorf("seed %d has the obstacles %q, and %v gives: %v\n%q", seed, w.obstacles, w.release, err, w.files)
		}
	}
	if t.Logf("%d of %d were edited", len(edited), *worlds); len(edited) < int(*worlds)/2 {
		t.Error("that is too few to judge by")
	}
	remote.Git(t, "clone", "--quiet", remote.Dir, after)

	for _, seed := range edited {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			w, was, is := newWorld(seed), filepath.Join(before, fmt.Sprint("app", seed)), filepath.Join(after, fmt.Sprint("app", seed))
			if before, after := judge(t, w, was, "prod"), judge(t, w, is, "prod"); !slices.Equal(before, after) {
				t.Errorf("prod went from %v to %v", before, after)
			}
			before, after := judge(t, w, was, "test"), judge(t, w, is, "test")
			if len(before) != len(after) {
				t.Fatalf("test went from %v to %v", before, after)
			}
			used := map[image.Ref]bool{}
			for i, ref := range after {
				want := before[i]
				if at := slices.IndexFunc(w.release, func(r image.Ref) bool { return path.Base(r.Repository) == path.Base(want.Repository) }); at >= 0 {
					want.Tag, want.Digest, used[w.release[at]] = w.release[at].Tag, w.release[at].Digest, true
					if ref.Digest == "" {
						want.Digest = ""
					}
				}
				if ref != want {
					t.Errorf("%s became %s, with the release %v\n%q", before[i], ref, w.release, w.files)
				}
			}
			if len(used) != len(w.release) {
				t.Errorf("%v was promoted, and only %v are used", w.release, used)
			}
		})
	}
}
