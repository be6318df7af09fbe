package controller_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/gittest"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

// releaseConfig commits files to a repository of their own and releases that commit.
func releaseConfig(tm *scenario.Team, source *gittest.Repo, files map[string]string) string {
	tm.T.Helper()
	commit := source.Commit(tm.T, "Change the configuration", files)
	return tm.Bundle(scenario.App, nil, "type: config", "configRef: {gitRepo: '"+source.URL+"', commitSHA: '"+commit+"'}")
}

func TestConfigIsMergedThreeWays(t *testing.T) {
	const settings = "a: 1\n\n\n\nb: 1\n"
	tm := newTeam(t, scenario.With(scenario.Overlays("test", "prod"), map[string]string{
		"environments/test/settings.txt": settings,
		"environments/prod/settings.txt": strings.Replace(settings, "b: 1", "b: prod", 1),
	}))
	source := tm.Server.Repo(t, "config", map[string]string{"settings.txt": settings})
	tm.Pipeline(unchecked("test", "prod"))

	tm.Await(releaseConfig(tm, source, map[string]string{"settings.txt": "a: 2\n\n\n\nb: 1\n"}), v1alpha1.BundleVerified)
	if got := tm.Repo.File(t, gittest.Branch, "environments/prod/settings.txt"); got != "a: 2\n\n\n\nb: prod\n" {
		t.Errorf("prod has %q", got)
	}

	conflicting := releaseConfig(tm, source, map[string]string{"settings.txt": "a: 2\n\n\n\nb: 3\n", "new.txt": "new"})
	tm.AwaitAt(conflicting, "prod", "MergeConflict", "environments/prod/settings.txt")
	if files := tm.Repo.Git(t, "ls-tree", "-r", "--name-only", gittest.Branch); strings.Contains(files, "prod/new.txt") || !strings.Contains(files, "test/new.txt") {
		t.Errorf("after the conflict the branch has:\n%s", files)
	}
}

func TestReviewStopsOnlyWhatIsNew(t *testing.T) {
	tm := newTeam(t, map[string]string{"environments/prod/old.yaml": privileged("old")})
	tm.Pipeline(unchecked("prod, update: {strategy: yaml}, review: {failOn: P0}"))
	tm.Await(tm.Release("2"), v1alpha1.BundleVerified)

	bundle := releaseConfig(tm, tm.Server.Repo(t, "config", map[string]string{"README": ""}), map[string]string{"new.yaml": privileged("new")})
	tm.Await(bundle, v1alpha1.BundleFailed)
	tm.AwaitAt(bundle, "prod", "ReviewFailed", "environments/prod/new.yaml:15", "privileged")
	tm.WantPromotions("2 to prod")
}

func TestWhatAnAPIServerWouldRefuseIsNotWritten(t *testing.T) {
	claim := func(name, comment string) string {
		return "apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: " + name + "}\nspec:\n  accessModes: [ReadWriteTwice]" + comment + "\n  resources: {requests: {storage: 1Gi}}\n"
	}
	tm := newTeam(t, map[string]string{"environments/prod/app.yaml": scenario.Deployment("web", scenario.Image+":1"), "environments/prod/old.yaml": claim("old", "")})
	tm.Pipeline(unchecked("prod, update: {strategy: yaml}"))
	tm.Await(tm.Release("2"), v1alpha1.BundleVerified)

	source := tm.Server.Repo(t, "config", map[string]string{"README": ""})
	tm.AwaitAt(releaseConfig(tm, source, map[string]string{"new.yaml": claim("new", "")}), "prod", "InvalidManifest", "environments/prod/new.yaml:5", "ReadWriteOnce")
	tm.WantPromotions("2 to prod")
	tm.Await(releaseConfig(tm, source, map[string]string{"newer.yaml": claim("newer", " # sluice:ignore invalid-value our cluster has it")}), v1alpha1.BundleVerified)
}

