package signature

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"strings"
	"testing"
	"time"

	rekor "github.com/sigstore/protobuf-specs/gen/pb-go/rekor/v1"
	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore-go/pkg/testing/ca"
	"github.com/sigstore/sigstore-go/pkg/tlog"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/remote/registry"
)

const (
	issuer   = "https://ci.example"
	workflow = "https://git.example/shop/release.yml@refs/heads/main"
	scan     = "https://scan.example/v1"
)

var digest = fmt.Sprintf("sha256:%x", sha256.Sum256([]byte("image")))

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// authority is sigstore-go's own stand-in for Fulcio, Rekor and a timestamp authority.
type authority struct{ *ca.VirtualSigstore }

// trustedRoot has the certificate log only on request, since the authority enters nothing in it.
func (a authority) trustedRoot(certificateLog bool) string {
	logs := []map[string]*root.TransparencyLog{a.RekorLogs(), nil}
	if certificateLog {
		logs[1] = a.CTLogs()
	}
	for _, kind := range logs {
		for id, log := range kind {
			log.ID = must(hex.DecodeString(id))
		}
	}
	return string(must(must(root.NewTrustedRoot(root.TrustedRootMediaType01, a.FulcioCertificateAuthorities(), logs[1], a.TimestampingAuthorities(), logs[0])).MarshalJSON()))
}

func statement(about, predicateType string) []byte {
	return fmt.Appendf(nil, `{"_type": "https://in-toto.io/Statement/v1", "subject": [{"digest": {"sha256": %q}}], "predicateType": %q, "predicate": {"critical": 0}}`,
		strings.TrimPrefix(about, "sha256:"), predicateType)
}

// promise is the log's word for an entity, as an annotation has it.
func (a authority) promise(entity *ca.TestEntity) (tlog.RekorPayload, []byte) {
	entry := must(entity.TlogEntries())[0]
	payload := tlog.RekorPayload{Body: entry.Body(), IntegratedTime: entry.IntegratedTime().Unix(), LogIndex: entry.LogIndex(), LogID: must(a.RekorLogID())}
	return payload, must(a.RekorSignPayload(payload))
}

func (a authority) inTag(entity *ca.TestEntity, mediaType string, data []byte) registry.Attachment {
	payload, promise := a.promise(entity)
	return registry.Attachment{MediaType: mediaType, Data: data, Annotations: map[string]string{
		signatureKey:   base64.StdEncoding.EncodeToString(must(entity.SignatureContent()).Signature()),
		certificateKey: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: must(entity.VerificationContent()).Certificate().Raw})),
		logEntryKey:    string(must(json.Marshal(map[string]any{"SignedEntryTimestamp": promise, "Payload": payload}))),
	}}
}

func (a authority) signInTag(subject, about string) registry.Attachment {
	payload := fmt.Appendf(nil, `{"critical": {"image": {"docker-manifest-digest": %q}}}`, about)
	return a.inTag(must(a.Sign(subject, issuer, payload)), payloadType, payload)
}

func (a authority) attestInTag(subject, about, predicateType string) registry.Attachment {
	entity := must(a.Attest(subject, issuer, statement(about, predicateType)))
	return a.inTag(entity, envelopeType, must(json.Marshal(must(entity.SignatureContent()).EnvelopeContent().RawEnvelope())))
}

// inBundle has a signed timestamp and a proof of inclusion, as cosign's present format does.
func (a authority) inBundle(subject, issuer, about, predicateType string) registry.Attachment {
	entity := must(a.AttestAtTime(subject, issuer, statement(about, predicateType), time.Now().Add(time.Minute), true))
	_, promise := a.promise(entity)
	entry := must(entity.TlogEntries())[0].TransparencyLogEntry()
	entry.KindVersion, entry.InclusionPromise = &rekor.KindVersion{Kind: "dsse", Version: "0.0.1"}, &rekor.InclusionPromise{SignedEntryTimestamp: promise}
	type object = map[string]any
	return registry.Attachment{
		MediaType: bundleType + ".v0.3+json", Annotations: map[string]string{"dev.sigstore.bundle.predicateType": predicateType},
		Data: must(json.Marshal(object{
			"mediaType":    bundleType + ".v0.3+json",
			"dsseEnvelope": must(entity.SignatureContent()).EnvelopeContent().RawEnvelope(),
			"verificationMaterial": object{
				"certificate":               object{"rawBytes": must(entity.VerificationContent()).Certificate().Raw},
				"tlogEntries":               []json.RawMessage{must(protojson.Marshal(entry))},
				"timestampVerificationData": object{"rfc3161Timestamps": []object{{"signedTimestamp": must(entity.Timestamps())[0]}}},
			},
		})),
	}
}

