package outsidetest

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/control"
	"github.com/sluice-cd/sluice/internal/promotion/controller/subscription"
	"github.com/sluice-cd/sluice/internal/promotion/repos"
	"github.com/sluice-cd/sluice/internal/promotion/store"
	"github.com/sluice-cd/sluice/internal/remote/git"
	"github.com/sluice-cd/sluice/internal/testkit/gittest"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

func (w *world) runSubscriptions() {
	w.run(func(s *store.Store, secrets *control.Secrets) registrar {
		engine, err := git.NewEngine(git.Options{CacheDir: w.T.TempDir(), AllowLocal: true})
		w.must(err)
		w.T.Cleanup(func() { w.must(engine.Close()) })
		return &subscription.Reconciler{Store: s, Repos: &repos.Opener{Git: engine, Secrets: secrets}, Outbound: loopback, Clock: w.clock}
	})
}

// released waits until a Subscription has seen something, and then compares the
// artifacts of its Bundles, oldest first.
func (w *world) released(name, seen string, artifacts ...string) {
	w.T.Helper()
	s := &v1alpha1.Subscription{}
	want(w.T, seen, func() string {
		if w.must(w.Get(name, s)); s.Status.LastSeen == nil || s.Status.ObservedGeneration != s.Generation {
			return fmt.Sprint(s.Status.Conditions)
		}
		return strings.Trim(s.Status.LastSeen.Tag+"@"+s.Status.LastSeen.Digest, "@") + s.Status.LastSeen.Commit
	})
	var list v1alpha1.BundleList
	w.must(w.Cluster.Client.List(w.T.Context(), &list, client.InNamespace(w.Namespace), client.MatchingLabels{v1alpha1.LabelSubscription: name}))
	slices.SortFunc(list.Items, func(a, b v1alpha1.Bundle) int {
		order, _ := resourceversion.CompareResourceVersion(a.ResourceVersion, b.ResourceVersion)
		return order
	})
	var got []string
	for _, b := range list.Items {
		if b.Spec.Type == v1alpha1.BundleConfig && b.Spec.ConfigRef.GitRepo == s.Spec.Git.RepoURL {
			got = append(got, b.Spec.ConfigRef.CommitSHA)
		} else if b.Spec.Type == v1alpha1.BundleChart && b.Spec.Charts[0].Repository == s.Spec.Chart.Repository {
			got = append(got, b.Spec.Charts[0].Version)
		} else if b.Spec.Pipeline == s.Spec.Pipeline && strings.HasSuffix(s.Spec.Image.Registry, b.Spec.Images[0].Repository) {
			got = append(got, b.Spec.Images[0].Tag+"@"+b.Spec.Images[0].Digest)
		}
	}
	if !slices.Equal(got, artifacts) {
		w.T.Fatalf("%s released %q, want %q", name, got, artifacts)
	}
}

func (w *world) cleanHistory() {
	w.must(w.Cluster.Client.DeleteAllOf(w.T.Context(), &v1alpha1.Bundle{}, client.InNamespace(w.Namespace)))
}

func (w *world) subscribe(name, image string) {
	w.Object("Subscription", name, fmt.Sprintf("type: image\npipeline: %s\nsecretRef: {name: registry}\nimage: {%s}", name, image))
}

func TestSubscriptionToAThousandTags(t *testing.T) {
	w := newWorld(t)
	r := newRegistry(w)
	old := r.push("1.0", r.image(1))
	for minor := 1; minor < 999; minor++ {
		r.retag(old, fmt.Sprintf("1.%d", minor))
	}
	first := r.push("1.1000", r.index(2))
	for _, noRelease := range []string{"latest", "7654321", "2.0.0-rc.1"} {
		r.retag(old, noRelease)
	}
	gateway := r.front()
	auth := base64.StdEncoding.EncodeToString([]byte("ci:" + password))
	w.secret("registry", map[string]string{".dockerconfigjson": fmt.Sprintf(`{"auths": {"https://%s/v2/": {"auth": %q}}}`, gateway.address, auth)})
	w.runSubscriptions()
	w.subscribe("shop", "registry: '"+gateway.address+"/shop'")
	w.released("shop", first, first)
	if manifests, pages := gateway.manifests.Load(), gateway.pages.Load(); pages < 11*(manifests-2) {
		t.Errorf("a look should read 11 pages and one manifest, and a release two more for its labels, but all read %d and %d", pages, manifests)
	}

	// As after a crash between creating the Bundle and storing the cursor.
	w.stop()
	s := &v1alpha1.Subscription{}
	w.must(w.Get("shop", s))
	s.Status = v1alpha1.SubscriptionStatus{}
	w.must(w.Cluster.Client.Status().Update(t.Context(), s))
	w.start()
	w.released("shop", first, first)

	w.stop()
	w.cleanHistory()
	second, third := r.push("1.1001", r.image(3)), r.push("v1.1002.0", r.image(4))
	r.push("1.5.1", r.image(5)) // a fix for an old version would be a step back
	w.clock.Step(time.Hour)
	w.start()
	w.released("shop", third, second, third)

	gateway.limited.Store(true)
	w.pass(5 * time.Minute)
	w.AwaitReason("shop", s, "RateLimited", "429")
	fourth := r.push("1.1003", r.image(6))
	gateway.limited.Store(false)
	if w.pass(time.Hour - time.Second); !w.clock.HasWaiters() {
		t.Error("the next look came before Retry-After")
	}
	w.pass(time.Second)
	w.released("shop", fourth, second, third, fourth)
}