func TestBranchLayout(t *testing.T) {
	files := scenario.Overlays("prod")
	tm := newTeam(t, scenario.With(files, map[string]string{
		"base/kustomization.yaml": "resources: [deployment.yaml, extra.yaml]\n",
		"base/extra.yaml":         "{apiVersion: v1, kind: ConfigMap, metadata: {name: extra}}\n",
	}))
	tm.Grant("default", "edit")
	tm.Pipeline("git: {url: $URL, layout: branch}\nenvironments: [{name: prod, approval: pr-review, apply: {}}]")
	rendered := func() string { return tm.Repo.Git(t, "ls-tree", "-r", "--name-only", "env/prod") }
	const deployment = "environments/prod/deployment_shop-prod.yaml"

	first := tm.Release("1")
	tm.AwaitAt(first, "prod", "WaitingForApproval")
	tm.WantTag("prod", "0.1")
	// What lands is what was approved, not what the source has become since.
	tm.Repo.Commit(t, "Drop the extra", map[string]string{"base/kustomization.yaml": files["base/kustomization.yaml"]})
	tm.Object("Approval", "first", tm.Decision(first, "prod"))
	tm.Await(first, v1alpha1.BundleVerified)
	tm.WantTag("prod", "1")
	if got := rendered(); got != "environments/prod/configmap_extra-prod.yaml\n"+deployment {
		t.Errorf("the branch has:\n%s", got)
	}
	if got := tm.Repo.File(t, "env/prod", deployment); !strings.Contains(got, "- name: c0\n        image: "+scenario.Image+":1\n") {
		t.Errorf("the Deployment is not formatted, or not this release:\n%s", got)
	}

	tm.Edit(func(spec *v1alpha1.PipelineSpec) { spec.Environments[0].Approval = v1alpha1.ApprovalAuto })
	tm.Await(tm.Release("2"), v1alpha1.BundleVerified)
	tm.WantPromotions("1 to prod", "2 to prod")
	if got := rendered(); got != deployment {
		t.Errorf("the branch has:\n%s", got)
	}
}

func TestListedSteps(t *testing.T) {
	tm := newTeam(t, scenario.With(scenario.Overlays("prod"), map[string]string{
		"chart/Chart.yaml":              "apiVersion: v2\nname: shop\nversion: 1.0.0\n",
		"chart/templates/app.yaml":      scenario.Deployment("charted", scenario.Image+":{{ .Values.image.tag }}"),
		"environments/helm/values.yaml": "image: {tag: v1}\n",
		scenario.Overlay("prod"):        "resources:\n    -   ../../base\n",
	}))
	steps := func(names string) string {
		return "steps: [{uses: " + strings.ReplaceAll(names, " ", "}, {uses: ") + "}]"
	}
	for env, want := range map[string]string{
		"prod, " + steps("git-clone git-push git-commit"):                       "environments[0].steps: Invalid value: steps must keep this order",
		"prod, " + steps("git-clone git-commit"):                                "must include git-clone, git-commit and git-push",
		"prod, " + steps("git-clone git-clone git-commit git-push"):             "once each",
		reviewed + ", " + steps("git-clone git-commit git-push"):                "must include open-pr",
		"prod, review: {failOn: P0}, " + steps("git-clone git-commit git-push"): "must include review",
	} {
		refused := scenario.Manifest("Pipeline", "refused", "git: {url: 'https://git.invalid/x'}\n"+unchecked(env))
		if err := tm.TryApply(tm.Cluster.Client, refused); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("applying %s gave: %v", env, err)
		}
	}
	for names, want := range map[string]string{
		"git-clone formt git-commit git-push":         `"formt" has no webhook`,
		"git-clone format format git-commit git-push": "listed twice",
		"git-clone git-commit git-push open-pr":       "both open-pr and wait-for-merge",
	} {
		tm.Pipeline(unchecked("prod, " + steps(names)))
		tm.AwaitReason(scenario.App, &v1alpha1.Pipeline{}, "InvalidPipeline", want)
	}

	tm.Pipeline(unchecked(
		"prod, "+steps("git-clone kustomize-set-image format kustomize-build git-commit git-push"),
		"helm, update: {strategy: helm, helm: {chart: chart}}, "+
			strings.Replace(steps("git-clone helm-set-image helm-template git-commit git-push"), "helm-template", "helm-template, with: {outputPath: out}", 1),
	))
	tm.Await(tm.Release("v2"), v1alpha1.BundleVerified)
	for path, want := range map[string]string{
		scenario.Overlay("prod"):                  "resources:\n  - ../../base\n",
		"rendered/shop/prod/deployment_shop.yaml": scenario.Image + ":v2",
		"out/deployment_charted.yaml":             scenario.Image + ":v2",
	} {
		if got := tm.Repo.File(t, gittest.Branch, path); !strings.Contains(got, want) {
			t.Errorf("%s lacks %q:\n%s", path, want, got)
		}
	}
}

func TestStepsThatWriteNothingVerifyNothing(t *testing.T) {
	tm := newTeam(t, scenario.Overlays("prod"))
	tm.Pipeline(unchecked("prod, path: nowhere"))
	bundle := tm.Release("2")
	tm.AwaitAt(bundle, "prod", "PathNotFound")
	tm.Pipeline(unchecked("prod, steps: [{uses: git-clone}, {uses: set-image}, {uses: git-commit}, {uses: git-push}]"))
	tm.AwaitAt(bundle, "prod", "InvalidPipeline")
	tm.Pipeline(unchecked("prod, steps: [{uses: git-clone}, {uses: git-commit}, {uses: git-push}]"))
	tm.AwaitAt(bundle, "prod", "InvalidStep", "no step that sets them")
}

