package controller

import (
	"github.com/sluice-cd/sluice/internal/controller/changewindow"
	"github.com/sluice-cd/sluice/internal/controller/metriccheck"
	"github.com/sluice-cd/sluice/internal/controller/notificationhook"
	"github.com/sluice-cd/sluice/internal/controller/scheduleclock"
	"github.com/sluice-cd/sluice/internal/controller/subscription"
)

func init() {
	areas = append(areas, func(p parts) []reconciler {
		return []reconciler{
			&changewindow.Reconciler{Store: p.store, Clock: p.Clock},
			&scheduleclock.Reconciler{Store: p.store, Clock: p.Clock},
			&metriccheck.Reconciler{Store: p.store, Secrets: p.runner.Secrets, Outbound: p.outbound(), Clock: p.Clock},
			&notificationhook.Reconciler{Store: p.store, Secrets: p.runner.Secrets, Outbound: p.outbound(), Clock: p.Clock},
			&subscription.Reconciler{Store: p.store, Runner: p.runner, Outbound: p.outbound(), Clock: p.Clock},
		}
	})
}
