package promotion

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

// NewGraph returns the release's Graph.
func (r *Release) NewGraph(spec v1alpha1.GraphSpec) *v1alpha1.Graph {
	return &v1alpha1.Graph{ObjectMeta: r.childMeta(r.Bundle.Name, OwnedBy(r.Bundle, "Bundle")), Spec: spec}
}

// NewStep returns the PromotionStep of an environment's node.
func (r *Release) NewStep(node v1alpha1.GraphNode) *v1alpha1.PromotionStep {
	return &v1alpha1.PromotionStep{
		ObjectMeta: r.nodeMeta(node, r.Bundle.Name+"-"+node.Environment),
		Spec:       v1alpha1.PromotionStepSpec{BundleReference: r.Reference(), Environment: node.Environment},
	}
}

// NewGateInstance returns the PolicyGateInstance of a gate's node.
func (r *Release) NewGateInstance(node v1alpha1.GraphNode) *v1alpha1.PolicyGateInstance {
	return &v1alpha1.PolicyGateInstance{
		ObjectMeta: r.nodeMeta(node, r.Bundle.Name+"-"+node.Environment+"-"+node.Gate.Name),
		Spec:       v1alpha1.PolicyGateInstanceSpec{BundleReference: r.Reference(), Environment: node.Environment, Gate: *node.Gate},
	}
}

// NewPRStatus returns the record of a promotion's pull request.
func (r *Release) NewPRStatus(step *v1alpha1.PromotionStep) *v1alpha1.PRStatus {
	meta := r.childMeta(hashed(r.Bundle.Name+"-"+step.Spec.Environment, fmt.Sprint(step.UID, step.Status.Attempt), validation.DNS1123SubdomainMaxLength), OwnedBy(step, "PromotionStep"))
	meta.Labels[v1alpha1.LabelEnvironment] = step.Spec.Environment
	return &v1alpha1.PRStatus{ObjectMeta: meta, Spec: PullRequestOf(step)}
}

// PullRequestOf names the pull request of a promotion that has one.
func PullRequestOf(step *v1alpha1.PromotionStep) v1alpha1.PRStatusSpec {
	pr := step.Status.PullRequest
	return v1alpha1.PRStatusSpec{
		BundleReference: step.Spec.BundleReference,
		Environment:     step.Spec.Environment,
		Attempt:         step.Status.Attempt,
		Git:             step.Status.Plan.Git,
		PullRequest:     v1alpha1.PullRequest{Branch: pr.Branch, Base: pr.Base, Commit: pr.Commit, Number: pr.Number, URL: pr.URL},
	}
}

// OwnedBy returns a reference that has an object deleted along with its owner,
// which is one of Sluice's kinds.
func OwnedBy(owner metav1.Object, kind string) metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: v1alpha1.GroupVersion.String(), Kind: kind, Name: owner.GetName(), UID: owner.GetUID()}
}

// nodeMeta names a node's object. The name is the same on every try, so that it
// is made once, and ends in a hash, so that Bundle a-b in environment c does not
// collide with Bundle a in environment b-c.
func (r *Release) nodeMeta(node v1alpha1.GraphNode, stem string) metav1.ObjectMeta {
	name := hashed(stem, string(r.Bundle.UID)+"/"+node.Name, validation.DNS1123SubdomainMaxLength)
	meta := r.childMeta(name, OwnedBy(r.Bundle, "Bundle"))
	meta.Labels[v1alpha1.LabelEnvironment] = node.Environment
	return meta
}

func (r *Release) childMeta(name string, owner metav1.OwnerReference) metav1.ObjectMeta {
	bundle := r.Bundle.Name
	if len(bundle) > validation.LabelValueMaxLength {
		bundle = hashed(bundle, bundle, validation.LabelValueMaxLength)
	}
	return metav1.ObjectMeta{
		Name:            name,
		Namespace:       r.Bundle.Namespace,
		Labels:          map[string]string{v1alpha1.LabelPipeline: r.Bundle.Spec.Pipeline, v1alpha1.LabelBundle: bundle},
		OwnerReferences: []metav1.OwnerReference{owner},
	}
}

// hashed returns stem, cut to fit, and a hash of identity, in at most limit bytes.
func hashed(stem, identity string, limit int) string {
	sum := sha256.Sum256([]byte(identity))
	suffix := "-" + hex.EncodeToString(sum[:4])
	return strings.TrimRight(stem[:min(len(stem), limit-len(suffix))], ".-") + suffix
}
