package step

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/sluice-cd/sluice/internal/health"
	"github.com/sluice-cd/sluice/internal/kube"
	"github.com/sluice-cd/sluice/internal/manifest/image"
	"github.com/sluice-cd/sluice/internal/manifest/render"
)

func (in *inspection) checkApplication(ctx context.Context, app *unstructured.Unstructured) (health.Verdict, error) {
	verdict, err := in.atOurCommit(ctx, func(release health.Release) health.Verdict { return health.Application(app, release) })
	if err != nil {
		return verdict, err
	}
	// A step has no message until its first pass has ended.
	if verdict.State == health.Waiting && !verdict.Routine && !in.baking && in.record.Message == "" {
		in.refresh(ctx, app)
	}
	if in.env.Bake == nil || !arrived(verdict) {
		return verdict, nil
	}
	// Argo CD says Progressing of a scale-up and of crashing pods alike.
	workloads, err := in.checkMembers(ctx, queriesFor(health.ApplicationMembers(app)), false)
	return both(verdict, workloads.verdicts...), err
}

// refresh asks Argo CD to look at Git now. It only saves the wait for the next
// poll, so a tenant without the right to patch loses nothing else.
func (in *inspection) refresh(ctx context.Context, app *unstructured.Unstructured) {
	client, err := dynamic.NewForConfig(in.on.RESTConfig())
	if err != nil {
		return
	}
	const patch = `{"metadata":{"annotations":{"argocd.argoproj.io/refresh":"normal"}}}`
	applications := client.Resource(app.GroupVersionKind().GroupVersion().WithResource("applications")).Namespace(app.GetNamespace())
	_, _ = applications.Patch(ctx, app.GetName(), types.MergePatchType, []byte(patch), metav1.PatchOptions{FieldManager: "sluice"})
}

func (in *inspection) checkKustomization(ctx context.Context, live *unstructured.Unstructured) (health.Verdict, error) {
	verdict, err := in.atOurCommit(ctx, func(release health.Release) health.Verdict { return health.Kustomization(live, release) })
	if err != nil || !arrived(verdict) {
		return verdict, err
	}
	managed := health.ManagedBy(live)
	queries := queriesFor(managed.Members)
	switch {
	case managed.Awaited && (managed.Remote || len(queries) == 0):
		return verdict, nil
	case managed.Remote:
		return verdict, fmt.Errorf("%s applies to another cluster and does not wait for it, so Ready only means applied; set its spec.wait", health.Name(live))
	case len(queries) == 0:
		rendered, err := in.checkRendered(ctx)
		return both(verdict, rendered), err
	}
	// Even a Kustomization that waits looks only once an interval.
	workloads, err := in.checkMembers(ctx, queries, !managed.Awaited)
	if found, related := health.Runs(in.release, workloads.images); related && !found {
		return in.lacksRelease(live), err
	}
	return both(verdict, workloads.verdicts...), err
}

func (in *inspection) checkHelmRelease(ctx context.Context, live *unstructured.Unstructured) (health.Verdict, error) {
	inValues := health.InValues(live, in.release)
	verdict := health.HelmRelease(live)
	if inValues && !arrived(verdict) {
		return verdict, nil
	}
	workloads, err := in.checkMembers(ctx, helmQueries(live), !inValues)
	if found, related := health.Runs(in.release, workloads.images); !found && (!inValues || related && verdict.State == health.Healthy) {
		return in.lacksRelease(live), err
	}
	return both(verdict, workloads.verdicts...), err
}

// helmQueries select a HelmRelease's workloads, unless they are in another cluster.
func helmQueries(live *unstructured.Unstructured) []kube.Query {
	managed := health.ManagedBy(live)
	if managed.Remote {
		return nil
	}
	if len(managed.Members) > 0 {
		return queriesFor(managed.Members)
	}
	origin := labels.Set{"helm.toolkit.fluxcd.io/name": live.GetName(), "helm.toolkit.fluxcd.io/namespace": live.GetNamespace()}
	var queries []kube.Query
	for _, kind := range []string{"Deployment", "StatefulSet", "DaemonSet"} {
		queries = append(queries, kube.Query{APIVersion: apiVersions[kind], Kind: kind, Namespace: managed.Namespace, LabelSelector: origin.String()})
	}
	return queries
}

func (in *inspection) lacksRelease(engine *unstructured.Unstructured) health.Verdict {
	return health.Verdict{State: health.Waiting, Message: fmt.Sprintf("%s has no workload that asks for %s", health.Name(engine), health.Describe(in.release))}
}

// members is the state of what an engine manages.
type members struct {
	verdicts []health.Verdict
	// images are those that the workloads ask for.
	images []image.Ref
}

// checkMembers judges the rollouts alone, since one engine's object may hold
// several environments at different releases. Unless they are needed, those that
// the tenant may not read are left to the engine.
func (in *inspection) checkMembers(ctx context.Context, queries []kube.Query, needed bool) (members, error) {
	var all members
	for _, query := range queries {
		objects, err := in.observe(ctx, query)
		switch {
		case is[*kube.ForbiddenError](err) && !needed:
			continue
		case err != nil:
			return all, err
		case len(objects) == 0 && query.Name != "":
			all.verdicts = append(all.verdicts, absent(query))
		}
		for _, live := range objects {
			verdict, err := in.checkMember(ctx, live)
			if err != nil {
				return all, err
			}
			all.verdicts, all.images = append(all.verdicts, verdict), append(all.images, render.Images(live)...)
		}
	}
	return all, nil
}

func (in *inspection) checkMember(ctx context.Context, live *unstructured.Unstructured) (health.Verdict, error) {
	switch live.GetKind() {
	case "HelmRelease":
		return health.HelmRelease(live), nil
	case "Rollout":
		return in.rollout(ctx, live, func(*unstructured.Unstructured) []image.Ref { return nil })
	default:
		return in.workload(live, nil), nil
	}
}

// queriesFor selects the members that roll something out.
func queriesFor(managed []health.Member) []kube.Query {
	delegates := []schema.GroupKind{{Group: "helm.toolkit.fluxcd.io", Kind: "HelmRelease"}, {Group: "argoproj.io", Kind: "Rollout"}}
	var queries []kube.Query
	for _, m := range managed {
		if kind := (schema.GroupKind{Group: m.Group, Kind: m.Kind}); health.IsWorkload(kind) || slices.Contains(delegates, kind) {
			queries = append(queries, kube.Query{APIVersion: m.Group + "/" + m.Version, Kind: m.Kind, Namespace: m.Namespace, Name: m.Name})
		}
	}
	return queries
}

// arrived reports whether an engine has delivered the release and has no complaint.
func arrived(v health.Verdict) bool { return v.State == health.Healthy || v.Routine }

// both returns the verdict on an engine's object together with those on its
// workloads. When all is well, the engine's message says enough.
func both(engine health.Verdict, workloads ...health.Verdict) health.Verdict {
	if all := health.Combine(append(workloads, engine)); all.State != health.Healthy {
		return all
	}
	return engine
}
