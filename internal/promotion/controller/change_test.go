package controller_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/charttest"
	"github.com/sluice-cd/sluice/internal/testkit/gittest"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

const claim = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}\n"

func plain(more map[string]string) map[string]string {
	return scenario.With(map[string]string{"environments/prod/shop.yaml": scenario.Deployment("shop", scenario.Image+":0.1")}, more)
}

const plainProd = "prod, update: {strategy: yaml}"

// configure releases a commit to prod's folder, from a branch of its own. An empty text removes a file.
func configure(tm *scenario.Team, branch string, files map[string]string) string {
	entries := map[string]gittest.Entry{}
	for name, text := range files {
		if entries["environments/prod/"+name] = (gittest.Entry{}); text != "" {
			entries["environments/prod/"+name] = gittest.Entry{Mode: 100644, Data: text}
		}
	}
	tm.Repo.Git(tm.T, "branch", branch, gittest.Branch)
	return tm.Bundle(scenario.App, nil, "type: config", "configRef: {commitSHA: '"+tm.Repo.CommitEntries(tm.T, branch, "Configure", entries)+"'}")
}

func wantObjects(tm *scenario.Team, bundle string, want ...string) {
	tm.T.Helper()
	var got []string
	for _, o := range tm.Step(bundle, "prod").Status.Change.Rendered.Objects {
		got = append(got, strings.TrimSpace(o.String()+" "+strings.Join(o.Fields, " ")))
	}
	if !slices.Equal(got, want) {
		tm.T.Errorf("the change is %q, want %q", got, want)
	}
}

func TestImagesFlowWhileADeletedVolumeWaitsForPeople(t *testing.T) {
	secret := func(value string) string {
		return "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: " + value + "}}\n"
	}
	tm := newTeam(t, plain(map[string]string{"environments/prod/data.yaml": claim, "environments/prod/db.yaml": secret("hunter2")}))
	tm.Example("promotion/gates/only-images.yaml")
	tm.Pipeline(unchecked(plainProd))
	removal := configure(tm, "tidy", map[string]string{"data.yaml": "", "db.yaml": secret("hunter3")})
	tm.AwaitAt(removal, "prod", "WaitingForApproval", "More than images change", "sluice approve")
	wantObjects(tm, removal, "delete PersistentVolumeClaim data", "update Secret db stringData.password")
	if status := tm.Step(removal, "prod").Status; strings.Contains(fmt.Sprint(*status.Change.Rendered, status.Diff), "hunter") || !strings.Contains(status.Diff, "storage: 1Gi") {
		t.Errorf("whoever decides is shown %+v", status)
	}

	bump := tm.Release("2")
	tm.Await(bump, v1alpha1.BundleVerified)
	wantObjects(tm, bump, "update Deployment shop spec.template.spec.containers[c0].image")
	testkit.Eventually(t, func() error {
		status := tm.Snapshot().Release(bump).Gates["prod/"+tm.Namespace+"/only-images"].Status
		if !status.Ready || !slices.Contains(status.Values, v1alpha1.GateValue{Name: "change.onlyImages", Value: "true"}) {
			return fmt.Errorf("the record of the gate is %+v", status)
		}
		return nil
	})

	// An approval does not open the other gate.
	tm.Example("promotion/gates/keep-data.yaml")
	tm.Object("Approval", "yes", tm.Decision(removal, "prod"))
	tm.AwaitAt(removal, "prod", "GateBlocked", "deletes a volume claim")
	tm.Repo.File(t, gittest.Branch, "environments/prod/data.yaml")

	// Once the branch has lost the claim in another way, this release deletes none.
	tm.Repo.CommitEntries(t, gittest.Branch, "Remove the claim", map[string]gittest.Entry{"environments/prod/data.yaml": {}})
	tm.Await(removal, v1alpha1.BundleVerified)
	wantObjects(tm, removal, "update Secret db stringData.password")
}

