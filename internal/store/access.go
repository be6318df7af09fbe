package store

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

// Optional is [Secrets.Data] for a reference that may be nil, which gives no data.
func (s *Secrets) Optional(ctx context.Context, referrer metav1.Object, ref *v1alpha1.LocalReference) (map[string][]byte, error) {
	if ref == nil {
		return nil, nil
	}
	return s.Data(ctx, referrer, ref.Name)
}

// IsSecretNotFound reports whether err is a [SecretNotFoundError].
func IsSecretNotFound(err error) bool {
	_, ok := errors.AsType[*SecretNotFoundError](err)
	return ok
}

// Revision changes when an object is replaced or edited, or the data of its
// Secret changes. It is for comparing in memory, and must not be shown.
func Revision(object metav1.Object, secret map[string][]byte) [sha256.Size]byte {
	return sha256.Sum256(fmt.Appendf(nil, "%s %d %q", object.GetUID(), object.GetGeneration(), secret))
}
