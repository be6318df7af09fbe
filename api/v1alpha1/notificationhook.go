package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// NotificationHook posts what happens to the releases of its namespace to a URL.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=sluice
// +kubebuilder:printcolumn:name="Format",type=string,JSONPath=`.spec.format`
// +kubebuilder:printcolumn:name="Delivered",type=integer,JSONPath=`.status.delivered`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type NotificationHook struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec NotificationHookSpec `json:"spec"`
	// +optional
	Status NotificationHookStatus `json:"status,omitzero"`
}

// NotificationEvent is something that a hook can tell of.
// +kubebuilder:validation:Enum=Bundle.Verified;Bundle.Failed;PolicyGate.Blocked;PromotionStep.Failed;Rollback.Started;Approval.Needed;Environment.Verified;Promotion.Stalled;Environment.ChangedOutside
type NotificationEvent string

// The events.
const (
	EventBundleVerified  NotificationEvent = "Bundle.Verified"
	EventBundleFailed    NotificationEvent = "Bundle.Failed"
	EventGateBlocked     NotificationEvent = "PolicyGate.Blocked"
	EventStepFailed      NotificationEvent = "PromotionStep.Failed"
	EventRollbackStarted NotificationEvent = "Rollback.Started"

	EventApprovalNeeded      NotificationEvent = "Approval.Needed"
	EventEnvironmentVerified NotificationEvent = "Environment.Verified"
	EventPromotionStalled    NotificationEvent = "Promotion.Stalled"
	EventChangedOutside      NotificationEvent = "Environment.ChangedOutside"
)

// NotificationFormat is the shape of a request's body.
// +kubebuilder:validation:Enum=json;slack;teams
type NotificationFormat string

// The formats.
const (
	NotificationJSON  NotificationFormat = "json"
	NotificationSlack NotificationFormat = "slack"
	NotificationTeams NotificationFormat = "teams"
)

// NotificationHookSpec says what to tell, and whom.
type NotificationHookSpec struct {
	// Webhook is the receiver.
	Webhook NotificationWebhook `json:"webhook"`

	// Format is the shape of the body.
	// +optional
	// +kubebuilder:default=json
	Format NotificationFormat `json:"format,omitempty"`

	// Events are those to send. The default is all that there were when the spec was
	// last changed, so an upgrade sends a receiver nothing that it has not met.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=16
	Events []NotificationEvent `json:"events,omitempty"`

	// PipelineSelector narrows the hook to the Pipelines with these labels.
	// +optional
	PipelineSelector *metav1.LabelSelector `json:"pipelineSelector,omitempty"`
}

// NotificationWebhook is where notifications go.
// +kubebuilder:validation:XValidation:rule="has(self.url) || has(self.secretRef)",message="needs url or secretRef"
type NotificationWebhook struct {
	// URL is the receiver's address. Put one that is a secret in the Secret.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="self.matches('^https?://[^/@?# ]+([/?][^ ]*)?$')",message="must be an http:// or https:// URL with no user; put a secret URL in the Secret that secretRef names"
	URL string `json:"url,omitempty"`

	// SecretRef names a Secret with any of the keys url, signingKey, ca.crt, and
	// token or username and password.
	// +optional
	SecretRef *LocalReference `json:"secretRef,omitempty"`
}

// NotificationHookStatus is the hook's queue.
type NotificationHookStatus struct {
	CommonStatus `json:",inline"`

	// SigningSecret names the Secret whose signingKey signs the requests.
	// +optional
	SigningSecret string `json:"signingSecret,omitempty"`
	// Events are those that the hook listens to.
	// +optional
	Events []NotificationEvent `json:"events,omitempty"`
	// Delivered counts the notifications that the receiver has accepted.
	// +optional
	Delivered int64 `json:"delivered,omitempty"`
	// Pending are those that it has not yet accepted, in the order of sending.
	// +optional
	Pending []Notification `json:"pending,omitempty"`
	// Seen holds the IDs, packed, of the events that need not be queued again.
	// An ID is dropped when the object no longer shows its event.
	// +optional
	Seen []byte `json:"seen,omitempty"`
}

// Notification is one event. It is also the body of a request in the format json.
type Notification struct {
	// ID is the same each time that this event is sent.
	ID string `json:"id"`
	// Event is what happened.
	Event NotificationEvent `json:"event"`
	// Timestamp is when it happened.
	Timestamp metav1.Time `json:"timestamp"`
	// Namespace is the Pipeline's namespace.
	Namespace string `json:"namespace"`
	// Pipeline is the Pipeline's name.
	Pipeline string `json:"pipeline"`
	// Bundle is the Bundle's name. It is empty for a change made outside Sluice.
	Bundle string `json:"bundle"`
	// Version is the release's version.
	// +optional
	Version string `json:"version,omitempty"`
	// PreviousVersion is what the environment held before, if that is known and differs.
	// +optional
	PreviousVersion string `json:"previousVersion,omitempty"`
	// Artifacts are the first ten of the release's images and config commit.
	// +optional
	Artifacts []Artifact `json:"artifacts,omitempty"`
	// Changes are the first few commits that the release brings to the environment, and drops there.
	// +optional
	Changes []SourceChange `json:"changes,omitempty"`
	// Environment is where it happened, if in one place.
	// +optional
	Environment string `json:"environment,omitempty"`
	// Gate is the namespace and name of the gate that blocks.
	// +optional
	Gate string `json:"gate,omitempty"`
	// RollbackOf is the rollback Bundle's provenance.rollbackOf.
	// +optional
	RollbackOf string `json:"rollbackOf,omitempty"`
	// Reason is the cause, in one word.
	// +optional
	Reason string `json:"reason,omitempty"`
	// Message says more, for people.
	// +optional
	Message string `json:"message,omitempty"`
	// Commit carries the change, once it is on the branch.
	// +optional
	Commit string `json:"commit,omitempty"`
	// PRURL links to the pull request.
	// +optional
	PRURL string `json:"prURL,omitempty"`
	// URL links to the page in Sluice's UI, if the controller knows its public address.
	// +optional
	URL string `json:"url,omitempty"`
}

// NotificationHookList is a list of NotificationHooks.
// +kubebuilder:object:root=true
type NotificationHookList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []NotificationHook `json:"items"`
}

// Common returns the status fields that all kinds share.
func (h *NotificationHook) Common() *CommonStatus { return &h.Status.CommonStatus }
