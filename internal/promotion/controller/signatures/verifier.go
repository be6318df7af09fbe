package signatures

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/kube/control"
	"github.com/sluice-cd/sluice/internal/manifest/image"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/gate"
	"github.com/sluice-cd/sluice/internal/promotion/halt"
	"github.com/sluice-cd/sluice/internal/remote/outbound"
	"github.com/sluice-cd/sluice/internal/remote/registry"
	"github.com/sluice-cd/sluice/internal/remote/signature"
)

const (
	// CI often signs and attests just after it has made the Bundle. So a closed gate
	// has another look after a tenth of the Bundle's age, within these bounds.
	soonest, latest = 2 * time.Second, 5 * time.Minute

	lookTimeout = 2 * time.Minute
	looksKept   = 1024
	// maxPredicates is how many bytes of attestations a Bundle keeps for one gate.
	maxPredicates = 128 << 10
	maxMessage    = 1024
)

// verifier verifies one release.
type verifier struct {
	*Reconciler
	snapshot *promotion.Snapshot
	release  *promotion.Release
	// next is when to look again, or zero.
	next time.Time
}

// question is all that a verdict depends on. The namespace keeps tenants apart, and the
// login lets a Secret that has been mended count at once.
type question struct {
	namespace, request, keys, login string
	// The tag is empty where it need not point at the digest.
	v1alpha1.Image
}

// look is an answer from the registry.
type look struct {
	verdict v1alpha1.ImageSignature
	at      time.Time
	// pause is how long the registry asked to be left alone.
	pause time.Duration
	// failed says that the verdict is only why the registry could not be read.
	failed bool
}

// record returns what the Bundle should say for a gate.
func (v *verifier) record(ctx context.Context, needed promotion.Verification) (v1alpha1.GateSignatures, error) {
	g := needed.Gate
	secret, invalid := v.Secrets.Optional(ctx, g, g.Spec.Verify.SecretRef)
	if invalid != nil && !control.IsSecretNotFound(invalid) {
		return v1alpha1.GateSignatures{}, invalid
	}
	record, known := promotion.NewSignatures(g), v.release.Signatures(g)
	if record.Keys = hash(signature.PublicKeys(secret)); known != nil && known.Keys != record.Keys {
		known = nil
	}
	var signer *signature.Signer
	if invalid == nil {
		signer, invalid = signature.NewSigner(g.Spec.Verify, secret)
	}
	attestations := gate.ReadsAttestations(g.Spec.GateRule)
	images := slices.DeleteFunc(slices.Clone(v.release.Bundle.Spec.Images), func(i v1alpha1.Image) bool { return i.Digest == "" })
	for _, own := range images {
		verdict, matched := promotion.SignatureOf(known, own), v.tagMatched(own)
		switch signed := verdict != nil && verdict.Reason == v1alpha1.SignatureVerified; {
		case invalid != nil:
			verdict = &v1alpha1.ImageSignature{Reason: v1alpha1.SignatureInvalidSigner, Message: invalid.Error()}
		case !signed || attestations && needed.Closed:
			q := question{namespace: v.release.Bundle.Namespace, request: record.Request, keys: record.Keys, Image: own}
			// Tags move on from a release that is gone back to, or that was verified earlier.
			if matched || v.snapshot.Restores(v.release) != "" {
				q.Tag = ""
			}
			answer, err := v.ask(ctx, q, signer, attestations)
			if err != nil {
				return record, err
			} else if !signed || !answer.failed {
				verdict = &answer.verdict
			}
		}
		kept := *verdict
		kept.Image, kept.Message = own.Repository+"@"+own.Digest, condition.Clip(kept.Message, maxMessage)
		kept.TagMatched = matched || kept.Reason == v1alpha1.SignatureVerified
		kept.Attestations = within(kept.Attestations, maxPredicates/len(images))
		record.Images = append(record.Images, kept)
	}
	return record, nil
}

// tagMatched goes by every record of the Bundle's, since it holds whatever the keys and the gate.
func (v *verifier) tagMatched(own v1alpha1.Image) bool {
	return slices.ContainsFunc(v.release.Bundle.Status.Signatures, func(record v1alpha1.GateSignatures) bool {
		verdict := promotion.SignatureOf(&record, own)
		return verdict != nil && verdict.TagMatched
	})
}

