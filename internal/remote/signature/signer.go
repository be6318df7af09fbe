// Package signature verifies what cosign attaches to an image. It asks nothing of
// Sigstore's services: a signature carries its proofs, and the signer says whom to trust.
package signature

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore-go/pkg/verify"
	"github.com/sigstore/sigstore/pkg/cryptoutils"
	sigstore "github.com/sigstore/sigstore/pkg/signature"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

// Signer checks for one identity, or for any of some keys.
type Signer struct {
	keyless bool
	// wanted names the signer in a message.
	wanted  string
	options []option
}

// option is one way to be the signer.
type option struct {
	// name is empty where the certificate has it.
	name     string
	verifier *verify.Verifier
	policy   verify.PolicyOption
}

// NewSigner returns a gate's signer. secret is the data of the Secret that it names.
func NewSigner(spec *v1alpha1.Signer, secret map[string][]byte) (*Signer, error) {
	if spec.Keyless != nil {
		return keyless(spec.Keyless)
	}
	s := &Signer{wanted: "a key in the Secret " + spec.SecretRef.Name}
	for _, name := range slices.Sorted(maps.Keys(PublicKeys(secret))) {
		verifier, err := verifierOf(secret[name])
		if err != nil {
			// The library's error may quote the Secret.
			return nil, fmt.Errorf("verify.secretRef: %s is not a public key in PEM", name)
		}
		s.options = append(s.options, option{"the key " + name, verifier, verify.WithKey()})
	}
	if len(s.options) == 0 {
		return nil, errors.New("verify.secretRef: the Secret has no key whose name ends in .pub, such as cosign.pub")
	}
	return s, nil
}

// PublicKeys returns the part of a Secret that [NewSigner] reads.
func PublicKeys(secret map[string][]byte) map[string][]byte {
	keys := maps.Clone(secret)
	maps.DeleteFunc(keys, func(name string, _ []byte) bool { return !strings.HasSuffix(name, ".pub") })
	return keys
}

// verifierOf asks for no log or timestamp, since a key does not expire.
func verifierOf(pem []byte) (*verify.Verifier, error) {
	public, err := cryptoutils.UnmarshalPEMToPublicKey([]byte(withoutBOM(string(pem))))
	if err != nil {
		return nil, err
	}
	key, err := sigstore.LoadDefaultVerifier(public)
	if err != nil {
		return nil, err
	}
	material := root.NewTrustedPublicKeyMaterial(func(string) (root.TimeConstrainedVerifier, error) {
		return root.NewExpiringKey(key, time.Time{}, time.Time{}), nil
	})
	return verify.NewVerifier(material, verify.WithNoObserverTimestamps())
}

// keyless asks for an entry in each kind of log that the trusted root has.
func keyless(spec *v1alpha1.KeylessSigner) (*Signer, error) {
	trusted, err := root.NewTrustedRootFromJSON([]byte(withoutBOM(spec.TrustedRoot)))
	if err != nil || len(trusted.FulcioCertificateAuthorities()) == 0 {
		// The library varies its errors on purpose, and a status must stay the same.
		return nil, errors.New("verify.keyless.trustedRoot: it is not the text of a trusted_root.json with a certificate authority")
	}
	demands := []verify.VerifierOption{verify.WithObserverTimestamps(1)}
	if len(trusted.RekorLogs()) > 0 {
		demands = append(demands, verify.WithTransparencyLog(1))
	}
	if len(trusted.CTLogs()) > 0 {
		demands = append(demands, verify.WithSignedCertificateTimestamps(1))
	}
	verifier, err := verify.NewVerifier(trusted, demands...)
	if err != nil {
		return nil, fmt.Errorf("verify.keyless.trustedRoot: %w", err)
	}
	subject := "^" + strings.ReplaceAll(regexp.QuoteMeta(spec.Subject), `\*`, ".*") + "$"
	identity, err := verify.NewShortCertificateIdentity(spec.Issuer, "", "", subject)
	if err != nil {
		return nil, fmt.Errorf("verify.keyless: %w", err)
	}
	return &Signer{true, spec.Subject + " of " + spec.Issuer, []option{{"", verifier, verify.WithCertificateIdentity(identity)}}}, nil
}

func withoutBOM(text string) string { return strings.TrimPrefix(text, "\ufeff") }
