// Package kube applies, prunes and observes a tenant's objects.
//
// Every request for an object is made with the tenant's identity, so the API
// server decides what a tenant may do. The controller's own identity only reads
// discovery, and needs the right to impersonate service accounts.
//
// Errors are classed by the caller's next move. An [*InvalidError] means stop.
// Anything else means retry; a [*ForbiddenError] and an [*UnknownKindError] say
// what a person must do first. No call waits for a rollout. All methods are safe
// for concurrent use, provided that one owner makes one call at a time.
package kube

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/dynamic"
	authorization "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

// requestTimeout bounds every request but a watch.
const requestTimeout = 45 * time.Second

var errClosed = errors.New("the cluster connections are closed")

// Clusters hands out connections and owns their watches.
type Clusters struct {
	config    *rest.Config
	transport http.RoundTripper
	mapper    meta.RESTMapper
	watches   *watches

	mu       sync.Mutex
	accounts map[account]*Cluster
}

// Cluster is one cluster as one identity sees it.
type Cluster struct {
	account account
	mapper  meta.RESTMapper
	objects dynamic.Interface
	streams dynamic.Interface
	reviews authorization.SelfSubjectAccessReviewInterface
	watches *watches
}

type account struct{ namespace, name string }

// NewClusters prepares connections to the management cluster. It makes no request.
func NewClusters(management *rest.Config) (*Clusters, error) {
	config := rest.CopyConfig(management)
	// The server's priority and fairness shares it out among the tenants.
	config.QPS, config.RateLimiter, config.Timeout = -1, nil, 0
	config.WarningHandler, config.WarningHandlerWithContext = nil, rest.NoWarnings{}
	shared, err := rest.TransportFor(config)
	if err != nil {
		return nil, fmt.Errorf("connecting to the management cluster: %w", err)
	}
	mapper, err := apiutil.NewDynamicRESTMapper(config, &http.Client{Transport: shared, Timeout: requestTimeout})
	if err != nil {
		return nil, fmt.Errorf("connecting to the management cluster: %w", err)
	}
	return &Clusters{
		config:    config,
		transport: shared,
		mapper:    mapper,
		watches:   newWatches(),
		accounts:  map[account]*Cluster{},
	}, nil
}

// AsServiceAccount returns the management cluster as a service account sees it.
func (c *Clusters) AsServiceAccount(namespace, name string) (*Cluster, error) {
	if problems := append(validation.IsDNS1123Label(namespace), validation.IsDNS1123Subdomain(name)...); len(problems) > 0 {
		return nil, fmt.Errorf("%q is not the name of a service account: %s", namespace+"/"+name, strings.Join(problems, "; "))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	who := account{namespace, name}
	if c.accounts[who] == nil {
		cluster, err := c.connect(who)
		if err != nil {
			return nil, fmt.Errorf("connecting as service account %s/%s: %w", namespace, name, err)
		}
		c.accounts[who] = cluster
	}
	return c.accounts[who], nil
}

func (c *Clusters) connect(who account) (*Cluster, error) {
	// With no groups named, the API server adds those of a real service account,
	// and the controller needs no right to impersonate groups.
	user := transport.ImpersonationConfig{UserName: "system:serviceaccount:" + who.namespace + ":" + who.name}
	impersonating := transport.NewImpersonatingRoundTripper(user, c.transport)
	bounded := &http.Client{Transport: impersonating, Timeout: requestTimeout}
	objects, err := dynamic.NewForConfigAndClient(c.config, bounded)
	if err != nil {
		return nil, err
	}
	streams, err := dynamic.NewForConfigAndClient(c.config, &http.Client{Transport: impersonating})
	if err != nil {
		return nil, err
	}
	reviews, err := authorization.NewForConfigAndClient(c.config, bounded)
	if err != nil {
		return nil, err
	}
	return &Cluster{
		account: who,
		mapper:  c.mapper,
		objects: objects,
		streams: streams,
		reviews: reviews.SelfSubjectAccessReviews(),
		watches: c.watches,
	}, nil
}

// Forget ends a subscriber's watches. Once it returns, none of them wakes the subscriber.
func (c *Clusters) Forget(subscriber string) {
	c.watches.forget(subscriber)
}

// Close ends every watch, and makes later calls of [Cluster.Observe] fail.
func (c *Clusters) Close() {
	c.watches.close()
}

// resource is where the API server keeps a kind.
type resource struct {
	schema.GroupVersionResource
	namespaced bool
}

// resourceFor takes the preferred version if kind has none.
func (c *Cluster) resourceFor(kind schema.GroupVersionKind) (resource, error) {
	var versions []string
	if kind.Version != "" {
		versions = []string{kind.Version}
	}
	mapping, err := c.mapper.RESTMapping(kind.GroupKind(), versions...)
	if meta.IsNoMatchError(err) {
		return resource{}, unknownKind(kind)
	}
	if err != nil {
		return resource{}, fmt.Errorf("looking up the kind %s: %w", kind.GroupKind(), err)
	}
	return resource{mapping.Resource, mapping.Scope.Name() == meta.RESTScopeNameNamespace}, nil
}

// scope returns the namespace that a request for the resource carries.
func (r resource) scope(namespace string) string {
	if r.namespaced {
		return namespace
	}
	return ""
}

func (r resource) in(client dynamic.Interface, namespace string) dynamic.ResourceInterface {
	return client.Resource(r.GroupVersionResource).Namespace(r.scope(namespace))
}
