package controller_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/gittest"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

const (
	flagsFile = "environments/prod/flags.yaml"
	worker    = "registry.example/worker"
)

func flags(value string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: flags}\ndata:\n  flag: " + value + "\n"
}

// flagged returns a team whose prod has a ConfigMap and a Deployment of two images.
func flagged(t *testing.T) *scenario.Team {
	t.Helper()
	return newTeam(t, map[string]string{
		scenario.Overlay("prod"):     "resources: [app.yaml, flags.yaml]\n",
		"environments/prod/app.yaml": scenario.Deployment(scenario.App, scenario.Image+":1", worker+":1"),
		flagsFile:                    flags("old"),
	})
}

// newFlag returns the spec of a config commit, in a repository of its own, that sets the flag.
func newFlag(tm *scenario.Team) string {
	tm.T.Helper()
	source := tm.Server.Repo(tm.T, "config", map[string]string{"flags.yaml": flags("old")})
	commit := source.Commit(tm.T, "Set the flag", map[string]string{"flags.yaml": flags("new")})
	return "configRef: {gitRepo: '" + source.URL + "', commitSHA: '" + commit + "'}"
}

func TestConfigThatNeedsNoCommitIsStillProved(t *testing.T) {
	for _, layout := range []string{"directory", "branch"} {
		t.Run(layout, func(t *testing.T) {
			tm := flagged(t)
			tm.Grant("default", "view")
			tm.Apply(scenario.Deployment(scenario.App, scenario.Image+":1", worker+":1"))
			tm.Apply(flags("old"))
			tm.Pipeline("environments: [{name: prod, layout: " + layout + "}]")
			config := newFlag(tm)
			first := tm.Bundle(scenario.App, nil, "type: config", config)
			tm.AwaitAt(first, "prod", "NotDelivered", "data.flag")
			tm.Act(v1alpha1.ActionAbort, first, "prod")
			tm.AwaitAt(first, "prod", "Aborted")

			// The head that the retry finds is not the release's commit.
			tm.Repo.Commit(t, "Add a note", map[string]string{"NOTES": "a note"})
			tm.Act(v1alpha1.ActionRetry, first, "prod")
			tm.AwaitAt(first, "prod", "NotDelivered", "data.flag")
			if paths := tm.Step(first, "prod").Status.Paths; layout == "directory" && !slices.Equal(paths, []string{flagsFile}) {
				t.Errorf("after the retry, gates judge %q", paths)
			}

			second := tm.Bundle(scenario.App, nil, "type: config", config, "intent: {preempt: true}")
			tm.AwaitAt(second, "prod", "NotDelivered", "data.flag")
			tm.Apply(flags("new"))
			tm.Await(second, v1alpha1.BundleVerified)
		})
	}
}

func TestStepTimeoutKeepsAPushThatLanded(t *testing.T) {
	for name, c := range map[string]struct {
		layout string
		passed int
	}{
		"the only push":         {"directory", 0},
		"the rendered branch's": {"branch", 0},
		"the source branch's":   {"branch", 1},
	} {
		t.Run(name, func(t *testing.T) {
			tm := newTeam(t, scenario.Overlays("prod"))
			tm.Pipeline(unchecked("prod, stepTimeoutSeconds: 10, layout: " + c.layout))
			for range c.passed {
				tm.Server.HoldAnswer(t).Release()
			}
			tm.Server.HoldAnswer(t)
			bundle := tm.Release("2")
			tm.Await(bundle, v1alpha1.BundleVerified)
			tm.WantPromotions("2 to prod")

			status := tm.Step(bundle, "prod").Status
			if head := strings.TrimSpace(tm.Repo.Git(t, "rev-parse", status.Branch)); status.Commit != head {
				t.Errorf("the commit is %q, want %s", status.Commit, head)
			}
			if !slices.Contains(status.Paths, scenario.Overlay("prod")) || !slices.Equal(status.Images, []string{scenario.Image + ":2"}) {
				t.Errorf("the paths are %q and the images %q", status.Paths, status.Images)
			}
			if (status.SourceCommit != "") != (c.layout == "branch") {
				t.Errorf("the source commit is %q", status.SourceCommit)
			}
		})
	}
}

// releaseIntoAnOutage has the remote take a release's push to prod, and go down before it answers.
func releaseIntoAnOutage(tm *scenario.Team, tag string) (bundle string) {
	tm.T.Helper()
	hold := tm.Server.HoldAnswer(tm.T)
	bundle = tm.Release(tag)
	hold.Wait(tm.T)
	tm.Server.Down()
	hold.Release()
	tm.AwaitAt(bundle, "prod", "RemoteUnreachable")
	return bundle
}

