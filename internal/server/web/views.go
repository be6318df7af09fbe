package web

import (
	"context"
	"net/http"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	kpsshops "github.com/sluice-cd/sluice/internal/kpssh/ops"
	"github.com/sluice-cd/sluice/internal/promotion/ops"
	tenancyops "github.com/sluice-cd/sluice/internal/tenancy/ops"
)

const onePipeline = "pipelines/{namespace}/{pipeline}"

// view is an answer to GET, with the names that its query may have.
type view struct {
	takes  []string
	answer endpoint
}

// views are by path.
var views = map[string]view{
	"pipelines": inNamespace(promotionOf, (*ops.Service).Pipelines),
	"status":    inNamespace(promotionOf, (*ops.Service).Statuses),
	"bundles":   queried((*ops.Service).Bundles),
	"steps":     queried((*ops.Service).Promotions),
	"gates":     queried((*ops.Service).Gates),
	"notices":   queried((*ops.Service).Notices),
	"clusters":  inNamespace(tenancyOf, (*tenancyops.Service).Clusters),
	"apps":      inNamespace(tenancyOf, (*tenancyops.Service).Apps),
	"hosts":     inNamespace(poolOf, (*kpsshops.Service).Hosts),
	"metrics":   atEnvironment((*ops.Service).Metrics),
	"policy":    atEnvironment((*ops.Service).Policy),
	"diff":      {[]string{"namespace", "from", "to"}, compareBundles},

	"environments/{environment}":         ofEnvironment((*ops.Service).Across),
	"environments/{environment}/changes": ofEnvironment((*ops.Service).Changes),

	onePipeline:                {nil, pipelineStatus},
	onePipeline + "/explain":   ofPipeline((*ops.Service).Explain),
	onePipeline + "/history":   ofPipeline((*ops.Service).History),
	onePipeline + "/promotion": {[]string{"environment", "bundle"}, onePromotion},
	onePipeline + "/diff":      {[]string{"from", "to"}, compareEnvironments},
	onePipeline + "/simulate":  {[]string{"environment", "bundle", "image", "chart", "label", "at", "soak"}, simulate},
}

func promotionOf(who *caller) *ops.Service      { return who.Service }
func tenancyOf(who *caller) *tenancyops.Service { return who.tenancy }
func poolOf(who *caller) *kpsshops.Service      { return who.pool }

func inNamespace[S, T any](service func(*caller) S, list func(S, context.Context, string) (T, error)) view {
	return view{[]string{"namespace"}, func(ctx context.Context, who *caller, r *http.Request) (any, error) {
		return list(service(who), ctx, r.URL.Query().Get("namespace"))
	}}
}

func queried[T any](list func(*ops.Service, context.Context, ops.Query) (T, error)) view {
	return view{[]string{"namespace", "name"}, func(ctx context.Context, who *caller, r *http.Request) (any, error) {
		query, err := queryOf(r)
		if err != nil {
			return nil, err
		}
		return list(who.Service, ctx, query)
	}}
}

func atEnvironment[T any](list func(*ops.Service, context.Context, ops.Query, string) (T, error)) view {
	return view{[]string{"namespace", "name", "environment"}, func(ctx context.Context, who *caller, r *http.Request) (any, error) {
		query, err := queryOf(r)
		if err != nil {
			return nil, err
		}
		return list(who.Service, ctx, query, r.URL.Query().Get("environment"))
	}}
}

func ofEnvironment[T any](list func(*ops.Service, context.Context, string, string) (T, error)) view {
	return view{[]string{"namespace"}, func(ctx context.Context, who *caller, r *http.Request) (any, error) {
		return list(who.Service, ctx, r.URL.Query().Get("namespace"), r.PathValue("environment"))
	}}
}

func queryOf(r *http.Request) (ops.Query, error) {
	query := ops.Query{Namespace: r.URL.Query().Get("namespace"), Name: r.URL.Query().Get("name")}
	if query.Name != "" && query.Namespace == "" {
		return query, refusal(http.StatusBadRequest, "a name belongs to one namespace: give namespace too")
	}
	return query, nil
}

func ofPipeline[T any](get func(*ops.Service, context.Context, types.NamespacedName, string) (T, error)) view {
	return view{[]string{"environment"}, func(ctx context.Context, who *caller, r *http.Request) (any, error) {
		return get(who.Service, ctx, pipelineOf(r), r.URL.Query().Get("environment"))
	}}
}

func pipelineStatus(ctx context.Context, who *caller, r *http.Request) (any, error) {
	return who.Status(ctx, pipelineOf(r))
}

func onePromotion(ctx context.Context, who *caller, r *http.Request) (any, error) {
	return who.Promotion(ctx, pipelineOf(r), r.URL.Query().Get("environment"), r.URL.Query().Get("bundle"))
}

func compareEnvironments(ctx context.Context, who *caller, r *http.Request) (any, error) {
	from, to := r.URL.Query().Get("from"), r.URL.Query().Get("to")
	if from == "" || to == "" {
		return nil, refusal(http.StatusBadRequest, "give two environments, as from and to")
	}
	return who.CompareEnvironments(ctx, pipelineOf(r), from, to)
}

func compareBundles(ctx context.Context, who *caller, r *http.Request) (any, error) {
	query := r.URL.Query()
	namespace, from, to := query.Get("namespace"), query.Get("from"), query.Get("to")
	if namespace == "" || from == "" || to == "" {
		return nil, refusal(http.StatusBadRequest, "give a namespace, and two of its Bundles as from and to")
	}
	return who.CompareBundles(ctx, namespace, from, to)
}

func simulate(ctx context.Context, who *caller, r *http.Request) (_ any, err error) {
	query := r.URL.Query()
	trial := ops.Trial{Environment: query.Get("environment"), Bundle: query.Get("bundle"), Labels: map[string]string{}, At: who.clock.Now().Truncate(time.Second)}
	if trial.Bundle != "" && query.Has("image") {
		return nil, refusal(http.StatusBadRequest, "give bundle or image, not both")
	}
	if trial.Bundle != "" && query.Has("chart") {
		return nil, refusal(http.StatusBadRequest, "give bundle or chart, not both")
	}
	if trial.Charts, err = ops.ParseCharts(query["chart"]); err != nil {
		return nil, err
	}
	if trial.Images, err = ops.ParseImages(query["image"]); err != nil {
		return nil, err
	}
	for _, label := range query["label"] {
		key, value, ok := strings.Cut(label, "=")
		if !ok {
			return nil, refusal(http.StatusBadRequest, "label is %.40q, and must be KEY=VALUE", label)
		}
		trial.Labels[key] = value
	}
	if at := query.Get("at"); at != "" {
		if trial.At, err = time.Parse(time.RFC3339, at); err != nil {
			return nil, refusal(http.StatusBadRequest, "at is %.40q, and must be a time such as 2030-01-05T09:00:00Z", at)
		}
	}
	if text := query.Get("soak"); text != "" {
		soak, err := time.ParseDuration(text)
		if err != nil || soak < 0 {
			return nil, refusal(http.StatusBadRequest, "soak is %.40q, and must be a length of time such as 30m or 2h", text)
		}
		trial.Soak = &soak
	}
	return who.Simulate(ctx, pipelineOf(r), trial)
}