func TestSubscriptionStrategies(t *testing.T) {
	w := newWorld(t)
	r := newRegistry(w)
	v19, v110, v2 := r.push("1.9", r.image(3)), r.push("1.10", r.image(2)), r.push("2.0", r.image(1))
	mainA, mainB := r.push("main-a", r.index(5)), r.push("main-b", r.image(4))
	latest := r.push("latest", r.image(6))
	r.push("sha256-"+strings.Repeat("a", 64)+".sig", r.image(30))
	w.secret("registry", map[string]string{"username": "ci", "password": password, "ca.crt": r.ca})
	w.runSubscriptions()
	for name, selection := range map[string]string{
		"range": "semver: '<2'", "lexical": "strategy: lexical", "filtered": `strategy: lexical, tagFilter: '^1\.'`,
		"newest": "strategy: newest", "digest": "strategy: digest", "named": "strategy: digest, tagFilter: '2.0'", "empty": "semver: '>=3'",
		"two": "strategy: digest, tagFilter: main", "regexp": "tagFilter: '('", "constraint": "semver: recent",
	} {
		w.subscribe(name, "interval: 2m, registry: 'https://"+r.address+"/shop', "+selection)
	}
	w.released("range", v110, v110)
	w.released("lexical", mainB, mainB)
	w.released("filtered", v19, v19)
	w.released("newest", mainA, mainA)
	w.released("digest", latest, latest)
	w.released("named", v2, v2)
	w.released("empty", "")
	w.AwaitReason("two", &v1alpha1.Subscription{}, "InvalidSelection", "main-a and main-b")
	w.AwaitReason("regexp", &v1alpha1.Subscription{}, "InvalidSelection", "image.tagFilter")
	w.AwaitReason("constraint", &v1alpha1.Subscription{}, "InvalidSelection", "image.semver")

	v3, v31 := r.push("3.0", r.image(8)), r.push("3.1", r.image(7))
	alias := r.push("main-c", r.image(4))
	moved := r.push("latest", r.image(9))
	w.pass(2 * time.Minute)
	w.released("empty", v31, v3, v31)
	w.released("newest", v3, mainA, v31, v3)
	w.released("lexical", alias, mainB)
	w.released("digest", moved, latest, moved)

	r.push("latest", r.image(6))
	rebuilt := r.push("1.10", r.image(10))
	w.pass(2 * time.Minute)
	w.released("digest", latest, latest, moved, latest)
	w.released("range", rebuilt, v110, rebuilt)
}

func TestSubscriptionOutlastsMovingAndMistakenTags(t *testing.T) {
	w := newWorld(t)
	r := newRegistry(w)
	commit := r.push("7654321", r.image(1))
	w.secret("registry", map[string]string{"username": "ci", "password": password, "ca.crt": r.ca})
	w.runSubscriptions()
	w.subscribe("shop", "registry: 'https://"+r.address+"/shop'")
	w.released("shop", commit, commit)

	// The first real version shows that the number was none.
	w.cleanHistory()
	first := r.push("1.2.0", r.image(2))
	w.pass(5 * time.Minute)
	w.released("shop", first, first)

	second, third := r.push("1.3.0", r.image(3)), r.push("1.3.1", r.image(4))
	r.retag(third, "1.3")
	w.pass(5 * time.Minute)
	w.released("shop", third, first, second, third)

	mistake := r.push("13.2.0", r.image(5))
	w.pass(5 * time.Minute)
	w.released("shop", mistake, first, second, third, mistake)
	r.untag("13.2.0")
	meant := r.push("1.3.2", r.image(6))
	w.pass(5 * time.Minute)
	w.released("shop", meant, first, second, third, mistake, meant)
}

