package v1alpha1

// Signer is whose signatures a gate accepts.
// +kubebuilder:validation:XValidation:rule="has(self.secretRef) != has(self.keyless)",message="needs one of secretRef and keyless"
type Signer struct {
	// SecretRef names a Secret of the gate's namespace. Each of its keys that ends in .pub holds
	// a public key in PEM, and a signature by any of them counts.
	// +optional
	SecretRef *LocalReference `json:"secretRef,omitempty"`

	// Keyless is an identity that Sigstore has certified.
	// +optional
	Keyless *KeylessSigner `json:"keyless,omitempty"`
}

// KeylessSigner is the identity in a short-lived certificate.
type KeylessSigner struct {
	// Issuer is the URL of the OpenID provider that vouched for the identity.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	Issuer string `json:"issuer"`

	// Subject is the identity, such as a workflow's URL or an email address. A * stands for any text.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	Subject string `json:"subject"`

	// TrustedRoot is the text of Sigstore's trusted_root.json, which lists the authorities and the logs.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=131072
	TrustedRoot string `json:"trustedRoot"`
}

// GateSignatures is what has been verified of a Bundle's images for one gate.
type GateSignatures struct {
	// Gate is NAMESPACE/NAME.
	Gate string `json:"gate"`
	// Request is a hash of what the gate asked. The record counts only while it asks the same.
	// It is emptied when the keys change.
	Request string `json:"request"`
	// Keys is a hash of the public keys that were used.
	// +optional
	Keys string `json:"keys,omitempty"`
	// Images are the Bundle's that have a digest.
	// +optional
	Images []ImageSignature `json:"images,omitempty"`
}

// ImageSignature is the verdict on one image.
type ImageSignature struct {
	// Image is REPOSITORY@DIGEST.
	Image string `json:"image"`
	// Reason is Signed, or says why the image does not count as signed.
	Reason string `json:"reason"`
	// Message names the signer or the cause.
	Message string `json:"message"`
	// TagMatched says that the image has been found signed, with its tag on this digest. The tag may then move on.
	// +optional
	TagMatched bool `json:"tagMatched,omitempty"`
	// Attestations are those by the same signer. They are read only for a gate whose expression uses them.
	// +optional
	Attestations []Attestation `json:"attestations,omitempty"`
}

// The reasons of an [ImageSignature], beside those for which a registry cannot be read.
const (
	SignatureVerified      = "Signed"
	SignatureMissing       = "Unsigned"
	SignatureWrongSigner   = "WrongSigner"
	SignatureTagMoved      = "TagMoved"
	SignatureInvalidSigner = "InvalidSigner"
)

// Attestation is a signed statement about an image.
type Attestation struct {
	// PredicateType is a URI that says what kind of statement it is.
	PredicateType string `json:"predicateType"`
	// Predicate is the statement in JSON. It is left out if it is too large to keep.
	// +optional
	Predicate string `json:"predicate,omitempty"`
}
