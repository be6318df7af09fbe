package proxy_test

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"github.com/sluice-cd/sluice/charts"
	"github.com/sluice-cd/sluice/internal/manifest/render"
	"github.com/sluice-cd/sluice/internal/server/install"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/nettest"
)

func TestTheAPIServerNeedsNoEntryInNoProxy(t *testing.T) {
	cluster, proxy := testkit.SharedCluster(t), nettest.NewProxy(t)
	// Go sends no loopback address through a proxy, but does not know this spelling for one.
	const host = "LocalHost"
	config, err := clientcmd.LoadFromFile(cluster.Kubeconfig)
	must(t, err)
	for _, c := range config.Clusters {
		c.Server, c.TLSServerName = strings.Replace(c.Server, "127.0.0.1", host, 1), "127.0.0.1"
	}
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	must(t, clientcmd.WriteToFile(*config, kubeconfig))
	t.Setenv("HTTPS_PROXY", proxy.URL)
	t.Setenv("KUBERNETES_SERVICE_HOST", host)
	cluster.StartController(t, t.TempDir(), "--kubeconfig", kubeconfig).AwaitReady(t)
	if proxy.Asked(host) {
		t.Error("the proxy was asked for the API server")
	}
}

func TestTheChartSetsTheProxyAndTheAuthorities(t *testing.T) {
	deployments := func(text string) (string, error) {
		var values map[string]any
		must(t, yaml.Unmarshal([]byte(text), &values))
		objects, err := install.Render(values, "")
		var all []byte
		for _, object := range objects {
			if object.GetKind() == "Deployment" {
				data, _ := json.Marshal(object)
				all = append(all, data...)
			}
		}
		return string(all), err
	}
	for values, wants := range map[string][]string{
		"{proxy: {url: 'http://p.test:3128', noProxy: [.corp.test, 10.0.0.0/8]}, env: [{name: OWN}]}": {
			`{"name":"HTTPS_PROXY","value":"http://p.test:3128"}`, `{"name":"HTTP_PROXY","value":"http://p.test:3128"}`, `{"name":"NO_PROXY","value":".corp.test,10.0.0.0/8"}`, `"OWN"`,
			`{"name":"SLUICE_MEMORY_LIMIT","valueFrom":{"resourceFieldRef":{"divisor":"1","resource":"limits.memory"}}}`,
		},
		"{env: [{name: SLUICE_MEMORY_LIMIT, value: '1'}]}": {`"env":[{"name":"SLUICE_MEMORY_LIMIT","value":"1"}]`},
		"{proxy: {secretName: login}, privateAuthorities: {configMapName: company}}": {
			`{"name":"HTTPS_PROXY","valueFrom":{"secretKeyRef":{"key":"url","name":"login"}}}`, `{"name":"SSL_CERT_DIR","value":"/etc/ssl/certs:/etc/sluice/authorities"}`,
			`{"mountPath":"/etc/sluice/authorities","name":"authorities"`, `{"configMap":{"name":"company"},"name":"authorities"}`,
		},
	} {
		got, err := deployments(values)
		for _, want := range wants {
			if !strings.Contains(got, want) {
				t.Errorf("%s: %s is not in %s (%v)", values, want, got, err)
			}
		}
	}
	if got, err := deployments("{}"); err != nil || strings.Contains(got, "PROXY") || strings.Contains(got, "authorities") {
		t.Errorf("with no values: %s (%v)", got, err)
	}
	// With helm upgrade --reuse-values, the defaults are the last release's.
	chart, err := charts.Sluice()
	must(t, err)
	if _, err := render.Helm(chart, render.Chart{Dir: ".", Values: map[string]any{"proxy": nil, "privateAuthorities": nil, "signOn": nil}}); err != nil {
		t.Errorf("without the new values: %v", err)
	}
	for why, values := range map[string]string{
		"a password in the values": "proxy: {url: 'http://u:p@p.test'}",
		"two proxies":              "proxy: {url: 'http://p.test', secretName: a}",
		"another proxy in env":     "{proxy: {url: 'http://p.test'}, env: [{name: https_proxy, value: 'http://old.test'}]}",
	} {
		if _, err := deployments(values); err == nil {
			t.Errorf("%s is accepted", why)
		}
	}
}
