// Package outsidetest tests the controllers that face the clock and outside
// servers. Each test runs them alone, on its own namespace and clock, and plays
// the part of the promotion controllers itself.
package outsidetest

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/bcrypt"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/control"
	"github.com/sluice-cd/sluice/internal/promotion/store"
	"github.com/sluice-cd/sluice/internal/remote/outbound"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/locate"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

func TestMain(m *testing.M) { testkit.Main(m) }

const password = "pa55-w0rd"

var loopback = outbound.Policy{Loopback: true}

type registrar interface{ Register(manager.Manager) error }

// world is a team with one controller of its own.
type world struct {
	*scenario.Team
	clock *clocktesting.FakeClock
	// others are further namespaces that the controller sees.
	others []string
	build  func(*store.Store, *control.Secrets) registrar
	// cancel asks the controller to stop, and stop also waits for it.
	cancel, stop func()
}

func newWorld(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	team := scenario.New(t, testkit.SharedCluster(t), map[string]string{"base/a.yaml": "0"})
	return &world{Team: team, clock: clocktesting.NewFakeClock(time.Date(2026, time.March, 27, 10, 20, 30, 0, time.UTC))}
}

func (w *world) must(err error) {
	w.T.Helper()
	if err != nil {
		w.T.Fatal(err)
	}
}

// run starts the controller, and start starts it again after stop.
func (w *world) run(build func(*store.Store, *control.Secrets) registrar) {
	w.build = build
	w.start()
}

func (w *world) start() {
	namespaces := map[string]cache.Config{w.Namespace: {}}
	for _, name := range w.others {
		namespaces[name] = cache.Config{}
	}
	mgr, err := manager.New(w.Cluster.Config, manager.Options{
		Scheme:     control.NewScheme(),
		Metrics:    metricsserver.Options{BindAddress: "0"},
		Cache:      cache.Options{DefaultNamespaces: namespaces},
		Client:     client.Options{Cache: &client.CacheOptions{EnableReadYourWritesConsistency: new(true)}},
		Controller: config.Controller{SkipNameValidation: new(true)},
	})
	w.must(err)
	ctx, cancel := context.WithCancel(w.T.Context())
	objects := &store.Store{Client: &control.Client{Client: mgr.GetClient(), Live: mgr.GetAPIReader(), Events: mgr.GetEventRecorder("sluice.dev/controller")}}
	// A cache of one namespace cannot be shared with the store, which then selects by Pipeline as it would from the server.
	for _, kind := range []store.Member{
		&v1alpha1.Bundle{}, &v1alpha1.Graph{}, &v1alpha1.PromotionStep{}, &v1alpha1.PolicyGateInstance{}, &v1alpha1.PRStatus{}, &v1alpha1.PromotionAction{}, &v1alpha1.Ledger{},
	} {
		w.must(mgr.GetFieldIndexer().IndexField(ctx, kind, v1alpha1.FieldPipeline, func(o client.Object) []string { return []string{o.(store.Member).PipelineName()} }))
	}
	w.must(w.build(objects, control.NewSecrets(mgr.GetCache(), mgr.GetAPIReader())).Register(mgr))
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := mgr.Start(ctx); err != nil && ctx.Err() == nil {
			w.T.Error(err)
		}
	}()
	w.cancel, w.stop = cancel, func() { cancel(); <-done }
	w.T.Cleanup(w.stop)
}

// pass moves the clock once an alarm is set.
func (w *world) pass(d time.Duration) {
	w.T.Helper()
	want(w.T, true, w.clock.HasWaiters)
	w.clock.Step(d)
}

func (w *world) secret(name string, data map[string]string) {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: w.Namespace, Name: name}}
	_, err := controllerutil.CreateOrUpdate(w.T.Context(), w.Cluster.Client, secret, func() error {
		secret.Data, secret.StringData = nil, data
		return nil
	})
	w.must(err)
}

// bundle creates a Bundle of version 1.0.
func (w *world) bundle(name, pipeline, rollbackOf string) *v1alpha1.Bundle {
	b := &v1alpha1.Bundle{ObjectMeta: metav1.ObjectMeta{Namespace: w.Namespace, Name: name}}
	b.Spec = v1alpha1.BundleSpec{Pipeline: pipeline, Images: []v1alpha1.Image{{Repository: scenario.Image, Tag: "1.0"}}}
	if b.Spec.Provenance.RollbackOf = rollbackOf; rollbackOf != "" {
		b.Spec.Intent.TargetEnvironment = "prod"
	}
	w.must(w.Cluster.Client.Create(w.T.Context(), b))
	return b
}

// progress reports a Bundle's phase, and that of its one environment.
func (w *world) progress(b *v1alpha1.Bundle, phase v1alpha1.BundlePhase, prod v1alpha1.StepPhase) {
	b.Status.Phase = phase
	b.Status.Environments = []v1alpha1.BundleEnvironmentStatus{{Name: "prod", Progress: v1alpha1.Progress{Phase: prod, CompletedAt: &metav1.Time{Time: w.clock.Now()}}}}
	w.must(w.Cluster.Client.Status().Update(w.T.Context(), b))
}

