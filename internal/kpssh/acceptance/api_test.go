package acceptance_test

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/sluice-cd/sluice/api/karpenter/v1beta1"
	"github.com/sluice-cd/sluice/api/karpenter/v1beta1/nodeclass"
	"github.com/sluice-cd/sluice/internal/kpssh/bootstrap"
	"github.com/sluice-cd/sluice/internal/kpssh/pool"
)

func (w *world) nodeClass(t *testing.T) {
	f := w.newFleet(t, "class")
	f.untilClass(pool.ReasonNoHosts)
	f.newHost("a").add()
	if status := f.untilClass(pool.ReasonReady).Status; status.Hosts != 1 || status.Profile != "class@1" {
		t.Errorf("the status is %+v", status)
	}

	// Neither of these fits the one host.
	large, foreign := f.newClaim("large"), f.newClaim("foreign")
	must(t, json.Unmarshal([]byte(`{"requests":{"cpu":"2"}}`), &large.Spec.Resources))
	foreign.Spec.Requirements = []karpv1.NodeSelectorRequirementWithMinValues{{Key: corev1.LabelArchStable, Operator: "In", Values: []string{"s390x"}}}
	f.create(large, foreign)
	f.awaitEvent(large.Name, "InsufficientCapacityError")
	f.awaitEvent(foreign.Name, "InsufficientCapacityError")

	f.patch(f.class(), `{"spec":{"joinSecretRef":{"name":"absent"}}}`)
	f.untilClass(pool.ReasonInvalidSecret)
	f.patch(f.class(), `{"spec":{"hostSelector":{"matchExpressions":[{"key":"a","operator":"Near"}]}}}`)
	f.untilClass(pool.ReasonInvalidSelector)

	cluster, err := bootstrap.Discover(t.Context(), f.client, v1beta1.Cluster{Endpoint: "https://api.example"})
	if err != nil || cluster.Endpoint != "https://api.example" || string(cluster.CABundle) != string(w.Config.CAData) {
		t.Errorf("a class with only an endpoint joins %+v (%v)", cluster, err)
	}
	cluster, err = bootstrap.Discover(t.Context(), f.client, v1beta1.Cluster{CABundle: []byte("mine")})
	if err != nil || cluster.Endpoint != w.Config.Host || string(cluster.CABundle) != "mine" {
		t.Errorf("a class with only an authority joins %+v (%v)", cluster, err)
	}
}

func (w *world) validation(t *testing.T) {
	f := w.newFleet(t, "rules")
	h := f.newHost("a").add().SSHHost
	for _, c := range []struct {
		object          client.Object
		spec, complaint string
	}{
		{h, `{"address":"localhost"}`, "immutable"},
		{h, `{"address":"127.0.0.1:22"}`, "no port"},
		{h, `{"nodeAddress":"localhost"}`, "must be an IP address"},
		{h, `{"capacity":{"memory":null}}`, "needs cpu and memory"},
		{h, `{"execMode":"Verified"}`, "needs trustedSigners"},
		{h, `{"shimCommand":"shim; id"}`, "spec.shimCommand"},
		{f.class(), `{"vars":{"a-b":""}}`, "letters, digits and underscores"},
		{f.class(), `{"pricePerCPUHour":"$1"}`, "spec.pricePerCPUHour"},
		{f.class(), `{"cluster":{"endpoint":"http://api.example"}}`, "spec.cluster.endpoint"},
		{f.profile(), `{"scripts":{"leave":null}}`, "spec.scripts.leave"},
		{f.profile(), `{"timeouts":{"join":"0s"}}`, "more than zero"},
		{f.profile(), `{"timeouts":{"join":"5"}}`, "spec.timeouts.join"},
	} {
		err := f.client.Patch(t.Context(), c.object, client.RawPatch(types.MergePatchType, []byte(`{"spec":`+c.spec+`}`)), client.DryRunAll)
		wantIn(t, fmt.Sprint(c.spec, ": ", err), c.complaint)
	}

	profile, class := f.profile(), f.class()
	f.patch(profile, "{}")
	f.patch(class, "{}")
	must(t, f.client.Patch(t.Context(), h, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"port":null,"user":null}}`)), client.DryRunAll))
	defaults := fmt.Sprintln(h.Spec.Port, h.Spec.User, h.Spec.ExecMode, h.Spec.ShimCommand,
		class.Spec.ProviderIDSource, class.Spec.PricePerCPUHour, class.Spec.MaxPods, profile.Spec.Version, profile.Spec.Timeouts)
	wantIn(t, defaults, "22 root Raw /opt/kpssh/kpssh-shim Static 0.02 110 1 {10m 5m 3m }")
}

func (w *world) nothingLeaks(t *testing.T) {
	said := w.controller.Output()
	for _, list := range []client.ObjectList{&v1beta1.SSHHostList{}, &nodeclass.SSHNodeClassList{}, &karpv1.NodeClaimList{}, &corev1.EventList{}} {
		must(t, w.client.List(t.Context(), list))
		encoded, err := json.Marshal(list)
		must(t, err)
		said += string(encoded)
	}
	if leak := regexp.MustCompile(joinSecret + `|PRIVATE KEY|\b[a-z0-9]{6}\.[a-z0-9]{16}[\s"\\]`).FindString(withoutEventNames(said)); leak != "" {
		t.Errorf("%q is in a log, a status or an event", leak)
	}
	if denied := regexp.MustCompile(`.*is forbidden: User.*`).FindString(w.controller.Output()); denied != "" {
		t.Errorf("the chart withholds a right: %s", denied)
	}
	if complaint := regexp.MustCompile(`.*not-ours.*`).FindString(w.controller.Output()); complaint != "" {
		t.Errorf("another provider's NodePool is not ignored: %s", complaint)
	}
	var tokens corev1.SecretList
	must(t, w.client.List(t.Context(), &tokens, client.InNamespace(metav1.NamespaceSystem), client.MatchingFields{"type": string(corev1.SecretTypeBootstrapToken)}))
	if len(tokens.Items) > 0 {
		t.Errorf("%d tokens are left", len(tokens.Items))
	}
}

