package tenancy_test

import (
	"testing"
)

// Cluster API replaces a group's machines when its version or the name of either template changes.
func TestReleasedNodeGroupsKeepTheirMachines(t *testing.T) {
	wantText(t, find(t, plan(t, "", ""), "MachineDeployment", "dev-workers"), `"version":"v1.34.1"`,
		`"kind":"KubevirtMachineTemplate","name":"dev-workers-b93487e2d7"`, `"kind":"KubeadmConfigTemplate","name":"dev-workers"`)
}