func reference(b *v1alpha1.Bundle) v1alpha1.BundleReference {
	return v1alpha1.BundleReference{Pipeline: b.Spec.Pipeline, Bundle: b.Name, BundleUID: b.UID}
}

func (w *world) instance(b *v1alpha1.Bundle, gate v1alpha1.BoundGate) *v1alpha1.PolicyGateInstance {
	instance := &v1alpha1.PolicyGateInstance{
		ObjectMeta: metav1.ObjectMeta{Namespace: b.Namespace, Name: b.Name + "-" + gate.Name},
		Spec:       v1alpha1.PolicyGateInstanceSpec{BundleReference: reference(b), Environment: "prod", Gate: gate},
	}
	w.must(w.Cluster.Client.Create(w.T.Context(), instance))
	return instance
}

func want[T comparable](t testing.TB, value T, get func() T) {
	t.Helper()
	testkit.Eventually(t, func() error {
		if got := get(); got != value {
			return fmt.Errorf("got %v, want %v", got, value)
		}
		return nil
	})
}

// daemon is an outside server on loopback, with TLS and the user "ci".
type daemon struct {
	t                testing.TB
	dir, address, ca string
	program          string
	args             []string
	process          *testkit.Process
}

// newDaemon writes a configuration in which $DIR, $ADDRESS and $HASH are filled in, as they are in args.
func newDaemon(t testing.TB, program string, files map[string]string, args ...string) *daemon {
	t.Helper()
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	d := &daemon{t: t, program: locate.Program(t, program), dir: t.TempDir()}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	d.address = listener.Addr().String()
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	check(err)
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	check(err)
	d.ca, files["tls.crt"], files["tls.key"] = string(certificate), string(certificate), string(key)
	fill := strings.NewReplacer("$DIR", d.dir, "$ADDRESS", d.address, "$HASH", string(hash))
	for name, content := range files {
		check(os.WriteFile(filepath.Join(d.dir, name), []byte(fill.Replace(content)), 0o600))
	}
	for _, arg := range args {
		d.args = append(d.args, fill.Replace(arg))
	}
	check(listener.Close())
	return d
}

// up returns when the server has printed that it is ready, and accepts connections.
func (d *daemon) up(ready string) {
	d.t.Helper()
	d.process = testkit.Start(d.t, d.program, d.args...)
	testkit.Eventually(d.t, func() error {
		if !strings.Contains(d.process.Output(), ready) {
			return fmt.Errorf("%s is not ready", d.program)
		}
		connection, err := net.Dial("tcp", d.address)
		if err != nil {
			return err
		}
		return connection.Close()
	})
}

func TestInvalidObjectsAreRefused(t *testing.T) {
	w := newWorld(t)
	const check = "query: up\nthreshold: {value: 0.5, operator: lt}\n"
	for _, c := range []struct{ kind, spec, want string }{
		{"MetricCheck", check + "prometheusURL: https://u:p@prometheus.example", "spec.prometheusURL"},
		{"MetricCheck", check + "prometheusURL: https://prometheus.example\ninterval: 10ms", "spec.interval"},
		{"MetricCheck", "prometheusURL: https://prometheus.example\nquery: up\nthreshold: {value: 1, operator: ne}", "spec.threshold.operator"},
		{"ChangeWindow", "type: blackout", "needs start, end or both"},
		{"ChangeWindow", "type: blackout\nstart: '2026-02-01T00:00:00Z'\nend: '2026-01-01T00:00:00Z'", "end must be after start"},
		{"ChangeWindow", "type: recurring", "schedule is needed"},
		{"ChangeWindow", "type: recurring\nschedule: {allowedHours: '09:00-09:00'}", "spec.schedule.allowedHours"},
		{"ChangeWindow", "type: recurring\nschedule: {allowedDays: [Mo]}", "spec.schedule.allowedDays[0]"},
		{"ScheduleClock", "interval: 0s", "spec.interval"},
		{"Subscription", "type: git\npipeline: shop\nimage: {registry: r.example/a}", "image is needed for type image"},
		{"Subscription", "type: image\npipeline: shop\nimage: {registry: 'r.example/a:1'}", "spec.image.registry"},
		{"Subscription", "type: git\npipeline: shop\ngit: {repoURL: 'https://u:p@git.example/a'}", "spec.git.repoURL"},
		{"Subscription", "type: image\npipeline: shop\nimage: {registry: r.example/a, with: ['r.example/b:1']}", "spec.image.with[0]"},
		{"Subscription", "type: chart\npipeline: shop", "chart is needed for type chart"},
		{"Subscription", "type: chart\npipeline: shop\nchart: {repository: 'oci://r.example/a@1.0.0'}", "spec.chart.repository"},
		{"NotificationHook", "webhook: {}", "needs url or secretRef"},
		{"NotificationHook", "webhook: {url: 'https://hook.example'}\nevents: [Bundle.Done]", "spec.events[0]"},
	} {
		if err := w.TryApply(w.Cluster.Client, scenario.Manifest(c.kind, "bad", c.spec)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s %q: got %v, want %q", c.kind, c.spec, err, c.want)
		}
	}
}
