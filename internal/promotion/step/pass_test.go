package step_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/yaml"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/change"
	"github.com/sluice-cd/sluice/internal/promotion/repos"
	"github.com/sluice-cd/sluice/internal/promotion/step"
	"github.com/sluice-cd/sluice/internal/remote/forge/forges"
	"github.com/sluice-cd/sluice/internal/remote/git"
	"github.com/sluice-cd/sluice/internal/remote/outbound"
	"github.com/sluice-cd/sluice/internal/testkit/gittest"
)

const manifest = "environments/prod/app.yaml"

func pod(tag string) string {
	return "apiVersion: v1\nkind: Pod\nmetadata: {name: shop}\nspec:\n  containers:\n  - name: shop\n    image: registry.example/shop:" + tag + "\n"
}

// fixture is one promotion to a real repository. It is its own Driver, with no cluster.
type fixture struct {
	*testing.T
	repo   *gittest.Repo
	clock  *clocktesting.FakeClock
	runner *step.Runner
	promo  *step.Promotion
	status *v1alpha1.PromotionStepStatus
	// refusal is the answer of Confirm, and judged the paths that were on record then.
	refusal error
	judged  []string
}

func (f *fixture) Confirm(context.Context, step.Rule) error {
	f.judged = f.status.Paths
	return f.refusal
}
func (f *fixture) Checkpoint(context.Context) error { return nil }
func (f *fixture) Track(context.Context) error      { return nil }
func (f *fixture) Wake()                            {}

// promote starts version 2 on its way to prod, given more of the environment's fields.
func promote(t *testing.T, fields string) *fixture {
	t.Helper()
	t.Parallel()
	f := &fixture{T: t, repo: gittest.NewServer(t).Repo(t, "deploy", map[string]string{manifest: pod("1")}), clock: clocktesting.NewFakeClock(time.Now().Truncate(time.Second))}
	engine, err := git.NewEngine(git.Options{CacheDir: t.TempDir(), AllowLocal: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = engine.Close() })
	f.runner = &step.Runner{Services: change.Services{Repos: &repos.Opener{Git: engine, Forges: forges.New(outbound.Policy{})}}, Clock: f.clock}

	pipeline := &v1alpha1.Pipeline{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "shop"}}
	spec := fmt.Sprintf("{git: {url: %q, branch: main}, environments: [{name: prod, update: {strategy: yaml}, health: {type: none}, %s}]}", f.repo.URL, fields)
	if err := yaml.UnmarshalStrict([]byte(spec), &pipeline.Spec); err != nil {
		t.Fatal(err)
	}
	release := promotion.NewRelease(&v1alpha1.Bundle{
		ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "shop-2", UID: "0123456789"},
		Spec:       v1alpha1.BundleSpec{Pipeline: "shop", Images: []v1alpha1.Image{{Repository: "registry.example/shop", Tag: "2"}}},
	})
	snapshot := &promotion.Snapshot{Name: types.NamespacedName{Namespace: "team", Name: "shop"}, Pipeline: pipeline, Releases: []*promotion.Release{release}}
	release.Steps["prod"] = &v1alpha1.PromotionStep{Spec: v1alpha1.PromotionStepSpec{BundleReference: release.Reference(), Environment: "prod"}}
	f.status = &release.Steps["prod"].Status
	f.status.Plan, f.status.Phase, f.status.StartedAt = snapshot.Plan("prod"), v1alpha1.StepPromoting, new(metav1.NewTime(f.clock.Now()))
	f.promo = &step.Promotion{Snapshot: snapshot, Release: release, Status: f.status, Driver: f}
	return f
}

// pass makes one pass, and checks its reason and the steps' states by their initials.
func (f *fixture) pass(reason, states string) step.Result {
	f.Helper()
	result := f.runner.Run(f.Context(), f.promo)
	f.promo.Resumed = true
	var got string
	for _, record := range f.status.Steps {
		got += string(record.State[:1])
	}
	if result.Reason != reason || got != states {
		f.Fatalf("got %s (%s) with the states %s, want %s with %s", result.Reason, result.Message, got, reason, states)
	}
	return result
}