// ask returns a recent look. A digest that was found signed is not verified again, unless more attestations may have come.
func (v *verifier) ask(ctx context.Context, q question, signer *signature.Signer, attestations bool) (look, error) {
	login, err := v.login(ctx, q.Repository)
	if control.IsSecretNotFound(err) {
		return look{verdict: v1alpha1.ImageSignature{Reason: halt.ReasonSecretNotFound, Message: "remoteSources: " + err.Error()}, failed: true}, nil
	} else if err != nil {
		return look{}, err
	}
	q.login = hash(login)
	now := v.Clock.Now()
	interval := min(max(now.Sub(v.release.Bundle.CreationTimestamp.Time)/10, soonest), latest)
	final := func(l look) bool { return l.verdict.Reason == v1alpha1.SignatureVerified && !attestations }

	cached, _ := v.looks.Get(q)
	last, ok := cached.(look)
	if !ok || !final(last) && !now.Before(last.at.Add(max(interval, last.pause))) {
		if last = v.look(ctx, q, login, signer, attestations); ctx.Err() != nil {
			return look{}, ctx.Err()
		}
		last.at, last.verdict.Attestations = v.Clock.Now(), within(last.verdict.Attestations, maxPredicates)
		v.looks.Add(q, last)
	}
	if !final(last) {
		v.next = promotion.Earliest(v.next, last.at.Add(max(interval, last.pause)))
	}
	return last, nil
}

func (v *verifier) look(ctx context.Context, q question, login map[string][]byte, signer *signature.Signer, attestations bool) look {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	repo, err := v.registry.Open(ctx, q.namespace, q.Repository, login)
	if err != nil {
		return unread(err)
	}
	defer repo.Close()
	verdict, err := signer.Verify(ctx, repo, q.Digest, attestations)
	if err == nil && verdict.Reason == v1alpha1.SignatureVerified {
		verdict, err = checkTag(ctx, repo, q.Image, verdict)
	}
	if err != nil {
		return unread(err)
	}
	return look{verdict: verdict}
}

// checkTag lets a tag that has been deleted pass, since it claims nothing.
func checkTag(ctx context.Context, repo *registry.Repository, own v1alpha1.Image, verdict v1alpha1.ImageSignature) (v1alpha1.ImageSignature, error) {
	if own.Tag == "" {
		return verdict, nil
	}
	present, err := repo.Digest(ctx, own.Tag)
	if present != "" && present != own.Digest {
		verdict = v1alpha1.ImageSignature{Reason: v1alpha1.SignatureTagMoved, Message: "the tag has been moved to " + present + ", which is not the release's digest"}
	}
	return verdict, err
}

func unread(err error) look {
	failure, ok := errors.AsType[*outbound.Failure](err)
	if !ok {
		failure = outbound.CallFailed("the registry", err)
	}
	return look{verdict: v1alpha1.ImageSignature{Reason: failure.Reason, Message: "its signatures cannot be read: " + failure.Message}, pause: failure.RetryAfter, failed: true}
}

// login returns the Secret of the Pipeline's remote source that names the most of a repository, or nil.
// The gate's namespace has none to give, since a team chooses the registry that it would be sent to.
func (v *verifier) login(ctx context.Context, repository string) (map[string][]byte, error) {
	var best *v1alpha1.LocalReference
	longest := 0
	for _, source := range v.snapshot.Pipeline.Spec.RemoteSources {
		prefix := strings.TrimSuffix(source.URL, "/") + "/"
		covers := func(name string) bool { return strings.HasPrefix("oci://"+name+"/", prefix) }
		if len(prefix) > longest && (covers(repository) || covers(image.Ref{Repository: repository}.Name())) {
			best, longest = &source.SecretRef, len(prefix)
		}
	}
	return v.Secrets.Optional(ctx, v.snapshot.Pipeline, best)
}

// within returns attestations whose predicates fit in so many bytes. The largest lose theirs first.
func within(attestations []v1alpha1.Attestation, room int) []v1alpha1.Attestation {
	attestations = slices.Clone(attestations)
	bySize := make([]*v1alpha1.Attestation, len(attestations))
	for i := range attestations {
		bySize[i] = &attestations[i]
	}
	slices.SortStableFunc(bySize, func(a, b *v1alpha1.Attestation) int { return cmp.Compare(len(a.Predicate), len(b.Predicate)) })
	for _, a := range bySize {
		if room -= len(a.Predicate); room < 0 {
			a.Predicate = ""
		}
	}
	return attestations
}

func hash(secret map[string][]byte) string {
	if len(secret) == 0 {
		return ""
	}
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%q", secret)))
}
