package controlplane

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/quota/v1/generic"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/cache"
	"k8s.io/controller-manager/pkg/informerfactory"
	"k8s.io/kubernetes/pkg/controller"
	"k8s.io/kubernetes/pkg/controller/garbagecollector"
	"k8s.io/kubernetes/pkg/controller/namespace"
	"k8s.io/kubernetes/pkg/controller/resourcequota"
	quotainstall "k8s.io/kubernetes/pkg/quota/v1/install"
)

const (
	// resyncPeriod is how often namespaces and quotas are looked at without cause.
	resyncPeriod = 5 * time.Minute
	// rediscoverPeriod is how often the served kinds are listed without cause.
	rediscoverPeriod = 30 * time.Second
	// discoveryLag is how long discovery may take to show a change to a CRD.
	discoveryLag = 10 * time.Second
	// readEachSecond is how many of etcd's bytes a busy machine gets through at a start.
	readEachSecond = 2 << 20
)

func (m *manager) addNamespaces(ctx context.Context) error {
	const account = "namespace-controller"
	client := m.clientFor(account)
	metadataClient, err := metadata.NewForConfig(m.configAs(systemAccount(account)))
	if err != nil {
		return err
	}
	m.runWorkers(namespace.NewNamespaceController(ctx, client, metadataClient, client.Discovery().ServerPreferredNamespacedResources,
		m.informers.Core().V1().Namespaces(), resyncPeriod, corev1.FinalizerKubernetes).Run)
	return nil
}

func (m *manager) addGarbageCollector(ctx context.Context) error {
	const account = "generic-garbage-collector"
	metadataClient, err := metadata.NewForConfig(m.configAs(systemAccount(account)))
	if err != nil {
		return err
	}
	collector, err := garbagecollector.NewGarbageCollector(ctx, m.clientFor(account), metadataClient, m.mapper,
		garbagecollector.DefaultIgnoredResources(), informerfactory.NewInformerFactory(m.informers, m.metadataInformers), m.informersStarted)
	if err != nil {
		return err
	}
	kinds := &servedKinds{ServerResourcesInterface: m.client.Discovery()}
	crds := m.metadataInformers.ForResource(apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions"))
	_, err = crds.Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(any) { kinds.expectChange() },
		UpdateFunc: func(_, _ any) { kinds.expectChange() },
		DeleteFunc: func(any) { kinds.expectChange() },
	})
	if err != nil {
		return err
	}
	// If it begins before it has read everything, it doubts each owner that it has yet to see, and then
	// checks those again at ten a second. It cannot wait for ever, since some kind may never be readable.
	patience := rediscoverPeriod + time.Duration(m.stored/readEachSecond)*time.Second
	m.run(func(ctx context.Context) { collector.Run(ctx, workers, patience) })
	m.run(func(ctx context.Context) { collector.Sync(ctx, kinds, time.Second) })
	return nil
}

// addQuotas is needed because admission refuses everything that a quota limits
// until this controller has counted the present use.
func (m *manager) addQuotas(ctx context.Context) error {
	client := m.clientFor("resourcequota-controller")
	discover := client.Discovery().ServerPreferredNamespacedResources
	config, err := quotainstall.NewQuotaConfigurationForControllers(generic.ListerFuncForResourceFunc(m.informers.ForResource), m.informers)
	if err != nil {
		return err
	}
	quotas, err := resourcequota.NewController(ctx, &resourcequota.ControllerOptions{
		QuotaClient:               client.CoreV1(),
		ResourceQuotaInformer:     m.informers.Core().V1().ResourceQuotas(),
		ResyncPeriod:              controller.StaticResyncPeriodFunc(resyncPeriod),
		InformerFactory:           informerfactory.NewInformerFactory(m.informers, m.metadataInformers),
		ReplenishmentResyncPeriod: controller.NoResyncPeriodFunc,
		DiscoveryFunc:             discover,
		IgnoredResourcesFunc:      config.IgnoredResources,
		InformersStarted:          m.informersStarted,
		Registry:                  generic.NewRegistry(config.Evaluators()),
		UpdateFilter:              quotainstall.DefaultUpdateFilter(),
	})
	if err != nil {
		return err
	}
	m.runWorkers(quotas.Run)
	m.run(func(ctx context.Context) { quotas.Sync(ctx, discover, rediscoverPeriod) })
	return nil
}

// servedKinds lets the garbage collector ask every second which kinds there are,
// at no cost while nothing changes: the server is asked only after a CRD has
// changed, and now and then for the sake of aggregated APIs.
type servedKinds struct {
	discovery.ServerResourcesInterface

	mu               sync.Mutex
	lists            []*metav1.APIResourceList
	fetched, changed time.Time
}

func (k *servedKinds) expectChange() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.changed = time.Now()
}

func (k *servedKinds) ServerPreferredResources() ([]*metav1.APIResourceList, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	now := time.Now()
	if k.fetched.Sub(k.changed) > discoveryLag && now.Sub(k.fetched) < rediscoverPeriod {
		return k.lists, nil
	}
	lists, err := k.ServerResourcesInterface.ServerPreferredResources()
	if err == nil {
		k.lists, k.fetched = lists, now
	}
	return lists, err
}