func TestPushFoundByItsTrailersKeepsItsPaths(t *testing.T) {
	tm := newTeam(t, scenario.Overlays("prod"))
	// The review makes each pass start from the branch as it is.
	tm.Pipeline(unchecked("prod, review: {failOn: P0}"))
	bundle := releaseIntoAnOutage(tm, "2")
	tm.Server.Up()
	tm.Await(bundle, v1alpha1.BundleVerified)
	if paths := tm.Step(bundle, "prod").Status.Paths; !slices.Equal(paths, []string{scenario.Overlay("prod")}) {
		t.Errorf("gates judge %q", paths)
	}
}

// strand leaves a release of an image and a flag on the rendered branch alone.
func strand(tm *scenario.Team) string {
	tm.T.Helper()
	tm.Pipeline(unchecked("prod, layout: branch"))
	return strandBundle(tm, scenario.Image+":2", "type: mixed", newFlag(tm))
}

func strandBundle(tm *scenario.Team, img string, more ...string) string {
	tm.T.Helper()
	hold := tm.Server.HoldAnswer(tm.T)
	bundle := tm.Bundle(scenario.App, []string{img}, more...)
	hold.Wait(tm.T)
	tm.Server.ReadOnly(true)
	hold.Release()
	tm.Act(v1alpha1.ActionAbort, bundle, "prod")
	tm.AwaitAt(bundle, "prod", "Aborted")
	tm.Server.ReadOnly(false)
	tm.WantPromotions()
	return bundle
}

func wantRendered(tm *scenario.Team, words ...string) {
	tm.T.Helper()
	got := tm.Repo.Git(tm.T, "grep", "-hE", "image:|flag:", "env/prod")
	for _, word := range words {
		if !strings.Contains(got, word) {
			tm.T.Errorf("prod lacks %s:\n%s", word, got)
		}
	}
}

func TestReleaseMissingFromTheSourceBranchIsKept(t *testing.T) {
	tm := flagged(t)
	stranded := strand(tm)
	next := tm.Bundle(scenario.App, []string{worker + ":3"})
	tm.Await(next, v1alpha1.BundleVerified)
	wantRendered(tm, scenario.Image+":2", worker+":3", "flag: new")
	tm.WantTag("prod", "2", "3")
	status := tm.Step(next, "prod").Status
	if !strings.Contains(status.Steps[0].Message, stranded) || !slices.Equal(status.Images, []string{worker + ":3"}) {
		t.Errorf("the promotion says %q, with the images %q", status.Steps[0].Message, status.Images)
	}

	// Once the source branch has caught up, it is what counts.
	tm.Repo.Commit(t, "Edit by hand", map[string]string{flagsFile: flags("other")})
	tm.Await(tm.Bundle(scenario.App, []string{worker + ":4"}), v1alpha1.BundleVerified)
	wantRendered(tm, scenario.Image+":2", worker+":4", "flag: other")
}

func TestRetryThatWritesNothingForgetsNoLiveRelease(t *testing.T) {
	tm := flagged(t)
	older := strand(tm)
	strandBundle(tm, worker+":3")
	tm.Server.Down()
	tm.Act(v1alpha1.ActionRetry, older, "prod")
	tm.AwaitAt(older, "prod", "RemoteUnreachable")
	tm.Act(v1alpha1.ActionAbort, older, "prod")
	tm.AwaitAt(older, "prod", "Aborted")
	tm.Server.Up()
	if record := tm.Snapshot().Record("prod"); record.Before(record.Promoted()).Promoted().Name != older {
		t.Errorf("the retried release is not the last but one in %+v", record.Entries)
	}

	tm.Await(tm.Bundle(scenario.App, []string{worker + ":4"}), v1alpha1.BundleVerified)
	wantRendered(tm, scenario.Image+":2", worker+":4", "flag: new")

	tm.Act(v1alpha1.ActionRetry, older, "prod")
	tm.Await(older, v1alpha1.BundleVerified)
	if latest := tm.Snapshot().Record("prod").Promoted().Name; latest != older {
		t.Errorf("the latest write is that of %s, want %s", latest, older)
	}
}

