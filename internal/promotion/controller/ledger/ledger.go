// Package ledger stores each environment's Ledger, and compares it with Git.
//
// The rules work out from the PromotionSteps what a Ledger has yet to hear, so no
// promotion waits for this controller.
package ledger

import (
	"context"
	"hash/crc32"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/control"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/change"
	"github.com/sluice-cd/sluice/internal/promotion/sight"
	"github.com/sluice-cd/sluice/internal/promotion/store"
)

const (
	// Nothing announces a push, so a branch is read at this interval when no release
	// does. The environments on one branch share a fetch for a third of it.
	interval = 3 * time.Minute
	// lookTimeout is long enough to fill an empty cache.
	lookTimeout = 5 * time.Minute
	// recordTimeout is how long a promotion's entry waits for a look at Git.
	recordTimeout = 2 * time.Second
)

// Reconciler keeps the Ledgers of the environments that its shard promotes to.
type Reconciler struct {
	Store    *store.Store
	Services change.Services
	Clock    clock.PassiveClock
	Shard    string

	api rest.Interface
	// refreshed has, by task, the value of its Pipeline's sluice.dev/refresh at the last look.
	refreshed sync.Map
}

// task is one of the two kinds of work on an environment's Ledger. They run apart, so
// that a verdict is stored even while a slow repository is being read.
type task struct {
	pipeline    types.NamespacedName
	environment string
	// poll compares the Ledger with Git. The other task stores what promotions have done.
	poll bool
}

// Reconcile brings one environment's Ledger up to date.
func (r *Reconciler) Reconcile(ctx context.Context, key task) (reconcile.Result, error) {
	// Most tasks find nothing new, and the last entries are enough to see that.
	look, err := r.look(ctx, key, r.Store.Glance)
	if look != nil && key.poll && quiet(ctx, *look) {
		return reconcile.Result{RequeueAfter: untilPoll(key.pipeline, time.Now())}, nil
	}
	if look != nil && (key.poll || len(look.Snapshot.Unstored(look.Snapshot.Ledger(look.Env.Plan))) > 0) {
		if look, err = r.look(ctx, key, r.Store.Load); look != nil {
			return r.update(ctx, key, *look)
		}
	}
	return control.Finish(err)
}

// look returns nil if the task's environment is gone, or is another shard's.
func (r *Reconciler) look(ctx context.Context, key task, load func(context.Context, types.NamespacedName) (*promotion.Snapshot, error)) (*sight.Look, error) {
	snapshot, err := load(ctx, key.pipeline)
	if err != nil {
		return nil, err
	}
	plan := snapshot.Plan(key.environment)
	if plan == nil || plan.Environment.Shard != r.Shard {
		r.refreshed.Delete(key)
		return nil, nil
	}
	look := &sight.Look{Snapshot: snapshot, Env: r.Services.Environment(snapshot.Pipeline, plan), MaxAge: interval / 3, Now: r.Clock.Now()}
	if !key.poll {
		// The promotion has just read the branch.
		look.MaxAge = time.Hour
	} else if handled, _ := r.refreshed.LoadOrStore(key, ""); refreshOf(*look) != handled {
		look.MaxAge = 0
	}
	return look, nil
}

func refreshOf(look sight.Look) string {
	return look.Snapshot.Pipeline.Annotations[v1alpha1.AnnotationRefresh]
}

// quiet reports whether a poll has nothing to store.
func quiet(ctx context.Context, look sight.Look) bool {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	return look.Quiet(ctx) && len(look.Snapshot.Unstored(withUses(ctx, look, look.Snapshot.Ledger(look.Env.Plan)))) == 0
}

func (r *Reconciler) update(ctx context.Context, key task, look sight.Look) (reconcile.Result, error) {
	if !key.poll {
		l, _ := compare(ctx, look, recordTimeout)
		return control.Finish(r.record(ctx, look.Snapshot.Unstored(l)))
	}
	l, compared := compare(ctx, look, lookTimeout)
	if compared {
		l = withUses(ctx, look, l)
	}
	err := r.Store.WriteLedgers(ctx, look.Snapshot.Unstored(l))
	if err == nil && compared {
		r.refreshed.Store(key, refreshOf(look))
	}
	return control.FinishAndReturn(err, untilPoll(key.pipeline, time.Now()))
}

// untilPoll spreads the Pipelines over the interval. One Pipeline's environments are
// read at the same moment, so they can share a fetch.
func untilPoll(pipeline types.NamespacedName, now time.Time) time.Duration {
	offset := time.Duration(crc32.ChecksumIEEE([]byte(pipeline.String()))) * time.Millisecond
	return interval - (time.Duration(now.UnixNano())+offset)%interval
}

// record stores what a promotion has done. For the usual single update it asks for no copy
// in return, which nobody would read. So the cache may lag, which the rules allow for.
func (r *Reconciler) record(ctx context.Context, ledgers []*v1alpha1.Ledger) error {
	if len(ledgers) != 1 || ledgers[0].UID == "" {
		return r.Store.WriteLedgers(ctx, ledgers)
	}
	l := store.AsStored(ledgers[0])
	return r.Store.InTurn(ctx, l.Namespace, func() error {
		return r.api.Put().Namespace(l.Namespace).Resource("ledgers").Name(l.Name).Body(l).
			SetHeader("Accept", "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1").Do(ctx).Error()
	})
}

// compare returns the Ledger as Git leaves it, or else as the promotions do.
func compare(ctx context.Context, look sight.Look, timeout time.Duration) (_ *v1alpha1.Ledger, compared bool) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	l, _, err := look.Compare(ctx)
	if err != nil {
		// The Pipeline's status and its promotions say what is wrong with a repository.
		log.FromContext(ctx).V(1).Info("Git cannot be read", "cause", err.Error())
		return look.Snapshot.Ledger(look.Env.Plan), false
	}
	return l, true
}

// withUses returns the Ledger with the images that its environment uses, or itself if it has them.
func withUses(ctx context.Context, look sight.Look, l *v1alpha1.Ledger) *v1alpha1.Ledger {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	uses, err := look.Uses(ctx, l)
	if err != nil {
		log.FromContext(ctx).V(1).Info("The environment's files cannot be read", "cause", err.Error())
		return l
	}
	if uses.Refresh = refreshOf(look); !equality.Semantic.DeepEqual(uses, l.Record.Uses) {
		l = new(*l)
		l.Record.Uses = uses
	}
	return l
}
