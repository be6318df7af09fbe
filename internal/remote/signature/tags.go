package signature

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"encoding/pem"
	"errors"

	protobundle "github.com/sigstore/protobuf-specs/gen/pb-go/bundle/v1"
	common "github.com/sigstore/protobuf-specs/gen/pb-go/common/v1"
	"github.com/sigstore/protobuf-specs/gen/pb-go/dsse"
	rekor "github.com/sigstore/protobuf-specs/gen/pb-go/rekor/v1"
	"github.com/sigstore/sigstore-go/pkg/bundle"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/sluice-cd/sluice/internal/remote/registry"
)

// Before bundles, cosign kept what is signed in a layer of the tag DIGEST.sig or DIGEST.att,
// and the proofs in that layer's annotations.
const (
	payloadType  = "application/vnd.dev.cosign.simplesigning.v1+json"
	envelopeType = "application/vnd.dsse.envelope.v1+json"

	signatureKey   = "dev.cosignproject.cosign/signature"
	certificateKey = "dev.sigstore.cosign/certificate"
	logEntryKey    = "dev.sigstore.cosign/bundle"
	timestampKey   = "dev.sigstore.cosign/rfc3161timestamp"
)

// payloadNames reports whether a signed payload is about a digest.
func payloadNames(payload []byte, digest string) bool {
	var claim struct {
		Critical struct {
			Image struct {
				Digest string `json:"docker-manifest-digest"`
			}
		}
	}
	return json.Unmarshal(payload, &claim) == nil && claim.Critical.Image.Digest == digest
}

// asBundle puts such a layer into the first version of the bundle format, so that both are verified alike.
func asBundle(a registry.Attachment, keyless bool) (_ *bundle.Bundle, err error) {
	b := &protobundle.Bundle{MediaType: bundleType + "+json;version=0.1"}
	if !keyless {
		b.VerificationMaterial = &protobundle.VerificationMaterial{Content: &protobundle.VerificationMaterial_PublicKey{PublicKey: &common.PublicKeyIdentifier{}}}
	} else if b.VerificationMaterial, err = proofs(a.Annotations); err != nil {
		return nil, err
	}
	if a.MediaType == envelopeType {
		envelope := &dsse.Envelope{}
		b.Content, err = &protobundle.Bundle_DsseEnvelope{DsseEnvelope: envelope}, protojson.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(a.Data, envelope)
	} else {
		sum := sha256.Sum256(a.Data)
		message := &common.MessageSignature{MessageDigest: &common.HashOutput{Algorithm: common.HashAlgorithm_SHA2_256, Digest: sum[:]}}
		message.Signature, err = base64.StdEncoding.DecodeString(a.Annotations[signatureKey])
		b.Content = &protobundle.Bundle_MessageSignature{MessageSignature: message}
	}
	if err != nil {
		return nil, err
	}
	return bundle.NewBundle(b)
}

// proofs returns a certificate, and what shows that it was used while it was valid.
func proofs(annotations map[string]string) (*protobundle.VerificationMaterial, error) {
	leaf, _ := pem.Decode([]byte(annotations[certificateKey]))
	if leaf == nil {
		return nil, errors.New("there is no certificate")
	}
	chain := &common.X509CertificateChain{Certificates: []*common.X509Certificate{{RawBytes: leaf.Bytes}}}
	material := &protobundle.VerificationMaterial{Content: &protobundle.VerificationMaterial_X509CertificateChain{X509CertificateChain: chain}}
	if text := annotations[logEntryKey]; text != "" {
		entry, err := logEntry(text)
		if err != nil {
			return nil, err
		}
		material.TlogEntries = []*rekor.TransparencyLogEntry{entry}
	}
	if text := annotations[timestampKey]; text != "" {
		var stamp struct{ SignedRFC3161Timestamp []byte }
		if err := json.Unmarshal([]byte(text), &stamp); err != nil {
			return nil, err
		}
		material.TimestampVerificationData = &protobundle.TimestampVerificationData{
			Rfc3161Timestamps: []*common.RFC3161SignedTimestamp{{SignedTimestamp: stamp.SignedRFC3161Timestamp}},
		}
	}
	return material, nil
}

func logEntry(text string) (*rekor.TransparencyLogEntry, error) {
	var promise struct {
		SignedEntryTimestamp []byte
		Payload              struct {
			Body                     []byte
			IntegratedTime, LogIndex int64
			LogID                    string
		}
	}
	if err := json.Unmarshal([]byte(text), &promise); err != nil {
		return nil, err
	}
	var body struct{ Kind, APIVersion string }
	log, err := hex.DecodeString(promise.Payload.LogID)
	if err := errors.Join(err, json.Unmarshal(promise.Payload.Body, &body)); err != nil {
		return nil, err
	}
	return &rekor.TransparencyLogEntry{
		LogIndex:          promise.Payload.LogIndex,
		LogId:             &common.LogId{KeyId: log},
		KindVersion:       &rekor.KindVersion{Kind: body.Kind, Version: body.APIVersion},
		IntegratedTime:    promise.Payload.IntegratedTime,
		InclusionPromise:  &rekor.InclusionPromise{SignedEntryTimestamp: promise.SignedEntryTimestamp},
		CanonicalizedBody: promise.Payload.Body,
	}, nil
}