func TestKeyless(t *testing.T) {
	ours, theirs := authority{must(ca.NewVirtualSigstore())}, authority{must(ca.NewVirtualSigstore())}
	other := "sha256:" + strings.Repeat("0", 64)
	signature, unlogged := ours.inBundle(workflow, issuer, digest, signed), ours.signInTag(workflow, digest)
	delete(unlogged.Annotations, logEntryKey)
	type all = []registry.Attachment
	for _, c := range []struct {
		why            string
		attached       all
		certificateLog bool
		reason         string
		attestations   int
	}{
		{why: "a bundle", attached: all{signature}, reason: "Signed"},
		{why: "a tag", attached: all{ours.signInTag(workflow, digest)}, reason: "Signed"},
		{why: "a statement in both forms is one", attached: all{ours.attestInTag(workflow, digest, scan), signature, ours.inBundle(workflow, issuer, digest, scan)}, reason: "Signed", attestations: 1},
		{why: "an attestation in a tag", attached: all{signature, ours.attestInTag(workflow, digest, scan)}, reason: "Signed", attestations: 1},
		{why: "only the signer's attestations of this image count", attached: all{signature, ours.attestInTag("someone", digest, scan), ours.inBundle(workflow, issuer, other, scan)}, reason: "Signed"},
		{why: "junk beside a signature", attached: all{{MediaType: bundleType, Data: []byte("{")}, signature, {MediaType: payloadType}}, reason: "Signed"},
		{why: "an attestation is no signature", attached: all{ours.inBundle(workflow, issuer, digest, scan)}, reason: "Unsigned"},
		{why: "another branch", attached: all{ours.inBundle(workflow+"tenance", issuer, digest, signed)}, reason: "WrongSigner"},
		{why: "a dot is only a dot", attached: all{ours.signInTag(strings.Replace(workflow, "git.", "git-", 1), digest)}, reason: "WrongSigner"},
		{why: "another issuer", attached: all{ours.inBundle(workflow, "https://other.example", digest, signed)}, reason: "WrongSigner"},
		{why: "another authority", attached: all{theirs.inBundle(workflow, issuer, digest, signed), theirs.signInTag(workflow, digest)}, reason: "WrongSigner"},
		{why: "copied from another image", attached: all{ours.inBundle(workflow, issuer, other, signed), ours.signInTag(workflow, other)}, reason: "WrongSigner"},
		{why: "not in the log", attached: all{unlogged}, reason: "WrongSigner"},
		{why: "not in the certificate log", attached: all{signature}, certificateLog: true, reason: "WrongSigner"},
	} {
		spec := &v1alpha1.KeylessSigner{Issuer: issuer, Subject: "https://git.example/*/release.yml@refs/heads/main", TrustedRoot: "\ufeff" + ours.trustedRoot(c.certificateLog)}
		got := must(NewSigner(&v1alpha1.Signer{Keyless: spec}, nil)).judge(c.attached, digest)
		if got.Reason != c.reason || len(got.Attestations) != c.attestations || c.reason == "Signed" && got.Message != "signed by "+workflow {
			t.Errorf("%s: got %+v", c.why, got)
		}
		if c.attestations > 0 && len(got.Attestations) > 0 && got.Attestations[0] != (v1alpha1.Attestation{PredicateType: scan, Predicate: `{"critical":0}`}) {
			t.Errorf("%s: got %+v", c.why, got.Attestations)
		}
	}
}

func TestASignerThatCannotBeRead(t *testing.T) {
	key := &v1alpha1.Signer{SecretRef: &v1alpha1.LocalReference{Name: "keys"}}
	for want, c := range map[string]struct {
		spec   *v1alpha1.Signer
		secret map[string][]byte
	}{
		"no key whose name ends in .pub": {key, map[string][]byte{"cosign.key": nil}},
		"a.pub is not a public key":      {key, map[string][]byte{"a.pub": []byte("hunter2")}},
		"trustedRoot: it is not":         {&v1alpha1.Signer{Keyless: &v1alpha1.KeylessSigner{TrustedRoot: "{}"}}, nil},
	} {
		if _, err := NewSigner(c.spec, c.secret); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
