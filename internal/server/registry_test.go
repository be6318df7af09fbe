package server_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/forgetest"
	"github.com/sluice-cd/sluice/internal/testkit/gittest"
	"github.com/sluice-cd/sluice/internal/testkit/locate"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

// notifyingRegistry starts a real registry that reports to a URL, and returns its address.
func notifyingRegistry(t *testing.T, endpoint, secret string) string {
	listener, dir := must(net.Listen("tcp", "127.0.0.1:0")), t.TempDir()
	address, config := listener.Addr().String(), filepath.Join(dir, "config.yaml")
	text := fmt.Sprintf(`{version: 0.1, log: {level: warn, accesslog: {disabled: true}}, storage: {filesystem: {rootdirectory: %q}}, http: {addr: %q},
  notifications: {endpoints: [{name: sluice, url: %q, headers: {Authorization: [Bearer %s]}, timeout: 30s}]}}`, dir, address, endpoint, secret)
	if err := os.WriteFile(config, []byte(text), 0o600); err != nil || listener.Close() != nil {
		t.Fatal(err)
	}
	testkit.Start(t, locate.Program(t, "docker-registry"), "serve", config)
	testkit.Eventually(t, func() error {
		connection, err := net.Dial("tcp", address)
		if err != nil {
			return err
		}
		return connection.Close()
	})
	return address
}

// running returns the files of a test and a prod that run some images at the tag 0.1.
func running(images ...string) map[string]string {
	for i := range images {
		images[i] += ":0.1"
	}
	return map[string]string{
		"base/kustomization.yaml": "resources: [app.yaml]\n", "base/app.yaml": scenario.Deployment("shop", images...),
		scenario.Overlay("test"): "resources: [../../base]\n", scenario.Overlay("prod"): "resources: [../../base]\n",
	}
}

// The interval is a day, so only the webhook can cause these releases.
func TestAPushToARegistryReachesGitea(t *testing.T) {
	tm := newTeam(t)
	secret := "of-" + tm.Namespace
	address := notifyingRegistry(t, plainFront(t)+"/webhook/registry", secret)
	web, worker := address+"/team/web", address+"/team/worker"
	tm.On(forgetest.Gitea(t), running(web, worker)).Pipeline(unchecked)
	tm.Apply("{apiVersion: v1, kind: Secret, metadata: {name: registry}, stringData: {webhookSecret: " + secret + "}}")
	tm.Object("Subscription", "images", fmt.Sprintf(
		"{type: image, pipeline: shop, secretRef: {name: registry}, image: {registry: %q, with: [%q], semver: '>=1.0.0-0', interval: 24h}}", web, worker))
	s := &v1alpha1.Subscription{}
	tm.AwaitReason("images", s, "NotFound")

	images := map[string]v1.Image{web: must(random.Image(16, 1)), worker: must(random.Image(16, 1))}
	push := func(repository, tag string) {
		if err := remote.Write(must(name.NewTag(repository+":"+tag)), images[repository]); err != nil {
			t.Fatal(err)
		}
	}
	for _, tag := range []string{"1.0.0-rc.1", "1.0.0"} {
		push(web, tag)
		tm.AwaitReason("images", s, "ImagesMissing", "tag "+tag+" is not in "+worker)
		push(worker, tag)
		tm.AwaitReason("images", s, "Watching", "up to date with tag "+tag)
		tm.Await(s.Status.LastBundleCreated, v1alpha1.BundleVerified)
		prod := tm.Repo.File(t, gittest.Branch, scenario.Overlay("prod"))
		tm.WantTag("prod", tag, tag)
		for repository, image := range images {
			if !strings.Contains(prod, must(image.Digest()).String()) {
				t.Fatalf("prod lacks the digest of %s:\n%s", repository, prod)
			}
		}
	}
	tm.WantPromotions("1.0.0-rc.1 to test", "1.0.0-rc.1 to prod", "1.0.0 to test", "1.0.0 to prod")
	call(t, "GET", tm.page(), "", signIn(t, tm.token("viewer", "sluice-viewer"))).want(http.StatusOK, `id="subscriptions"`, worker, "p to date with tag 1.0.0")

	call(t, "POST", "/webhook/registry?secret="+secret, "").want(http.StatusAccepted)
	call(t, "POST", "/webhook/registry", `{"repository": "of/nobody"}`, "Authorization: "+secret).want(http.StatusAccepted)
	call(t, "POST", "/webhook/registry", "", bearer("guess")).want(http.StatusUnauthorized)
	call(t, "POST", "/webhook/registry", "").want(http.StatusUnauthorized)
	call(t, "POST", "/webhook/registry", strings.Repeat(" ", 1<<20+1), bearer(secret)).want(http.StatusRequestEntityTooLarge)
}

// plainFront stands before the shared server as an Ingress does, whose certificate others trust.
func plainFront(t *testing.T) string {
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(shared.url)))
	proxy.Transport = httpClient.Transport
	front := httptest.NewServer(proxy)
	t.Cleanup(front.Close)
	return front.URL
}
