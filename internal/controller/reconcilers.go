package controller

import (
	"cmp"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/sluice-cd/sluice/internal/controller/bundle"
	"github.com/sluice-cd/sluice/internal/controller/graph"
	"github.com/sluice-cd/sluice/internal/controller/pipeline"
	"github.com/sluice-cd/sluice/internal/controller/policygate"
	"github.com/sluice-cd/sluice/internal/controller/promotionstep"
	"github.com/sluice-cd/sluice/internal/controller/prstatus"
	"github.com/sluice-cd/sluice/internal/controller/rollback"
	"github.com/sluice-cd/sluice/internal/step"
	"github.com/sluice-cd/sluice/internal/store"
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

// reconcilers returns all that this process runs. A shard only runs promotions.
func (p parts) reconcilers() []reconciler {
	promotions := &promotionstep.Reconciler{Store: p.store, Runner: p.runner, Clock: p.Clock, Shard: p.Shard}
	if p.Shard != "" {
		return []reconciler{promotions}
	}
	var more []reconciler
	for _, area := range areas {
		more = append(more, area(p)...)
	}
	return append(more,
		promotions,
		&pipeline.Reconciler{Store: p.store, Runner: p.runner, Clock: p.Clock},
		&bundle.Reconciler{Store: p.store, Clock: p.Clock},
		&graph.Reconciler{Store: p.store, Clock: p.Clock},
		&prstatus.Reconciler{Store: p.store, Runner: p.runner, Clock: p.Clock, PollInterval: cmp.Or(p.PollInterval, defaultPollInterval)},
		&rollback.Reconciler{Store: p.store, Clock: p.Clock},
		&policygate.Reconciler{Store: p.store, Clock: p.Clock},
	)
}

var areas []func(parts) []reconciler
