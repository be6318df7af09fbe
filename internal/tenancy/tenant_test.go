package tenancy_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/charts"
	"github.com/sluice-cd/sluice/internal/tenancy"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parse[T any](t *testing.T, text string) (value T) {
	t.Helper()
	must(t, yaml.UnmarshalStrict([]byte(text), &value))
	return value
}

func convert[T any](t *testing.T, object *unstructured.Unstructured) (value T) {
	t.Helper()
	must(t, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &value))
	return value
}

// presets returns the shipped profiles, and more ComponentProfiles given as a map of specs.
func presets(t *testing.T, more string) tenancy.Presets {
	t.Helper()
	data, err := charts.Presets()
	must(t, err)
	objects, err := charts.Decode(data)
	must(t, err)
	all := tenancy.NewPresets(nil, nil)
	for _, object := range objects {
		if object.GetKind() == "IsolationProfile" {
			all.Isolation[object.GetName()] = convert[v1alpha1.IsolationProfile](t, object).Spec
		} else {
			all.Components[object.GetName()] = convert[v1alpha1.ComponentProfile](t, object).Spec
		}
	}
	for name, spec := range parse[map[string]v1alpha1.ComponentProfileSpec](t, more) {
		all.Components[name] = spec
	}
	return all
}

func cluster(t *testing.T, spec string) *v1alpha1.Kubernetes {
	t.Helper()
	return parse[*v1alpha1.Kubernetes](t, "{metadata: {name: dev, namespace: team-a}, spec: {"+spec+"}}")
}

func plan(t *testing.T, more, spec string) *tenancy.Plan {
	t.Helper()
	p, err := presets(t, more).Plan(cluster(t, spec), v1alpha1.ProvisionerKamaji)
	must(t, err)
	return p
}

func find(t *testing.T, p *tenancy.Plan, kind, prefix string) *unstructured.Unstructured {
	t.Helper()
	objects, _ := p.Objects(tenancy.Surroundings{})
	i := slices.IndexFunc(objects, func(o *unstructured.Unstructured) bool {
		return o.GetKind() == kind && strings.HasPrefix(o.GetName(), prefix)
	})
	if i < 0 {
		t.Fatalf("there is no %s %s", kind, prefix)
	}
	return objects[i]
}

func wantText(t *testing.T, object *unstructured.Unstructured, parts ...string) {
	t.Helper()
	text, err := object.MarshalJSON()
	must(t, err)
	for _, part := range parts {
		if !strings.Contains(string(text), part) {
			t.Errorf("%s lacks %s", text, part)
		}
	}
}

const chart = "chart: 'oci://charts.example/x', version: 1.0.0"

func TestRefusals(t *testing.T) {
	all := presets(t, fmt.Sprintf(`
loop: {include: [again]}
again: {include: [loop]}
dangling: {include: [absent]}
own-pool: {include: [ssh-nodes]}
cycle: {components: [{name: a, %[1]s, dependsOn: [b]}, {name: b, %[1]s, dependsOn: [a]}]}
orphan: {components: [{name: a, %[1]s, dependsOn: [b]}]}
unpinned: {components: [{name: a, chart: 'oci://charts.example/x'}]}
empty: {}`, chart))
	all.Isolation["lax"] = v1alpha1.IsolationProfileSpec{ManagedDataplane: true}
	all.Isolation["vm-only"] = v1alpha1.IsolationProfileSpec{Provisioners: []v1alpha1.Provisioner{v1alpha1.ProvisionerKamaji}}
	const adopt = "provisioner: existing, kubeconfigSecretRef: {name: k}"

	for _, c := range []struct{ why, spec, want string }{
		{"a misspelt name lists the known ones", "isolationProfile: sandbx", "cluster-meshed, lax, sandbox, standard"},
		{"so does a componentProfile", "componentProfile: gpus", "gpu, loop, minimal"},
		{"the tenant holds an adopted cluster's credential", "isolationProfile: sandbox, " + adopt, "provisioner existing"},
		{"even if the operator's profile forgets to say so", "isolationProfile: lax, " + adopt, "provisioner existing"},
		{"a profile names its provisioners", "isolationProfile: vm-only, provisioner: local", "only [kamaji]"},
		{"SSH nodes are outside the network rules", "isolationProfile: sandbox, componentProfile: ssh-nodes", "SSH pool"},
		{"whatever the profile is called", "isolationProfile: sandbox, componentProfile: own-pool", "SSH pool"},
		{"above the profile's bounds", "nodeGroups: {workers: {maxReplicas: 11}}", "0 to 10"},
		{"a minimum above the profile's maximum", "nodeGroups: {workers: {minReplicas: 11}}", "0 to 10"},
		{"below the bounds", "componentProfile: minimal, nodeGroups: {workers: {minReplicas: 0}}", "1 to 10"},
		{"a tenant cannot invent a group", "nodeGroups: {gpu: {}}", "it has: workers"},
		{"nothing to adopt", "provisioner: existing", "needs spec.kubeconfigSecretRef"},
		{"a kubeconfig is not silently ignored", "kubeconfigSecretRef: {name: k}", "needs spec.provisioner: existing"},
		{"VMs need a version", "componentProfile: empty", "needs spec.version"},
		{"includes that loop", "componentProfile: loop", "loop -> again -> loop"},
		{"an include that is missing", "componentProfile: dangling", `no ComponentProfile "absent"`},
		{"dependencies that loop", "componentProfile: cycle", "a -> b -> a"},
		{"a dependency that is missing", "componentProfile: orphan", `a depends on "b"`},
		{"a chart with no version", "componentProfile: unpinned", "exact version"},
	} {
		_, err := all.Plan(cluster(t, c.spec), v1alpha1.ProvisionerKamaji)
		if refusal, ok := errors.AsType[*tenancy.Refusal](err); !ok || !strings.Contains(refusal.Message, c.want) {
			t.Errorf("%s: got %v", c.why, err)
		}
	}
}

