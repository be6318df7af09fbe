package engines_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/sluice-cd/sluice/internal/testkit/enginetest"
)

const artifact = enginetest.RegistryAddress + "/$NS"

// publish pushes the files of a commit to the registry, as the team's CI would.
func (tm *team) publish(commit string) {
	tm.T.Helper()
	file := filepath.Join(tm.T.TempDir(), "files.tar.gz")
	tm.Repo.Git(tm.T, "archive", "--output", file, commit+"^{tree}")
	archive, err := os.ReadFile(file)
	tm.must(err)
	image, err := mutate.AppendLayers(mutate.MediaType(empty.Image, types.OCIManifestSchema1), static.NewLayer(archive, types.OCILayer))
	tm.must(err)
	annotated := mutate.Annotations(image, map[string]string{"org.opencontainers.image.revision": "main@sha1:" + commit})
	tag, err := name.NewTag(tm.expand(artifact+":latest"), name.Insecure)
	tm.must(err)
	tm.must(remote.Write(tag, annotated.(v1.Image), remote.WithContext(tm.T.Context())))
}

// wantArtifactsJudged releases a good version and a broken one, each of which reaches
// the engine only once it is published.
func (tm *team) wantArtifactsJudged(look func()) {
	tm.T.Helper()
	release := func(tag string) string {
		tm.T.Helper()
		bundle := tm.Release(tag)
		tm.wantWaiting(bundle, "NotDelivered")
		tm.publish(tm.landed(bundle))
		look()
		return bundle
	}
	tm.wantVerified(release("1.1.0"), shop("1.1.0"))
	tm.wantGivenUp(release(broken), "ImagePullBackOff")
	tm.wantRunning(tm.Namespace, shop("1.1.0"))
}

// The Application's revision is a digest, and its source has a path and no chart.
func TestArgoCDSyncsAnArtifact(t *testing.T) {
	tm := newTeam(t, enginetest.ArgoCD, enginetest.Registry)
	tm.useArgoCD(overlay(deployment()), `apiVersion: v1
kind: Secret
metadata:
  name: $NS-registry
  namespace: argocd
  labels: {argocd.argoproj.io/secret-type: repository}
stringData: {type: oci, url: "oci://`+artifact+`", insecureOCIForceHttp: "true"}`)
	tm.publish(tm.Repo.Tip(t, "main"))
	tm.apply(application(app.name, autoSync, `source: {repoURL: "oci://`+artifact+`", targetRevision: latest, path: environments/prod}`))
	tm.awaitRunning(shop(first))
	tm.pipeline("health: {" + argoCDHealth + "}")
	tm.wantArtifactsJudged(func() { tm.refresh(app) })
}

// The Kustomization names a commit only for an artifact that it has applied with success.
func TestFluxAppliesAnArtifact(t *testing.T) {
	tm := newTeam(t, enginetest.Flux, enginetest.Registry)
	tm.useFlux(overlay(deployment()))
	tm.publish(tm.Repo.Tip(t, "main"))
	tm.apply(`apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata: {name: deploy, namespace: $NS}
spec: {interval: 10m, url: "oci://`+artifact+`", insecure: true}`,
		strings.Replace(kustomizationManifest(kustomization.name, "environments/prod", "wait: true"), "GitRepository", "OCIRepository", 1))
	tm.await(kustomization, conditionField("Ready", "status"), "True")
	tm.pipeline("health: {" + fluxHealth + "}")
	tm.wantArtifactsJudged(func() { tm.reconcile(object{"OCIRepository", "$NS", "deploy"}) })
}
