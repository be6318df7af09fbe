// Package otherpulls keeps a required sluice/gates from blocking the pull requests that
// are not Sluice's, on each branch that a Pipeline proposes to.
package otherpulls

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/control"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/proposal/others"
	"github.com/sluice-cd/sluice/internal/promotion/repos"
	"github.com/sluice-cd/sluice/internal/promotion/store"
	"github.com/sluice-cd/sluice/internal/remote/forge"
	"github.com/sluice-cd/sluice/internal/remote/forge/forges"
)

// headAge is how long the name of a repository's default branch is believed.
const headAge = 3 * time.Minute

// Reconciler polls the bases.
type Reconciler struct {
	Store *store.Store
	Repos *repos.Opener
	// PollInterval is how often a base's pull requests are listed.
	PollInterval time.Duration

	// memories has a [*memory] for each base.
	memories sync.Map
}

// base is a branch as one credential sees it. Many Pipelines may share one.
type base struct {
	Namespace, Secret, URL, Provider, APIURL string
	// Branch is empty for the repository's default.
	Branch string
}

type memory struct {
	others.Passer
	// head is the default branch, as read at headAt.
	head   string
	headAt time.Time
	// failure is the one that was logged last.
	failure string
}

// Register adds the controller to a manager.
func (r *Reconciler) Register(mgr manager.Manager) error {
	return builder.TypedControllerManagedBy[base](mgr).
		Named("otherpulls").
		Watches(&v1alpha1.Pipeline{}, handler.TypedEnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []base {
			return basesOf(object.(*v1alpha1.Pipeline))
		}), builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WithOptions(controller.TypedOptions[base]{MaxConcurrentReconciles: control.CallingOut().MaxConcurrentReconciles}).
		Complete(r)
}

// basesOf returns the branches to which a Pipeline opens pull requests.
func basesOf(pipeline *v1alpha1.Pipeline) (bases []base) {
	remote := pipeline.Spec.Git
	if forges.ProviderOf(remote) == v1alpha1.ProviderGit {
		return nil
	}
	for _, env := range pipeline.Spec.Environments {
		if !promotion.Proposes(&env) {
			continue
		}
		b := base{pipeline.Namespace, ptr.Deref(remote.SecretRef, v1alpha1.LocalReference{}).Name, remote.URL, remote.Provider, remote.APIURL, remote.Branch}
		if plan := (v1alpha1.Plan{Git: remote, Environment: env}); plan.Layout() == v1alpha1.LayoutBranch {
			b.Branch = plan.RenderedBranch()
		}
		bases = append(bases, b)
	}
	return bases
}

// Reconcile makes one round for a base, as long as a Pipeline proposes to it.
func (r *Reconciler) Reconcile(ctx context.Context, key base) (reconcile.Result, error) {
	var pipelines v1alpha1.PipelineList
	if err := r.Store.List(ctx, &pipelines, client.InNamespace(key.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return control.Finish(err)
	}
	i := slices.IndexFunc(pipelines.Items, func(p v1alpha1.Pipeline) bool { return slices.Contains(basesOf(&p), key) })
	if i < 0 {
		r.memories.Delete(key)
		return reconcile.Result{}, nil
	}
	known, _ := r.memories.LoadOrStore(key, &memory{})
	m, pipeline := known.(*memory), &pipelines.Items[i]
	rest, err := r.pass(ctx, pipeline, key.Branch, m)
	if refusal, ok := errors.AsType[*forge.Error](err); ok {
		rest = max(rest, refusal.RetryAfter)
	}
	if err == nil {
		m.failure = ""
	} else if ctx.Err() == nil && err.Error() != m.failure {
		m.failure = err.Error()
		log.FromContext(ctx).Error(err, "Reporting sluice/gates on other pull requests", "pipeline", client.ObjectKeyFromObject(pipeline).String())
	}
	return reconcile.Result{RequeueAfter: wait.Jitter(max(r.PollInterval, rest), 0.1)}, nil
}

func (r *Reconciler) pass(ctx context.Context, pipeline *v1alpha1.Pipeline, branch string, m *memory) (time.Duration, error) {
	host, err := r.Repos.Forge(ctx, pipeline, pipeline.Spec.Git)
	if err != nil {
		return 0, err
	}
	if branch == "" && time.Since(m.headAt) > headAge {
		repo, err := r.Repos.Open(ctx, pipeline, pipeline.Spec.Git)
		if err != nil {
			return 0, err
		}
		view, err := repo.Head(ctx, "", headAge)
		if err != nil {
			return 0, err
		}
		m.head, m.headAt = view.Branch, time.Now()
	}
	return m.Pass(ctx, host, cmp.Or(branch, m.head))
}