func TestAClusterKeepsItsProvisionerWhenTheDefaultChanges(t *testing.T) {
	made := cluster(t, "")
	made.Status.Provisioner = v1alpha1.ProvisionerLocal
	p, err := presets(t, "").Plan(made, v1alpha1.ProvisionerKamaji)
	if err != nil || p.Provisioner != v1alpha1.ProvisionerLocal {
		t.Fatal(p, err)
	}
}

func TestIncludesAndOrder(t *testing.T) {
	p := plan(t, fmt.Sprintf(`
base: {version: 1.33.0, components: [{name: app, %[1]s, dependsOn: [db]}, {name: db, %[1]s}]}
left: {include: [base], components: [{name: db, %[1]s, namespace: data}]}
right: {include: [base], components: [{name: extra, %[1]s}]}
both: {include: [left, right]}`, chart), "componentProfile: both")
	var got []string
	for _, c := range p.Components {
		got = append(got, c.Namespace+"/"+c.Name)
	}
	// The second way to base must not undo left's override.
	if diff := cmp.Diff([]string{"data/db", "app/app", "extra/extra"}, got); diff != "" || p.Version != "v1.33.0" {
		t.Error(diff, p.Version)
	}
}

func TestShippedAddOns(t *testing.T) {
	const addOns = "cilium cluster-autoscaler volumes-controller volumes cert-manager traefik kube-state-metrics node-exporter prometheus"
	for spec, want := range map[string]string{
		"componentProfile: minimal":   "cilium",
		"":                            addOns,
		"componentProfile: gpu":       addOns + " gpu-operator",
		"componentProfile: notebooks": addOns + " jupyter",
		"componentProfile: ssh-nodes": "cilium kpssh",
		// A local cluster needs no network.
		"componentProfile: gpu, provisioner: local": "",
		// A second CNI would break an adopted cluster.
		"componentProfile: minimal, provisioner: existing, kubeconfigSecretRef: {name: k}": "",
	} {
		p := plan(t, "", spec)
		var got []string
		for _, c := range slices.DeleteFunc(p.Components, p.Skips) {
			got = append(got, c.Name)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q", spec, got)
		}
	}
}

func TestARetiredComponentStaysOnlyWhereItRuns(t *testing.T) {
	running := []v1alpha1.ComponentStatus{{Name: "ingress-nginx", Installation: v1alpha1.Installation{Inventory: []v1alpha1.ObjectReference{{Kind: "HelmRelease"}}}}}
	for _, c := range []struct {
		why, spec string
		has       []v1alpha1.ComponentStatus
		kept      bool
	}{
		{"a new cluster does not get it", "", nil, false},
		{"nor one that only lists it", "", []v1alpha1.ComponentStatus{{Name: "ingress-nginx"}}, false},
		{"an upgrade uninstalls nothing", "", running, true},
		{"until the tenant asks", "dropRetired: true", running, false},
	} {
		p := plan(t, "", c.spec)
		p.Cluster.Status.Components = c.has
		kept, said := slices.Contains(p.ComponentNamespaces(), "ingress-nginx"), strings.Join(p.Limitations(), "; ")
		if kept != c.kept || strings.Contains(said, "ingress-nginx is retired") != c.kept {
			t.Errorf("%s: kept is %v, with the limitations %q", c.why, kept, said)
		}
	}
}

