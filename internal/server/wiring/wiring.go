// Package wiring wires Sluice's reconcilers to a cluster and runs them.
package wiring

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/sluice-cd/sluice/internal/kube"
	"github.com/sluice-cd/sluice/internal/kube/control"
	"github.com/sluice-cd/sluice/internal/manifest/render"
	"github.com/sluice-cd/sluice/internal/manifest/review/builtin"
	"github.com/sluice-cd/sluice/internal/promotion/change"
	"github.com/sluice-cd/sluice/internal/promotion/repos"
	"github.com/sluice-cd/sluice/internal/promotion/step"
	"github.com/sluice-cd/sluice/internal/promotion/store"
	"github.com/sluice-cd/sluice/internal/remote/forge/forges"
	"github.com/sluice-cd/sluice/internal/remote/git"
)

// Namespace is where Sluice keeps what is its own.
const Namespace = "sluice-system"

// workers is how many Pipelines each controller works on at once.
const workers = 16

// fillTimeout is long enough to read thousands of Pipelines from an API server that has just started.
const fillTimeout = 15 * time.Minute

// A standby looks at the Lease up to 2.2 retry periods late, both when it sees the
// last renewal and when it takes over. So a dead leader is replaced within 17 seconds.
const (
	leaseDuration = 12 * time.Second
	renewDeadline = 10 * time.Second
	retryPeriod   = time.Second
)

// Run runs the controllers until the context ends. Sluice's CRDs must exist.
func Run(ctx context.Context, restConfig *rest.Config, options Options) (err error) {
	if options.Clock == nil {
		options.Clock = clock.RealClock{}
	}
	// The API server's priority and fairness does the limiting.
	restConfig = rest.CopyConfig(restConfig)
	restConfig.QPS = -1
	// It would otherwise compress each event of a watch, which costs more than a cluster's network does.
	restConfig.DisableCompression = true

	mgr, err := newManager(restConfig, options)
	if err != nil {
		return err
	}
	engine, err := git.NewEngine(git.Options{
		CacheDir: options.CacheDir, MaxCacheBytes: int64(options.CacheMiB) << 20,
		AllowLocal: options.AllowLocalGit, Outbound: options.outbound(), Metrics: options.Metrics, Log: options.Log.WithName("git"),
	})
	if err != nil {
		return fmt.Errorf("opening the git cache: %w", err)
	}
	defer func() { err = errors.Join(err, engine.Close()) }()
	clusters, err := kube.NewClusters(restConfig)
	if err != nil {
		return err
	}
	defer clusters.Close()
	remotes, err := change.NewRemotes(options.RemoteSources, options.outbound(), options.AllowLocalGit)
	if err != nil {
		return err
	}

	opener := &repos.Opener{Git: engine, Forges: forges.New(options.outbound()), Secrets: control.NewSecrets(mgr.GetCache(), mgr.GetAPIReader()), Outbound: options.outbound()}
	poll := cmp.Or(options.PollInterval, defaultPollInterval)
	shared := parts{
		Options: options,
		store:   &store.Store{Client: &control.Client{Client: mgr.GetClient(), Live: mgr.GetAPIReader(), Events: mgr.GetEventRecorder("sluice.dev/controller")}, PolicyNamespaces: options.PolicyNamespaces},
		runner: &step.Runner{
			Services:     change.Services{Repos: opener, Remotes: remotes, Clusters: clusters, Objects: mgr.GetClient(), Readings: change.NewReadings(), Limiter: render.NewLimiter(), Listings: change.NewListings(poll), Validate: builtin.Validate},
			PollInterval: poll,
			Clock:        options.Clock,
		},
	}
	if err := shared.store.Share(ctx, mgr.GetCache()); err != nil {
		return err
	}
	for _, reconciler := range shared.reconcilers() {
		if err := reconciler.Register(mgr); err != nil {
			return fmt.Errorf("setting up %T: %w", reconciler, err)
		}
	}
	err = mgr.Add(everyReplica(func() {
		if options.Share != nil {
			options.Share(Shared{Store: shared.store, Secrets: opener.Secrets})
		}
		if options.Ready != nil {
			options.Ready()
		}
	}))
	if err != nil {
		return err
	}
	return mgr.Start(logr.NewContext(ctx, options.Log))
}

// everyReplica is called after the caches are filled, without waiting to be leader.
type everyReplica func()

func (f everyReplica) Start(context.Context) error { f(); return nil }
func (everyReplica) NeedLeaderElection() bool      { return false }

func newManager(restConfig *rest.Config, options Options) (manager.Manager, error) {
	lease := "sluice-controller"
	if options.Shard != "" {
		lease += "-" + options.Shard
	}
	mgr, err := manager.New(restConfig, manager.Options{
		Scheme:  control.NewScheme(),
		Logger:  options.Log,
		Metrics: metricsserver.Options{BindAddress: "0"},
		Cache:   cache.Options{DefaultTransform: trim},
		// Order between Bundles is decided from the cache, so that must never be
		// behind a decision that this process has already written.
		Client:                        client.Options{Cache: &client.CacheOptions{EnableReadYourWritesConsistency: new(true)}},
		Controller:                    config.Controller{MaxConcurrentReconciles: workers, CacheSyncTimeout: fillTimeout, SkipNameValidation: new(true)},
		LeaderElection:                options.LeaderElect,
		LeaderElectionID:              lease,
		LeaderElectionNamespace:       Namespace,
		LeaderElectionReleaseOnCancel: true,
		LeaseDuration:                 new(leaseDuration),
		RenewDeadline:                 new(renewDeadline),
		RetryPeriod:                   new(retryPeriod),
	})
	if err != nil {
		return nil, fmt.Errorf("connecting to %s: %w", restConfig.Host, err)
	}
	return mgr, nil
}