// chart has a random password, a label with the version, and a claim that version 2 drops if legacy is on.
func chart(legacy bool) map[string]string {
	return map[string]string{
		"chart/Chart.yaml":              "{apiVersion: v2, name: shop, version: 1.0.0}",
		"chart/values.yaml":             fmt.Sprintf("legacy: %v\n", legacy),
		"chart/templates/shop.yaml":     strings.Replace(scenario.Deployment("shop", `"{{ .Values.image.repository }}:{{ .Values.image.tag }}"`), "name: shop\n", "name: shop\n  labels: {version: '{{ .Values.image.tag }}'}\n", 1),
		"chart/templates/secret.yaml":   "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: x{{ randAlphaNum 20 }} }}",
		"chart/templates/data.yaml":     "{{ if and .Values.legacy (eq .Values.image.tag \"0.1\") }}\n" + claim + "{{ end }}",
		"environments/prod/values.yaml": "image:\n  repository: " + scenario.Image + "\n  tag: \"0.1\"\n",
	}
}

func TestTheChangeIsWorkedOutAgainOnTheTrueHead(t *testing.T) {
	tm := newTeam(t, chart(false))
	tm.Example("promotion/gates/only-images.yaml")
	tm.Pipeline(unchecked("prod, update: {strategy: helm, helm: {chart: chart}}"))
	hold := tm.Server.HoldPush(t)
	bundle := tm.Release("2")
	hold.Wait(t)
	wantObjects(tm, bundle, "update Deployment shop metadata.labels.version spec.template.spec.containers[c0].image")
	tm.Repo.Commit(t, "Turn the old storage on", chart(true))
	hold.Release()

	tm.AwaitAt(bundle, "prod", "WaitingForApproval")
	wantObjects(tm, bundle, "delete PersistentVolumeClaim data", "update Deployment shop metadata.labels.version spec.template.spec.containers[c0].image")
	tm.WantPromotions()
}

func TestTheChangeLooksThroughAnApplication(t *testing.T) {
	tm := newTeam(t, nil)
	files := chart(true)
	delete(files, "environments/prod/values.yaml")
	files["environments/prod/app.yaml"] = fmt.Sprintf(`apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: shop, namespace: argocd}
spec:
  destination: {namespace: shop}
  source:
    repoURL: %q
    path: chart
    targetRevision: %s
    helm:
      valuesObject:
        image:
          repository: %s
          tag: "0.1"
`, tm.Repo.URL, gittest.Branch, scenario.Image)
	installedBy(tm, files, "update Application argocd/shop spec.source.helm.valuesObject.image.tag")
}

func TestTheChangeLooksThroughAHelmRelease(t *testing.T) {
	tm := newTeam(t, nil)
	files := chart(true)
	delete(files, "environments/prod/values.yaml")
	files["environments/prod/release.yaml"] = fmt.Sprintf(`{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {name: own, namespace: shop}, spec: {url: %q, ref: {branch: %s}}}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: shop, namespace: shop}
spec:
  chart: {spec: {chart: chart, sourceRef: {kind: GitRepository, name: own}}}
  values:
    image:
      repository: %s
      tag: "0.1"
`, tm.Repo.URL, gittest.Branch, scenario.Image)
	installedBy(tm, files, "update HelmRelease shop/shop spec.values.image.tag")
}

// installedBy checks the changes of an object that installs chart(true), given its own.
func installedBy(tm *scenario.Team, files map[string]string, own string) {
	tm.Repo.Commit(tm.T, "Install the chart", files)
	tm.Example("promotion/gates/only-images.yaml")
	tm.Pipeline(unchecked(plainProd))
	first := tm.Release("2")
	tm.AwaitAt(first, "prod", "WaitingForApproval")
	want := []string{"delete PersistentVolumeClaim shop/data", "update Deployment shop/shop metadata.labels.version spec.template.spec.containers[c0].image", own}
	slices.Sort(want)
	wantObjects(tm, first, want...)
	tm.Object("Approval", "yes", tm.Decision(first, "prod"))
	tm.Await(first, v1alpha1.BundleVerified)
	tm.Await(tm.Release("3"), v1alpha1.BundleVerified)
}

func TestAnEnvironmentThatCannotBeRenderedClosesOnlyAGateOnItsChange(t *testing.T) {
	files := scenario.Overlays("prod")
	files[scenario.Overlay("prod")] = strings.Replace(files[scenario.Overlay("prod")], "- ../../base\n", "- ../../base\n- https://elsewhere.invalid/base.yaml\n", 1)
	tm := newTeam(t, files)
	tm.Object("PolicyGate", "other", "expression: 'true'")
	tm.Pipeline(unchecked("prod"))
	first := tm.Release("2")
	tm.Await(first, v1alpha1.BundleVerified)
	if change := tm.Step(first, "prod").Status.Change; change != nil {
		t.Errorf("with no gate that reads it, the change is %+v", change)
	}
	tm.Example("promotion/gates/keep-data.yaml")
	tm.AwaitAt(tm.Release("3"), "prod", "InvalidGate", "keep-data", "cannot be rendered", "elsewhere.invalid")
	tm.WantTag("prod", "2")
}

