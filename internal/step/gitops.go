package step

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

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
	const patch = `{"metadata":{"annotations":{"argocd.argoproj.io/refresh":"normal"}}}`
	_ = in.on.Patch(ctx, kube.RefOf(app), []byte(patch))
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
	if lacking := workloads.behind(in.release); len(lacking) > 0 {
		return lacks(live, lacking), err
	}
	return both(verdict, workloads.verdicts...), err
}

func (in *inspection) checkHelmRelease(ctx context.Context, live *unstructured.Unstructured) (health.Verdict, error) {
	if values, err := in.checkValues(ctx, live); err != nil || values.State != health.Healthy {
		return values, err
	}
	inValues := health.InValues(live, in.release)
	verdict := health.HelmRelease(live)
	if inValues && !arrived(verdict) {
		return verdict, nil
	}
	workloads, err := in.checkMembers(ctx, helmQueries(live), !inValues)
	var lacking []image.Ref
	if !inValues {
		lacking = health.Lacking(in.release, workloads.images)
	} else if verdict.State == health.Healthy {
		lacking = workloads.behind(in.release)
	}
	if len(lacking) > 0 {
		return lacks(live, lacking), err
	}
	return both(unattributed(verdict), workloads.verdicts...), err
}

// unattributed turns into a wait the failure of a HelmRelease whose values do not name
// the release. After a remediation its workloads are those that a rollback asks for,
// while the failure is still that of the release to be undone.
func unattributed(v health.Verdict) health.Verdict {
	if v.State == health.Failed {
		v.State, v.Message = health.Waiting, v.Message+"; that may be another release's failure"
	}
	return v
}

// checkValues judges whether a HelmRelease has the versions that the release wrote
// into its manifest, at the same paths. Another image may have the same tag already.
func (in *inspection) checkValues(ctx context.Context, live *unstructured.Unstructured) (health.Verdict, error) {
	landed, err := in.landedView(ctx)
	if err != nil {
		return health.Verdict{}, err
	}
	changes, err := in.fileChanges(ctx, landed)
	verdicts := []health.Verdict{{State: health.Healthy}}
	for _, change := range changes {
		verdicts = append(verdicts, health.Arrived(live, health.ValuesFor(live, change, in.release)))
	}
	return health.Combine(verdicts), err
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

func lacks(engine *unstructured.Unstructured, images []image.Ref) health.Verdict {
	return health.Verdict{State: health.Waiting, Message: fmt.Sprintf("%s has no workload that asks for %s", health.Name(engine), health.Describe(images))}
}

// members is the state of what an engine manages.
type members struct {
	verdicts []health.Verdict
	// images are those that the workloads ask for.
	images []image.Ref
}

// behind returns the release's images that the workloads use only in other versions.
func (m members) behind(release []image.Ref) []image.Ref {
	if _, related := health.Runs(release, m.images); !related {
		return nil
	}
	return health.Lacking(release, m.images)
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
			member, err := in.checkMember(ctx, live)
			if err != nil {
				return all, err
			}
			all.verdicts, all.images = append(all.verdicts, member.verdicts...), append(all.images, member.images...)
		}
	}
	return all, nil
}

func (in *inspection) checkMember(ctx context.Context, live *unstructured.Unstructured) (_ members, err error) {
	var verdict health.Verdict
	switch live.GetKind() {
	case "HelmRelease":
		return in.checkHelmMember(ctx, live)
	case "Rollout":
		verdict, err = in.rollout(ctx, live, func(*unstructured.Unstructured) []image.Ref { return nil })
	default:
		verdict = in.workload(live, nil)
	}
	return members{[]health.Verdict{verdict}, render.Images(live)}, err
}

// checkHelmMember adds the workloads of a HelmRelease that takes the release from
// elsewhere than its own values. It stays Ready on the old ones until it reads the new.
func (in *inspection) checkHelmMember(ctx context.Context, live *unstructured.Unstructured) (members, error) {
	verdict := health.HelmRelease(live)
	alone := members{[]health.Verdict{verdict}, render.Images(live)}
	if health.InValues(live, in.release) {
		return alone, nil
	}
	// A chart may install HelmReleases, its own among them.
	queries := slices.DeleteFunc(helmQueries(live), func(q kube.Query) bool { return q.Kind == "HelmRelease" })
	workloads, err := in.checkMembers(ctx, queries, false)
	if _, related := health.Runs(in.release, workloads.images); !related {
		return alone, err
	}
	workloads.verdicts = append(workloads.verdicts, unattributed(verdict))
	return workloads, err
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
