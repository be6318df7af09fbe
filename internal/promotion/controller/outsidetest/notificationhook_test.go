package outsidetest

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/kube/control"
	"github.com/sluice-cd/sluice/internal/promotion/controller/notificationhook"
	"github.com/sluice-cd/sluice/internal/promotion/store"
)

// inbox is a receiver. It refuses the Bundle named poison, and all while refusal is set.
type inbox struct {
	*httptest.Server
	refusal atomic.Int64

	mu       sync.Mutex
	accepted []delivery
}

type delivery struct {
	v1alpha1.Notification
	header http.Header
	body   []byte
}

func (w *world) runHooks() *inbox {
	// This keeps what happens by the test's clock older than every hook.
	w.clock.SetTime(time.Now().Add(-24 * time.Hour))
	w.run(func(s *store.Store, secrets *control.Secrets) registrar {
		return &notificationhook.Reconciler{Store: s, Secrets: secrets, Outbound: loopback, Clock: w.clock, ExternalURL: "https://sluice.example"}
	})
	box := &inbox{}
	box.Server = httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		d := delivery{header: in.Header}
		d.body, _ = io.ReadAll(in.Body)
		if json.Unmarshal(d.body, &d.Notification) != nil || d.Bundle == "poison" {
			out.WriteHeader(http.StatusBadRequest)
		} else if status := box.refusal.Load(); status != 0 {
			out.Header().Set("Retry-After", "600")
			http.Redirect(out, in, in.URL.Path, int(status))
		} else {
			box.mu.Lock()
			defer box.mu.Unlock()
			box.accepted = append(box.accepted, d)
		}
	}))
	w.T.Cleanup(box.Close)
	return box
}

func (box *inbox) all() []delivery {
	box.mu.Lock()
	defer box.mu.Unlock()
	return slices.Clone(box.accepted)
}

