package compat_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/ledger"
	"github.com/sluice-cd/sluice/internal/promotion/store"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/locate"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

// released is the commit of the last release.
const released = "d3c803e"

// buildReleased returns the folder of that commit's programs. It is the same for every
// checkout, so that Go's cache has them after the first time.
func buildReleased(t *testing.T) string {
	locate.Heavy(t, "the programs of the last release")
	git := exec.CommandContext(t.Context(), "git", "-C", locate.Root(t), "archive", released)
	archive, err := git.Output()
	if err != nil {
		t.Skipf("this checkout's history lacks commit %s: %v", released, err)
	}
	cache, err := os.UserCacheDir()
	must(t, err)
	source := filepath.Join(cache, "sluice-released", released)
	must(t, os.MkdirAll(source, 0o755))
	untar := exec.CommandContext(t.Context(), "tar", "-x", "-C", source)
	untar.Stdin = strings.NewReader(string(archive))
	build := exec.CommandContext(t.Context(), "go", "build", "-C", source, "-o", "bin/", "./cmd/sluice", "./cmd/sluice-controller", "./cmd/sluice-local")
	for _, cmd := range []*exec.Cmd{untar, build} {
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", cmd, err, out)
		}
	}
	return filepath.Join(source, "bin")
}

// TestUpgrade has the last release's programs promote until releases wait at a gate, at an
// approval and in a bake. Today's then take over, and must go on with all that was known.
func TestUpgrade(t *testing.T) {
	old := buildReleased(t)
	t.Run("a data folder", func(t *testing.T) {
		t.Parallel()
		cluster := testkit.NewClusterOf(t, filepath.Join(old, "sluice-local"), "--simulate-nodes", "2")
		upgrade(t, cluster, old, func() {
			cluster.Stop(t)
			cluster.Program = ""
			cluster.Start(t)
		})
	})
	t.Run("a cluster", func(t *testing.T) {
		t.Parallel()
		cluster := testkit.NewClusterOf(t, filepath.Join(old, "sluice-local"), "--simulate-nodes", "2", "--control-plane-only")
		controller := testkit.Start(t, filepath.Join(old, "sluice-controller"),
			"--kubeconfig", cluster.Kubeconfig, "--allow-local-git", "--cache-dir", t.TempDir(), "--listen", "127.0.0.1:0")
		testkit.Eventually(t, func() error { return cluster.Client.List(t.Context(), &v1alpha1.PipelineList{}) })
		upgrade(t, cluster, old, func() {
			controller.Kill()
			cluster.StartController(t, t.TempDir()).AwaitReady(t)
		})
	})
}

