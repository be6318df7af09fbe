package tenancy

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
)

// Severity orders the kinds of [Trouble].
type Severity int

// The severities, from the least.
const (
	// Untroubled is the zero value.
	Untroubled Severity = iota
	// Delayed explains a wait, and is no fault in a cluster that takes work.
	Delayed
	// Faulty degrades a cluster.
	Faulty
	// Refused means that Kamaji goes on rejecting the control plane that was asked for.
	Refused
)

const (
	maxTrouble = 1024
	// patience is how long Kamaji must have rejected a control plane for that to count as a refusal.
	// Its provider gives the same status and reason for a conflict, or a webhook that is restarting.
	patience = 2 * time.Minute
)

// Trouble is something amiss in a cluster's machinery.
type Trouble struct {
	Severity Severity
	Message  string
}

// Note keeps the first of the most severe troubles.
func (t *Trouble) Note(severity Severity, format string, args ...any) {
	if severity > t.Severity {
		*t = Trouble{severity, condition.Clip(strings.Join(strings.Fields(fmt.Sprintf(format, args...)), " "), maxTrouble)}
	}
}

// signs are the conditions that mean trouble, with causes before their effects.
var signs = []struct {
	kind, condition string
	status          metav1.ConditionStatus
	severity        Severity
}{
	// This has the answer of Kamaji's webhook, which judges the version and the datastore.
	{"KamajiControlPlane", "TenantControlPlaneCreated", metav1.ConditionFalse, Refused},
	{"KamajiControlPlane", "TenantControlPlaneAddressReady", metav1.ConditionFalse, Delayed},
	{"KamajiControlPlane", "ControlPlaneEndpointPatched", metav1.ConditionFalse, Delayed},
	{"KamajiControlPlane", "InfrastructureClusterPatched", metav1.ConditionFalse, Delayed},
	{"KamajiControlPlane", "KubeadmResourcesCreated", metav1.ConditionFalse, Delayed},
	{"KamajiControlPlane", "KamajiControlPlaneIsReady", metav1.ConditionFalse, Delayed},
	{"Cluster", "InfrastructureReady", metav1.ConditionFalse, Delayed},
	{"Cluster", "ControlPlaneInitialized", metav1.ConditionFalse, Delayed},
	{"Cluster", "RemoteConnectionProbe", metav1.ConditionFalse, Delayed},
	{"MachineDeployment", "Remediating", metav1.ConditionTrue, Faulty},
	// These also hold whenever the autoscaler adds a node.
	{"MachineDeployment", "MachinesReady", metav1.ConditionFalse, Delayed},
	{"MachineDeployment", "MachinesReady", metav1.ConditionUnknown, Delayed},
	{"MachineDeployment", "Available", metav1.ConditionFalse, Delayed},
}

// Diagnose reads what Kamaji and Cluster API say of a cluster's objects. It passes
// over a condition that describes an earlier spec.
func Diagnose(objects []*unstructured.Unstructured, now time.Time) Trouble {
	var trouble Trouble
	for _, sign := range signs {
		for _, live := range objects {
			if live.GetKind() != sign.kind {
				continue
			}
			var read struct {
				Status v1alpha1.CommonStatus `json:"status"`
			}
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, &read); err != nil {
				trouble.Note(Faulty, "the status of %s %s cannot be read: %v", sign.kind, live.GetName(), err)
				continue
			}
			if c := meta.FindStatusCondition(read.Status.Conditions, sign.condition); c != nil && c.Status == sign.status && c.ObservedGeneration == live.GetGeneration() {
				severity := sign.severity
				if severity == Refused && now.Sub(c.LastTransitionTime.Time) < patience {
					severity = Delayed
				}
				trouble.Note(severity, "%s %s has %s=%s: %s", sign.kind, live.GetName(), c.Type, c.Status, cmp.Or(c.Message, c.Reason))
			}
		}
	}
	return trouble
}
