package kube

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// maxReason caps the API server's text, which can quote a whole object.
const maxReason = 1024

// InvalidError reports an object that will not be accepted as it is: it is
// invalid, changes an immutable field, is denied by admission, or is another
// owner's. It never holds a Secret's values.
type InvalidError struct {
	Object Ref
	Reason string
}

// Error names the object and the reason.
func (e *InvalidError) Error() string {
	return e.Object.String() + ": " + e.Reason
}

// UnknownKindError reports a kind that the cluster does not serve now. The same
// call works once its CustomResourceDefinition is installed.
type UnknownKindError struct {
	APIVersion, Kind string
}

// Error names the kind.
func (e *UnknownKindError) Error() string {
	return fmt.Sprintf("the cluster does not serve %s in %s; check the spelling, or install its CustomResourceDefinition", e.Kind, e.APIVersion)
}

func unknownKind(kind schema.GroupVersionKind) *UnknownKindError {
	return &UnknownKindError{kind.GroupVersion().String(), kind.Kind}
}

// DeletingError reports an object that can be applied once its deletion has ended.
type DeletingError struct{ Object Ref }

// Error names the object.
func (e *DeletingError) Error() string {
	return e.Object.String() + " is being deleted, and can be applied once it has gone"
}

// denial is a 403 whose cause, RBAC or admission, is not known yet.
type denial struct{ InvalidError }

// classify sorts the failure of a request by the caller's next move.
func classify(ref Ref, err error) error {
	return classifyAs(ref, err, ref.identity().kind == secretKind)
}

func classifyAs(ref Ref, err error, secret bool) error {
	failure, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		return fmt.Errorf("%s: %w", ref, err)
	}
	status := failure.Status()
	invalid := InvalidError{ref, reasonFor(status, secret)}
	switch {
	case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		return fmt.Errorf("%s: its namespace is being deleted", ref)
	case status.Code == http.StatusForbidden:
		return &denial{invalid}
	case status.Code == http.StatusBadRequest, status.Code == http.StatusUnprocessableEntity,
		status.Code == http.StatusRequestEntityTooLarge, missesSchema(status):
		return &invalid
	default:
		return errors.New(invalid.Error())
	}
}

// missesSchema recognises an unknown field, a wrong type or a repeated list key.
// Server-side apply reports those as a bare 500, as it does a fault in storage,
// so only the text tells them apart. Were it to change they would be retried.
func missesSchema(status metav1.Status) bool {
	return status.Code == http.StatusInternalServerError && strings.HasPrefix(status.Message, "failed to create typed patch object")
}

func reasonFor(status metav1.Status, secret bool) string {
	if secret && status.Code != http.StatusNotFound {
		return withoutValues(status)
	}
	if len(status.Message) > maxReason {
		return strings.ToValidUTF8(status.Message[:maxReason], "") + "…"
	}
	return status.Message
}

// withoutValues keeps the fields at fault and none of the text, in which
// validation and admission can quote a value in any encoding.
func withoutValues(status metav1.Status) string {
	var fields []string
	if status.Details != nil {
		for _, cause := range status.Details.Causes {
			if cause.Field != "" {
				fields = append(fields, fmt.Sprintf("%s (%s)", cause.Field, cause.Type))
			}
		}
	}
	reason := fmt.Sprintf("the API server answered %d %s", status.Code, http.StatusText(int(status.Code)))
	if missesSchema(status) {
		reason = "a field is unknown or has the wrong type"
	}
	if slices.Sort(fields); len(fields) > 0 {
		reason += " for " + strings.Join(fields, ", ")
	}
	return reason + "; the details could quote a secret, so see them with kubectl apply --server-side --dry-run=server"
}