func TestTheChangeOfRenderedFilesHasWhatTheirSourcesHaveGained(t *testing.T) {
	for name, env := range map[string]string{
		"branch": "prod, layout: branch",
		"folder": "prod, steps: [{uses: git-clone}, {uses: kustomize-set-image}, {uses: kustomize-build}, {uses: git-commit}, {uses: git-push}]",
		"apply":  "prod, apply: {}",
	} {
		t.Run(name, func(t *testing.T) {
			base := func(more string) map[string]string {
				return map[string]string{"base/kustomization.yaml": "resources:\n- deployment.yaml\n" + more, "base/data.yaml": claim}
			}
			tm := newTeam(t, scenario.With(scenario.Overlays("prod"), base("- data.yaml\n")))
			tm.Grant("default", "edit")
			tm.Example("promotion/gates/keep-data.yaml")
			tm.Pipeline(unchecked(env))
			tm.Await(tm.Release("2"), v1alpha1.BundleVerified)
			tm.Repo.Commit(t, "Drop the claim", base(""))
			tm.AwaitAt(tm.Release("3"), "prod", "GateBlocked", "deletes a volume claim")
		})
	}
}

func TestAGateReadsTheFindingsWithNoReviewStep(t *testing.T) {
	tm := newTeam(t, plain(nil))
	tm.Object("PolicyGate", "sound", `expression: change.findings.all(f, f.severity != "P0")`)
	tm.Pipeline(unchecked(plainProd))
	bundle := configure(tm, "root", map[string]string{"shop.yaml": scenario.Deployment("shop", scenario.Image+":0.1") + "        securityContext: {privileged: true}\n"})
	tm.AwaitAt(bundle, "prod", "GateBlocked", "sound")
	if findings := tm.Step(bundle, "prod").Status.Findings; len(findings) == 0 {
		t.Error("the promotion shows no finding")
	}
	tm.Await(tm.Release("2"), v1alpha1.BundleVerified)
}

