package outsidetest

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/testkit/charttest"
	"github.com/sluice-cd/sluice/internal/testkit/locate"
)

// Helm itself pushes to the registry, and writes the index of the chart repository.
func TestSubscriptionToAChart(t *testing.T) {
	w := newWorld(t)
	r, s, dir := newRegistry(w), &v1alpha1.Subscription{}, t.TempDir()
	files := http.FileServer(http.Dir(dir))
	server := httptest.NewTLSServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		if user, given, _ := in.BasicAuth(); user != "ci" || given != password {
			out.WriteHeader(http.StatusUnauthorized)
			return
		}
		files.ServeHTTP(out, in)
	}))
	t.Cleanup(server.Close)
	helm := func(args ...string) {
		command := exec.CommandContext(t.Context(), locate.Program(t, "helm"), args...)
		command.Env = []string{"HOME=" + r.dir}
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("helm %s: %v\n%s", args, err, output)
		}
	}
	publish := func(versions ...string) {
		for _, version := range versions {
			archive := filepath.Join(dir, "shop-"+version+".tgz")
			w.must(os.WriteFile(archive, charttest.Package(t, "shop", version, nil), 0o600))
			helm("push", archive, "oci://"+r.address, "--ca-file", filepath.Join(r.dir, "tls.crt"), "--username", "ci", "--password", password)
		}
		helm("repo", "index", dir)
	}
	publish("1.8.0", "1.9.0")
	ca := r.ca + string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	w.secret("registry", map[string]string{"username": "ci", "password": password, "ca.crt": ca})
	w.secret("anonymous", map[string]string{"ca.crt": ca})
	w.runSubscriptions()
	subscribe := func(name, secret, repository, versions string) {
		w.Object("Subscription", name, fmt.Sprintf("{type: chart, pipeline: %s, secretRef: {name: %s}, chart: {repository: %q, semver: %q, interval: 2m}}", name, secret, repository, versions))
	}
	subscribe("oci", "registry", "oci://"+r.address+"/shop", "<2")
	subscribe("https", "registry", server.URL+"/shop", "<2")
	subscribe("absent", "registry", server.URL+"/mail", "")
	subscribe("denied", "anonymous", server.URL+"/shop", "")
	subscribe("range", "registry", server.URL+"/shop", "recent")
	w.AwaitReason("absent", s, "NotFound", `no chart "mail"`)
	w.AwaitReason("denied", s, "AuthenticationFailed", "the chart repository answered 401")
	w.AwaitReason("range", s, "InvalidSelection", "chart.semver")
	both := []string{"oci", "https"}
	for _, name := range both {
		w.released(name, "1.9.0", "1.9.0")
	}
	if w.lastBundle("oci").Spec.Provenance.Timestamp == nil {
		t.Error("the Bundle lacks the time that Helm noted")
	}

	publish("1.10.0+build.1", "2.0.0")
	w.pass(2 * time.Minute)
	for _, name := range both {
		w.released(name, "1.10.0+build.1", "1.9.0", "1.10.0+build.1")
		w.AwaitReason(name, s, "Watching", "at version 1.10.0+build.1; passed over: 1 earlier in the order (1.8.0), 1 outside the range (2.0.0)")
	}

	w.cleanHistory()
	r.untag("1.10.0_build.1")
	w.must(os.Remove(filepath.Join(dir, "shop-1.10.0+build.1.tgz")))
	publish()
	w.pass(2 * time.Minute)
	for _, name := range both {
		w.AwaitReason(name, s, "Watching", "has been deleted")
		w.released(name, "1.10.0+build.1")
	}
}
