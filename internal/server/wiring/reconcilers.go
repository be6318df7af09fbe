package wiring

import (
	"cmp"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/sluice-cd/sluice/internal/promotion/controller/census"
	"github.com/sluice-cd/sluice/internal/promotion/controller/changewindow"
	"github.com/sluice-cd/sluice/internal/promotion/controller/ledger"
	"github.com/sluice-cd/sluice/internal/promotion/controller/metriccheck"
	"github.com/sluice-cd/sluice/internal/promotion/controller/notificationhook"
	"github.com/sluice-cd/sluice/internal/promotion/controller/otherpulls"
	"github.com/sluice-cd/sluice/internal/promotion/controller/pipeline"
	"github.com/sluice-cd/sluice/internal/promotion/controller/policygate"
	"github.com/sluice-cd/sluice/internal/promotion/controller/promotionstep"
	"github.com/sluice-cd/sluice/internal/promotion/controller/prstatus"
	"github.com/sluice-cd/sluice/internal/promotion/controller/rollback"
	"github.com/sluice-cd/sluice/internal/promotion/controller/scheduleclock"
	"github.com/sluice-cd/sluice/internal/promotion/controller/signatures"
	"github.com/sluice-cd/sluice/internal/promotion/controller/subscription"
	"github.com/sluice-cd/sluice/internal/promotion/step"
	"github.com/sluice-cd/sluice/internal/promotion/store"
)

type reconciler interface {
	Register(manager.Manager) error
}

// parts are what the reconcilers share.
type parts struct {
	Options
	store  *store.Store
	runner *step.Runner
}

// reconcilers returns all that this process runs. A shard only runs promotions, and keeps their Ledgers.
func (p parts) reconcilers() []reconciler {
	promotions := &promotionstep.Reconciler{Store: p.store, Runner: p.runner, Clock: p.Clock, Shard: p.Shard}
	// What a commit holds does not depend on any cluster.
	offline := p.runner.Services
	offline.Clusters = nil
	ledgers := &ledger.Reconciler{Store: p.store, Services: offline, Clock: p.Clock, Shard: p.Shard}
	if p.Shard != "" {
		return []reconciler{promotions, ledgers}
	}
	return append(p.tenancy(),
		promotions, ledgers,
		&pipeline.Reconciler{Store: p.store, Repos: p.runner.Repos, Clock: p.Clock},
		&prstatus.Reconciler{Store: p.store, Repos: p.runner.Repos, Clock: p.Clock, PollInterval: cmp.Or(p.PollInterval, defaultPollInterval)},
		&otherpulls.Reconciler{Store: p.store, Repos: p.runner.Repos, PollInterval: cmp.Or(p.PollInterval, defaultPollInterval)},
		&rollback.Reconciler{Store: p.store, Clock: p.Clock},
		&policygate.Reconciler{Store: p.store, Clock: p.Clock},
		&changewindow.Reconciler{Store: p.store, Clock: p.Clock},
		&scheduleclock.Reconciler{Store: p.store, Clock: p.Clock},
		&metriccheck.Reconciler{Store: p.store, Secrets: p.runner.Repos.Secrets, Outbound: p.outbound(), Clock: p.Clock},
		&signatures.Reconciler{Store: p.store, Secrets: p.runner.Repos.Secrets, Outbound: p.outbound(), Clock: p.Clock},
		&notificationhook.Reconciler{ExternalURL: p.ExternalURL, Store: p.store, Secrets: p.runner.Repos.Secrets, Outbound: p.outbound(), Clock: p.Clock},
		&subscription.Reconciler{Store: p.store, Repos: p.runner.Repos, Outbound: p.outbound(), Clock: p.Clock},
		&census.Collector{Registry: p.Metrics, Log: p.Log},
	)
}
