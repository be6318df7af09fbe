package locate

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"path/filepath"
	"testing"
)

// ProviderCRDs returns the files that define the kinds which Sluice writes for a kamaji cluster.
// Cluster API's are those of the version that the engines' tests run.
func ProviderCRDs(t testing.TB) []string {
	t.Helper()
	clusterAPI := engineSources(t, "clusterapi", "sigs.k8s.io/cluster-api")
	shared := Shared(t, "crds")
	var files []string
	for _, pattern := range []string{
		clusterAPI + "/core/config/crd/bases/*_clusters.yaml",
		clusterAPI + "/core/config/crd/bases/*_machinedeployments.yaml",
		clusterAPI + "/core/config/crd/bases/*_machinehealthchecks.yaml",
		clusterAPI + "/bootstrap/kubeadm/config/crd/bases/*_kubeadmconfigtemplates.yaml",
		shared + "/capk/*.yaml", shared + "/capi-kamaji/*.yaml", shared + "/flux/helm*.yaml", shared + "/flux/source*.yaml",
	} {
		found, err := filepath.Glob(filepath.FromSlash(pattern))
		if err != nil || len(found) == 0 {
			t.Fatalf("there is no %s: %v", pattern, err)
		}
		files = append(files, found...)
	}
	return files
}

// engineSources returns the folder of a module that an engine requires. Go downloads it if need be.
func engineSources(t testing.TB, engine, module string) string {
	t.Helper()
	var complaint bytes.Buffer
	command := exec.CommandContext(t.Context(), "go", "mod", "download", "-json", module)
	command.Dir, command.Stderr = filepath.Join(Root(t), "hack", "engines", engine), &complaint
	output, err := command.Output()
	var downloaded struct{ Dir string }
	if err == nil {
		err = json.Unmarshal(output, &downloaded)
	}
	if err != nil {
		lacking(t, "cannot get "+module+": "+err.Error()+"\n"+string(output)+complaint.String())
	}
	return downloaded.Dir
}