func TestAPassRunsTheStepsInOrderAndOnlyOnce(t *testing.T) {
	f := promote(t, "layout: branch")
	f.pass("Unchecked", "SSSSSS")
	var names []string
	for _, record := range f.status.Steps {
		names = append(names, record.Name)
	}
	if got := strings.Join(names, " "); got != "git-clone yaml-set-image kustomize-build git-commit git-push git-push-source" {
		t.Errorf("the steps are %s", got)
	}
	if f.status.Commit != f.repo.Git(t, "rev-parse", "env/prod") || f.status.SourceCommit != f.repo.Git(t, "rev-parse", "main") {
		t.Errorf("the commits on record are %q and %q", f.status.Commit, f.status.SourceCommit)
	}

	hotfix := f.repo.Commit(t, "Fix by hand", map[string]string{manifest: pod("1.1")})
	f.pass("Unchecked", "SSSSSS")
	if f.repo.Git(t, "rev-parse", "main") != hotfix {
		t.Error("a finished promotion wrote again")
	}
}

func TestBuildingIsRepeatedUntilThePush(t *testing.T) {
	f := promote(t, "")
	f.refusal = errors.New("not now")
	f.pass("Retrying", "SSSR")
	if !slices.Equal(f.judged, []string{manifest}) {
		t.Errorf("the gates were asked about %q", f.judged)
	}
	first := f.status.Steps[1]

	f.repo.Commit(t, "Note", map[string]string{manifest: "# a note\n" + pod("1")})
	f.clock.Step(time.Minute)
	f.refusal = nil
	f.pass("Unchecked", "SSSS")
	if got := f.repo.File(t, "main", manifest); got != "# a note\n"+pod("2") {
		t.Errorf("the file is:\n%s", got)
	}
	if again := f.status.Steps[1]; !again.StartedAt.Equal(first.StartedAt) || !again.CompletedAt.Equal(first.CompletedAt) {
		t.Errorf("a repeated step's record went from %+v to %+v", first, again)
	}
}

func TestAStepHasItsTimeLimit(t *testing.T) {
	f := promote(t, "stepTimeoutSeconds: 600")
	f.refusal = errors.New("not now")
	if result := f.pass("Retrying", "SSSR"); !result.Deadline.Equal(f.clock.Now().Add(601 * time.Second)) {
		t.Errorf("the deadline is %s", result.Deadline)
	}
	f.clock.Step(600 * time.Second)
	f.pass("Retrying", "SSSR")
	f.clock.Step(time.Second)
	if result := f.pass("StepTimeout", "SSSF"); result.Phase != v1alpha1.StepFailed || result.Message != "git-push did not succeed in 600 s: not now" {
		t.Errorf("got %+v", result)
	}
}

func TestAFaultyStepStallsTheListBeforeItsFirst(t *testing.T) {
	for _, faulty := range []string{"{uses: formt}", "{uses: health-check, with: {a: b}}", "{uses: integration-test}"} {
		t.Run(faulty, func(t *testing.T) {
			promote(t, "steps: [{uses: git-clone}, {uses: yaml-set-image}, {uses: git-commit}, {uses: git-push}, "+faulty+"]").pass("InvalidStep", "RPPPP")
		})
	}
}

func TestListsAreCheckedByTheTable(t *testing.T) {
	const write = "git-clone git-commit git-push "
	for names, want := range map[string]string{
		"integration-test " + write + "integration-test": "",
		write + "format":      "format must come before git-push",
		write + "apply apply": "apply is listed twice",
		write + "custom-step": "custom-step needs a webhook",
		write + "bake":        `"bake" has no webhook and is not one of [git-clone config-merge`,
	} {
		env := v1alpha1.Environment{Name: "prod"}
		for name := range strings.FieldsSeq(names) {
			env.Steps = append(env.Steps, v1alpha1.Step{Uses: name})
		}
		err := step.CheckSteps(&v1alpha1.PipelineSpec{Environments: []v1alpha1.Environment{env}})
		if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", names, err, want)
		}
	}
}