// withoutEventNames removes what can look like a token: a name, a dot and 16 digits.
func withoutEventNames(text string) string {
	return regexp.MustCompile(`\.[0-9a-f]{16}"`).ReplaceAllString(text, "")
}

// names holds what an operator types or searches for to the naming rule.
func (w *world) names(t *testing.T) {
	response, err := http.Get(w.metrics)
	must(t, err)
	defer func() { _ = response.Body.Close() }()
	page, err := io.ReadAll(response.Body)
	must(t, err)
	known := regexp.MustCompile(`^(kpssh_(host|instance|pool)|karpenter|operator|controller_runtime|workqueue|rest_client|client_go|certwatcher|leader_election|go|process)_`)
	for _, family := range regexp.MustCompile(`(?m)^# TYPE (\S+)`).FindAllStringSubmatch(string(page), -1) {
		if !known.MatchString(family[1]) {
			t.Errorf("the metric %s is neither kpssh's nor a library's", family[1])
		}
	}
	wantIn(t, string(page), `kpssh_pool_hosts{host_class="crash",state="InUse"} 1`, `kpssh_host_probes_total{result="Success"}`,
		`kpssh_host_script_duration_seconds_count{phase="join",result="Success"}`, `kpssh_instance_joins_total{result="Success"}`,
		`kpssh_instance_releases_total{result="Released"}`)

	var hosts v1beta1.SSHHostList
	var nodes corev1.NodeList
	must(t, w.client.List(t.Context(), &hosts))
	must(t, w.client.List(t.Context(), &nodes))
	var objects []metav1.ObjectMeta
	for _, host := range hosts.Items {
		objects = append(objects, host.ObjectMeta)
		if host.Status.Join == nil {
			continue
		}
		for name := range host.Status.Join.Variables {
			if !strings.HasPrefix(name, "KPSSH_") {
				t.Errorf("the variable %s breaks the rule", name)
			}
		}
	}
	for _, node := range nodes.Items {
		objects = append(objects, node.ObjectMeta)
	}
	allowed := regexp.MustCompile(`^(` + regexp.QuoteMeta(v1beta1.Group) + `|karpenter\.sh|([a-z.]+\.)?kubernetes\.io)/`)
	for _, object := range objects {
		for _, key := range slices.Concat(object.Finalizers, slices.Collect(maps.Keys(object.Labels)), slices.Collect(maps.Keys(object.Annotations))) {
			if !allowed.MatchString(key) {
				t.Errorf("the key %s of %s breaks the rule", key, object.Name)
			}
		}
	}
}
