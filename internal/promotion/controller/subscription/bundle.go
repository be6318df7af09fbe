package subscription

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/access"
)

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// release creates a Bundle, unless the one with this identity exists. The Bundle
// has no owner: it is the record of a release, whatever becomes of the Subscription.
func (r *Reconciler) release(ctx context.Context, s *v1alpha1.Subscription, spec v1alpha1.BundleSpec, identity ...any) error {
	by, err := access.UserName(ctx, r.Store)
	if err != nil {
		return err
	}
	spec.Pipeline = s.Spec.Pipeline
	suffix := "-" + hash(spec.Pipeline, identity)
	stem := notInName.ReplaceAllString(strings.ToLower(spec.Pipeline+"-"+spec.Version()), "-")
	bundle := &v1alpha1.Bundle{
		ObjectMeta: metav1.ObjectMeta{
			Name:        fit(stem, validation.LabelValueMaxLength-len(suffix)) + suffix,
			Namespace:   s.Namespace,
			Labels:      map[string]string{v1alpha1.LabelSubscription: fit(s.Name, validation.LabelValueMaxLength)},
			Annotations: map[string]string{v1alpha1.AnnotationCreatedBy: by},
		},
		Spec: spec,
	}
	switch err := r.Store.Create(ctx, bundle); {
	case err == nil:
		r.Store.Events.Eventf(s, bundle, corev1.EventTypeNormal, "BundleCreated", "Release", "created Bundle %s for %s", bundle.Name, spec.Version())
	case !apierrors.IsAlreadyExists(err):
		return fmt.Errorf("creating Bundle %s: %w", bundle.Name, err)
	}
	s.Status.LastBundleCreated = bundle.Name
	return nil
}

func fit(name string, limit int) string {
	return strings.TrimRight(name[:min(len(name), limit)], ".-")
}

func hash(parts ...any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%v", parts))
	return hex.EncodeToString(sum[:5])
}