func TestNoHotfixIsUndone(t *testing.T) {
	tm := newTeam(t, scenario.Overlays("prod"))
	server := gittest.NewServer(t, gittest.WithToken("t0ken"))
	code := server.Repo(t, "shop", map[string]string{"shop/cart": "one\ntwo\n"})
	tm.Apply("{apiVersion: v1, kind: Secret, metadata: {name: code}, stringData: {token: t0ken}}")
	tm.Pipeline(fmt.Sprintf("sources: [{image: %s, url: %q, secretRef: {name: code}, pathGlob: shop}]\n%s", scenario.Image, code.URL, unchecked("prod")))
	release := func(tag, commit string) string { return tm.Release(tag, "provenance: {commitSHA: '"+commit+"'}") }
	told := func(bundle string) (text string) {
		for _, source := range tm.Step(bundle, "prod").Status.Change.Sources() {
			text += source.Unknown
			for _, c := range source.Commits {
				text += "+" + c.Subject
			}
			for _, c := range source.Dropped {
				text += "-" + c.Subject
			}
		}
		return text
	}
	want := func(bundle, words string) {
		t.Helper()
		if got := told(bundle); !strings.HasSuffix(got, words) || words[0] == '+' && got != words {
			t.Errorf("the commits are %q, want %q", got, words)
		}
	}

	// What is unknown holds nothing up while no gate reads it.
	code.Git(t, "branch", "hotfix", gittest.Branch)
	fix := code.CommitEntries(t, "hotfix", "Fix the total", map[string]gittest.Entry{"shop/cart": {Mode: 100644, Data: "one\n2\n"}})
	hotfix := release("1.1", fix)
	tm.Await(hotfix, v1alpha1.BundleVerified)
	want(hotfix, "was found in Git, and no Bundle gives its provenance.commitSHA")

	tm.Example("promotion/gates/keep-hotfixes.yaml")
	code.Commit(t, "Work on another service", map[string]string{"api/main": "x"})
	lacking := release("2", code.Commit(t, "Add a line", map[string]string{"shop/cart": "zero\none\ntwo\n"}))
	tm.AwaitAt(lacking, "prod", "GateBlocked", "lacks commits that are live")
	want(lacking, "+Add a line-Fix the total")
	tm.AwaitAt(release("2.1", strings.Repeat("1", 40)), "prod", "InvalidGate", "changes unknown", "has no commit 1111111")

	var heard sync.Map
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var n v1alpha1.Notification
		if json.NewDecoder(r.Body).Decode(&n) == nil {
			heard.Store(n.Bundle, n.Changes)
		}
	}))
	t.Cleanup(receiver.Close)
	tm.Object("NotificationHook", "chat", "{webhook: {url: '"+receiver.URL+"'}, events: [PolicyGate.Blocked]}")
	tm.AwaitReason("chat", &v1alpha1.NotificationHook{}, "Listening")
	again := release("2.2", code.Git(t, "rev-parse", gittest.Branch))
	testkit.Eventually(t, func() error {
		got, _ := heard.Load(again)
		if sources, _ := got.([]v1alpha1.SourceChange); len(sources) != 1 || len(sources[0].Commits) != 1 || sources[0].Commits[0].Subject != "Add a line" ||
			len(sources[0].Dropped) != 1 || sources[0].Dropped[0].SHA != fix {
			return fmt.Errorf("the notification has %+v", got)
		}
		return nil
	})

	picked := code.Commit(t, "Pick the fix", map[string]string{"shop/cart": "zero\none\n2\n"})
	server.Down()
	whole := release("3", picked)
	tm.AwaitAt(whole, "prod", "InvalidGate", "changes unknown")
	server.Up()
	tm.Await(whole, v1alpha1.BundleVerified)
	want(whole, "+Add a line")

	rollback := tm.Release("1.1", "provenance: {rollbackOf: "+whole+"}", "intent: {targetEnvironment: prod}")
	tm.Await(rollback, v1alpha1.BundleVerified)
	want(rollback, "-Add a line")

	// Configuration has no commits of the source, unless it sets the image.
	overlay := tm.Repo.File(t, gittest.Branch, scenario.Overlay("prod"))
	tm.Await(configure(tm, "label", map[string]string{"kustomization.yaml": "namePrefix: x-\n" + overlay}), v1alpha1.BundleVerified)
	overlay = tm.Repo.File(t, gittest.Branch, scenario.Overlay("prod"))
	tm.AwaitAt(configure(tm, "sly", map[string]string{"kustomization.yaml": strings.Replace(overlay, "1.1", "0.9", 1)}), "prod", "InvalidGate", "without naming that image")
}

func TestAPostDeployGateOpensWhenItsSourceIsBack(t *testing.T) {
	tm := newTeam(t, scenario.Overlays("prod"))
	server := gittest.NewServer(t)
	code := server.Repo(t, "shop", map[string]string{"cart": "1"})
	tm.Pipeline(fmt.Sprintf("sources: [{image: %s, url: %q}]\n%s", scenario.Image, code.URL, unchecked("prod")))
	tm.Await(tm.Release("1", "provenance: {commitSHA: '"+code.Git(t, "rev-parse", gittest.Branch)+"'}"), v1alpha1.BundleVerified)

	tm.Object("PolicyGate", "small", "{expression: size(change.commits) == 1, when: post-deploy}")
	commit := code.Commit(t, "Add a line", map[string]string{"cart": "2"})
	server.Down()
	bundle := tm.Release("2", "provenance: {commitSHA: '"+commit+"'}")
	tm.AwaitAt(bundle, "prod", "InvalidGate", "changes unknown")
	tm.WantTag("prod", "2")
	server.Up()
	tm.Await(bundle, v1alpha1.BundleVerified)
}

