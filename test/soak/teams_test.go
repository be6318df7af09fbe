package soak_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/testkit/enginetest"
	"github.com/sluice-cd/sluice/internal/testkit/forgetest"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

// A gate keeps every fifth version out of prod. Every seventh is broken, and so must
// stop at test and be rolled back there.
func gated(tag string) bool  { return strings.HasSuffix(tag, "0") || strings.HasSuffix(tag, "5") }
func broken(tag string) bool { return strings.HasSuffix(tag, "-broken") }

func tag(version int) string {
	if version%7 == 0 && version > 0 {
		return fmt.Sprintf("v%d-broken", version)
	}
	return fmt.Sprint("v", version)
}

func versionOf(tag string) int {
	version, _ := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(tag, "v"), "-broken"))
	return version
}

func tagOf(image string) string { return image[strings.LastIndex(image, ":")+1:] }

// stage is an environment, whatever it is called at present.
type stage struct {
	name string
	// runs says that it has pods. The others are only written.
	runs   bool
	fields string
}

// place is one app in one stage.
type place struct{ app, stage string }

// placeOf takes an environment's name, which is its stage's with a suffix after each rename.
func placeOf(app, env string) place {
	stage, _, _ := strings.Cut(env, "-")
	return place{app, stage}
}

func (p place) String() string   { return p.app + "/" + p.stage }
func (p place) file() string     { return p.String() + "/app.yaml" }
func (p place) workload() string { return p.app + "-" + p.stage }

func (p place) manifest(tag string) string {
	return strings.Replace(scenario.Deployment(p.workload(), scenario.Image+":"+tag), "spec:\n", "spec:\n  revisionHistoryLimit: 1\n", 1)
}

// team has a namespace and a repository, and apps with the same stages.
type team struct {
	*scenario.Hosted
	name   string
	stages []stage
	apps   []*app
	// wave is how many of its apps must be at rest for it to release again.
	wave int
	// progress is the share that it has made of its promotions.
	progress func() float64
	// backup has the Ledgers as they were before the last wave but one, and nextBackup before the last.
	backup, nextBackup []*v1alpha1.Ledger
	// commits are those that people have pushed.
	commits []string
}

type app struct {
	team *team
	name string
	// environments has each stage's present name.
	environments []string
	version      int
	// bundle is the last that was created for it, at the time since.
	bundle string
	since  time.Time
	// disturbed says that someone has interfered with its last release, which may then end in any way.
	disturbed bool
}

func (s *soak) addTeams() {
	const unchecked, rollsBack, byPull = "health: {type: none}", "onHealthFailure: rollback", "approval: pr-review"
	applied := stage{"test", true, "apply: {}, " + rollsBack}
	share := func(done, quota int) float64 { return float64(done) / float64(max(quota, 1)) }

	direct := s.addTeam("direct", min(max(*promotions/12, 8), 100), applied, stage{"uat", false, unchecked}, stage{"prod", false, unchecked})
	direct.progress = func() float64 { return share(s.seen.landed(""), *promotions) }

	// Gitea checks every open pull request at each merge, so these apps are few.
	reviewed := s.addTeam("reviewed", min(max(*promotions/100, 2), 8), applied, stage{"prod", true, "apply: {}, " + byPull})
	// With some always on their way, the reviewer is never idle.
	reviewed.wave = max(len(reviewed.apps)/2, 2)
	s.reviewer = review(s.t, reviewed.Repo)
	reviewed.progress = func() float64 {
		// The last release of each app is merged too.
		merged, closed := s.reviewer.totals()
		return min(share(merged, max(*promotions/perPull, len(methods))-len(reviewed.apps)), share(closed+1, 2))
	}

	if *withFlux {
		const health = "health: {type: flux, resource: {name: $WORKLOAD, namespace: $NS}}"
		flux := s.addTeam("flux", 3, stage{"test", true, health + ", " + rollsBack}, stage{"prod", true, health})
		flux.progress = func() float64 { return share(s.seen.landed(flux.Namespace), *promotions/perFlux) }
		enginetest.StartFlux(s.t, s.cluster)
		flux.handToFlux()
	}
}

