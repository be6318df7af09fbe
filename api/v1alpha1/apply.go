package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ApplyStatus is how far one apply has come: the hooks before, the objects, and the hooks after.
type ApplyStatus struct {
	// Subject identifies what is applied. Another subject starts another apply.
	// +optional
	Subject string `json:"subject,omitempty"`
	// Run marks the hooks that this apply made.
	Run string `json:"run"`
	// Revision is what a chart sees as .Release.Revision: 1 for an install, and more for an upgrade.
	Revision int32 `json:"revision"`
	// Objects says what was done to the objects that are no hooks. It is empty until they are applied and pruned.
	// +optional
	Objects string `json:"objects,omitempty"`
	// Done is set once the last hook has succeeded too.
	// +optional
	Done bool `json:"done,omitempty"`
}

// HookStatus is one run of a Helm hook. It outlasts the hook's object.
type HookStatus struct {
	ObjectReference `json:",inline"`

	// Event is why the hook runs, such as pre-upgrade.
	Event string `json:"event"`
	// Weight is the hook's helm.sh/hook-weight.
	// +optional
	Weight int64 `json:"weight,omitempty"`
	// Images are those of the containers that the hook runs. Only a Job or a Pod has any.
	// +optional
	Images []string `json:"images,omitempty"`
	// StartedAt is when the hook's object was made.
	// +optional
	StartedAt *metav1.Time `json:"startedAt,omitempty"`
	// Succeeded is set once a Job or a Pod has completed, or any other object has been made.
	// +optional
	Succeeded bool `json:"succeeded,omitempty"`
	// Failure says why the hook failed.
	// +optional
	Failure string `json:"failure,omitempty"`
}
