package server

import (
	"bytes"
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/remote/forge/forges"
	"github.com/sluice-cd/sluice/internal/remote/outbound"
	"github.com/sluice-cd/sluice/internal/remote/registry"
	"github.com/sluice-cd/sluice/internal/server/ratelimit"
	"github.com/sluice-cd/sluice/internal/server/wiring"
)

// registryWebhook takes a registry's delivery as a hint that the Subscriptions whose
// secret it knows should look now. What they release depends only on what they then see.
type registryWebhook struct {
	wiring.Shared
	senders *ratelimit.Limiter
}

func (h registryWebhook) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, ok := readDelivery(w, r, h.senders)
	if !ok {
		return
	}
	subscriptions, err := h.vouchedFor(r, body)
	hint := registry.ParseHint(body)
	for _, s := range subscriptions {
		// A registry that has asked to be left alone is.
		if err == nil && hint.Concerns(s.Spec.Repositories()...) && condition.Of(s).Reason != outbound.ReasonRateLimited {
			err = askAgain(r.Context(), h.Store, s.DeepCopy())
		}
	}
	switch {
	case err != nil:
		http.Error(w, "the Kubernetes API did not answer; try again", http.StatusServiceUnavailable)
	case len(subscriptions) == 0:
		http.Error(w, "the request has the webhookSecret of no Subscription", http.StatusUnauthorized)
	default:
		// Also for a repository that nobody watches, or the registry would send it again.
		w.WriteHeader(http.StatusAccepted)
	}
}

// vouchedFor returns the Subscriptions whose secret the request has. They are the cache's own.
func (h registryWebhook) vouchedFor(r *http.Request, body []byte) (vouched []*v1alpha1.Subscription, _ error) {
	var all v1alpha1.SubscriptionList
	if err := h.Store.List(r.Context(), &all, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	verdicts := map[types.NamespacedName]bool{}
	for i := range all.Items {
		s := &all.Items[i]
		if s.Spec.SecretRef == nil {
			continue
		}
		key := types.NamespacedName{Namespace: s.Namespace, Name: s.Spec.SecretRef.Name}
		if _, asked := verdicts[key]; !asked {
			secret, err := h.Secrets.Data(r.Context(), s, key.Name)
			verdicts[key] = err == nil && knows(r, body, secret[registry.WebhookKey])
		}
		if verdicts[key] {
			vouched = append(vouched, s)
		}
	}
	return vouched, nil
}

// knows reports, in constant time, whether a request has the secret in one of the places
// where registries and forges can put it. An empty secret admits nobody.
func knows(r *http.Request, body, secret []byte) bool {
	if secret = bytes.TrimRight(secret, "\r\n"); len(secret) == 0 {
		return false
	}
	wanted := sha256.Sum256(secret)
	_, password, _ := r.BasicAuth()
	offers := []string{strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), password, r.URL.Query().Get("secret")}
	return slices.ContainsFunc(offers, func(offer string) bool {
		got := sha256.Sum256([]byte(offer))
		return subtle.ConstantTimeCompare(got[:], wanted[:]) == 1
	}) || forges.VerifyWebhook(r.Header, body, secret)
}
