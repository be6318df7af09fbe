package web

import (
	"context"
	"net/http"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion/ops"
)

// request is what an action is asked with, in JSON or by a form.
type request struct {
	Pipeline    types.NamespacedName `json:"-"`
	Environment string               `json:"environment"`
	Bundle      string               `json:"bundle"`
	Reason      string               `json:"reason"`
	// To and Undoes are a rollback's.
	To     string `json:"to"`
	Undoes string `json:"-"`
	// Gate and For are an override's.
	Gate string `json:"gate"`
	For  string `json:"for"`
	// Images are a new release's images and charts, apart by white space.
	Images string `json:"-"`
	// Shown is the tested set that the form showed.
	Shown string `json:"-"`
}

// action is something that a person can do to a Pipeline.
type action struct {
	label string
	needs need
	// status is the API's answer, or zero if only the UI has the action.
	status int
	// drastic actions are shown as such.
	drastic bool
	do      func(context.Context, *ops.Service, request) (any, error)
}

// need is the verb and resource that the API server will ask for, and a role that has them.
type need struct{ verb, resource, role string }

var (
	createActions  = need{"create", "promotionactions", "sluice-editor"}
	createBundles  = need{"create", "bundles", "sluice-releaser"}
	patchPipelines = need{"patch", "pipelines", "sluice-editor"}
)

var actions = map[string]action{
	"approve":  {"Approve", need{"approve", "pipelines", "sluice-approver"}, http.StatusCreated, false, onRelease((*ops.Service).Approve)},
	"promote":  {"Promote", createActions, http.StatusCreated, false, onRelease((*ops.Service).Promote)},
	"retry":    {"Retry", createActions, http.StatusCreated, false, onRelease((*ops.Service).Retry)},
	"abort":    {"Abort", createActions, http.StatusCreated, true, onRelease((*ops.Service).Abort)},
	"override": {"Override", need{"create", "gateoverrides", "sluice-overrider"}, http.StatusCreated, true, override},
	"rollback": {"Roll back", createBundles, http.StatusCreated, true, rollback},
	"forward":  {"Roll forward", createBundles, 0, false, rollback},
	"pause":    {"Pause", patchPipelines, http.StatusOK, false, setPaused(true)},
	"resume":   {"Resume", patchPipelines, http.StatusOK, false, setPaused(false)},
	"onward":   {"Release onward", createBundles, 0, false, releaseOnward},
	"release":  {"Release", createBundles, 0, false, release},
}

func onRelease(act func(*ops.Service, context.Context, ops.ActionRequest) (ops.Acted, error)) func(context.Context, *ops.Service, request) (any, error) {
	return func(ctx context.Context, s *ops.Service, r request) (any, error) {
		if r.To+r.Gate+r.For != "" {
			return nil, takesOnly("environment, bundle and reason")
		}
		return act(s, ctx, ops.ActionRequest{Pipeline: r.Pipeline, Environment: r.Environment, Bundle: r.Bundle, Reason: r.Reason})
	}
}

func override(ctx context.Context, s *ops.Service, r request) (any, error) {
	if r.To != "" {
		return nil, takesOnly("environment, bundle, gate, reason and for")
	}
	length, err := time.ParseDuration(r.For)
	if r.For != "" && (err != nil || length <= 0) {
		return nil, refusal(http.StatusBadRequest, "for is %.40q, and must be a length of time such as 30m or 2h", r.For)
	}
	return s.Override(ctx, ops.OverrideRequest{Pipeline: r.Pipeline, Environment: r.Environment, Bundle: r.Bundle, Gate: r.Gate, Reason: r.Reason, For: length})
}

func rollback(ctx context.Context, s *ops.Service, r request) (any, error) {
	if r.Bundle+r.Gate+r.For != "" {
		return nil, takesOnly("environment, to and reason")
	}
	return s.Rollback(ctx, ops.RollbackRequest{Pipeline: r.Pipeline, Environment: r.Environment, To: r.To, Undoes: r.Undoes, Reason: r.Reason})
}

func setPaused(paused bool) func(context.Context, *ops.Service, request) (any, error) {
	return func(ctx context.Context, s *ops.Service, r request) (any, error) {
		if r != (request{Pipeline: r.Pipeline}) {
			return nil, refusal(http.StatusBadRequest, "this action takes no fields: it is for the whole Pipeline")
		}
		return s.SetPaused(ctx, r.Pipeline, paused)
	}
}

func release(ctx context.Context, s *ops.Service, r request) (any, error) {
	spec, err := ops.ParseArtifacts(strings.Fields(r.Images))
	if err != nil {
		return nil, err
	}
	spec.Pipeline, spec.Intent = r.Pipeline.Name, v1alpha1.Intent{TargetEnvironment: r.Environment}
	return s.CreateBundle(ctx, ops.BundleRequest{Namespace: r.Pipeline.Namespace, Spec: spec})
}

func releaseOnward(ctx context.Context, s *ops.Service, r request) (any, error) {
	if r.Environment == "" {
		return nil, refusal(http.StatusBadRequest, "no environment is named")
	}
	spec := v1alpha1.BundleSpec{Pipeline: r.Pipeline.Name, Intent: v1alpha1.Intent{StartAfter: r.Environment}}
	return s.CreateBundle(ctx, ops.BundleRequest{Namespace: r.Pipeline.Namespace, Spec: spec, Shown: r.Shown})
}

// takesOnly refuses a field that would be ignored.
func takesOnly(fields string) error {
	return refusal(http.StatusBadRequest, "this action takes only %s", fields)
}

func (a action) endpoint(ctx context.Context, who *caller, r *http.Request) (any, error) {
	asked := request{Pipeline: pipelineOf(r)}
	if err := decode(r, &asked); err != nil {
		return nil, err
	}
	return a.do(ctx, who.Service, asked)
}
