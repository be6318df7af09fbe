package tenancy_test

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kubeletv1beta1 "k8s.io/kubelet/config/v1beta1"
)

// Cluster API replaces a group's machines when its version or the name of either template changes.
func TestReleasedNodeGroupsKeepTheirMachines(t *testing.T) {
	wantText(t, find(t, plan(t, "", ""), "MachineDeployment", "dev-workers"), `"version":"v1.34.1"`,
		`"kind":"KubevirtMachineTemplate","name":"dev-workers-b93487e2d7"`, `"kind":"KubeadmConfigTemplate","name":"dev-workers"`)
}

func TestKubeletsAreNotGivenFieldsBehindAGate(t *testing.T) {
	config := parse[map[string]any](t, "{crashLoopBackOff: {maxContainerRestartPeriod: 5m}, imagePullCredentialsVerificationPolicy: NeverVerifyPreloadedImages}")
	patches, _, err := unstructured.NestedSlice(find(t, plan(t, "", ""), "KamajiControlPlane", "dev").Object, "spec", "kubelet", "configurationJSONPatches")
	must(t, err)
	for _, item := range patches {
		if patch := item.(map[string]any); patch["op"] == "add" {
			config[strings.TrimPrefix(patch["path"].(string), "/")] = patch["value"]
		}
	}
	got := convert[kubeletv1beta1.KubeletConfiguration](t, &unstructured.Unstructured{Object: config})
	if got.CrashLoopBackOff.MaxContainerRestartPeriod != nil || got.ImagePullCredentialsVerificationPolicy != "" {
		t.Errorf("a kubelet of 1.34 would exit on %v", config)
	}
}

func TestKubeletsAreRestricted(t *testing.T) {
	wantText(t, find(t, plan(t, "", ""), "KamajiControlPlane", "dev"), `"admissionControllers":["NodeRestriction"]`)
}

func TestEachGroupReplacesItsLostNodes(t *testing.T) {
	p := plan(t, "", "componentProfile: gpu")
	for _, group := range []string{"dev-workers", "dev-gpu"} {
		selector := `"matchLabels":{"cluster.x-k8s.io/cluster-name":"dev","cluster.x-k8s.io/deployment-name":"` + group + `"}`
		wantText(t, find(t, p, "MachineDeployment", group), selector, `"maxInFlight":1`)
		wantText(t, find(t, p, "MachineHealthCheck", group), selector, `{"status":"Unknown","timeoutSeconds":300,"type":"Ready"}`)
	}
}

func TestOnlyGPUNodesAreAccelerators(t *testing.T) {
	p := plan(t, "", "componentProfile: gpu")
	for _, kind := range []string{"KubeadmConfigTemplate", "MachineDeployment"} {
		wantText(t, find(t, p, kind, "dev-gpu"), `"sluice.dev/node-group=gpu,cluster-api/accelerator=gpu"`)
		wantText(t, find(t, p, kind, "dev-workers"), `"sluice.dev/node-group=workers"`)
	}
}
