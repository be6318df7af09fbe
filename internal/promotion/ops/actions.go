package ops

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/access"
	"github.com/sluice-cd/sluice/internal/promotion"
)

const (
	// maxReason is what the kinds that have such a field allow.
	maxReason = 1024
)

// Verb is something that a person can do to one promotion.
type Verb string

// The verbs.
const (
	VerbApprove  Verb = "approve"
	VerbRetry    Verb = Verb(v1alpha1.ActionRetry)
	VerbAbort    Verb = Verb(v1alpha1.ActionAbort)
	VerbPromote  Verb = Verb(v1alpha1.ActionPromote)
	VerbOverride Verb = "override"
)

// ActionRequest names one release at one environment.
type ActionRequest struct {
	Pipeline    types.NamespacedName
	Environment string
	// Bundle may be empty, for the one that the action obviously means.
	Bundle string
	// Reason is kept for the record.
	Reason string
}

// Acted is a request that has been recorded. The controller carries it out.
type Acted struct {
	Namespace   string    `json:"namespace"`
	Pipeline    string    `json:"pipeline"`
	Environment string    `json:"environment"`
	Bundle      string    `json:"bundle"`
	BundleUID   types.UID `json:"bundleUID"`
	Version     string    `json:"version"`
	Action      Verb      `json:"action"`
	By          string    `json:"by"`
	// Record names the Approval, GateOverride or PromotionAction.
	Record string `json:"record"`
	// Message says what was done, for people.
	Message string `json:"message"`
	// ExpiresAt is set for an override.
	ExpiresAt time.Time `json:"expiresAt,omitzero"`
	// Withdrew is true of an abort that met a waiting retry, and so leaves the earlier verdict.
	Withdrew bool `json:"-"`
}

// Retry starts a failed promotion again.
func (s *Service) Retry(ctx context.Context, request ActionRequest) (Acted, error) {
	return s.ask(ctx, request, retrying, "Retrying %s in %s.")
}

// Abort fails a promotion that has no verdict, or withdraws a retry that waits.
// What has been written stays.
func (s *Service) Abort(ctx context.Context, request ActionRequest) (Acted, error) {
	return s.ask(ctx, request, aborting, "Aborting %s in %s.")
}

// Promote sends a release on to an environment beyond its target, or to one from
// which a rollback holds it back. Gates and reviews still apply.
func (s *Service) Promote(ctx context.Context, request ActionRequest) (Acted, error) {
	return s.ask(ctx, request, promoting, "Promoting %s to %s.")
}

func (s *Service) ask(ctx context.Context, request ActionRequest, rule rule, message string) (Acted, error) {
	t, by, err := s.aim(ctx, request, rule)
	if err != nil {
		return Acted{}, err
	}
	action := &v1alpha1.PromotionAction{ObjectMeta: t.recordMeta(rule.verb), Spec: v1alpha1.PromotionActionSpec{
		Pipeline:    t.Name.Name,
		Action:      v1alpha1.Action(rule.verb),
		Bundle:      t.release.Bundle.Name,
		BundleUID:   t.release.Bundle.UID,
		Environment: t.env,
		Reason:      request.Reason,
		CreatedBy:   by,
	}}
	acted, err := s.record(ctx, t, rule.verb, by, action, fmt.Sprintf(message, t, t.env))
	switch {
	case err != nil:
	case rule.verb == VerbRetry:
		t.release.Actions = append(t.release.Actions, action)
		if block := t.retryBlock(); block != nil {
			acted.Message += " It cannot start yet: " + block.Message
		}
	case rule.verb == VerbAbort && t.awaitsRetry():
		acted.Withdrew, acted.Message = true, fmt.Sprintf("Withdrew the retry of %s in %s.", t, t.env)
	}
	return acted, err
}

// aim finds the promotion that a request means, if the rule allows the action
// there, and the caller's name.
func (s *Service) aim(ctx context.Context, request ActionRequest, rule rule) (t target, by string, err error) {
	if err := checkReason(request.Reason); err != nil {
		return t, "", err
	}
	snapshot, err := s.loadEnvironment(ctx, request.Pipeline, request.Environment)
	if err != nil {
		return t, "", err
	}
	t = target{Snapshot: snapshot, env: request.Environment, now: s.clock.Now()}
	if request.Bundle != "" {
		t.release, err = namedRelease(snapshot, request.Bundle)
	} else if t.release = rule.choose(t); t.release == nil {
		err = access.Conflict(rule.none, t.env, t.Name.Name)
	}
	if err == nil {
		err = rule.check(t)
	}
	if err == nil {
		by, err = access.UserName(ctx, s.client)
	}
	return t, by, err
}

func (s *Service) record(ctx context.Context, t target, verb Verb, by string, object client.Object, message string) (Acted, error) {
	if err := s.client.Create(ctx, object); err != nil {
		return Acted{}, fmt.Errorf("cannot %s: %w", verb, err)
	}
	if verb != VerbAbort {
		for _, rollback := range t.drops() {
			message += fmt.Sprintf(" Once it is approved or written, it replaces the rollback to %s that waits there.", rollback.Version)
		}
	}
	bundle := t.release.Bundle
	return Acted{
		Namespace: bundle.Namespace, Pipeline: t.Name.Name, Environment: t.env,
		Bundle: bundle.Name, BundleUID: bundle.UID, Version: bundle.Spec.Version(),
		Action: verb, By: by, Record: object.GetName(), Message: message,
	}, nil
}

// lacks reports whether a decision was refused to a caller who does not have its
// verb. RBAC speaks before admission, and names only the record's own kind.
func (s *Service) lacks(ctx context.Context, refusal error, verb Verb, resource string, object types.NamespacedName) bool {
	if !apierrors.IsForbidden(refusal) {
		return false
	}
	allowed, err := access.May(ctx, s.client, string(verb), resource, object)
	return err == nil && !allowed
}

func (t target) decision(by string) v1alpha1.Decision {
	return v1alpha1.Decision{Bundle: t.release.Bundle.Name, BundleUID: t.release.Bundle.UID, Environment: t.env, CreatedBy: by}
}

// recordMeta has a record deleted along with its Bundle.
func (t target) recordMeta(verb Verb) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace:       t.Name.Namespace,
		GenerateName:    fmt.Sprintf("%s-%s-%s-", t.Name.Name, verb, t.env),
		Labels:          map[string]string{v1alpha1.LabelPipeline: t.Name.Name, v1alpha1.LabelEnvironment: t.env},
		OwnerReferences: []metav1.OwnerReference{promotion.OwnedBy(t.release.Bundle, "Bundle")},
	}
}

// annotate leaves out an empty value.
func annotate(object metav1.Object, key, value string) {
	if value == "" {
		return
	}
	if object.GetAnnotations() == nil {
		object.SetAnnotations(map[string]string{})
	}
	object.GetAnnotations()[key] = value
}

func checkReason(reason string) error {
	if length := len([]rune(reason)); length > maxReason {
		return access.Invalid("the reason has %d characters, and may have %d", length, maxReason)
	}
	return nil
}
