package engines_test

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/enginetest"
	"github.com/sluice-cd/sluice/internal/testkit/forgetest"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

// prod is the environment of a scenario that has only one.
const prod = "prod"

// team has a namespace, and a repository on Gitea. What it keeps in another
// namespace has a name that starts with that of its own.
type team struct {
	*scenario.Hosted
	history enginetest.History
}

// newTeam starts the engines, and lets the test run beside the others.
func newTeam(t testing.TB, engines ...*enginetest.Engine) *team {
	t.Helper()
	if t, ok := t.(*testing.T); ok {
		t.Parallel()
	}
	cluster := enginetest.Cluster(t, engines...)
	tm := &team{Hosted: scenario.New(t, cluster, nil).On(forgetest.Gitea(t), nil)}
	tm.history.Prefix = tm.Namespace
	t.Cleanup(func() {
		tm.report()
		tm.leave()
	})
	return tm
}

// leave deletes what would keep an engine polling after the test.
func (tm *team) leave() {
	deleted := map[types.UID]bool{}
	for _, state := range tm.history.States() {
		switch state.GetKind() {
		case "ApplicationSet", "Application", "GitRepository", "OCIRepository", "Canary":
			if !deleted[state.GetUID()] {
				deleted[state.GetUID()] = true
				tm.must(client.IgnoreNotFound(tm.Cluster.Client.Delete(context.WithoutCancel(tm.T.Context()), state.DeepCopy())))
			}
		}
	}
}

// expand puts in the team's namespace for $NS, its repository for $URL, and its token for $TOKEN.
func (tm *team) expand(text string) string {
	return strings.NewReplacer("$NS", tm.Namespace, "$URL", tm.Repo.URL, "$TOKEN", string(tm.Repo.Secret["token"])).Replace(text)
}

// commit pushes files to main, as a person.
func (tm *team) commit(message string, files map[string]string) string {
	tm.T.Helper()
	expanded := map[string]string{}
	for name, text := range files {
		expanded[name] = tm.expand(text)
	}
	return tm.Repo.Commit(tm.T, message, expanded)
}

// apply applies manifests that name their namespaces.
func (tm *team) apply(manifests ...string) {
	tm.T.Helper()
	tm.Cluster.Apply(tm.T, tm.expand(strings.Join(manifests, "\n---\n")))
}

// pipeline applies a Pipeline whose one environment is prod, given its further fields.
func (tm *team) pipeline(fields ...string) {
	tm.T.Helper()
	tm.Pipeline(tm.expand("environments:\n- name: prod\n  " + strings.Join(fields, "\n  ")))
}

// allow gives the Pipeline's service account rights in a namespace.
func (tm *team) allow(namespace, verbs, group, resources string) {
	tm.T.Helper()
	tm.apply(fmt.Sprintf(`apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: $NS-%[1]s, namespace: %[2]s}
rules: [{verbs: [%[3]s], apiGroups: [%[4]s], resources: [%[5]s]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: $NS-%[1]s, namespace: %[2]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: $NS-%[1]s}
subjects: [{kind: ServiceAccount, name: default, namespace: $NS}]`,
		strings.ReplaceAll(verbs+"-"+resources, ", ", "-"), namespace, verbs, group, resources))
}

// sluice runs the CLI in the team's namespace, and returns what it printed and its exit status.
func (tm *team) sluice(args ...string) (string, int) {
	tm.T.Helper()
	command := exec.CommandContext(tm.T.Context(), testkit.Binary(tm.T, "sluice"), append(args, "-n", tm.Namespace)...)
	command.Env = append(command.Environ(), "KUBECONFIG="+tm.Cluster.Kubeconfig)
	output, err := command.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		tm.must(err)
	}
	return string(output), command.ProcessState.ExitCode()
}

// run is sluice for a command that must succeed.
func (tm *team) run(args ...string) string {
	tm.T.Helper()
	output, status := tm.sluice(args...)
	if status != 0 {
		tm.T.Fatalf("sluice %s exits with %d:\n%s", strings.Join(args, " "), status, output)
	}
	return output
}

// object names an object of one of [enginetest.Kinds].
type object struct{ kind, namespace, name string }

func (tm *team) blank(o object) *unstructured.Unstructured {
	blank := &unstructured.Unstructured{}
	blank.SetGroupVersionKind(enginetest.Kinds[o.kind].WithKind(o.kind))
	blank.SetNamespace(tm.expand(o.namespace))
	blank.SetName(tm.expand(o.name))
	return blank
}

// patch merges YAML into an object.
func (tm *team) patch(o object, change string) {
	tm.T.Helper()
	tm.must(tm.Cluster.Client.Patch(tm.T.Context(), tm.blank(o), tm.merge(change)))
}

func (tm *team) merge(change string) client.Patch {
	tm.T.Helper()
	data, err := yaml.YAMLToJSON([]byte(tm.expand(change)))
	tm.must(err)
	return client.RawPatch(types.MergePatchType, data)
}

func (tm *team) must(err error) {
	tm.T.Helper()
	if err != nil {
		tm.T.Fatal(err)
	}
}
