package engines_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/testkit/enginetest"
	"github.com/sluice-cd/sluice/internal/testkit/forgetest"
	"github.com/sluice-cd/sluice/internal/testkit/locate"
)

const podinfo = "ghcr.io/stefanprodan/podinfo"

// overlays has podinfo's overlay for each environment of the examples.
var overlays = map[string]string{"test": "dev", "uat": "staging", "prod": "production"}

// commitPodinfo copies podinfo's folder deploy, and gives each overlay a namespace of the team's.
func (tm *team) commitPodinfo() {
	tm.T.Helper()
	tm.Repo.CommitDir(tm.T, "Add podinfo", locate.Shared(tm.T, "corpus/podinfo/deploy"), "deploy")
	files := map[string]string{}
	for env, overlay := range overlays {
		name := "deploy/overlays/" + overlay + "/kustomization.yaml"
		files[name] = strings.Replace(tm.Repo.File(tm.T, "main", name), "namespace: "+overlay, "namespace: $NS-"+env, 1)
	}
	tm.commit("Use the team's namespaces", files)
}

var appliesExample = regexp.MustCompile(`(?m)^kubectl apply -f examples/(\S+)`)

// followGuide applies the examples that a guide does, in its order.
func (tm *team) followGuide(name string) {
	tm.T.Helper()
	guide, err := os.ReadFile(filepath.Join(locate.Root(tm.T), "docs", "guides", name))
	tm.must(err)
	for _, command := range appliesExample.FindAllSubmatch(guide, -1) {
		tm.applyExample(string(command[1]))
	}
}

// applyExample applies a file of examples/ with kubectl, with the team's address,
// names and paths. The Pipeline is then named as the namespace is.
func (tm *team) applyExample(name string) {
	tm.T.Helper()
	example, err := os.ReadFile(filepath.Join(locate.Root(tm.T), "examples", name))
	tm.must(err)
	pairs := []string{"https://git.example.com/team-a/deploy.git", tm.Repo.URL, "team-a", tm.Namespace, "shop", tm.Namespace}
	for env, overlay := range overlays {
		pairs = append(pairs, "environments/"+env, "deploy/overlays/"+overlay)
	}
	kubectl := exec.CommandContext(tm.T.Context(), locate.Program(tm.T, "kubectl"),
		"--kubeconfig", tm.Cluster.Kubeconfig, "--cache-dir", tm.T.TempDir(), "apply", "-f", "-")
	kubectl.Stdin = strings.NewReader(strings.NewReplacer(pairs...).Replace(string(example)))
	if output, err := kubectl.CombinedOutput(); err != nil {
		tm.T.Fatalf("apply %s: %v\n%s", name, err, output)
	}
}

// wantPodinfoPromoted takes a release through the three environments of an example's Pipeline.
func (tm *team) wantPodinfoPromoted() {
	tm.T.Helper()
	const release = podinfo + ":7.0.0"
	wantRuns := func(env string, want bool) {
		tm.T.Helper()
		var versions []string
		for _, image := range tm.running(tm.Namespace + "-" + env) {
			if strings.HasPrefix(image, podinfo) {
				versions = append(versions, image)
			}
		}
		if len(versions) != 1 || (versions[0] == release) != want {
			tm.T.Fatalf("the ready pods in %s run %q", env, versions)
		}
	}
	for env := range overlays {
		for _, name := range []string{"backend", "frontend", "database-replica"} {
			tm.await(object{"Deployment", "$NS-" + env, name}, "{.metadata.namespace} {.status.availableReplicas}", "$NS-"+env+" 1")
			tm.setAutoscaler(tm.Namespace+"-"+env, name, scaling)
		}
	}
	tm.AwaitReason(tm.Namespace, &v1alpha1.Pipeline{}, "Valid")
	tm.run("doctor", tm.Namespace)

	tm.run("create", "bundle", tm.Namespace, "--name", "release", "--image", release)
	for _, env := range []string{"test", "uat"} {
		tm.wantVerdict("release", env, v1alpha1.StepVerified, "Verified")
		wantRuns(env, true)
	}
	pull := tm.AwaitPull("release", prod)
	wantRuns(prod, false)
	tm.Repo.Merge(tm.T, pull.Number, forgetest.Squash)
	tm.wantVerdict("release", prod, v1alpha1.StepVerified, "Verified")
	wantRuns(prod, true)
	tm.Await("release", v1alpha1.BundleVerified)
}

// Every interval is ten minutes, so the release gets through only if Sluice asks Flux to look.
func TestFluxGuide(t *testing.T) {
	tm := newTeam(t, enginetest.Flux)
	tm.commitPodinfo()
	tm.apply("apiVersion: v1\nkind: Secret\nmetadata: {name: $NS-git, namespace: flux-system}\nstringData: {username: " + forgetest.Bot + ", password: $TOKEN}")
	tm.followGuide("flux.md")
	tm.wantPodinfoPromoted()
}

func TestArgoCDGuide(t *testing.T) {
	tm := newTeam(t, enginetest.ArgoCD)
	tm.commitPodinfo()
	tm.apply(argoCDCredentials("repository"))
	tm.followGuide("argocd.md")
	tm.wantPodinfoPromoted()
}
