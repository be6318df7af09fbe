package controller_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/charttest"
	"github.com/sluice-cd/sluice/internal/testkit/gittest"
	"github.com/sluice-cd/sluice/internal/testkit/locate"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

// signing is a real registry and the real cosign. Sluice reaches the registry through a gateway that asks for a login.
type signing struct {
	t                       *testing.T
	dir, direct, repository string
	down                    atomic.Bool
}

func newSigning(t *testing.T) *signing {
	locate.Program(t, "cosign")
	host, _, _ := strings.Cut(strings.TrimPrefix(charttest.NewRegistry(t).URL, "oci://"), "/")
	s := &signing{t: t, dir: t.TempDir(), direct: host + "/shop"}
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: host})
	gateway := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		if _, password, _ := in.BasicAuth(); s.down.Load() {
			out.WriteHeader(http.StatusServiceUnavailable)
		} else if password != "pull" {
			out.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			out.WriteHeader(http.StatusUnauthorized)
		} else {
			proxy.ServeHTTP(out, in)
		}
	}))
	t.Cleanup(gateway.Close)
	s.repository = gateway.Listener.Addr().String() + "/shop"
	for _, key := range []string{"ours", "theirs"} {
		s.cosign("generate-key-pair", "--output-key-prefix", key)
	}
	return s
}

func (s *signing) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *signing) cosign(args ...string) {
	s.t.Helper()
	command := exec.CommandContext(s.t.Context(), locate.Program(s.t, "cosign"), args...)
	command.Dir, command.Env = s.dir, append(command.Environ(), "COSIGN_PASSWORD=", "HOME="+s.dir)
	if output, err := command.CombinedOutput(); err != nil {
		s.t.Fatalf("cosign %s: %v\n%s", args, err, output)
	}
}

// sign asks none of Sigstore's services.
func (s *signing) sign(verb, key, digest string, flags ...string) {
	s.cosign(append([]string{verb, s.direct + "@" + digest, "--key", key + ".key", "--use-signing-config=false", "--tlog-upload=false", "--yes"}, flags...)...)
}

func (s *signing) attest(key, digest, branch string, flags ...string) {
	predicate := `{"runDetails": {"builder": {"id": "ci"}}, "buildDefinition": {"buildType": "test", "externalParameters": {"workflow": {"ref": "refs/heads/` + branch + `"}}}}`
	s.must(os.WriteFile(filepath.Join(s.dir, "predicate.json"), []byte(predicate), 0o600))
	s.sign("attest", key, digest, append(flags, "--type", "slsaprovenance1", "--predicate", "predicate.json")...)
}

// push returns the digest of a new image.
func (s *signing) push(tag string) string {
	image, err := random.Image(1, 1)
	s.must(err)
	ref, err := name.NewTag(s.direct + ":" + tag)
	s.must(err)
	s.must(remote.Write(ref, image))
	digest, err := image.Digest()
	s.must(err)
	return digest.String()
}

func (s *signing) trust(tm *scenario.Team, key string) {
	public, err := os.ReadFile(filepath.Join(s.dir, key+".pub"))
	s.must(err)
	tm.Apply(fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: release-keys}, stringData: {cosign.pub: %q}}", public))
}

func (s *signing) pipeline(tm *scenario.Team, environments ...string) {
	tm.Apply("{apiVersion: v1, kind: Secret, metadata: {name: pull}, stringData: {username: sluice, password: pull}}")
	tm.Pipeline(unchecked(environments...) + "\nremoteSources: [{url: 'oci://" + s.repository + "', secretRef: {name: pull}}]")
}

func (s *signing) release(tm *scenario.Team, version string) string {
	return tm.Bundle(scenario.App, []string{s.repository + ":" + version})
}

const inTags = "--new-bundle-format=false"

