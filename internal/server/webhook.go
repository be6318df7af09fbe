package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/remote/forge/forges"
	"github.com/sluice-cd/sluice/internal/remote/giturl"
	"github.com/sluice-cd/sluice/internal/server/ratelimit"
	"github.com/sluice-cd/sluice/internal/server/web"
	"github.com/sluice-cd/sluice/internal/server/wiring"
)

// webhook takes a forge's delivery as a hint to read pull requests again. Nothing
// in the body is believed, and the hint goes through the API, so any replica may
// receive it.
type webhook struct {
	wiring.Shared
	senders *ratelimit.Limiter
}

// readDelivery returns a webhook's body, or false if it has refused the request.
func readDelivery(w http.ResponseWriter, r *http.Request, senders *ratelimit.Limiter) ([]byte, bool) {
	if !senders.Allow(ratelimit.Address(r)) {
		w.Header().Set("Retry-After", "1")
		http.Error(w, "too many deliveries; wait a moment and try again", http.StatusTooManyRequests)
		return nil, false
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, web.MaxBody))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		http.Error(w, "the body is over 1 MiB", http.StatusRequestEntityTooLarge)
	} else if err != nil {
		http.Error(w, "the body cannot be read", http.StatusBadRequest)
	}
	return body, err == nil
}

// askAgain has an object's controller read its outside state now.
func askAgain(ctx context.Context, c client.Client, object client.Object) error {
	patch := fmt.Sprintf(`{"metadata": {"annotations": {%q: %q}}}`, v1alpha1.AnnotationRefresh, time.Now().Format(time.RFC3339Nano))
	return client.IgnoreNotFound(c.Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(patch))))
}

func (h webhook) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, ok := readDelivery(w, r, h.senders)
	if !ok {
		return
	}
	// A body that names no repository has no secret that could vouch for it.
	hint, _ := forges.ParseWebhook(r.Header, body)
	pipelines, err := h.vouchedFor(r.Context(), hint, r.Header, body)
	for i := 0; err == nil && i < len(pipelines); i++ {
		err = h.refresh(r.Context(), pipelines[i], hint.Number)
	}
	switch {
	case err != nil:
		http.Error(w, "the Kubernetes API did not answer; try again", http.StatusServiceUnavailable)
	case len(pipelines) == 0:
		// The answer is the same whether or not Sluice knows the repository.
		http.Error(w, "the signature matches the webhookSecret of no Pipeline of this repository", http.StatusUnauthorized)
	default:
		w.WriteHeader(http.StatusAccepted)
	}
}

// vouchedFor returns the repository's Pipelines whose secret signed the delivery.
func (h webhook) vouchedFor(ctx context.Context, hint forges.Hint, header http.Header, body []byte) ([]*v1alpha1.Pipeline, error) {
	var all v1alpha1.PipelineList
	if err := h.Store.List(ctx, &all, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	var pipelines []*v1alpha1.Pipeline
	for i := range all.Items {
		pipeline := &all.Items[i]
		ref := pipeline.Spec.Git.SecretRef
		if ref == nil || !slices.Contains(hint.Repositories, giturl.Parse(pipeline.Spec.Git.URL).Repository()) {
			continue
		}
		if secret, err := h.Secrets.Data(ctx, pipeline, ref.Name); err == nil && forges.VerifyWebhook(header, body, secret["webhookSecret"]) {
			pipelines = append(pipelines, pipeline)
		}
	}
	return pipelines, nil
}

// refresh marks a Pipeline's pull request of that number, or with zero all that are open.
func (h webhook) refresh(ctx context.Context, pipeline *v1alpha1.Pipeline, number int64) error {
	var list v1alpha1.PRStatusList
	if err := h.Store.List(ctx, &list, client.InNamespace(pipeline.Namespace)); err != nil {
		return err
	}
	for _, pr := range list.Items {
		if pr.Spec.Pipeline != pipeline.Name || pr.Status.Merged || pr.Status.Closed || number != 0 && number != pr.Spec.Number {
			continue
		}
		if err := askAgain(ctx, h.Store, &pr); err != nil {
			return err
		}
	}
	return nil
}