func TestRepeatedStepHasItsTimeAgain(t *testing.T) {
	tm := newTeam(t, scenario.Overlays("prod"))
	// The Secret is read in every pass, so its loss stops git-clone, which has long succeeded.
	tm.Apply("{apiVersion: v1, kind: Secret, metadata: {name: git}, stringData: {token: any}}")
	tm.Pipeline("git: {url: $URL, secretRef: {name: git}}\n" + unchecked("prod, stepTimeoutSeconds: 600"))
	tm.Server.ReadOnly(true)
	bundle := tm.Release("2")
	tm.AwaitAt(bundle, "prod", "AuthenticationFailed")
	first := tm.Step(bundle, "prod").Status.Steps[0].StartedAt
	testkit.Eventually(t, func() error {
		if time.Since(first.Time) < time.Second {
			return errors.New("the clock still shows the second of the first start")
		}
		return nil
	})
	tm.Delete("git", &corev1.Secret{})
	tm.AwaitAt(bundle, "prod", "SecretNotFound")
	if again := tm.Step(bundle, "prod").Status.Steps[0].StartedAt; !first.Before(again) {
		t.Errorf("the time limit of git-clone counts from %v, when it first succeeded", again)
	}
}

func TestConflictWithAReleaseMissingFromTheSourceBranchStalls(t *testing.T) {
	tm := flagged(t)
	stranded := strand(tm)
	tm.Repo.Commit(t, "Edit by hand", map[string]string{flagsFile: flags("other")})
	next := tm.Release("3")
	tm.AwaitAt(next, "prod", "SourceBehind", stranded, flagsFile)
	wantRendered(tm, scenario.Image+":2", "flag: new")

	tm.Repo.Commit(t, "Follow prod", map[string]string{flagsFile: flags("new")})
	tm.Await(next, v1alpha1.BundleVerified)
	wantRendered(tm, scenario.Image+":3", "flag: new")
	if got := tm.Repo.File(t, gittest.Branch, flagsFile); !strings.Contains(got, "flag: new") {
		t.Errorf("the source branch has:\n%s", got)
	}
}

func TestAPushThatCannotBeSeenDoesNotGiveWayToARollback(t *testing.T) {
	for name, restore := range map[string]func(*scenario.Team){
		"the remote comes back": func(tm *scenario.Team) { tm.Server.Up() },
		"the repository moves": func(tm *scenario.Team) {
			moved := gittest.NewServer(tm.T).Repo(tm.T, "deploy", nil)
			moved.Git(tm.T, "fetch", tm.Repo.Dir, "+refs/heads/*:refs/heads/*")
			tm.Repo = moved
			tm.Pipeline(unchecked("prod"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			tm := newTeam(t, scenario.Overlays("prod"))
			tm.Pipeline(unchecked("prod"))
			first := tm.Await(tm.Release("1"), v1alpha1.BundleVerified).Name
			bundle := releaseIntoAnOutage(tm, "2")

			rollback := tm.Release("0.1", "provenance: {rollbackOf: "+first+"}", "intent: {targetEnvironment: prod}")
			testkit.Eventually(t, func() error {
				if message := condition.Of(tm.Step(bundle, "prod")).Message; !strings.Contains(message, rollback) {
					return fmt.Errorf("the release has not heard of the rollback: %s", message)
				}
				return nil
			})
			restore(tm)
			tm.Await(bundle, v1alpha1.BundleVerified)
			tm.WantPromotions("1 to prod", "2 to prod")
		})
	}
}

func TestAPromotionThatEndsInAnOutageSaysThatItMayHavePushed(t *testing.T) {
	for reason, end := range map[string]func(tm *scenario.Team, bundle string){
		"Aborted":    func(tm *scenario.Team, bundle string) { tm.Act(v1alpha1.ActionAbort, bundle, "prod") },
		"Superseded": func(tm *scenario.Team, _ string) { tm.Release("3") },
	} {
		t.Run(reason, func(t *testing.T) {
			tm := newTeam(t, scenario.Overlays("prod"))
			tm.Pipeline(unchecked("prod"))
			bundle := releaseIntoAnOutage(tm, "2")
			end(tm, bundle)
			tm.AwaitAt(bundle, "prod", reason, "the remote cannot say whether a push has landed")

			tm.Server.Up()
			tm.Await(tm.Release("4"), v1alpha1.BundleVerified)
			if entries := tm.Snapshot().Record("prod").Entries; !slices.ContainsFunc(entries, func(e v1alpha1.LedgerEntry) bool {
				return len(e.Artifacts) > 0 && e.Artifacts[0].Version == "2"
			}) {
				t.Errorf("the Ledger lacks the push: %+v", entries)
			}
		})
	}
}
