package v1alpha1

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Labels on the objects that Sluice creates. A value longer than a label allows
// is shortened; the field selector spec.pipeline is always exact.
const (
	LabelPipeline    = "sluice.dev/pipeline"
	LabelBundle      = "sluice.dev/bundle"
	LabelEnvironment = "sluice.dev/environment"
)

// AnnotationCreatedBy on a Bundle names who created it. Admission holds it to the truth.
const AnnotationCreatedBy = "sluice.dev/created-by"

// AnnotationRefresh asks for an object's outside state to be read again, each
// time its value changes.
const AnnotationRefresh = "sluice.dev/refresh"

// AnnotationRollback on a failed PromotionStep names the rollback that was started for it.
const AnnotationRollback = "sluice.dev/rollback"

// FieldPipeline is the field selector for the objects of one Pipeline.
const FieldPipeline = "spec.pipeline"

// FieldPhase is the field selector for the Bundles in one phase.
const FieldPhase = "status.phase"

// The conditions that every kind reports.
const (
	// ConditionReady is true once the object has what it asked for.
	ConditionReady = "Ready"
	// ConditionReconciling is present while work goes on or waits its turn.
	ConditionReconciling = "Reconciling"
	// ConditionStalled is present while someone has to change something.
	ConditionStalled = "Stalled"
)

// CommonStatus is the part of status that all kinds share.
type CommonStatus struct {
	// ObservedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions are Ready, Reconciling and Stalled.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// LocalReference names an object in the same namespace.
type LocalReference struct {
	// Name is the object's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
}

// ObjectReference names an object of any kind in a target cluster.
type ObjectReference struct {
	// APIVersion is the object's group and version.
	APIVersion string `json:"apiVersion"`
	// Kind is the object's kind.
	Kind string `json:"kind"`
	// Namespace is empty for a cluster-scoped object.
	// +optional
	Namespace string `json:"namespace,omitempty"`
	// Name is the object's name.
	Name string `json:"name"`
}

// Duration is a length of time such as 90s, 10m or 1h30m. It is kept as it was
// written, and the pattern admits only what [time.ParseDuration] can read.
// +kubebuilder:validation:MaxLength=32
// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$`
type Duration string

// Or returns the duration, or fallback where it is unset or zero.
func (d Duration) Or(fallback time.Duration) time.Duration {
	if parsed, err := time.ParseDuration(string(d)); err == nil && parsed > 0 {
		return parsed
	}
	return fallback
}

// RepositoryPath is a path inside a Git repository.
// +kubebuilder:validation:MinLength=1
// +kubebuilder:validation:MaxLength=512
// +kubebuilder:validation:XValidation:rule="!self.startsWith('/') && !self.matches('(^|/)[.][.](/|$)')",message="must be relative to the repository's root and may not contain '..'"
type RepositoryPath string
