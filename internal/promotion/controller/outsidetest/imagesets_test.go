package outsidetest

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"golang.org/x/crypto/bcrypt"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/access"
	"github.com/sluice-cd/sluice/internal/kube/condition"
)

// lastBundle returns the Bundle that a Subscription made last.
func (w *world) lastBundle(name string) *v1alpha1.Bundle {
	w.T.Helper()
	s, b := &v1alpha1.Subscription{}, &v1alpha1.Bundle{}
	w.must(w.Get(name, s))
	w.must(w.Get(s.Status.LastBundleCreated, b))
	return b
}

func TestSubscriptionWaitsForEveryImage(t *testing.T) {
	w := newWorld(t)
	r, s := newRegistry(w), &v1alpha1.Subscription{}
	first := r.push("1.0", r.image(1))
	w.secret("registry", map[string]string{"username": "ci", "password": password, "ca.crt": r.ca})
	w.runSubscriptions()
	w.subscribe("shop", fmt.Sprintf("registry: 'https://%s/shop', with: ['https://%[1]s/worker']", r.address))
	w.AwaitReason("shop", s, "ImagesMissing", "tag 1.0 is not in "+r.address+"/worker")
	if state := condition.Of(s).State; state != condition.Waiting || s.Status.LastBundleCreated != "" {
		t.Fatalf("got %+v", s.Status)
	}

	worker := r.pushTo("worker", "1.0", r.image(2))
	w.pass(time.Minute)
	w.released("shop", first, first)
	images := w.lastBundle("shop").Spec.Images
	if len(images) != 2 || images[1].Repository != r.address+"/worker" || images[1].Tag+"@"+images[1].Digest != worker {
		t.Errorf("the Bundle has %v", images)
	}

	r.push("1.1", r.image(3))
	w.pass(5 * time.Minute)
	w.AwaitReason("shop", s, "ImagesMissing", "tag 1.1", "1 not in every repository (1.1)")
	w.pass(time.Hour)
	want(t, condition.Stalled, func() condition.State { w.must(w.Get("shop", s)); return condition.Of(s).State })
	w.released("shop", first, first)
}

func TestSubscriptionSaysWhatItPassesOverAndReadsLabels(t *testing.T) {
	w := newWorld(t)
	r, s := newRegistry(w), &v1alpha1.Subscription{}
	labelled, err := mutate.Config(r.image(1), v1.Config{Labels: map[string]string{
		"org.opencontainers.image.revision": "of-the-base", "org.opencontainers.image.authors": "Team A", "org.opencontainers.image.created": "2026-02-03T04:05:06Z",
	}})
	w.must(err)
	nine := r.push("main-9", mutate.Annotations(labelled, map[string]string{"org.opencontainers.image.revision": "4f2a9c1"}).(v1.Image))
	w.secret("registry", map[string]string{"username": "ci", "password": password, "ca.crt": r.ca})
	w.runSubscriptions()
	for name, selection := range map[string]string{"text": "strategy: lexical", "version": "tagFilter: main", "number": `strategy: numeric, tagFilter: '^main-(?<order>\d+)$'`} {
		w.subscribe(name, "registry: 'https://"+r.address+"/shop', "+selection)
	}
	w.released("number", nine, nine)
	w.AwaitReason("text", s, "Watching", "up to date with tag main-9")
	w.AwaitReason("version", s, "Watching", "nothing to release; passed over: 1 not readable as a version (main-9)")
	b := w.lastBundle("number")
	if p := b.Spec.Provenance; p.CommitSHA != "4f2a9c1" || p.Author != "Team A" || p.Timestamp.UTC().Format(time.RFC3339) != "2026-02-03T04:05:06Z" {
		t.Errorf("the provenance is %+v", p)
	}
	if self, err := access.UserName(t.Context(), w.Cluster.Client); err != nil || b.Annotations[v1alpha1.AnnotationCreatedBy] != self {
		t.Errorf("the Bundle has %v, and the controller is %q: %v", b.Annotations, self, err)
	}

	ten := r.push("main-10", r.index(2))
	w.pass(5 * time.Minute)
	w.released("number", ten, nine, ten)
	w.AwaitReason("text", s, "Watching", "at tag main-9; passed over: 1 earlier in the order (main-10)")
	if built := w.lastBundle("number").Spec.Provenance.Timestamp; built == nil || built.UTC().Day() != 2 {
		t.Errorf("with no label, the build time is %v", built)
	}

	w.cleanHistory()
	r.untag("main-10")
	w.pass(5 * time.Minute)
	w.AwaitReason("number", s, "Watching", "tag main-10 has been deleted")
	w.released("number", ten)
}

// The Secret has the keys that External Secrets writes for ECR. The clock stands still
// after the refusal, so only the new Secret can cause the next look.
func TestSubscriptionFollowsARotatedSecret(t *testing.T) {
	w := newWorld(t)
	r := newRegistry(w)
	issue := func(token string) {
		w.secret("registry", map[string]string{"username": "ci", "password": token, "proxy_endpoint": "https://" + r.address, "expires_at": "1774606830", "ca.crt": r.ca})
	}
	first := r.push("1.0", r.image(1))
	issue(password)
	w.runSubscriptions()
	w.subscribe("shop", "registry: 'https://"+r.address+"/shop'")
	w.released("shop", first, first)

	second := r.push("1.1", r.image(2))
	hash, err := bcrypt.GenerateFromPassword([]byte("the next token"), bcrypt.MinCost)
	w.must(err)
	w.must(os.WriteFile(filepath.Join(r.dir, "htpasswd"), append([]byte("ci:"), hash...), 0o600))
	w.pass(5 * time.Minute)
	w.AwaitReason("shop", &v1alpha1.Subscription{}, "AuthenticationFailed", "401")
	issue("the next token")
	w.released("shop", second, first, second)
}
