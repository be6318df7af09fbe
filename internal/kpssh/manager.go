package kpssh

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/http/pprof"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlconfig "sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/operator/logging"

	"github.com/sluice-cd/sluice/api/karpenter/v1beta1"
)

// newManager does the job of Karpenter's operator package, which would cache
// the Secrets of every namespace, listen on every address, and ignore SIGTERM.
func newManager(ctx context.Context, config *rest.Config, o *Options) (manager.Manager, error) {
	core := o.karpenter
	limited := rest.CopyConfig(config)
	limited.QPS, limited.Burst = float32(core.KubeClientQPS), core.KubeClientBurst
	metrics := metricsserver.Options{BindAddress: o.address(core.MetricsPort)}
	if core.EnableProfiling {
		metrics.ExtraHandlers = map[string]http.Handler{
			"/debug/pprof/": http.HandlerFunc(pprof.Index), "/debug/pprof/profile": http.HandlerFunc(pprof.Profile),
		}
	}
	inPool := cache.ByObject{Namespaces: map[string]cache.Config{o.poolNamespace: {}}}
	m, err := manager.New(limited, manager.Options{
		Logger:                        logging.IgnoreDebugEvents(log.FromContext(ctx)),
		BaseContext:                   func() context.Context { return context.WithoutCancel(ctx) },
		Cache:                         cache.Options{ByObject: map[client.Object]cache.ByObject{&v1beta1.SSHHost{}: inPool, &corev1.Secret{}: inPool}},
		Controller:                    ctrlconfig.Controller{EnableWarmup: new(!core.DisableLeaderElection && !core.DisableControllerWarmup)},
		Metrics:                       metrics,
		HealthProbeBindAddress:        o.address(core.HealthProbePort),
		LeaderElection:                !core.DisableLeaderElection,
		LeaderElectionID:              core.LeaderElectionName,
		LeaderElectionNamespace:       cmp.Or(core.LeaderElectionNamespace, o.poolNamespace),
		LeaderElectionConfig:          config,
		LeaderElectionReleaseOnCancel: true,
	})
	if err != nil {
		return nil, err
	}
	synced := func(request *http.Request) error {
		if !m.GetCache().WaitForCacheSync(request.Context()) {
			return errors.New("the caches are still filling")
		}
		return nil
	}
	return m, errors.Join(m.AddHealthzCheck("ping", healthz.Ping), m.AddReadyzCheck("caches", synced), addIndexes(ctx, m.GetFieldIndexer()))
}

// addIndexes adds the fields by which Karpenter's controllers list.
func addIndexes(ctx context.Context, indexer client.FieldIndexer) error {
	return errors.Join(
		index(ctx, indexer, &corev1.Pod{}, "spec.nodeName", func(pod *corev1.Pod) string { return pod.Spec.NodeName }),
		index(ctx, indexer, &corev1.Node{}, "spec.providerID", func(node *corev1.Node) string { return node.Spec.ProviderID }),
		index(ctx, indexer, &storagev1.VolumeAttachment{}, "spec.nodeName", func(v *storagev1.VolumeAttachment) string { return v.Spec.NodeName }),
		index(ctx, indexer, &karpv1.NodeClaim{}, "status.providerID", func(claim *karpv1.NodeClaim) string { return claim.Status.ProviderID }),
		indexClass(ctx, indexer, &karpv1.NodeClaim{}, "spec.nodeClassRef", func(claim *karpv1.NodeClaim) *karpv1.NodeClassReference {
			return claim.Spec.NodeClassRef
		}),
		indexClass(ctx, indexer, &karpv1.NodePool{}, "spec.template.spec.nodeClassRef", func(nodePool *karpv1.NodePool) *karpv1.NodeClassReference {
			return nodePool.Spec.Template.Spec.NodeClassRef
		}),
	)
}

func index[T client.Object](ctx context.Context, indexer client.FieldIndexer, kind T, field string, value func(T) string) error {
	return indexer.IndexField(ctx, kind, field, func(object client.Object) []string { return []string{value(object.(T))} })
}

func indexClass[T client.Object](ctx context.Context, indexer client.FieldIndexer, kind T, field string, ref func(T) *karpv1.NodeClassReference) error {
	return errors.Join(
		index(ctx, indexer, kind, field+".group", func(object T) string { return ref(object).Group }),
		index(ctx, indexer, kind, field+".kind", func(object T) string { return ref(object).Kind }),
		index(ctx, indexer, kind, field+".name", func(object T) string { return ref(object).Name }),
	)
}
