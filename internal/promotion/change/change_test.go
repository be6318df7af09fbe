package change_test

import (
	"strings"
	"testing"
	"testing/fstest"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/manifest/image"
	"github.com/sluice-cd/sluice/internal/promotion/change"
	"github.com/sluice-cd/sluice/internal/promotion/repos"
	"github.com/sluice-cd/sluice/internal/remote/forge/forges"
	"github.com/sluice-cd/sluice/internal/remote/git"
	"github.com/sluice-cd/sluice/internal/remote/outbound"
	"github.com/sluice-cd/sluice/internal/testkit/gittest"
)

const manifest = "environments/prod/app.yaml"

func pod(tag string) string {
	return "apiVersion: v1\nkind: Pod\nmetadata: {name: shop}\nspec:\n  containers:\n  - name: shop\n    image: registry.example/shop:" + tag + "\n"
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// prod returns an environment of plain manifests at version 1, in a repository of its own.
func prod(t *testing.T, layout v1alpha1.Layout) (*change.Environment, *gittest.Repo, *git.Repo) {
	t.Helper()
	remote := gittest.NewServer(t).Repo(t, "deploy", map[string]string{manifest: pod("1")})
	engine, err := git.NewEngine(git.Options{CacheDir: t.TempDir(), AllowLocal: true})
	ok(t, err)
	t.Cleanup(func() { _ = engine.Close() })
	plan := &v1alpha1.Plan{Git: v1alpha1.Git{URL: remote.URL, Branch: gittest.Branch, Layout: layout}}
	plan.Environment.Name, plan.Environment.Update.Strategy = "prod", v1alpha1.UpdateYAML
	env := change.Services{Repos: &repos.Opener{Git: engine, Forges: forges.New(outbound.Policy{})}}.Environment(&v1alpha1.Pipeline{}, plan)
	repo, err := env.Repo(t.Context())
	ok(t, err)
	return env, remote, repo
}

func TestEachLayoutBringsTheReleaseToItsBranch(t *testing.T) {
	for layout, want := range map[v1alpha1.Layout]struct{ branch, rendered, sources string }{
		v1alpha1.LayoutDirectory: {"main", "rendered/prod", "2"},
		v1alpha1.LayoutBranch:    {"env/prod", "environments/prod", "1"},
	} {
		t.Run(string(layout), func(t *testing.T) {
			ctx := t.Context()
			env, remote, repo := prod(t, layout)
			c := &change.Change{Environment: env, Trailers: change.Trailers{Identity: []git.Trailer{{Key: "Bundle", Value: "two"}}, Notes: []git.Trailer{{Key: "Note", Value: "kept"}}}}
			c.Bundle, c.Images = &v1alpha1.Bundle{}, []image.Ref{image.Split("registry.example/shop:2")}
			_, err := c.Open(ctx, 0)
			ok(t, err)
			_, _, err = c.Edit(ctx, change.SetImages(v1alpha1.UpdateYAML))
			ok(t, err)
			_, dir, err := c.RenderFiles(ctx, "kustomize-build", v1alpha1.UpdateYAML, "")
			ok(t, err)
			ok(t, c.Commit(ctx, change.Needs{Diff: true}))
			landing, err := c.Land(ctx, nil, false)
			ok(t, err)

			if landing.Branch != want.branch || env.Branch() != want.branch || dir != want.rendered || remote.File(t, "main", manifest) != pod(want.sources) {
				t.Errorf("it landed on %s, rendered into %s, and left the sources:\n%s", landing.Branch, dir, remote.File(t, "main", manifest))
			}
			if paths := strings.Join(c.Paths, " "); paths != manifest+" "+dir+"/pod_shop.yaml" || !strings.Contains(c.Diff, "shop:2") {
				t.Errorf("it records the paths %s, and the diff:\n%s", paths, c.Diff)
			}
			head, err := repo.Head(ctx, env.Branch(), 0)
			ok(t, err)
			objects, unrendered, err := env.Objects(ctx, head.Draft())
			if err != nil || unrendered != nil || len(objects) != 1 {
				t.Fatalf("got %v, %v, %v", objects, unrendered, err)
			}
			if containers, _, _ := unstructured.NestedSlice(objects[0].Object, "spec", "containers"); containers[0].(map[string]any)["image"] != "registry.example/shop:2" {
				t.Errorf("the branch gives %v", containers)
			}

			// Notes are written, and are not needed to find the commit.
			c.Trailers.Notes = nil
			found, err := c.FindPush(ctx, env.Branch(), 0)
			if err != nil || found == nil || found.Commit != landing.Commit || !strings.HasSuffix(remote.Git(t, "log", "-1", "--format=%B", landing.Commit), "Bundle: two\nNote: kept") {
				t.Errorf("found %+v, %v", found, err)
			}
		})
	}
}

func TestWhichFilesHoldAProposedChange(t *testing.T) {
	const name = "values.yaml"
	for why, c := range map[string]struct {
		before, after, later string
		held                 bool
	}{
		"the same file":             {"tag: a\n", "tag: b\n", "tag: b\n", true},
		"edited out":                {"tag: a\n", "tag: b\n", "tag: a\nsize: 2\n", false},
		"another version":           {"tag: a\n", "tag: b\n", "tag: c\n", false},
		"respelt, with a neighbour": {"tag: a\n", "tag: b\n", "size: 2\ntag: 'b' # agreed\n", true},
		"an unnamed item has moved": {"l:\n- x: 1\n- x: 2\n- x: a\n", "l:\n- x: 1\n- x: 2\n- x: b\n", "l:\n- x: 0\n- x: 1\n- x: 2\n- x: b\n", true},
		"a removed field is back":   {"tag: a\nsize: 3\n", "tag: a\n", "tag: a\nsize: 4\n", false},
		"a comment is not there":    {"tag: a\n", "# why\ntag: a\n", "tag: a\nsize: 2\n", false},
	} {
		t.Run(why, func(t *testing.T) {
			t.Parallel()
			_, remote, repo := prod(t, v1alpha1.LayoutDirectory)
			remote.Commit(t, "Before", map[string]string{name: c.before})
			commit, err := repo.At(t.Context(), gittest.Branch, remote.Commit(t, "After", map[string]string{name: c.after}))
			ok(t, err)
			proposed, err := change.ReadProposed(t.Context(), repo, commit)
			ok(t, err)
			if missing, err := proposed.MissingFrom(t.Context(), fstest.MapFS{name: {Data: []byte(c.later)}}); err != nil || (missing == "") != c.held {
				t.Errorf("got %q, %v", missing, err)
			}
		})
	}
}
