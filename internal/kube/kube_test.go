package kube_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/internal/kube"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/locate"
)

func TestMain(m *testing.M) { testkit.Main(m) }

const owner = "team-a/shop/prod"

// tenant is the default service account of a new namespace. In the YAML that
// its methods take, $NS stands for that namespace.
type tenant struct {
	*kube.Cluster
	t         *testing.T
	admin     *testkit.Cluster
	clusters  *kube.Clusters
	namespace string
}

func newTenant(t *testing.T) *tenant {
	t.Helper()
	t.Parallel()
	admin := testkit.SharedCluster(t)
	n := &tenant{t: t, admin: admin, namespace: admin.Namespace(t)}
	n.connect(admin.Config)
	return n
}

// newAdmin may do anything, by a binding to the group of its namespace's service accounts.
func newAdmin(t *testing.T) *tenant {
	t.Helper()
	n := newTenant(t)
	n.given(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: $NS},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin},
  subjects: [{kind: Group, name: "system:serviceaccounts:$NS"}]}`)
	testkit.Eventually(t, func() error {
		defer n.clusters.Forget("probe")
		_, err := n.Observe(t.Context(), "probe", kube.Query{APIVersion: "v1", Kind: "Node"}, func() {})
		return err
	})
	return n
}

func (n *tenant) connect(config *rest.Config) {
	n.t.Helper()
	var err error
	n.clusters, err = kube.NewClusters(config)
	must(n.t, err)
	n.t.Cleanup(n.clusters.Close)
	n.Cluster, err = n.clusters.AsServiceAccount(n.namespace, "default")
	must(n.t, err)
}

func (n *tenant) expand(text string) string {
	return strings.ReplaceAll(text, "$NS", n.namespace)
}

// given applies documents as the cluster's administrator.
func (n *tenant) given(documents ...string) {
	n.t.Helper()
	n.admin.Apply(n.t, n.expand("---\n"+strings.Join(documents, "\n---\n")))
}

func (n *tenant) parse(documents ...string) []*unstructured.Unstructured {
	n.t.Helper()
	objects := make([]*unstructured.Unstructured, len(documents))
	for i, document := range documents {
		objects[i] = &unstructured.Unstructured{}
		must(n.t, yaml.Unmarshal([]byte(n.expand(document)), &objects[i].Object))
	}
	return objects
}

func (n *tenant) refs(documents ...string) []kube.Ref {
	var refs []kube.Ref
	for _, object := range n.parse(documents...) {
		refs = append(refs, kube.RefOf(object))
	}
	return refs
}

func (n *tenant) apply(documents ...string) (kube.Applied, error) {
	return n.Apply(n.t.Context(), owner, n.parse(documents...))
}

// mustApply allows for a new kind that is slow to be served.
func (n *tenant) mustApply(documents ...string) (applied kube.Applied) {
	n.t.Helper()
	testkit.Eventually(n.t, func() (err error) {
		applied, err = n.apply(documents...)
		if _, unknown := errors.AsType[*kube.UnknownKindError](err); !unknown {
			must(n.t, err)
		}
		return err
	})
	return applied
}

// live returns nil for an object that does not exist.
func (n *tenant) live(document string) *unstructured.Unstructured {
	n.t.Helper()
	object := n.parse(document)[0]
	if err := n.admin.Client.Get(n.t.Context(), client.ObjectKeyFromObject(object), object); err != nil {
		must(n.t, client.IgnoreNotFound(err))
		return nil
	}
	return object
}

// grant makes a call that must be forbidden, runs the commands that the error
// gives, and waits for the call to succeed.
func (n *tenant) grant(call func() error) *kube.ForbiddenError {
	n.t.Helper()
	kubectl := locate.Program(n.t, "kubectl")
	forbidden := as[*kube.ForbiddenError](n.t, call())
	_, commands, _ := strings.Cut(forbidden.Error(), "run: ")
	shell := exec.CommandContext(n.t.Context(), "sh", "-ec", commands)
	shell.Env = []string{
		"KUBECONFIG=" + n.admin.Kubeconfig,
		"HOME=" + n.t.TempDir(),
		"PATH=" + filepath.Dir(kubectl) + ":" + os.Getenv("PATH"),
	}
	if out, err := shell.CombinedOutput(); err != nil {
		n.t.Fatalf("%s: %v\n%s", commands, err, out)
	}
	n.t.Log(forbidden)
	testkit.Eventually(n.t, func() error {
		err := call()
		if _, invalid := errors.AsType[*kube.InvalidError](err); invalid {
			n.t.Fatalf("a right that was on its way was taken for a denial: %v", err)
		}
		return err
	})
	return forbidden
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func as[E error](t *testing.T, err error) E {
	t.Helper()
	typed, ok := errors.AsType[E](err)
	if !ok {
		t.Fatalf("error = %v, want a %T", err, typed)
	}
	return typed
}

func configMap(name, rest string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + ", namespace: $NS}, " + rest + "}"
}

func secret(rest string) string {
	return "{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: $NS}, " + rest + "}"
}

func deployment(app, rest string) string {
	return `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: $NS}, spec: {selector: {matchLabels: {app: ` + app + `}},
  template: {metadata: {labels: {app: ` + app + `}}, spec: {containers: [{name: web, image: "web:1"}]}}, ` + rest + `}}`
}

const (
	newNamespace = "{apiVersion: v1, kind: Namespace, metadata: {name: $NS-new}}"
	inNamespace  = "{apiVersion: v1, kind: ConfigMap, metadata: {name: inside, namespace: $NS-new}}"
	widget       = "{apiVersion: $NS.example.com/v1, kind: Widget, metadata: {name: w, namespace: $NS}}"
	widgetCRD    = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.$NS.example.com},
  spec: {group: $NS.example.com, scope: Namespaced, names: {kind: Widget, plural: widgets},
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`
	role = `{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: app, namespace: $NS},
  rules: [{apiGroups: [""], resources: [pods/log], verbs: ["*"]}, {apiGroups: [""], resources: [secrets], resourceNames: ["it's $mine"], verbs: [get]}]}`
	binding = `{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: app, namespace: $NS},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: app}, subjects: [{kind: ServiceAccount, name: app}]}`
)
