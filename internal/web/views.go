package web

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/sluice-cd/sluice/internal/ops"
)

const onePipeline = "pipelines/{namespace}/{pipeline}"

// views are what the API answers to GET, by path.
var views = map[string]endpoint{
	"pipelines": inNamespace((*ops.Service).Pipelines),
	"status":    inNamespace((*ops.Service).Statuses),
	"bundles":   queried((*ops.Service).Bundles),
	"steps":     queried((*ops.Service).Promotions),
	"gates":     queried((*ops.Service).Gates),
	"clusters":  inNamespace((*ops.Service).Clusters),
	"apps":      inNamespace((*ops.Service).Apps),
	"hosts":     inNamespace((*ops.Service).Hosts),
	"metrics":   atEnvironment((*ops.Service).Metrics),
	"policy":    atEnvironment((*ops.Service).Policy),
	"diff":      compareBundles,

	onePipeline + "/simulate": simulate,
	onePipeline + "/diff": func(ctx context.Context, who *caller, r *http.Request) (any, error) {
		from, to := r.URL.Query().Get("from"), r.URL.Query().Get("to")
		if from == "" || to == "" {
			return nil, refusal(http.StatusBadRequest, "give two environments, as from and to")
		}
		return who.CompareEnvironments(ctx, pipelineOf(r), from, to)
	},
	onePipeline: func(ctx context.Context, who *caller, r *http.Request) (any, error) {
		return who.Status(ctx, pipelineOf(r))
	},
	onePipeline + "/explain": func(ctx context.Context, who *caller, r *http.Request) (any, error) {
		return who.Explain(ctx, pipelineOf(r), r.URL.Query().Get("environment"))
	},
	onePipeline + "/history": func(ctx context.Context, who *caller, r *http.Request) (any, error) {
		return who.History(ctx, pipelineOf(r), r.URL.Query().Get("environment"))
	},
	onePipeline + "/promotion": func(ctx context.Context, who *caller, r *http.Request) (any, error) {
		return who.Promotion(ctx, pipelineOf(r), r.URL.Query().Get("environment"), r.URL.Query().Get("bundle"))
	},
}

func inNamespace[T any](list func(*ops.Service, context.Context, string) (T, error)) endpoint {
	return func(ctx context.Context, who *caller, r *http.Request) (any, error) {
		return list(who.Service, ctx, r.URL.Query().Get("namespace"))
	}
}

func queried[T any](list func(*ops.Service, context.Context, ops.Query) (T, error)) endpoint {
	return func(ctx context.Context, who *caller, r *http.Request) (any, error) {
		query := ops.Query{Namespace: r.URL.Query().Get("namespace"), Name: r.URL.Query().Get("name")}
		if query.Name != "" && query.Namespace == "" {
			return nil, refusal(http.StatusBadRequest, "a name belongs to one namespace: give namespace too")
		}
		return list(who.Service, ctx, query)
	}
}

func atEnvironment[T any](list func(*ops.Service, context.Context, ops.Query, string) (T, error)) endpoint {
	return func(ctx context.Context, who *caller, r *http.Request) (any, error) {
		return queried(func(s *ops.Service, ctx context.Context, query ops.Query) (T, error) {
			return list(s, ctx, query, r.URL.Query().Get("environment"))
		})(ctx, who, r)
	}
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
	trial := ops.Trial{Environment: query.Get("environment"), Bundle: query.Get("bundle"), Labels: map[string]string{}, At: who.clock.Now()}
	if trial.Images, err = ops.ParseImages(query["image"]); err != nil {
		return nil, err
	}
	for _, label := range query["label"] {
		key, value, _ := strings.Cut(label, "=")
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
