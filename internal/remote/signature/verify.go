package signature

import (
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/sigstore/sigstore-go/pkg/bundle"
	"github.com/sigstore/sigstore-go/pkg/verify"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/remote/registry"
)

const (
	bundleType = "application/vnd.dev.sigstore.bundle"
	// signed is the predicate type of what `cosign sign` puts in a bundle.
	signed = "https://sigstore.dev/cosign/sign/v1"
)

// Verify gives the verdict on an image, without its name. Attestations are read only on
// request. The error is the registry's.
func (s *Signer) Verify(ctx context.Context, repo *registry.Repository, digest string, attestations bool) (v1alpha1.ImageSignature, error) {
	suffixes := []string{".sig"}
	if attestations {
		suffixes = append(suffixes, ".att")
	}
	attached, err := repo.Attachments(ctx, digest, suffixes, func(a registry.Attachment) bool {
		if strings.HasPrefix(a.MediaType, bundleType) {
			return attestations || claimsToSign(a)
		}
		return a.MediaType == payloadType || attestations && a.MediaType == envelopeType
	})
	if err != nil {
		return v1alpha1.ImageSignature{}, err
	}
	return s.judge(attached, digest), nil
}

// claimsToSign goes by what an attachment says of itself, which proves nothing.
func claimsToSign(a registry.Attachment) bool {
	return a.MediaType != envelopeType && cmp.Or(a.Annotations["dev.sigstore.bundle.predicateType"], signed) == signed
}

// judge does not take an attestation for a signature, since it may well say that the image is bad.
func (s *Signer) judge(attached []registry.Attachment, digest string) v1alpha1.ImageSignature {
	verdict := v1alpha1.ImageSignature{Reason: v1alpha1.SignatureMissing, Message: "it has no signature"}
	var attestations []v1alpha1.Attestation
	for _, a := range attached {
		by, statement, err := s.check(a, digest)
		switch {
		case err != nil && claimsToSign(a) && verdict.Reason == v1alpha1.SignatureMissing:
			verdict.Reason, verdict.Message = v1alpha1.SignatureWrongSigner, "it has no valid signature by "+s.wanted
		case err != nil:
		case statement.PredicateType == signed:
			verdict.Reason, verdict.Message = v1alpha1.SignatureVerified, "signed by "+by
		case !slices.Contains(attestations, statement):
			attestations = append(attestations, statement)
		}
	}
	if verdict.Reason == v1alpha1.SignatureVerified {
		verdict.Attestations = attestations
	}
	return verdict
}

// check returns who has signed an attachment, and what it says of the image.
func (s *Signer) check(a registry.Attachment, digest string) (by string, statement v1alpha1.Attestation, err error) {
	entity := &bundle.Bundle{}
	if strings.HasPrefix(a.MediaType, bundleType) {
		err = entity.UnmarshalJSON(a.Data)
	} else {
		entity, err = asBundle(a, s.keyless)
	}
	if err != nil {
		return "", statement, err
	}
	for _, o := range s.options {
		var result *verify.VerificationResult
		if result, err = o.verify(entity, a, digest); err == nil {
			statement, err = statementOf(result)
			return cmp.Or(o.name, identityOf(result)), statement, err
		}
	}
	return "", statement, err
}

func (o option) verify(entity *bundle.Bundle, a registry.Attachment, digest string) (*verify.VerificationResult, error) {
	if a.MediaType == payloadType {
		if !payloadNames(a.Data, digest) {
			return nil, errors.New("the signature is another image's")
		}
		return o.verifier.Verify(entity, verify.NewPolicy(verify.WithArtifact(bytes.NewReader(a.Data)), o.policy))
	}
	algorithm, digits, _ := strings.Cut(digest, ":")
	sum, err := hex.DecodeString(digits)
	if err != nil {
		return nil, err
	}
	return o.verifier.Verify(entity, verify.NewPolicy(verify.WithArtifactDigest(algorithm, sum), o.policy))
}

// statementOf takes a signature with no statement to say only that the image is signed.
func statementOf(result *verify.VerificationResult) (v1alpha1.Attestation, error) {
	if result.Statement == nil {
		return v1alpha1.Attestation{PredicateType: signed}, nil
	}
	predicate, err := json.Marshal(result.Statement.GetPredicate().AsMap())
	return v1alpha1.Attestation{PredicateType: result.Statement.GetPredicateType(), Predicate: string(predicate)}, err
}

func identityOf(result *verify.VerificationResult) string {
	if certificate := result.Signature.Certificate; certificate != nil {
		return certificate.SubjectAlternativeName
	}
	return ""
}
