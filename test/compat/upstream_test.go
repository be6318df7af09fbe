package compat_test

import (
	"errors"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/charts"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/locate"
)

// The embedded API server is the newest, and knows more of CEL than those that users run.
func TestAnOlderAPIServerTakesTheCRDsAndPolicies(t *testing.T) {
	t.Parallel()
	cluster := testkit.NewUpstreamCluster(t)
	install := exec.CommandContext(t.Context(), testkit.Binary(t, "sluice"), "install", "--kubeconfig", cluster.Kubeconfig, "--image", "registry.example/sluice:1", "--wait=false")
	if output, err := install.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	cluster.Apply(t, documents(t, filepath.Join(locate.Root(t), "charts", "kpssh", "crds")))

	// This user may write every kind of Sluice's, and meets every policy.
	cluster.Apply(t, `
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: writer}, rules: [{apiGroups: [sluice.dev, karpenter.dklesev.github.io], resources: ['*'], verbs: [create]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: writer},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: writer}, subjects: [{kind: User, name: writer}]}`)
	config := *cluster.Config
	config.Impersonate.UserName = "writer"
	writer, err := client.New(&config, client.Options{DryRun: new(true)})
	must(t, err)
	objects, err := charts.Decode([]byte(documents(t, "testdata/objects") + `
---
{apiVersion: sluice.dev/v1alpha1, kind: Pipeline, metadata: {name: private}, spec: {git: {url: 'https://git.example/a', secretRef: {name: git}}, environments: [{name: a}]}}`))
	must(t, err)
	testkit.Eventually(t, func() error {
		var said []error
		for _, object := range objects {
			object = object.DeepCopy()
			object.SetNamespace("default")
			if err := writer.Create(t.Context(), object); err != nil {
				if said = append(said, err); strings.Contains(err.Error(), "resulted in error") || strings.Contains(err.Error(), "compil") {
					t.Fatalf("%s: %v", object.GetKind(), err)
				}
			}
		}
		if all := errors.Join(said...); all == nil || !strings.Contains(all.Error(), "to name the Secret") {
			return errors.Join(errors.New("the policies are not in force"), all)
		}
		return nil
	})
}