func upgrade(t *testing.T, cluster *testkit.Cluster, old string, replace func()) {
	files := scenario.Overlays("test", "gated", "approved", "baked")
	withoutSettings := map[string]string{"base/kustomization.yaml": files["base/kustomization.yaml"]}
	files["base/kustomization.yaml"] += "- settings.yaml\n"
	files["base/settings.yaml"] = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}\n"
	tm := scenario.New(t, cluster, files)
	sluice := func(dir string, args ...string) string {
		t.Helper()
		out, err := exec.CommandContext(t.Context(), filepath.Join(dir, "sluice"), append(args, "--kubeconfig", cluster.Kubeconfig, "-n", tm.Namespace)...).CombinedOutput()
		if err != nil {
			t.Fatalf("sluice %s: %v\n%s", args, err, out)
		}
		return string(out)
	}
	tm.Grant("default", "edit")
	route := func(bake string) string {
		return `environments:
- {name: test, apply: {}}
- {name: gated, dependsOn: [test], health: {type: none}}
- {name: approved, dependsOn: [test], health: {type: none}, approval: pr-review}
- {name: baked, dependsOn: [test], apply: {}, supersede: always` + bake + "}"
	}
	tm.Pipeline(route(""))
	for _, tag := range []string{"1", "2"} {
		bundle := tm.Release(tag)
		tm.AwaitAt(bundle, "approved", "WaitingForApproval")
		sluice(old, "approve", "shop", "--env", "approved", "--reason", "read "+tag)
		tm.Await(bundle, v1alpha1.BundleVerified)
	}
	sluice(old, "rollback", "shop", "--env", "gated", "--wait")
	tm.Object("PolicyGate", "freeze", "{expression: 'false', appliesTo: {environments: [gated]}}")
	tm.Pipeline(route(", bake: {duration: 1h}"))
	waiting := tm.Release("3")
	waits := func() {
		tm.AwaitAt(waiting, "gated", promotion.ReasonGateBlocked)
		tm.AwaitAt(waiting, "approved", "WaitingForApproval")
		tm.AwaitAt(waiting, "baked", "Baking")
	}
	waits()
	refs, pushes, healthySince := tm.Repo.Git(t, "for-each-ref"), tm.Server.Pushes(), tm.Step(waiting, "baked").Status.Bake.HealthySince

	replace()
	want := map[string][]string{
		"test":     {"0.1 found", "1 Verified", "2 Verified", "3 Verified"},
		"gated":    {"0.1 found", "1 Verified", "2 Verified", "1 Verified"},
		"approved": {"0.1 found", "1 Verified", "2 Verified"},
		"baked":    {"0.1 found", "1 Verified", "2 Verified", "3 "},
	}
	testkit.Eventually(t, func() error {
		var ledgers v1alpha1.LedgerList
		if err := cluster.Client.List(t.Context(), &ledgers); err != nil || len(ledgers.Items) != len(want) {
			return fmt.Errorf("%d Ledgers: %w", len(ledgers.Items), err)
		}
		if err := store.Unpack(&ledgers); err != nil {
			return err
		}
		for _, l := range ledgers.Items {
			var got []string
			for _, e := range l.Record.Entries {
				if e.Found {
					e.Phase = "found"
				}
				got = append(got, ledger.Artifacts(&e).Spec().Version()+" "+string(e.Phase))
			}
			if env := l.Spec.Environment; !slices.Equal(got, want[env]) || (len(l.Record.Holds) == 1) != (env == "gated") {
				return fmt.Errorf("the Ledger of %s has %q and the holds %v, want %q", env, got, l.Record.Holds, want[env])
			}
		}
		return nil
	})
	waits()
	if now := tm.Repo.Git(t, "for-each-ref"); now != refs || tm.Server.Pushes() != pushes {
		t.Errorf("the upgrade has written to Git:\n%s\nwas\n%s", now, refs)
	}
	if since := tm.Step(waiting, "baked").Status.Bake.HealthySince; !since.Equal(healthySince) {
		t.Errorf("the bake began at %v, and now says %v", healthySince, since)
	}
	if decisions := tm.Snapshot().Record("approved").Head().Decisions; len(decisions) != 1 || decisions[0].Reason != "read 2" {
		t.Errorf("the last approval is %+v", decisions)
	}

	// Each wait ends, and what the old programs applied is still Sluice's to prune.
	today := filepath.Dir(testkit.Binary(t, "sluice"))
	tm.Delete("freeze", &v1alpha1.PolicyGate{})
	sluice(today, "approve", "shop", "--env", "approved")
	tm.AwaitAt(waiting, "gated", promotion.ReasonUnchecked)
	tm.AwaitAt(waiting, "approved", promotion.ReasonUnchecked)
	tm.Repo.Commit(t, "Drop the settings", withoutSettings)
	tm.Pipeline(route(""))
	sluice(today, "rollback", "shop", "--env", "baked", "--wait")
	tm.WantTag("baked", "2")
	if err := tm.Get("settings-baked", &corev1.ConfigMap{}); !apierrors.IsNotFound(err) {
		t.Errorf("the settings have not been pruned: %v", err)
	}
	tm.AwaitAt(tm.Release("2", "intent: {targetEnvironment: gated}"), "gated", promotion.ReasonHeldBack)
}