func TestTheAPIGoesBeforeItsClient(t *testing.T) {
	tm := newTeam(t, scenario.With(scenario.Overlays("prod"), map[string]string{"api/api.yaml": scenario.Deployment("api", "registry.example/api:1")}))
	tm.Example("promotion/gates/api-first.yaml")
	tm.Pipeline(unchecked("prod"))
	tm.Apply(`{apiVersion: sluice.dev/v1alpha1, kind: Bundle, metadata: {name: client, labels: {needs-api: "1.10"}},
  spec: {pipeline: shop, images: [{repository: ` + scenario.Image + `, tag: "2"}]}}`)
	tm.AwaitAt("client", "prod", "InvalidGate", `no Pipeline "api"`)
	tm.NamedPipeline("api", unchecked(plainProd+", path: api"))
	tm.AwaitAt("client", "prod", "GateBlocked", "has no verified release in prod")
	tm.Await(tm.Bundle("api", []string{"registry.example/api:v1.9"}), v1alpha1.BundleVerified)
	tm.AwaitAt("client", "prod", "GateBlocked", "not live here yet")

	tm.Object("PolicyGate", "client-first", `expression: bundle.version != "v1.10" || pipelines.shop.live.prod.version == "2"`)
	api := tm.Bundle("api", []string{"registry.example/api:v1.10"})
	tm.AwaitAt(api, "prod", "GateBlocked", "client-first")
	out, err := exec.CommandContext(t.Context(), testkit.Binary(t, "sluice"), "explain", scenario.App, "--kubeconfig", tm.Cluster.Kubeconfig, "-n", tm.Namespace).CombinedOutput()
	const circle = "shop and api wait for each other: gate api-first holds shop out of prod until api changes in prod; " +
		"gate client-first holds api out of prod until shop changes in prod. Change or override one of these gates."
	if err != nil || strings.Count(strings.Join(strings.Fields(string(out)), " "), circle) != 1 {
		t.Errorf("explain says %s, %v", out, err)
	}
	tm.Delete("client-first", &v1alpha1.PolicyGate{})
	tm.Await("client", v1alpha1.BundleVerified)
}

func TestAChartReleaseIsJudgedByWhatItsVersionsRender(t *testing.T) {
	tm := newTeam(t, nil)
	charts, app := charttest.NewServer(t), scenario.Deployment("shop", scenario.Image+":0.1")
	charts.Publish(t, "shop", "1.0.0", map[string]string{"templates/app.yaml": app, "templates/data.yaml": claim})
	charts.Publish(t, "shop", "2.0.0", map[string]string{"templates/app.yaml": app})
	tm.Repo.Commit(t, "Install the chart", map[string]string{"environments/prod/release.yaml": `
{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmRepository, metadata: {name: charts, namespace: shop}, spec: {url: "` + charts.URL + `"}}
---
{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: shop, namespace: shop},
  spec: {chart: {spec: {chart: shop, version: 1.0.0, sourceRef: {kind: HelmRepository, name: charts}}}}}
`})
	tm.Example("promotion/gates/keep-data.yaml")
	tm.Pipeline(unchecked(plainProd))
	bundle := tm.Bundle(scenario.App, nil, "type: chart", "charts: [{repository: '"+charts.URL+"/shop', version: 2.0.0}]")
	tm.AwaitAt(bundle, "prod", "GateBlocked", "deletes a volume claim")
	wantObjects(tm, bundle, "delete PersistentVolumeClaim shop/data", "update HelmRelease shop/shop spec.chart.spec.version")
}

func TestWhatAnEngineDeploysFromAnotherFolderIsUnknown(t *testing.T) {
	pointer := func(path string) string {
		return "{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: data}, spec: {interval: 5m, prune: true, sourceRef: {kind: GitRepository, name: own}, path: " + path + "}}\n"
	}
	tm := newTeam(t, plain(map[string]string{
		"environments/prod/kustomization.yaml": "resources: [shop.yaml, data.yaml]\n",
		"environments/prod/data.yaml":          pointer("environments/prod/data"),
		"environments/prod/data/claim.yaml":    claim,
	}))
	tm.Example("promotion/gates/keep-data.yaml")
	tm.Pipeline(unchecked("prod"))
	tm.Await(tm.Release("2"), v1alpha1.BundleVerified)
	tm.AwaitAt(configure(tm, "delete", map[string]string{"data/claim.yaml": ""}), "prod", "InvalidGate", "Kustomization data", "data/claim.yaml")
	tm.AwaitAt(configure(tm, "redirect", map[string]string{"data.yaml": pointer("elsewhere")}), "prod", "InvalidGate", "Kustomization data changes")
}