func TestStepTimeoutHearsOutAPushUnderWay(t *testing.T) {
	for name, lands := range map[string]bool{"it lands": true, "it is refused": false} {
		t.Run(name, func(t *testing.T) {
			tm := newTeam(t, scenario.Overlays("prod"))
			tm.Pipeline(unchecked("prod"))
			tm.Await(tm.Release("1"), v1alpha1.BundleVerified)
			tm.Pipeline(unchecked("prod, stepTimeoutSeconds: 8"))
			hold := tm.Server.HoldPush(t)
			bundle := tm.Release("2")
			hold.Wait(t)
			reads := tm.Server.Fetches()
			// The timeout brings a look at the branch, and then the slow push a probe.
			testkit.Eventually(t, func() error {
				if tm.Server.Fetches() < reads+2 {
					return errors.New("the step has not run out of time")
				}
				return nil
			})
			if lands {
				hold.Release()
				tm.Await(bundle, v1alpha1.BundleVerified)
				tm.WantPromotions("1 to prod", "2 to prod")
				return
			}
			tm.Repo.Commit(t, "Get there first", map[string]string{"note": "a note"})
			hold.Release()
			tm.AwaitAt(bundle, "prod", "StepTimeout", "8 s", "waiting for an answer")
			tm.WantPromotions("1 to prod")
		})
	}
}

func TestPauseHoldsAnApply(t *testing.T) {
	tm := newTeam(t, scenario.Overlays("prod"))
	tm.Pipeline("environments: [{name: prod, apply: {}}]")
	bundle := tm.Release("2")
	tm.AwaitAt(bundle, "prod", "Forbidden")
	tm.Edit(func(spec *v1alpha1.PipelineSpec) { spec.Paused = true })
	tm.AwaitAt(bundle, "prod", "Paused")
	tm.Grant("default", "edit")
	tm.Edit(func(spec *v1alpha1.PipelineSpec) { spec.Paused = false })
	tm.Await(bundle, v1alpha1.BundleVerified)
}

func TestUnreadInputWritesNothingUntilItIsMended(t *testing.T) {
	tm := newTeam(t, scenario.Overlays("prod"))
	const steps = "prod, steps: [{uses: git-clone}, {uses: kustomize-set-image%s}, {uses: git-commit}, {uses: git-push}]"
	tm.Pipeline(unchecked(fmt.Sprintf(steps, ", with: {path: elsewhere}")))
	bundle := tm.Release("2")
	tm.AwaitAt(bundle, "prod", "InvalidStep", "kustomize-set-image")
	tm.WantPromotions()
	tm.Pipeline(unchecked(fmt.Sprintf(steps, "")))
	tm.Await(bundle, v1alpha1.BundleVerified)
}

func TestAnOverlayWithAPluginIsStillEdited(t *testing.T) {
	files := scenario.Overlays("test")
	files["base/kustomization.yaml"] += "generators: ['{apiVersion: viaduct.ai/v1, kind: ksops, metadata: {name: secrets}}']\n"
	tm := newTeam(t, files)
	tm.Pipeline("environments: [{name: test}]")
	tm.AwaitAt(tm.Release("2"), "test", "CannotRender", "health-check", "ksops")
	tm.WantPromotions()
	tm.Pipeline(unchecked("test"))
	tm.Await(tm.Release("3"), v1alpha1.BundleVerified)
	tm.WantTag("test", "3")
}

func TestAChartIsEditedAndReviewedAsItIsReleased(t *testing.T) {
	const values = "image: {tag: '0.1'}\n"
	tm := newTeam(t, map[string]string{
		"environments/prod/values.yaml": values,
		"chart/Chart.yaml":              "{apiVersion: v2, name: web, version: 1.0.0}",
		"chart/values.yaml":             "image: {repository: " + scenario.Image + "}\n",
		"chart/templates/app.yaml": `{{ if or (eq .Release.Namespace "default") (ne .Release.Name "live") }}{{ fail "not here" }}{{ end }}` +
			scenario.Deployment("web", "{{ .Values.image.repository }}:{{ .Values.image.tag }}"),
	})
	tm.Pipeline(unchecked("prod, review: {failOn: P1}, update: {strategy: helm, helm: {chart: chart, releaseName: live}}"))
	tm.AwaitAt(tm.Bundle(scenario.App, []string{"registry.example/other:2"}), "prod", "ImageNotUsed", "found "+scenario.Image)
	tm.AwaitAt(tm.Release("latest"), "prod", "ReviewFailed", "mutable-tag")
}