func TestSSHNodesAreALimitation(t *testing.T) {
	plan, err := presets(t, "").Plan(cluster(t, "componentProfile: ssh-nodes"), v1alpha1.ProvisionerKamaji)
	must(t, err)
	if limits := plan.Limitations(); len(limits) != 1 || !strings.Contains(limits[0], "SSH pool") {
		t.Errorf("got %q", limits)
	}
}

func TestANamespaceKeepsItsOwnPodSecurity(t *testing.T) {
	// The profile goes to baseline, restricted, baseline, and then none.
	for own, want := range map[string]string{
		"":           "baseline restricted baseline ",
		"privileged": "baseline restricted baseline privileged",
		"baseline":   "baseline restricted baseline baseline",
		"restricted": "restricted restricted restricted restricted",
	} {
		var (
			namespace corev1.Namespace
			plan      tenancy.Plan
			got       []string
		)
		if own != "" {
			namespace.Labels = map[string]string{tenancy.LabelEnforce: own}
		}
		for _, plan.PodSecurity = range []v1alpha1.PodSecurityLevel{"baseline", "restricted", "baseline", ""} {
			if plan.Secure(&namespace); plan.Secure(&namespace) {
				t.Errorf("from %q, %q does not settle", own, plan.PodSecurity)
			}
			got = append(got, namespace.Labels[tenancy.LabelEnforce])
		}
		if strings.Join(got, " ") != want || len(namespace.Annotations) > 0 {
			t.Errorf("from %q: got %q, and %v is left", own, got, namespace.Annotations)
		}
	}
}

func TestMachinery(t *testing.T) {
	p := plan(t, "", "componentProfile: gpu, version: 1.35.2, nodeGroups: {workers: {minReplicas: 2, maxReplicas: 4}}")
	template := find(t, p, tenancy.MachineTemplateKind, "dev-gpu-")
	wantText(t, template, `"cores":8`, `"guest":"32Gi"`, `"deviceName":"nvidia.com/gpu"`, "container-disk:v1.35.2")
	wantText(t, find(t, p, "MachineDeployment", "dev-gpu"), template.GetName(), `gpu-count":"1"`)
	wantText(t, find(t, p, "MachineDeployment", "dev-workers"), `min-size":"2"`, `max-size":"4"`, `"version":"v1.35.2"`)
	wantText(t, find(t, p, "KubevirtCluster", "dev"), `"cluster.x-k8s.io/managed-by":"kamaji"`)
	wantText(t, find(t, p, "HelmRelease", "cilium"), `"secretRef":{"key":"super-admin.svc","name":"dev-admin-kubeconfig"}`)
	wantText(t, find(t, p, "HelmRelease", "cluster-autoscaler"), `"serviceAccountName":"sluice-add-ons"`,
		`"clusterAPIKubeconfigSecret":"dev-kubeconfig"`, `"namespace":"`+p.Cluster.MachineryNamespace()+`"}`)

	resized := find(t, plan(t, "", "componentProfile: gpu, version: 1.35.2, nodeGroups: {gpu: {maxReplicas: 1}}"), tenancy.MachineTemplateKind, "dev-gpu-")
	custom := find(t, plan(t, "own: {version: 1.35.2, nodeGroups: {gpu: {image: 'r.example/node:${KUBERNETES_VERSION}'}}}", "componentProfile: own"), tenancy.MachineTemplateKind, "dev-gpu-")
	wantText(t, custom, "r.example/node:v1.35.2")
	if resized.GetName() != template.GetName() || custom.GetName() == template.GetName() {
		t.Errorf("a template's name must follow its content alone: %s, %s, %s", template.GetName(), resized.GetName(), custom.GetName())
	}
}

func TestFluxIsToldWhatKindOfGitReferenceItIs(t *testing.T) {
	for version, want := range map[string]string{
		"v1.2": "tag", "web-1.2.3": "tag", "main": "branch", "refs/tags/stable": "name", strings.Repeat("a", 40): "commit",
	} {
		objects := tenancy.Release{Name: "web", ChartSource: v1alpha1.ChartSource{Chart: "https://git.example/charts.git//web", Version: version}}.FluxObjects()
		wantText(t, objects[0], `"kind":"GitRepository"`, fmt.Sprintf(`"ref":{%q:%q}`, want, version))
		wantText(t, objects[1], `"chart":"web"`)
	}
}

func TestFluxTriesAgainWithoutUninstalling(t *testing.T) {
	release := find(t, plan(t, "", ""), "HelmRelease", "cilium")
	for _, action := range []string{"install", "upgrade"} {
		// With a remediation, an install that fails is uninstalled.
		wantText(t, release, `"`+action+`":{"crds":"CreateReplace","strategy":{"name":"RetryOnFailure","retryInterval":"2m"}}`)
	}
}