func (s *soak) addTeam(name string, apps int, stages ...stage) *team {
	tm, files := &team{name: name, stages: stages, wave: (4*apps + 4) / 5}, map[string]string{}
	for i := range apps {
		// Each app meets the gate and the broken versions at another time.
		a := &app{team: tm, name: fmt.Sprint(name, i), version: i % 35}
		for _, st := range stages {
			p := place{a.name, st.name}
			files[p.file()], a.environments = p.manifest(tag(0)), append(a.environments, st.name)
		}
		tm.apps = append(tm.apps, a)
	}
	tm.Hosted = scenario.New(s.t, s.cluster, nil).On(s.forge, nil)
	forgetest.SkipGiteaPushChecks(s.t, tm.Repo)
	tm.Repo.Commit(s.t, "Start the repository", files)
	tm.Grant("default", "edit")
	tm.applyManifests()
	s.teams = append(s.teams, tm)
	return tm
}

func (tm *team) applyManifests() {
	tm.Object("PolicyGate", "fifth", `{expression: "!bundle.version.matches('[05]$')", appliesTo: {targets: [{path: "*/prod"}]}}`)
	for _, a := range tm.apps {
		a.applyPipeline()
	}
}

func (a *app) applyPipeline() {
	tm := a.team
	spec := fmt.Sprintf("git: {url: $URL, provider: gitea, apiURL: %q, secretRef: {name: git}}\nhistoryLimit: 5\ndetailLimit: 1\nenvironments:\n", tm.Repo.APIURL)
	for i, p := range a.places() {
		fields := strings.NewReplacer("$WORKLOAD", p.workload(), "$NS", tm.Namespace).Replace(tm.stages[i].fields)
		spec += fmt.Sprintf("- {name: %s, path: %s, update: {strategy: yaml}, %s}\n", a.environments[i], p, fields)
	}
	tm.NamedPipeline(a.name, spec)
}

func (a *app) places() (places []place) {
	for _, st := range a.team.stages {
		places = append(places, place{a.name, st.name})
	}
	return places
}

// handToFlux gives each place a Kustomization, and lets Sluice ask Flux to fetch.
func (tm *team) handToFlux() {
	manifests := []string{`apiVersion: v1
kind: Secret
metadata: {name: flux}
stringData: {username: sluice, password: ` + string(tm.Repo.Secret["token"]) + `}`, `apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: deploy}
spec: {interval: 30s, url: ` + tm.Repo.URL + `, ref: {branch: main}, secretRef: {name: flux}}`, `apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: flux}
rules: [{verbs: [list, watch, patch], apiGroups: [source.toolkit.fluxcd.io, kustomize.toolkit.fluxcd.io], resources: [gitrepositories, kustomizations]}]`}
	for _, a := range tm.apps {
		for _, p := range a.places() {
			manifests = append(manifests, fmt.Sprintf(`apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: %s}
spec: {interval: 10m, retryInterval: 5s, sourceRef: {kind: GitRepository, name: deploy}, path: %s, targetNamespace: %s, prune: true}`, p.workload(), p, tm.Namespace))
		}
	}
	for _, manifest := range manifests {
		tm.Apply(manifest)
	}
	tm.Grant("default", "flux")
}

func (tm *team) backUp(seen *observer) {
	now := slices.DeleteFunc(seen.presentLedgers(), func(l *v1alpha1.Ledger) bool { return l.Namespace != tm.Namespace })
	if tm.backup, tm.nextBackup = tm.nextBackup, now; tm.backup == nil {
		tm.backup = now
	}
}

func (s *soak) release(a *app) {
	a.version++
	s.send(a, tag(a.version))
}

func (s *soak) send(a *app, tag string) {
	a.bundle, a.since = a.team.Bundle(a.name, []string{scenario.Image + ":" + tag}), time.Now()
}
