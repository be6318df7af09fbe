package tenancy_test

import (
	"fmt"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/internal/tenancy"
)

func TestDiagnose(t *testing.T) {
	says := func(kind, condition, status string, generation int) *unstructured.Unstructured {
		return parse[*unstructured.Unstructured](t, fmt.Sprintf(`{apiVersion: x/v1, kind: %s, metadata: {name: dev, generation: 2},
  status: {conditions: [{type: %s, status: %q, observedGeneration: %d, lastTransitionTime: "2026-01-01T00:00:00Z", message: "* one\n  * two"}]}}`, kind, condition, status, generation))
	}
	type objects = []*unstructured.Unstructured
	var (
		refused   = says("KamajiControlPlane", "TenantControlPlaneCreated", "False", 2)
		noAddress = says("KamajiControlPlane", "TenantControlPlaneAddressReady", "False", 2)
		booting   = says("MachineDeployment", "MachinesReady", "Unknown", 2)
		replacing = says("MachineDeployment", "Remediating", "True", 2)
	)
	since := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	if got := tenancy.Diagnose(objects{refused}, since.Add(time.Minute)); got.Severity != tenancy.Delayed {
		t.Errorf("an error that may yet pass: got %+v", got)
	}
	for _, c := range []struct {
		why      string
		objects  objects
		severity tenancy.Severity
		blames   string
	}{
		{"all is well", objects{says("KamajiControlPlane", "TenantControlPlaneCreated", "True", 2)}, tenancy.Untroubled, ""},
		{"a refusal of a spec that has been corrected", objects{says("KamajiControlPlane", "TenantControlPlaneCreated", "False", 1)}, tenancy.Untroubled, ""},
		{"a refusal comes first", objects{replacing, refused}, tenancy.Refused, "KamajiControlPlane dev has TenantControlPlaneCreated=False"},
		{"a cause comes before its effect", objects{booting, noAddress}, tenancy.Delayed, "KamajiControlPlane dev has TenantControlPlaneAddressReady=False"},
		{"a new node is no fault", objects{booting}, tenancy.Delayed, "MachineDeployment dev has MachinesReady=Unknown"},
		{"a lost one is", objects{booting, replacing}, tenancy.Faulty, "MachineDeployment dev has Remediating=True"},
	} {
		want := tenancy.Trouble{Severity: c.severity}
		if c.blames != "" {
			want.Message = c.blames + ": * one * two"
		}
		if got := tenancy.Diagnose(c.objects, since.Add(time.Hour)); got != want {
			t.Errorf("%s: got %+v", c.why, got)
		}
	}
}
