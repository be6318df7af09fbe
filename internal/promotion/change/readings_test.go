package change_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion/change"
	"github.com/sluice-cd/sluice/internal/remote/git"
	"github.com/sluice-cd/sluice/internal/testkit/gittest"
)

func TestAReadingLastsOnlyWhileItsFilesDo(t *testing.T) {
	remote, services := newRepository(t, map[string]string{"app/prod/a.yaml": runs("a", registry+"a:1"), "app/other/d.yaml": runs("d", registry+"d:1"), "app/other/e.yaml": runs("e", registry+"e:1")})
	plan := planOf(remote.URL, "app", "prod")
	plan.Environment.Update.Strategy = v1alpha1.UpdateYAML
	file := func(text string) gittest.Entry { return gittest.Entry{Mode: 100644, Data: text} }
	link := func(target string) gittest.Entry { return gittest.Entry{Mode: 120000, Data: target} }
	for _, step := range []struct {
		why, name string
		entry     gittest.Entry
		want      string
	}{
		{"another folder", "README", file("x"), "a"},
		{"a changed file", "app/prod/a.yaml", file(runs("a", registry+"b:1")), "b"},
		{"a new file in a new folder", "app/prod/more/c.yaml", file(runs("c", registry+"c:1")), "b c"},
		{"a link", "app/prod/more/link.yaml", link("../../other/d.yaml"), "b c d"},
		{"its target's content", "app/other/d.yaml", file(runs("d", registry+"f:1")), "b c f"},
		{"another target", "app/prod/more/link.yaml", link("../../other/e.yaml"), "b c e"},
		{"a deleted file", "app/prod/a.yaml", gittest.Entry{}, "c e"},
	} {
		remote.CommitEntries(t, gittest.Branch, step.why, map[string]gittest.Entry{step.name: step.entry})
		env := services.Environment(&v1alpha1.Pipeline{}, plan)
		repo, err := env.Repo(t.Context())
		ok(t, err)
		head, err := repo.Head(t.Context(), gittest.Branch, 0)
		ok(t, err)
		uses, err := env.Uses(t.Context(), head, false)
		ok(t, err)
		if want := strings.Fields(registry + strings.ReplaceAll(step.want, " ", " "+registry)); !slices.Equal(uses.Images, want) {
			t.Errorf("after %s it uses %v, want %v", step.why, uses.Images, want)
		}
	}
}

func TestTheChecksBeforeAndAfterACommitTakeTheProofsRendering(t *testing.T) {
	remote, services := newRepository(t, map[string]string{"app/prod/a.yaml": runs("a", registry+"a:1"), "app/prod/kustomization.yaml": "resources: [a.yaml]\n"})
	plan := planOf(remote.URL, "app", "prod")
	plan.Environment.Update.Strategy = v1alpha1.UpdateKustomize
	c := &change.Change{Environment: services.Environment(&v1alpha1.Pipeline{}, plan)}
	c.Bundle, c.Images = &v1alpha1.Bundle{}, change.ImageRefs([]string{registry + "a:2"})
	c.Trailers.Identity = []git.Trailer{{Key: "Bundle", Value: "two"}}
	_, err := c.Open(t.Context(), 0)
	ok(t, err)
	objectAfter := func(editor change.Editor) *unstructured.Unstructured {
		if editor != nil {
			_, _, err := c.Edit(t.Context(), editor)
			ok(t, err)
		}
		objects, err := c.Objects()
		ok(t, err)
		return objects[0]
	}
	proved := objectAfter(change.SetImages(v1alpha1.UpdateKustomize))
	if proved != objectAfter(nil) || !strings.Contains(fmt.Sprint(proved), "a:2") {
		t.Errorf("%v is not the proof's rendering of the edit", proved)
	}
	ok(t, c.Commit(t.Context(), change.Needs{}))
	landing, err := c.Land(t.Context(), nil, false)
	ok(t, err)
	landed, err := (&change.Landed{Environment: c.Environment, Branch: landing.Branch, Commit: landing.Commit}).View(t.Context())
	ok(t, err)
	if objects, _, err := c.Environment.Objects(t.Context(), landed.Draft()); err != nil || objects[0] != proved {
		t.Errorf("the landed commit is rendered again, to %v: %v", objects, err)
	}
	later := objectAfter(func(context.Context, *change.Environment, change.Release) (change.Edit, error) {
		return func(_ context.Context, draft *git.Draft) (change.Effect, error) {
			return change.Effect{}, draft.WriteFile("app/prod/a.yaml", []byte(runs("b", registry+"a:1")))
		}, nil
	})
	if later.GetName() != "b" {
		t.Errorf("a later edit is missing from %v", later)
	}
}
