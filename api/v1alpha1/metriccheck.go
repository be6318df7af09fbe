package v1alpha1

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// MetricCheck is a query and a threshold. Gates in its namespace read it as
// metrics["NAME"].
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=sluice
// +kubebuilder:printcolumn:name="Value",type=string,JSONPath=`.status.value`
// +kubebuilder:printcolumn:name="Result",type=string,JSONPath=`.status.result`
// +kubebuilder:printcolumn:name="Sampled",type=date,JSONPath=`.status.lastEvaluatedAt`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type MetricCheck struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec MetricCheckSpec `json:"spec"`
	// +optional
	Status MetricCheckStatus `json:"status,omitzero"`
}

// MetricCheckSpec says what to ask, and what a good answer is.
type MetricCheckSpec struct {
	// Provider is the kind of server. Any with Prometheus's query API counts as prometheus.
	// +optional
	// +kubebuilder:default=prometheus
	// +kubebuilder:validation:Enum=prometheus
	Provider string `json:"provider,omitempty"`

	// PrometheusURL is the server's address, without /api/v1.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="self.matches('^https?://[^/@?# ]+(/[^?# ]*)?$')",message="must be an http:// or https:// URL with no query and no user; put credentials in the Secret that secretRef names"
	PrometheusURL string `json:"prometheusURL"`

	// SecretRef names a Secret with the key token, or username and password; and
	// optionally ca.crt, and header.NAME for each further header to send.
	// +optional
	SecretRef *LocalReference `json:"secretRef,omitempty"`

	// Query is PromQL that gives a scalar, or exactly one series. In a quoted string it
	// may use $(version), $(environment) and $(pipeline), and is then asked for each release.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=8192
	Query string `json:"query"`

	// Threshold is what the value must satisfy to pass.
	Threshold MetricThreshold `json:"threshold"`

	// Interval is the time between samples while a release waits for one.
	// +optional
	// +kubebuilder:default="1m"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be at least 1s"
	Interval Duration `json:"interval,omitempty"`
}

// MetricThreshold passes a sample if "sample operator value" is true.
type MetricThreshold struct {
	// Value is the number to compare with.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=number
	Value float64 `json:"value"`
	// Operator is the comparison.
	// +kubebuilder:validation:Enum=lt;gt;lte;gte;eq
	Operator string `json:"operator"`
}

// MetricResult is how a sample compares with the threshold.
// +kubebuilder:validation:Enum=Pass;Fail;Unknown
type MetricResult string

// The results of a sample. Unknown means that the query gave no single number, or
// one that may be partial.
const (
	MetricPass    MetricResult = "Pass"
	MetricFail    MetricResult = "Fail"
	MetricUnknown MetricResult = "Unknown"
)

// MetricCheckStatus is the latest sample. Ready is true if it is a number,
// whether or not that passes, and otherwise says why it is none.
type MetricCheckStatus struct {
	CommonStatus `json:",inline"`

	// Value is the sample in decimal notation. It is empty if the result is Unknown.
	// +optional
	Value string `json:"value,omitempty"`
	// Result is how the sample compares with the threshold.
	// +optional
	Result MetricResult `json:"result,omitempty"`
	// LastEvaluatedAt is when the query was sent.
	// +optional
	LastEvaluatedAt *metav1.Time `json:"lastEvaluatedAt,omitempty"`
	// Samples are there in place of value and result where the query is about a release.
	// +optional
	Samples []MetricSample `json:"samples,omitempty"`
}

// MetricSubject is what a query's variables stand for. Those that it does not use are empty.
type MetricSubject struct {
	// Pipeline is $(pipeline).
	// +optional
	Pipeline string `json:"pipeline,omitempty"`
	// Environment is $(environment).
	// +optional
	Environment string `json:"environment,omitempty"`
	// Version is $(version).
	// +optional
	Version string `json:"version,omitempty"`
}

// MetricSample is the latest answer to a query about one release.
type MetricSample struct {
	MetricSubject `json:",inline"`

	// Value is the sample in decimal notation. It is empty if the result is Unknown.
	// +optional
	Value string `json:"value,omitempty"`
	// Result is how the sample compares with the threshold.
	Result MetricResult `json:"result"`
	// Message says why there is no value.
	// +optional
	Message string `json:"message,omitempty"`
	// LastEvaluatedAt is when the query was sent.
	LastEvaluatedAt metav1.Time `json:"lastEvaluatedAt"`
}

// MetricCheckList is a list of MetricChecks.
// +kubebuilder:object:root=true
type MetricCheckList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []MetricCheck `json:"items"`
}

// Common returns the status fields that all kinds share.
func (m *MetricCheck) Common() *CommonStatus { return &m.Status.CommonStatus }

// Period returns the time between samples.
func (s *MetricCheckSpec) Period() time.Duration { return s.Interval.Or(time.Minute) }
