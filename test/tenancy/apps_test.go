package tenancy_test

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/locate"
)

func testApps(w world) {
	management, dev := w.Cluster.Client, w.inside("dev")
	w.define("Greeter", "")
	instance := w.app("Greeter", "a", "values: {greeting: hi}", "Installed", "ManagementPlane")
	placed := w.says(management, w.Namespace, "greeter-a", "hi")
	w.app("Greeter", "a", "values: {greeting: hi, extra: [{apiVersion: v1, kind: ConfigMap, metadata: {name: x, namespace: kube-system}}]}", "InstallFailed", "may not")

	w.must(management.Delete(w.ctx(), instance))
	w.gone(management, instance)
	w.gone(management, placed)
	instance = w.app("Greeter", "a", "placement: dev", "Installed", "dev")
	w.says(dev, w.Namespace, "greeter-a", "hello")
	w.must(management.Delete(w.ctx(), instance))
	w.gone(management, instance)
	w.gone(dev, placed)

	other := w.neighbour()
	other.app("Greeter", "a", "placement: dev", "PlacementNotFound", other.Namespace)
	w.gone(management, configMap(other.Namespace, "greeter-a"))

	// Neither an app nor its lock holds up the deletion of a tenant.
	other.adopt("own", "componentProfile: minimal", w.kubeconfig("dev"))
	locked := other.app("Greeter", "b", "placement: own", "Installed")
	w.must(management.Patch(w.ctx(), locked, mergePatch(`{"metadata": {"labels": {"sluice.dev/restricted": "true"}}}`)))
	other.holding(other.Namespace, v1alpha1.GroupVersion.String(), "Kubernetes", 1, v1alpha1.LabelGuarded)
	w.must(management.Delete(w.ctx(), &corev1.Namespace{ObjectMeta: named("", other.Namespace)}))
	w.gone(management, locked)
	w.gone(management, &v1alpha1.Kubernetes{ObjectMeta: named(other.Namespace, "own")})
}

func testTiers(w world) {
	w = w.neighbour()
	w.Grant("user", "sluice-tenant-user")
	w.Grant("user", "edit")
	w.Grant("boss", "sluice-tenant-admin")
	w.define("Vault", "access: {visibility: privileged}")
	w.define("Ledger", "access: {mutation: privileged}")
	w.define("Cache", "")
	kubectl := locate.Program(w.T, "kubectl")
	as := func(account string) func(manifests, args string) func() error {
		return func(manifests, args string) func() error {
			return func() error {
				// Without the marker, kubectl 1.32 reads YAML that starts with a brace as JSON.
				_, err := w.run("---\n"+manifests, kubectl, append(strings.Fields(args), "--as", "system:serviceaccount:"+w.Namespace+":"+account)...)
				return err
			}
		}
	}
	user, boss := as("user"), as("boss")

	w.eventually(boss(app("Vault", "v", "")+"\n---\n"+app("Ledger", "l", ""), "apply -f -"))
	w.eventually(user(app("Cache", "c", ""), "apply -f -"))
	w.must(boss("", "get vaults")())
	w.refused("forbidden", user("", "get vaults"))
	w.refused("forbidden", user(app("Vault", "mine", ""), "create -f -"))
	w.must(user("", "get ledger l")())
	w.refused("forbidden", user("", "delete ledger l"))
	listed, err := w.run("", testkit.Binary(w.T, "sluice"), "app", "list", "--as", "system:serviceaccount:"+w.Namespace+":user")
	if err != nil || !containsAll(listed, []string{"Cache", "Ledger"}) || strings.Contains(listed, "Vault") {
		w.T.Errorf("%s %v", listed, err)
	}

	const lock = "label cache c sluice.dev/restricted=true"
	w.refused("privileged tier", user("", lock+" --dry-run=server"))
	w.must(boss("", lock)())
	for _, args := range []string{
		"label cache c sluice.dev/restricted-", `patch cache c --type merge -p {"spec":{"values":{"greeting":"x"}}}`, "delete cache c",
		"delete --raw /apis/apps.sluice.dev/v1alpha1/namespaces/" + w.Namespace + "/caches",
	} {
		w.refused("privileged tier", user("", args))
	}
	w.must(boss("", "delete cache c")())

	// The roles follow the definition.
	w.define("Vault", "")
	w.eventually(user("", "get vaults"))
}

func testDefinitions(w world) {
	w = w.neighbour()
	management := w.Cluster.Client
	const schema = `schema:
  $schema: https://json-schema.org/draft-07/schema
  additionalProperties: false
  required: [size]
  properties: {size: {type: integer, maximum: 3}, greeting: {type: string, default: welcome}}`
	w.define("Postgres", schema)
	for spec, refusal := range map[string]string{"values: {size: 4}": "less than or equal to 3", "values: {size: big}": "integer", "": "Required", "values: {size: 1, extra: []}": "unknown field"} {
		w.refused(refusal, func() error {
			return management.Create(w.ctx(), w.object(app("Postgres", "a", spec)), client.FieldValidation("Strict"))
		})
	}
	instance := w.app("Postgres", "a", "values: {size: 1}", "Installed")
	w.says(management, w.Namespace, "postgres-a", "welcome")

	w.preset("ApplicationDefinition", "rival", "{kind: Postgres, chart: 'oci://charts.example/x', version: 1.0.0}")
	w.definition("rival", "KindTaken", "ApplicationDefinition/postgres")
	w.preset("ApplicationDefinition", "broken", "{kind: Broken, chart: 'oci://charts.example/x', version: 1.0.0, schema: {properties: {a: {type: text}}}}")
	w.definition("broken", "InvalidSpec", "spec.schema")
	for _, name := range []string{"rival", "broken"} {
		refused := &v1alpha1.ApplicationDefinition{ObjectMeta: named("", name)}
		w.must(management.Delete(w.ctx(), refused))
		w.gone(management, refused)
	}

	definition := &v1alpha1.ApplicationDefinition{ObjectMeta: named("", "postgres")}
	w.must(management.Delete(w.ctx(), definition))
	w.definition("postgres", "HasInstances")
	w.refused("being deleted", func() error {
		return management.Create(w.ctx(), w.object(app("Postgres", "b", "values: {size: 1}")), client.DryRunAll)
	})
	w.app("Postgres", "a", "values: {size: 1, greeting: still here}", "Installed")
	placed := w.says(management, w.Namespace, "postgres-a", "still here")

	w.must(management.Delete(w.ctx(), instance))
	for _, object := range []client.Object{
		placed, definition,
		&apiextensionsv1.CustomResourceDefinition{ObjectMeta: named("", "postgreses.apps.sluice.dev")},
		&rbacv1.ClusterRole{ObjectMeta: named("", "sluice-app:postgreses:edit")},
	} {
		w.gone(management, object)
	}
	// The kind can be offered again.
	w.define("Postgres", "")
	w.app("Postgres", "a", "", "Installed")
}
