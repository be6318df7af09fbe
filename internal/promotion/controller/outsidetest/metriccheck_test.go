package outsidetest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/control"
	"github.com/sluice-cd/sluice/internal/promotion/controller/metriccheck"
	"github.com/sluice-cd/sluice/internal/promotion/gate"
	"github.com/sluice-cd/sluice/internal/promotion/store"
)

func (w *world) runMetrics() {
	w.run(func(s *store.Store, secrets *control.Secrets) registrar {
		s.PolicyNamespaces = []string{w.Namespace}
		return &metriccheck.Reconciler{Store: s, Secrets: secrets, Outbound: loopback, Clock: w.clock}
	})
}

const metricRule = `metrics.errors.result != "Fail"`

// arrive has a release wait at prod, the one environment of the Pipeline shop.
func (w *world) arrive(name string) {
	w.Pipeline("environments: [{name: prod}]")
	w.graph(w.bundle(name, "shop", ""), false)
}

func TestMetricCheckAgainstPrometheus(t *testing.T) {
	w := newWorld(t)
	const ready = "Server is ready to receive web requests"
	server := newDaemon(t, "prometheus", map[string]string{
		"config.yaml": "{}",
		"web.yaml":    "tls_server_config: {cert_file: tls.crt, key_file: tls.key}\nbasic_auth_users: {ci: '$HASH'}",
	}, "--config.file=$DIR/config.yaml", "--web.config.file=$DIR/web.yaml", "--web.listen-address=$ADDRESS", "--storage.tsdb.path=$DIR/data")
	server.up(ready)
	w.runMetrics()
	check := &v1alpha1.MetricCheck{}
	ask := func(query, operator string) {
		w.Object("MetricCheck", "errors", fmt.Sprintf("prometheusURL: https://%s/\nsecretRef: {name: prometheus}\nquery: %q\nthreshold: {value: 0.5, operator: %s}", server.address, query, operator))
	}
	// expect also asks a gate that would pass on anything but Fail.
	expect := func(reason, value string, words ...string) {
		t.Helper()
		w.AwaitReason("errors", check, reason, words...)
		answer := gate.Evaluate(v1alpha1.GateRule{Expression: metricRule}, gate.Input{Now: w.clock.Now(), Metrics: []v1alpha1.MetricCheck{*check}})
		if check.Status.Value != value || answer.Open != (reason == "Pass") || !strings.Contains(answer.Reason, strings.Join(words, "")) {
			t.Errorf("%s: the status is %+v, and a gate says %+v", check.Spec.Query, check.Status, answer)
		}
	}

	ask("vector(0.25)", "lt")
	expect("SecretNotFound", "", `no Secret "prometheus"`)
	w.secret("prometheus", map[string]string{"username": "ci", "password": password})
	expect("CertificateRejected", "", "ca.crt")
	w.secret("prometheus", map[string]string{"username": "ci", "password": "wrong", "ca.crt": server.ca})
	expect("AuthenticationFailed", "", "401")
	w.secret("prometheus", map[string]string{"username": "ci\r\n", "password": password + "\n", "ca.crt": server.ca})
	expect("Pass", "0.25")

	for _, c := range []struct{ query, operator, reason, value, words string }{
		{"0.5", "lt", "Fail", "0.5", ""},
		{"0.5", "lte", "Pass", "0.5", ""},
		{"0.5", "gt", "Fail", "0.5", ""},
		{"0.5", "gte", "Pass", "0.5", ""},
		{"0.5", "eq", "Pass", "0.5", ""},
		{"0.6", "eq", "Fail", "0.6", ""},
		{"1/0", "gt", "Pass", "+Inf", ""},
		{"no_such_metric", "lt", "EmptyResult", "", "empty"},
		{"vector(0)/0", "lt", "NotANumber", "", "NaN"},
		{`vector(0) or label_replace(vector(0), "a", "b", "", "")`, "lt", "AmbiguousResult", "", "more than one series"},
		{"vector(0)[5m:]", "lt", "AmbiguousResult", "", "not a range"},
		{"sum(", "lt", "InvalidQuery", "", "parse error"},
		{"vector(0)", "lt", "Pass", "0", ""},
	} {
		ask(c.query, c.operator)
		expect(c.reason, c.value, c.words)
	}

	server.process.Kill()
	w.Object("PolicyGate", "errors", "expression: "+metricRule)
	w.arrive("b")
	w.pass(time.Minute)
	expect("Unreachable", "", "Prometheus cannot be reached: connection refused")
	server.up(ready)
	w.pass(time.Minute)
	expect("Pass", "0")
}

