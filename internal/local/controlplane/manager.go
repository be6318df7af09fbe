package controlplane

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"sigs.k8s.io/controller-runtime/pkg/cache"
)

// workers is how many objects each controller handles at once.
const workers = 4

// manager stands in for kube-controller-manager, whose own package would bring
// every controller, volume plugin and cloud interface into the build.
type manager struct {
	admin  *rest.Config
	client kubernetes.Interface // the administrator's
	keys   *pki
	stored int64 // as in [ControlPlane]
	// mapper is reset by the garbage collector whenever the served kinds change.
	mapper meta.ResettableRESTMapper

	informers         informers.SharedInformerFactory
	metadataInformers metadatainformer.SharedInformerFactory
	// informersStarted is closed when a controller may start informers of its own.
	informersStarted chan struct{}

	loops []func(context.Context)
}

func (p *ControlPlane) startControllers(ctx context.Context, keys *pki) error {
	m, err := newManager(p.Config(), keys)
	if err != nil {
		return err
	}
	m.stored = p.stored
	running, cancel := context.WithCancel(context.Background())
	var loops sync.WaitGroup
	p.stops = append(p.stops, func() {
		cancel()
		loops.Wait()
	})
	for _, add := range []func(context.Context) error{
		m.addScheduler, m.addApps, m.addBatch, m.addDisruption, m.addVolumes,
		m.addServiceAccounts, m.addCertificates, m.addBootstrapTokens, m.addNamespaces,
		m.addGarbageCollector, m.addQuotas,
	} {
		if err := add(running); err != nil {
			return err
		}
	}
	m.informers.Start(running.Done())
	m.metadataInformers.Start(running.Done())
	close(m.informersStarted)
	for _, loop := range m.loops {
		loops.Go(func() { loop(running) })
	}

	m.informers.WaitForCacheSync(ctx.Done())
	// Pods are refused until their namespace has its default service account.
	return await(ctx, func(ctx context.Context) error {
		_, err := m.client.CoreV1().ServiceAccounts(metav1.NamespaceDefault).Get(ctx, "default", metav1.GetOptions{})
		return err
	})
}

func newManager(admin *rest.Config, keys *pki) (*manager, error) {
	admin.ContentType, admin.DisableCompression = runtime.ContentTypeProtobuf, true
	admin.WarningHandlerWithContext = rest.NoWarnings{}
	client, err := kubernetes.NewForConfig(admin)
	if err != nil {
		return nil, err
	}
	metadataClient, err := metadata.NewForConfig(admin)
	if err != nil {
		return nil, err
	}
	trim := cache.TransformStripManagedFields()
	return &manager{
		admin:             admin,
		client:            client,
		keys:              keys,
		mapper:            restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(client.Discovery())),
		informers:         informers.NewSharedInformerFactoryWithOptions(client, 0, informers.WithTransform(trim)),
		metadataInformers: metadatainformer.NewSharedInformerFactoryWithOptions(metadataClient, 0, metadatainformer.WithTransform(trim)),
		informersStarted:  make(chan struct{}),
	}, nil
}

// configAs acts as the given user. Each controller has the name that it has in
// any other cluster, so that roles and admission policies treat it the same.
func (m *manager) configAs(user string) *rest.Config {
	config := rest.CopyConfig(m.admin)
	config.Impersonate.UserName = user
	config.UserAgent = "kube-controller-manager/" + Version()
	return config
}

// clientAs cannot fail, because newManager has made a client from the same settings.
func (m *manager) clientAs(user string) kubernetes.Interface {
	return kubernetes.NewForConfigOrDie(m.configAs(user))
}

// clientFor acts as one of the controllers' service accounts.
func (m *manager) clientFor(account string) kubernetes.Interface {
	return m.clientAs(systemAccount(account))
}

func systemAccount(name string) string {
	return serviceaccount.MakeUsername(metav1.NamespaceSystem, name)
}

// run adds a loop that starts once the informers have.
func (m *manager) run(loop func(context.Context)) { m.loops = append(m.loops, loop) }

// runWorkers is run for a controller that takes a number of workers.
func (m *manager) runWorkers(loop func(context.Context, int)) {
	m.run(func(ctx context.Context) { loop(ctx, workers) })
}
