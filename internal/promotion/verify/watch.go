package verify

import (
	"cmp"
	"context"
	"slices"
	"time"

	"k8s.io/utils/clock"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube"
	"github.com/sluice-cd/sluice/internal/kube/applier"
	"github.com/sluice-cd/sluice/internal/kube/health"
	"github.com/sluice-cd/sluice/internal/manifest/chart"
	"github.com/sluice-cd/sluice/internal/promotion/change"
	"github.com/sluice-cd/sluice/internal/promotion/site"
)

// Record is what a promotion's status keeps of its health.
type Record struct {
	Check     v1alpha1.CheckStatus
	Bake      *v1alpha1.BakeStatus
	Workloads []v1alpha1.Workload
}

// Watch follows a landed release for one step of one pass, and keeps its Record up to date.
type Watch struct {
	Record
	Landed *change.Landed
	// Applied is what Sluice itself has applied, or nil.
	Applied *Applied
	// Configures says that the release changes configuration, and Rewritten that an
	// earlier attempt has written it too.
	Configures, Rewritten bool

	Step    string
	Attempt int32
	// Began is when the attempt did, and StepBegan when the step's time started.
	Began, StepBegan time.Time
	Clock            clock.PassiveClock
	Sources          *Sources
}

// inspect judges the release, and brings sizes up to date. The verdict is Unknown
// exactly when there is an error.
func (w *Watch) inspect(ctx context.Context, sizes map[string]int32, baking bool) (health.Verdict, error) {
	unknown := health.Verdict{State: health.Unknown}
	if w.Landed.Site.Env.HealthType() == v1alpha1.HealthNone {
		return health.Verdict{State: health.Healthy, Unchecked: true, Message: "health is not checked"}, nil
	}
	check, err := NewCheck(ctx, w.Landed.Site)
	if err != nil {
		return unknown, err
	}
	commits := &commits{landed: w.Landed, known: map[string]health.Relation{}}
	check.Release = w.release()
	if w.Landed.Site.Env.Health.Kubeconfig() == nil { // Otherwise another cluster counts.
		check.Applied = w.Applied
	}
	check.Release.Relate = func(commit string) health.Relation { return commits.relate(ctx, commit) }
	check.Rollback, check.Began, check.Now = w.Landed.Rollback, w.Began, w.Clock.Now()
	check.Wake, check.Status, check.Baking, check.Sizes = w.Landed.Site.Wake, &w.Check, baking, sizes
	if check.Source, err = w.source(ctx, check); err != nil {
		return unknown, err
	}
	check.Release.Config = check.Release.Config || inflates(check.Source.Pins)

	verdict, err := check.Run(ctx)
	if commits.overwritten {
		err = cmp.Or(w.Landed.StandDownIfOverwritten(ctx), err)
	}
	if err = cmp.Or(commits.err, err); err != nil {
		return unknown, err
	}
	return verdict, nil
}

// NewCheck returns a check of an environment that knows of no release yet.
func NewCheck(ctx context.Context, at *site.Site) (*Check, error) {
	cluster, err := at.HealthCluster(ctx)
	check := &Check{Cluster: cluster, Subscriber: at.Subscriber(), Namespace: at.Namespace(), AllowIdle: at.Env.Health.AllowIdle}
	if check.Target = Target(at.Pipeline.Name, at.Env, at.Namespace()); check.Target != nil {
		check.Namespace = check.Target.Namespace
	}
	return check, err
}

func (w *Watch) release() health.Release {
	release := health.Release{
		Repository: w.Landed.Plan.Git.URL, Branch: w.Landed.Branch, Commit: w.Landed.Commit,
		Images: change.ImageRefs(w.Landed.Used), Charts: chart.Refs(w.Landed.UsedCharts), Config: w.Configures,
	}
	if w.Rewritten || len(w.Landed.Paths) == 0 {
		release.Since = w.Began
	}
	return release
}

// NewApplied returns the outcome of an apply from its record.
func NewApplied(inventory []v1alpha1.ObjectReference, hooks []v1alpha1.HookStatus) *Applied {
	applied := &Applied{Inventory: applier.Refs(inventory)}
	for _, hook := range hooks {
		// Its policy may have deleted it.
		applied.Inventory = slices.DeleteFunc(applied.Inventory, kube.Ref(hook.ObjectReference).Same)
		if hook.Succeeded {
			applied.Ran = append(applied.Ran, change.ImageRefs(hook.Images)...)
		}
	}
	return applied
}

// commits answers for one look how the engines' commits stand to ours.
type commits struct {
	landed *change.Landed
	known  map[string]health.Relation
	// overwritten says that an engine is at a commit that has replaced the release.
	overwritten bool
	// err is set if Git could not tell, which leaves no verdict.
	err error
}

func (c *commits) relate(ctx context.Context, commit string) health.Relation {
	if _, ok := c.known[commit]; !ok {
		relation, overwritten, err := c.landed.Relate(ctx, commit)
		c.known[commit], c.overwritten, c.err = relation, c.overwritten || overwritten != "", cmp.Or(c.err, err)
	}
	return c.known[commit]
}
