package promotion

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/manifest/image"
	"github.com/sluice-cd/sluice/internal/promotion/gate"
)

// Verification is a gate whose signatures a release is yet to need.
type Verification struct {
	Gate *v1alpha1.PolicyGate
	// Closed says that it is closed at some environment ahead.
	Closed bool
}

// Verifications returns those for the rest of a release's route, so that the answer is ready when it arrives.
func (s *Snapshot) Verifications(r *Release, now time.Time) (needed []Verification) {
	if r.Graph == nil {
		return nil
	}
	add := func(env string, gates []*v1alpha1.PolicyGate) {
		for _, g := range slices.DeleteFunc(gates, func(g *v1alpha1.PolicyGate) bool { return g.Spec.Verify == nil }) {
			i := slices.IndexFunc(needed, func(v Verification) bool { return v.Gate == g })
			if i < 0 {
				i, needed = len(needed), append(needed, Verification{Gate: g})
			}
			needed[i].Closed = needed[i].Closed || !s.Ask(r, env, g, now).Open
		}
	}
	for _, node := range r.Graph.Spec.Nodes {
		if env := node.Name; node.IsEnvironment() && (s.revived(r, env) || !r.Bundle.Status.Phase.Finished() && !r.Steps[env].Phase().Finished()) {
			add(env, slices.Concat(s.GatesFor(r, env, v1alpha1.GatePreDeploy), s.GatesFor(r, env, v1alpha1.GatePostDeploy)))
			for _, skipped := range r.Bundle.Spec.Intent.SkipEnvironments {
				add(skipped, s.skipPermissions(skipped))
			}
		}
	}
	return needed
}

// NewSignatures returns the record for a gate with verify, with no image in it yet.
func NewSignatures(g *v1alpha1.PolicyGate) v1alpha1.GateSignatures {
	asked, _ := json.Marshal([]any{g.Spec.Verify, gate.ReadsAttestations(g.Spec.GateRule)}) // These types always can be.
	return v1alpha1.GateSignatures{Gate: GateID(g.Namespace, g.Name), Request: fmt.Sprintf("%.16x", sha256.Sum256(asked))}
}

// Signatures returns what a release's Bundle records for a gate as that is now, or nil.
func (r *Release) Signatures(g *v1alpha1.PolicyGate) *v1alpha1.GateSignatures {
	want := NewSignatures(g)
	for i := range r.Bundle.Status.Signatures {
		if record := &r.Bundle.Status.Signatures[i]; record.Gate == want.Gate && record.Request == want.Request {
			return record
		}
	}
	return nil
}

// SignatureOf returns the verdict on an image, or nil. The record may be nil.
func SignatureOf(record *v1alpha1.GateSignatures, image v1alpha1.Image) *v1alpha1.ImageSignature {
	if record != nil {
		for i := range record.Images {
			if record.Images[i].Image == image.Repository+"@"+image.Digest {
				return &record.Images[i]
			}
		}
	}
	return nil
}

// evaluate answers a gate's signatures, and then its expression.
func (r *Release) evaluate(env string, g *v1alpha1.PolicyGate, input gate.Input) gate.Result {
	if g.Spec.Verify == nil && !gate.ReadsAttestations(g.Spec.GateRule) {
		return gate.Evaluate(g.Spec.GateRule, input)
	}
	if err := gate.Check(g.Spec); err != nil {
		return gate.Result{Invalid: true, Reason: err.Error()}
	}
	signed := r.signed(env, g)
	if !signed.Open || g.Spec.Expression == "" {
		return signed
	}
	result := gate.Evaluate(g.Spec.GateRule, input)
	result.Values = append(result.Values, signed.Values...)
	return result
}

// signed answers a gate's verify. Its values name the signers.
func (r *Release) signed(env string, g *v1alpha1.PolicyGate) (result gate.Result) {
	record := r.Signatures(g)
	for _, own := range r.Bundle.Spec.Images {
		name, verdict := image.Ref{Repository: own.Repository, Tag: own.Tag}.String(), SignatureOf(record, own)
		switch {
		case own.Digest == "":
			return gate.Result{Reason: name + " has no digest, and a tag can be moved; release it as TAG@DIGEST"}
		case verdict == nil:
			result.Awaiting = true
		case verdict.Reason == v1alpha1.SignatureInvalidSigner:
			return gate.Result{Invalid: true, Reason: verdict.Message}
		case verdict.Reason != v1alpha1.SignatureVerified:
			return gate.Result{Reason: name + ": " + verdict.Message}
		default:
			result.Values = append(result.Values, v1alpha1.GateValue{Name: "verify[" + own.Repository + "]", Value: strconv.Quote(verdict.Message)})
		}
	}
	// The gate may be newer than the change, which would otherwise have been refused.
	if step := r.Steps[env]; step.Phase().Running() {
		if i := slices.IndexFunc(step.Status.Images, func(used string) bool { return !strings.Contains(used, "@") }); i >= 0 {
			return gate.Result{Reason: "the change has " + step.Status.Images[i] + " without the digest that was verified"}
		}
	}
	switch result.Open = !result.Awaiting; {
	case result.Awaiting:
		result.Reason = "the signatures have yet to be verified"
	case len(r.Bundle.Spec.Images) == 0:
		result.Reason = "the release has no image to verify"
	default:
		result.Reason = "every image is signed"
	}
	return result
}

// attestations returns what a gate's expression may read of each image.
func (r *Release) attestations(g *v1alpha1.PolicyGate) map[string][]v1alpha1.Attestation {
	if g.Spec.Verify == nil || !gate.ReadsAttestations(g.Spec.GateRule) {
		return nil
	}
	all := map[string][]v1alpha1.Attestation{}
	for _, verdict := range cmp.Or(r.Signatures(g), &v1alpha1.GateSignatures{}).Images {
		all[verdict.Image] = verdict.Attestations
	}
	return all
}

// PinnedBy names a gate for which the release must be written to an environment by digest, or returns "".
func (s *Snapshot) PinnedBy(r *Release, env string, now time.Time) string {
	if !s.VerifiesSignatures() {
		return ""
	}
	for _, g := range slices.Concat(s.GatesFor(r, env, v1alpha1.GatePreDeploy), s.GatesFor(r, env, v1alpha1.GatePostDeploy)) {
		if g.Spec.Verify != nil && r.override(env, g, now) == nil {
			return g.Name
		}
	}
	return ""
}

// VerifiesSignatures reports whether any gate does, wherever it applies.
func (p *Policy) VerifiesSignatures() bool {
	return slices.ContainsFunc(p.Gates, func(g v1alpha1.PolicyGate) bool { return g.Spec.Verify != nil })
}