// heard lists each delivery once, as a receiver that goes by IDs would.
func (box *inbox) heard() string {
	var lines []string
	seen := map[string]bool{}
	for _, d := range box.all() {
		if id := d.header.Get("X-Sluice-Delivery"); !seen[id] {
			seen[id], lines = true, append(lines, d.header.Get("X-Sluice-Event")+" "+d.Bundle)
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, ", ")
}

func (d delivery) signedWith(key []byte) bool {
	mac := hmac.New(sha256.New, key)
	mac.Write(d.body)
	return len(key) > 0 && d.header.Get("X-Sluice-Signature-256") == "sha256="+hex.EncodeToString(mac.Sum(nil))
}

func (w *world) hook(spec string) *v1alpha1.NotificationHook {
	hook := &v1alpha1.NotificationHook{}
	w.Object("NotificationHook", "hook", spec)
	w.AwaitReason("hook", hook, "Listening")
	return hook
}

func (w *world) verify(name, pipeline string) {
	w.progress(w.bundle(name, pipeline, ""), v1alpha1.BundleVerified, v1alpha1.StepVerified)
}

func (w *world) failStep(b *v1alpha1.Bundle, message string) {
	step := &v1alpha1.PromotionStep{
		ObjectMeta: metav1.ObjectMeta{Namespace: w.Namespace, Name: b.Name},
		Spec:       v1alpha1.PromotionStepSpec{BundleReference: reference(b), Environment: "prod"},
	}
	w.must(w.Cluster.Client.Create(w.T.Context(), step))
	step.Status.Phase = v1alpha1.StepFailed
	condition.Set(step, condition.Outcome{State: condition.Stalled, Reason: "Failed", Message: message}, w.clock.Now())
	w.must(w.Cluster.Client.Update(w.T.Context(), step))
}

func (w *world) graph(b *v1alpha1.Bundle, rollback bool) {
	w.must(w.Cluster.Client.Create(w.T.Context(), &v1alpha1.Graph{
		ObjectMeta: metav1.ObjectMeta{Namespace: w.Namespace, Name: b.Name},
		Spec:       v1alpha1.GraphSpec{BundleReference: reference(b), Rollback: rollback, Nodes: []v1alpha1.GraphNode{{Name: "prod", Environment: "prod"}}},
	}))
}

func TestHookTellsOfEveryEventButNoHistory(t *testing.T) {
	w := newWorld(t)
	box := w.runHooks()
	w.stop()
	w.verify("history", "shop")
	w.start()
	hook := w.hook("webhook: {url: '" + box.URL + "'}")

	w.verify("good", "shop")
	bad := w.bundle("bad", "shop", "")
	w.instance(bad, v1alpha1.BoundGate{Name: "unasked", Namespace: "org", GateRule: v1alpha1.GateRule{Expression: "false"}})
	blocked := w.instance(bad, v1alpha1.BoundGate{Name: "freeze", Namespace: "org", GateRule: v1alpha1.GateRule{Expression: "false"}})
	blocked.Status.Reason = "not today"
	condition.Set(blocked, condition.Outcome{State: condition.Waiting, Reason: "GateBlocked"}, w.clock.Now())
	w.must(w.Cluster.Client.Update(t.Context(), blocked))
	w.failStep(bad, "timed out")
	w.progress(bad, v1alpha1.BundleFailed, v1alpha1.StepFailed)
	// Only its Graph makes a Bundle a rollback.
	pretender := w.bundle("pretender", "shop", "bad")
	w.graph(pretender, false)
	w.progress(pretender, v1alpha1.BundleVerified, v1alpha1.StepVerified)
	back := w.bundle("back", "shop", "bad")
	const before = "Bundle.Failed bad, Bundle.Verified good, Bundle.Verified pretender, PolicyGate.Blocked bad, PromotionStep.Failed bad"
	want(t, before, box.heard)
	w.graph(back, true)
	const all = before + ", Rollback.Started back"
	want(t, all, box.heard)

	var secret corev1.Secret
	w.must(w.Get(hook.Status.SigningSecret, &secret))
	for _, d := range box.all() {
		if !d.signedWith(secret.Data["signingKey"]) || d.Namespace != w.Namespace || d.Pipeline != "shop" || d.ID != d.header.Get("X-Sluice-Delivery") {
			t.Errorf("got %s with %v", d.body, d.header)
		}
		if d.Event == v1alpha1.EventGateBlocked && d.Gate+d.Environment+d.Message != "org/freezeprodnot today" ||
			d.Event == v1alpha1.EventRollbackStarted && d.RollbackOf+d.Version != "bad1.0" ||
			d.Bundle != "back" && d.RollbackOf != "" {
			t.Errorf("got %s", d.body)
		}
	}

	// A retry that fails is news, even if it was over before anyone looked.
	w.clock.Step(time.Minute)
	w.progress(bad, v1alpha1.BundleFailed, v1alpha1.StepFailed)
	want(t, "Bundle.Failed bad, "+all, box.heard)
}

func TestHookRetriesAcrossARestartAndKeepsItsURLSecret(t *testing.T) {
	w := newWorld(t)
	box := w.runHooks()
	w.secret("hook", map[string]string{"url": box.URL + "/s3cret\n", "signingKey": "key", "token": "t0ken"})
	hook := w.hook("webhook: {secretRef: {name: hook}}")
	stalled := func(reason, words string) {
		t.Helper()
		w.AwaitReason("hook", hook, reason, words)
		if status := fmt.Sprint(hook.Status); strings.Contains(status, "s3cret") || strings.Contains(status, "127.0.0.1") {
			t.Errorf("the status shows the URL: %s", status)
		}
	}

	box.refusal.Store(http.StatusFound)
	w.verify("a", "shop")
	stalled("BadAnswer", "302")
	box.refusal.Store(http.StatusServiceUnavailable)
	if w.pass(599 * time.Second); !w.clock.HasWaiters() {
		t.Error("the retry came before Retry-After")
	}
	w.pass(time.Second)
	stalled("Unreachable", "503")

	// The first event outlives its Bundle; the second happens with no controller.
	w.stop()
	w.cleanHistory()
	w.verify("b", "shop")
	box.refusal.Store(0)
	w.start()
	want(t, "Bundle.Verified a, Bundle.Verified b", box.heard)
	w.AwaitReason("hook", hook, "Listening")
	if d := box.all()[0]; !d.signedWith([]byte("key")) || d.header.Get("Authorization") != "Bearer t0ken" {
		t.Errorf("got %v", d.header)
	}

	w.verify("poison", "shop")
	stalled("BadAnswer", "400")
	w.verify("c", "shop")
	want(t, "Bundle.Verified a, Bundle.Verified b, Bundle.Verified c", func() string {
		w.pass(time.Minute)
		return box.heard()
	})
	if n := len(box.all()); n != 3 {
		t.Errorf("%d deliveries of 3 events", n)
	}

	box.Close()
	w.secret("hook", map[string]string{"url": box.URL + "/s3cret"})
	stalled("Unreachable", "connection refused")
	w.secret("hook", map[string]string{"url": "127.0.0.1/s3cret%"})
	stalled("InvalidHook", "not a valid")
}

func TestHookFiltersAndSpeaksSlack(t *testing.T) {
	w := newWorld(t)
	box := w.runHooks()
	w.Apply("apiVersion: sluice.dev/v1alpha1\nkind: Pipeline\nmetadata: {name: shop, labels: {tier: a}}\nspec: {git: {url: '" + w.Repo.URL + "'}, environments: [{name: prod}]}")
	spec := "format: slack\nwebhook: {url: '" + box.URL + "'}\n"
	w.hook(spec + "events: [PromotionStep.Failed]\npipelineSelector: {matchLabels: {tier: a}}")

	w.verify("unwanted", "shop")
	w.failStep(w.bundle("unselected", "other", ""), "")
	w.failStep(w.bundle("b", "shop", ""), "<!channel> &\n@here")
	text := func(i int) func() string {
		return func() string {
			var message struct {
				Text   string
				Mrkdwn *bool
			}
			if all := box.all(); len(all) != i+1 || json.Unmarshal(all[i].body, &message) != nil || *message.Mrkdwn {
				return fmt.Sprintf("%d messages", len(all))
			}
			return strings.ReplaceAll(message.Text, w.Namespace, "team")
		}
	}
	want(t, "team/shop 1.0 (Bundle b) failed in prod: &lt;!channel&gt; &amp; @\u200bhere https://sluice.example/pipelines/team/shop/bundles/b/prod", text(0))

	// What comes while the selector is invalid waits, and widening replays nothing.
	w.Object("NotificationHook", "hook", spec+"pipelineSelector: {matchLabels: {tier: 'a b'}}")
	w.AwaitReason("hook", &v1alpha1.NotificationHook{}, "InvalidHook", "pipelineSelector")
	w.verify("c", "other")
	w.hook(spec)
	want(t, "team/other 1.0 (Bundle c) is verified https://sluice.example/pipelines/team/other", text(1))
}

func TestNeitherAnEditNorAStopRepeatsADelivery(t *testing.T) {
	w := newWorld(t)
	box := w.runHooks()
	// The interruption comes after the receiver has the request, and before it answers.
	interruptions := make(chan func(), 1)
	front := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		box.Config.Handler.ServeHTTP(out, in)
		select {
		case interrupt := <-interruptions:
			interrupt()
		default:
		}
	}))
	defer front.Close()
	spec := "webhook: {url: '" + front.URL + "'}\n"
	w.hook(spec)

	interruptions <- func() { w.Object("NotificationHook", "hook", spec+"events: [Bundle.Verified]") }
	w.verify("a", "shop")
	w.awaitDelivered(1)

	stopping := make(chan struct{})
	interruptions <- func() { w.cancel(); close(stopping) }
	w.verify("b", "shop")
	<-stopping
	w.stop()
	w.start()
	w.awaitDelivered(2)
	if n := len(box.all()); n != 2 {
		t.Errorf("%d deliveries of 2 events", n)
	}
}

func (w *world) awaitDelivered(count int64) {
	w.T.Helper()
	want(w.T, count, func() int64 {
		var hook v1alpha1.NotificationHook
		w.must(w.Get("hook", &hook))
		return hook.Status.Delivered
	})
}
