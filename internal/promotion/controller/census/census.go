// Package census counts Sluice's objects by state, for Prometheus.
//
// It counts in the cache at each scrape, so no series outlives its objects. Only
// the leader reports, so a sum over all replicas is right. No label holds a name
// that a user chose, so the series do not grow with the number of Pipelines.
package census

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// scrapeTimeout bounds the wait for a cache that is still filling.
const scrapeTimeout = 5 * time.Second

// Collector reports the gauges.
type Collector struct {
	// Registry may be nil, and then nothing is reported.
	Registry prometheus.Registerer
	Log      logr.Logger

	cache cache.Informers
}

// Register makes a manager offer the gauges for as long as it leads.
func (c *Collector) Register(mgr manager.Manager) error {
	if c.Registry == nil {
		return nil
	}
	c.cache = mgr.GetCache()
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		// Managers that share a process and its registry report once between them.
		if err := c.Registry.Register(c); errors.As(err, &prometheus.AlreadyRegisteredError{}) {
			return nil
		} else if err != nil {
			return fmt.Errorf("registering the gauges: %w", err)
		}
		<-ctx.Done()
		c.Registry.Unregister(c)
		return nil
	}))
}

// Describe implements [prometheus.Collector].
func (c *Collector) Describe(to chan<- *prometheus.Desc) {
	for _, g := range gauges {
		to <- g.desc
	}
}

// Collect leaves out a gauge that it cannot count, since zero would say that all is well.
func (c *Collector) Collect(to chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	for _, g := range gauges {
		counts, err := g.count(ctx, c.cache)
		if err != nil {
			c.Log.Error(err, "Counting objects for a gauge")
			continue
		}
		for label, count := range counts {
			to <- prometheus.MustNewConstMetric(g.desc, prometheus.GaugeValue, float64(count), label)
		}
	}
}