func TestMetricCheckIsSampledOnlyWhileWanted(t *testing.T) {
	w := newWorld(t)
	// The check and its gate are an organisation's; the releases are a team's.
	team := &world{Team: new(*w.Team), clock: w.clock}
	team.Namespace = w.Cluster.Namespace(t)
	w.others = []string{team.Namespace}
	w.runMetrics()

	// Each sample is the number of queries so far.
	var queries atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		if in.Header.Get("Authorization") == "Bearer t0ken" {
			_, _ = fmt.Fprintf(out, `{"status":"success","data":{"resultType":"scalar","result":[0,"%d"]}}`, queries.Add(1))
		}
	}))
	t.Cleanup(server.Close)
	value := func() string {
		var check v1alpha1.MetricCheck
		w.must(w.Get("errors", &check))
		return check.Status.Value
	}
	idle := func() { want(t, false, w.clock.HasWaiters) }

	w.secret("prometheus", map[string]string{"token": "t0ken\n"})
	w.Object("MetricCheck", "errors", "prometheusURL: "+server.URL+"\nsecretRef: {name: prometheus}\nquery: q\nthreshold: {value: 1, operator: lt}\ninterval: 5m")
	want(t, "1", value)
	idle()

	w.Object("PolicyGate", "errors", "expression: "+metricRule)
	team.arrive("first")
	w.pass(5*time.Minute - time.Second)
	w.pass(time.Second)
	want(t, "2", value)
	w.pass(5 * time.Minute)
	want(t, "3", value)
	team.cleanHistory()
	idle()
	if n := queries.Load(); n != 3 {
		t.Errorf("%d queries", n)
	}
}

func TestMetricCheckIsAskedAboutEachRelease(t *testing.T) {
	w := newWorld(t)
	w.runMetrics()
	// The value is the length of the query, for one tenant alone.
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		query := in.URL.Query().Get("query")
		if in.Header.Get("X-Scope-OrgID") == "team-a" && strings.HasPrefix(query, `errors{app="shop",env="prod",v="`) {
			_, _ = fmt.Fprintf(out, `{"status":"success","data":{"resultType":"scalar","result":[0,"%d"]}}`, len(query))
		}
	}))
	t.Cleanup(server.Close)
	ask := func(query string) {
		w.Object("MetricCheck", "errors", fmt.Sprintf("prometheusURL: %s\nsecretRef: {name: mimir}\nquery: %q\nthreshold: {value: 37, operator: lt}", server.URL, query))
	}
	samples := func() (all string) {
		var check v1alpha1.MetricCheck
		w.must(w.Get("errors", &check))
		for _, s := range check.Status.Samples {
			all += s.Version + "=" + string(s.Result) + " "
		}
		return all
	}
	w.secret("mimir", map[string]string{"header.X-Scope-OrgID": "team-a\n"})
	ask(`errors{app="$(pipeline)",env="$(environment)",v="$(version)"}`)
	w.AwaitReason("errors", &v1alpha1.MetricCheck{}, "PerRelease")
	w.Object("PolicyGate", "errors", "expression: "+metricRule)
	w.Pipeline("environments: [{name: prod}]")
	for _, tag := range []string{"2", "2.0.1"} {
		var bundle v1alpha1.Bundle
		w.must(w.Get(w.Release(tag), &bundle))
		w.graph(&bundle, false)
	}
	want(t, "2=Pass 2.0.1=Fail ", samples)

	w.secret("mimir", map[string]string{"header.Host": "elsewhere"})
	w.AwaitReason("errors", &v1alpha1.MetricCheck{}, "InvalidSecret", "header.Host")
	w.secret("mimir", map[string]string{"header.X-Scope-OrgID": "team-a"})
	ask(`errors{v="$(verison)"}`)
	w.AwaitReason("errors", &v1alpha1.MetricCheck{}, "InvalidQuery", "no variable $(verison)")
}