func TestSubscriptionSaysWhyItCannotLookAndRecovers(t *testing.T) {
	w := newWorld(t)
	r, s := newRegistry(w), &v1alpha1.Subscription{}
	w.runSubscriptions()
	w.subscribe("shop", "registry: '"+r.address+"/shop'")
	w.AwaitReason("shop", s, "SecretNotFound")
	w.secret("registry", map[string]string{".dockerconfigjson": `{"auths": {"other.example": {}}}`})
	w.AwaitReason("shop", s, "InvalidSecret", "no entry in auths for "+r.address)
	w.secret("registry", map[string]string{"ca.crt": r.ca})
	w.AwaitReason("shop", s, "AuthenticationFailed", "401")
	w.subscribe("shop", "registry: 'https://"+r.address+"/shop'")
	w.secret("registry", map[string]string{"username": "ci", "password": password})
	w.AwaitReason("shop", s, "CertificateRejected")
	w.secret("registry", map[string]string{"username": "ci", "password": password, "ca.crt": r.ca})
	w.AwaitReason("shop", s, "NotFound")

	first := r.push("1.0", r.image(1))
	r.process.Kill()
	w.pass(5 * time.Minute)
	w.AwaitReason("shop", s, "Unreachable", "the registry cannot be reached: connection refused")
	r.up(registryReady)
	w.pass(time.Minute)
	w.released("shop", first, first)

	second := r.push("1.1", r.image(2))
	w.Apply("apiVersion: sluice.dev/v1alpha1\nkind: Subscription\nmetadata: {name: shop, annotations: {look: now}}\nspec: {type: image, pipeline: shop, secretRef: {name: registry}, image: {registry: 'https://" + r.address + "/shop'}}")
	w.released("shop", second, first, second)
}

func TestSubscriptionToABranch(t *testing.T) {
	w := newWorld(t)
	w.Server = gittest.NewServer(t, gittest.WithToken(password))
	repo := w.Server.Repo(t, "config", map[string]string{"base/a.yaml": "0"})
	commit := func(message, file string) string { return repo.Commit(t, message, map[string]string{file: message}) }
	const own = "Promote\n\nSluice-Bundle-UID: 1"
	first := commit("one", "base/a.yaml")
	head := commit(own, "base/a.yaml")
	w.secret("git", map[string]string{"token": password})
	w.runSubscriptions()
	spec := "type: git\npipeline: shop\nsecretRef: {name: git}\ngit: {interval: 1m, repoURL: '" + repo.URL + "', "
	w.Object("Subscription", "config", spec+"pathGlob: 'ba*'}")
	w.released("config", head, first)

	// merge joins a commit as a pull request's merge does.
	merge := func(message string) string {
		base := repo.Git(t, "rev-parse", gittest.Branch)
		side := commit(message, "base/merged.yaml")
		id := repo.Git(t, "-c", "user.name=a", "-c", "user.email=a@example.com", "commit-tree", "-m", "Merge", "-p", base, "-p", side, side+"^{tree}")
		repo.Git(t, "update-ref", "HEAD", id)
		return id
	}
	w.stop()
	w.cleanHistory()
	second := commit("two", "base/deep/b.yaml")
	commit("elsewhere", "README")
	merge(own)
	commit("Squashed\n\n    Sluice-Bundle-UID: 2\n\nReviewed in a pull request.", "base/a.yaml")
	third := merge("three")
	w.clock.Step(time.Hour)
	w.start()
	w.released("config", third, second, third)

	w.Server.Down()
	w.pass(time.Minute)
	w.AwaitReason("config", &v1alpha1.Subscription{}, "RemoteUnreachable")
	w.Server.Up()

	// As after a force push, once the remote has dropped the cursor's commit.
	w.stop()
	s := &v1alpha1.Subscription{}
	w.must(w.Get("config", s))
	s.Status.LastSeen.Commit = strings.Repeat("1", 40)
	w.must(w.Cluster.Client.Status().Update(t.Context(), s))
	commit("rewritten", "base/a.yaml")
	fourth := commit("four", "base/a.yaml")
	w.start()
	w.released("config", fourth, second, third, fourth)

	root := repo.CommitEntries(t, "other", "root", map[string]gittest.Entry{"x": {Mode: 100644, Data: "x"}})
	w.Object("Subscription", "other", spec+"branch: other}")
	w.released("other", root, root)
	w.Apply(scenario.Manifest("Subscription", "bad", spec+"pathGlob: '['}"))
	w.AwaitReason("bad", &v1alpha1.Subscription{}, "InvalidSelection", "git.pathGlob")
}