func TestOnlySignedBuildsOfMainPass(t *testing.T) {
	s := newSigning(t)
	tm := newTeam(t, map[string]string{"environments/prod/shop.yaml": scenario.Deployment("shop", s.repository+":0")})
	tm.Example("promotion/gates/signed-main.yaml")
	s.pipeline(tm, plainProd)
	tm.AwaitAt(s.release(tm, "1"), "prod", "GateBlocked", "shop:1 has no digest")

	digest := s.push("2")
	bundle := s.release(tm, "2@"+digest)
	tm.AwaitAt(bundle, "prod", "InvalidGate", `no Secret "release-keys"`)
	s.trust(tm, "ours")
	tm.AwaitAt(bundle, "prod", "GateBlocked", "shop:2: it has no signature")
	s.sign("sign", "theirs", digest)
	tm.AwaitAt(bundle, "prod", "GateBlocked", "no valid signature by a key in the Secret release-keys")
	s.attest("theirs", digest, "main")
	s.attest("ours", digest, "trial")
	s.sign("sign", "ours", digest)
	tm.AwaitAt(bundle, "prod", "GateBlocked", "built from main")
	s.attest("ours", digest, "main")
	if verdict := tm.Await(bundle, v1alpha1.BundleVerified).Status.Signatures[0].Images[0]; len(verdict.Attestations) != 2 {
		t.Errorf("only the signer's two attestations count, but the Bundle has %+v", verdict)
	}
	if written := tm.Repo.File(t, gittest.Branch, "environments/prod/shop.yaml"); !strings.Contains(written, ":2@"+digest) {
		t.Errorf("the digest is not in:\n%s", written)
	}

	digest = s.push("3")
	s.sign("sign", "ours", digest, inTags)
	s.attest("ours", digest, "main", inTags)
	s.down.Store(true)
	bundle = s.release(tm, "3@"+digest)
	tm.AwaitAt(bundle, "prod", "GateBlocked", "its signatures cannot be read", "503")
	s.down.Store(false)
	tm.Await(bundle, v1alpha1.BundleVerified)
}

func TestWhatIsWrittenIsTheDigestThatWasVerified(t *testing.T) {
	s := newSigning(t)
	files := scenario.With(chart(false), map[string]string{
		"environments/prod/values.yaml": "image:\n  repository: " + s.repository + "\n  tag: '0'\n",
		"environments/test/shop.yaml":   scenario.Deployment("shop", s.repository+":0"),
	})
	tm := newTeam(t, files)
	s.trust(tm, "ours")
	tm.Object("PolicyGate", "signed", "verify: {secretRef: {name: release-keys}}")
	s.pipeline(tm, "test, update: {strategy: yaml}", "prod, update: {strategy: helm, helm: {chart: chart}}")

	signed := s.push("1")
	s.sign("sign", "ours", signed, inTags)
	moved := s.push("1")
	tm.AwaitAt(s.release(tm, "1@"+signed), "test", "GateBlocked", "the tag has been moved to "+moved)
	tm.AwaitAt(s.release(tm, "1@"+moved), "test", "GateBlocked", "it has no signature")

	// The chart puts its tag in a label, where a digest cannot stand.
	digest := s.push("2")
	s.sign("sign", "ours", digest)
	bundle := s.release(tm, "2@"+digest)
	tm.AwaitAt(bundle, "prod", "EditRefused", "gate signed has verified the digest", "by its tag alone")
	if written := tm.Repo.File(t, gittest.Branch, "environments/prod/values.yaml"); written != files["environments/prod/values.yaml"] {
		t.Errorf("prod has:\n%s", written)
	}

	// The digest has been verified, so the registry is not needed again. Another key needs it.
	s.down.Store(true)
	tm.Object("PolicyGate", "hold", "expression: 'false'")
	again := s.release(tm, "2@"+digest)
	tm.AwaitAt(again, "test", "GateBlocked", "hold")
	awaitSignature(tm, again, v1alpha1.SignatureVerified)
	s.down.Store(false)
	s.trust(tm, "theirs")
	awaitSignature(tm, again, v1alpha1.SignatureWrongSigner)
	if failed := tm.Snapshot().Release(bundle).Bundle.Status.Signatures[0]; failed.Request != "" {
		t.Errorf("a retry would pass on the key that was removed: %+v", failed)
	}

	// Once it has matched, the tag may move on, whatever becomes of the keys.
	s.push("2")
	tm.Object("PolicyGate", "signed", "verify: {secretRef: {name: release-keys}}\nexpression: bundle.images.all(i, i.attestations == [])")
	s.trust(tm, "ours")
	awaitSignature(tm, again, v1alpha1.SignatureVerified)
}

func awaitSignature(tm *scenario.Team, bundle, reason string) {
	tm.T.Helper()
	testkit.Eventually(tm.T, func() error {
		if records := tm.Snapshot().Release(bundle).Bundle.Status.Signatures; len(records) == 0 || records[0].Images[0].Reason != reason {
			return fmt.Errorf("the signatures are %+v, want %s", records, reason)
		}
		return nil
	})
}
