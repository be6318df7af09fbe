package controller

import "github.com/sluice-cd/sluice/internal/controller/census"

func init() {
	areas = append(areas, func(p parts) []reconciler {
		return []reconciler{&census.Collector{Cache: p.store, Registry: p.Metrics, Log: p.Log}}
	})
}
