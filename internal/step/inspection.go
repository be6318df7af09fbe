package step

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/health"
	"github.com/sluice-cd/sluice/internal/kube"
	"github.com/sluice-cd/sluice/internal/manifest/image"
)

// apiVersions are those of the kinds that health.resource may name.
var apiVersions = map[string]string{
	"Deployment":    "apps/v1",
	"StatefulSet":   "apps/v1",
	"DaemonSet":     "apps/v1",
	"Application":   "argoproj.io/v1alpha1",
	"Rollout":       "argoproj.io/v1alpha1",
	"Kustomization": "kustomize.toolkit.fluxcd.io/v1",
	"HelmRelease":   "helm.toolkit.fluxcd.io/v2",
	"Canary":        "flagger.app/v1beta1",
}

// inspection is one look at an environment's health. Whatever it reads is
// watched from then on.
type inspection struct {
	*pass
	on      *kube.Cluster
	release []image.Ref
	baking  bool
	// sizes has each workload's size when it was last healthy.
	sizes map[string]int32
	// changes are what a config release does to the rendered objects.
	changes []objectChange
}

// inspect judges the release, and brings sizes up to date. The verdict is Unknown
// exactly when there is an error.
func (p *pass) inspect(ctx context.Context, sizes map[string]int32, baking bool) (health.Verdict, error) {
	in := &inspection{pass: p, release: imageRefs(p.Status.Images), baking: baking, sizes: sizes}
	verdict, err := in.run(ctx)
	if err == nil && verdict.State == health.Unknown {
		err = errors.New(verdict.Message)
	}
	if err != nil {
		return health.Verdict{State: health.Unknown}, err
	}
	return verdict, nil
}

func (in *inspection) run(ctx context.Context) (verdict health.Verdict, err error) {
	if in.env.HealthType() == v1alpha1.HealthNone {
		return health.Verdict{State: health.Healthy, Message: "health is not checked"}, nil
	}
	if in.on, err = in.healthCluster(ctx); err != nil {
		return verdict, err
	}
	// An engine that reports its commit proves a config release by itself.
	switch in.target().Kind {
	case "Application":
		return in.each(ctx, in.checkApplication)
	case "Kustomization":
		return in.each(ctx, in.checkKustomization)
	}

	// The configuration is read first, so that no status is older than it.
	config, caveat, err := in.checkConfig(ctx)
	if err != nil || config.State != health.Healthy {
		return config, err
	}
	if verdict, err = in.checkRollout(ctx); verdict.State == health.Healthy && caveat != "" {
		verdict.Message += "; " + caveat
	}
	return verdict, err
}

func (in *inspection) checkRollout(ctx context.Context) (health.Verdict, error) {
	switch kind := in.target().Kind; {
	case kind == "HelmRelease":
		return in.each(ctx, in.checkHelmRelease)
	case kind == "Rollout":
		return in.each(ctx, in.checkArgoRollout)
	case kind == "Canary":
		return in.each(ctx, in.checkCanary)
	case checksRendered(in.env):
		return in.checkRendered(ctx)
	default:
		return in.checkSelected(ctx)
	}
}

// healthCluster returns the cluster in health.cluster, or else the placement.
func (p *pass) healthCluster(ctx context.Context) (*kube.Cluster, error) {
	ref := p.env.Health.Kubeconfig()
	if ref == nil {
		return p.cluster(ctx)
	}
	data, err := p.Secrets.Data(ctx, p.Pipeline, ref.Name)
	if err != nil {
		return nil, fmt.Errorf("health.cluster: %w", err)
	}
	keys := []string{"kubeconfig", "value", "value.yaml"}
	if ref.Key != "" {
		keys = []string{ref.Key}
	}
	err = &kube.KubeconfigError{Reason: "there is no key " + strings.Join(keys, " or ")}
	for _, key := range keys {
		if kubeconfig, ok := data[key]; ok {
			var cluster *kube.Cluster
			if cluster, err = p.Clusters.FromKubeconfig(kubeconfig, p.Outbound); err == nil {
				return cluster, nil
			}
			break
		}
	}
	return nil, fmt.Errorf("health.cluster: Secret %q: %w", ref.Name, err)
}

// target selects the objects that the environment names, with the defaults of
// its health type.
func (in *inspection) target() kube.Query {
	usual := kube.Query{Kind: "Deployment", Namespace: in.namespace(), Name: in.Pipeline.Name}
	switch perEnvironment := in.Pipeline.Name + "-" + in.env.Name; in.env.HealthType() {
	case v1alpha1.HealthArgoCD:
		usual = kube.Query{Kind: "Application", Namespace: "argocd", Name: perEnvironment}
	case v1alpha1.HealthFlux:
		usual = kube.Query{Kind: "Kustomization", Namespace: "flux-system", Name: perEnvironment}
	case v1alpha1.HealthArgoRollouts:
		usual.Kind = "Rollout"
	case v1alpha1.HealthFlagger:
		usual.Kind = "Canary"
	}
	named := in.env.HealthTarget()
	query := kube.Query{
		Kind:          cmp.Or(named.Kind, usual.Kind),
		Namespace:     cmp.Or(named.Namespace, usual.Namespace),
		LabelSelector: labels.Set(in.env.Health.LabelSelector).String(),
		Name:          named.Name,
	}
	if query.LabelSelector == "" {
		query.Name = cmp.Or(named.Name, usual.Name)
	}
	query.APIVersion = apiVersions[query.Kind]
	return query
}

func (in *inspection) observe(ctx context.Context, query kube.Query) ([]*unstructured.Unstructured, error) {
	return in.on.Observe(ctx, in.owner(), query, in.Driver.Wake)
}

// each applies a check to every object that the environment names.
func (in *inspection) each(ctx context.Context, check func(context.Context, *unstructured.Unstructured) (health.Verdict, error)) (health.Verdict, error) {
	return in.judge(ctx, in.target(), func(live *unstructured.Unstructured) (health.Verdict, error) { return check(ctx, live) })
}

// judge applies a check to every object that matches, and waits if none does.
func (in *inspection) judge(ctx context.Context, query kube.Query, check func(*unstructured.Unstructured) (health.Verdict, error)) (health.Verdict, error) {
	objects, err := in.observe(ctx, query)
	if err != nil || len(objects) == 0 {
		return absent(query), err
	}
	verdicts := make([]health.Verdict, len(objects))
	for i, live := range objects {
		if verdicts[i], err = check(live); err != nil {
			return verdicts[i], err
		}
	}
	return health.Combine(verdicts), nil
}

func absent(q kube.Query) health.Verdict {
	if q.Name == "" {
		return health.Verdict{State: health.Waiting, Message: fmt.Sprintf("no %s in namespace %s has the labels %s", q.Kind, q.Namespace, q.LabelSelector)}
	}
	return health.Verdict{State: health.Waiting, Message: kube.Ref{Kind: q.Kind, Namespace: q.Namespace, Name: q.Name}.String() + " does not exist"}
}
