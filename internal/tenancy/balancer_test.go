package tenancy_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/internal/tenancy"
)

func exposed(t *testing.T, name, spec string) corev1.Service {
	t.Helper()
	return parse[corev1.Service](t, "{metadata: {namespace: shop, name: "+name+"}, spec: {type: LoadBalancer, ports: [{port: 80, nodePort: 30080}], "+spec+"}}")
}

func TestWhoReachesALoadBalancer(t *testing.T) {
	for _, c := range []struct{ why, profile, allowed, asked, want string }{
		{"a standard cluster is open", "standard", "", "", "LoadBalancer []"},
		{"unless its Service says otherwise", "standard", "", "192.0.2.0/24", "LoadBalancer [192.0.2.0/24]"},
		{"a sandbox is for its tenant's namespace", "sandbox", "", "", "ClusterIP []"},
		{"whatever its Service asks for", "sandbox", "", "0.0.0.0/0", "ClusterIP []"},
		{"until the operator admits more", "sandbox", "192.0.2.0/24", "", "LoadBalancer [192.0.2.0/24]"},
		{"a Service cannot widen that", "sandbox", "192.0.2.0/24", "0.0.0.0/0", "LoadBalancer [192.0.2.0/24]"},
		{"but can narrow it", "sandbox", "192.0.2.0/24", "192.0.2.8/29", "LoadBalancer [192.0.2.8/29]"},
		{"no range left must not mean anyone", "standard", "192.0.2.0/24", "203.0.113.0/24", "ClusterIP []"},
	} {
		p := plan(t, "", "isolationProfile: "+c.profile)
		p.Network.ClientRanges = strings.Fields(c.allowed)
		balancers, _ := p.Balancers([]corev1.Service{exposed(t, "web", "loadBalancerSourceRanges: ["+c.asked+"]")})
		if spec := convert[corev1.Service](t, balancers[0]).Spec; fmt.Sprint(spec.Type, " ", spec.LoadBalancerSourceRanges) != c.want {
			t.Errorf("%s: got %+v", c.why, spec)
		}
		wantText(t, balancers[0], `"port":80,"protocol":"TCP","targetPort":30080`, `"selector":{"sluice.dev/role":"worker"}`)
	}
}

func TestServicesThatGetNoLoadBalancer(t *testing.T) {
	served, portless := exposed(t, "web", ""), exposed(t, "web", "")
	served.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: "192.0.2.5"}}
	portless.Spec.Ports[0].NodePort = 0
	for _, c := range []struct {
		why     string
		service corev1.Service
		says    string
	}{
		{"another load balancer is asked for", exposed(t, "web", "loadBalancerClass: example.com/own"), ""},
		{"another has served it", served, ""},
		{"most nodes would drop its traffic", exposed(t, "web", "externalTrafficPolicy: Local"), "externalTrafficPolicy"},
		{"there is nowhere to send it", portless, "node port"},
	} {
		balancers, unserved := plan(t, "", "").Balancers([]corev1.Service{c.service})
		if len(balancers) > 0 || !strings.Contains(unserved, c.says) || (unserved == "") != (c.says == "") {
			t.Errorf("%s: got %v, %q", c.why, balancers, unserved)
		}
	}
}

func TestTheLimitTakesNoAddressAway(t *testing.T) {
	var services []corev1.Service
	for i := range tenancy.MaxBalancers + 1 {
		services = append(services, exposed(t, fmt.Sprint("web-", i), ""))
	}
	last := &services[tenancy.MaxBalancers]
	last.Status.Conditions = []metav1.Condition{{Type: tenancy.ConditionBalanced}}
	balancers, unserved := plan(t, "", "").Balancers(services)
	kept := slices.ContainsFunc(balancers, func(b *unstructured.Unstructured) bool { return b.GetName() == tenancy.BalancerName(last) })
	if len(balancers) != tenancy.MaxBalancers || unserved == "" || !kept {
		t.Errorf("got %v, %q", balancers, unserved)
	}
}
