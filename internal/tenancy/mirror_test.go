package tenancy_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

func TestContainerdIsPointedAtTheMirrors(t *testing.T) {
	p := plan(t, "", "isolationProfile: sandbox")
	before := find(t, p, "MachineDeployment", "dev-workers")
	p.Network.RegistryMirrors = []v1alpha1.RegistryMirror{
		{Registry: "*", URL: "http://mirror.example:5000/"},
		{Registry: "docker.io", URL: "https://harbor.example/v2/hub", CA: "one\r\ntwo\r\n"},
	}
	got, _, err := unstructured.NestedSlice(find(t, p, "KubeadmConfigTemplate", "dev-workers").Object, "spec", "template", "spec", "files")
	must(t, err)
	want := parse[[]any](t, `
- path: /etc/containerd/certs.d/_default/hosts.toml
  content: |
    [host."http://mirror.example:5000"]
    capabilities = ["pull", "resolve"]
- path: /etc/containerd/certs.d/docker.io/ca.crt
  content: "one\ntwo\n"
- path: /etc/containerd/certs.d/docker.io/hosts.toml
  content: |
    [host."https://harbor.example/v2/hub"]
    capabilities = ["pull", "resolve"]
    override_path = true
    ca = "/etc/containerd/certs.d/docker.io/ca.crt"
`)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(before.Object, find(t, p, "MachineDeployment", "dev-workers").Object); diff != "" {
		t.Error("a mirror must replace no machine:", diff)
	}
}

func TestAClusterSaysWhyItCanPullNothing(t *testing.T) {
	for network, want := range map[string]string{
		"{egress: scoped}": "network.platformEgress",
		"{egress: scoped, platformEgress: ['registry/mirror:5000']}":                                                      "network.registryMirrors",
		"{egress: scoped, platformEgress: ['registry/mirror:5000'], registryMirrors: [{registry: '*', url: 'http://m'}]}": "",
		// The range may be that of the registries themselves.
		"{egress: scoped, platformEgress: ['192.0.2.0/24:443']}": "",
		"{egress: open}": "",
	} {
		p := plan(t, "", "")
		p.Network = parse[v1alpha1.NetworkIsolation](t, network)
		if got := strings.Join(p.Limitations(), "; "); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%s: got %q", network, got)
		}
	}
}
