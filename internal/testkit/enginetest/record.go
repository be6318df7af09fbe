package enginetest

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/testkit"
)

// Kinds has the kinds whose changes are recorded, by name.
var Kinds = map[string]schema.GroupVersion{
	"Application":    {Group: "argoproj.io", Version: "v1alpha1"},
	"ApplicationSet": {Group: "argoproj.io", Version: "v1alpha1"},
	"Canary":         {Group: "flagger.app", Version: "v1beta1"},
	"Deployment":     {Group: "apps", Version: "v1"},
	"GitRepository":  {Group: "source.toolkit.fluxcd.io", Version: "v1"},
	"HelmRelease":    {Group: "helm.toolkit.fluxcd.io", Version: "v2"},
	"Job":            {Group: "batch", Version: "v1"},
	"Kustomization":  {Group: "kustomize.toolkit.fluxcd.io", Version: "v1"},
	"OCIRepository":  {Group: "source.toolkit.fluxcd.io", Version: "v1"},
	"PromotionStep":  v1alpha1.GroupVersion,
	"Rollout":        {Group: "argoproj.io", Version: "v1alpha1"},
}

// State is an object as it was written once. It must not be changed.
type State struct {
	*unstructured.Unstructured
	// Seen is when the watch brought it. Each kind has its own watch, so states
	// of two kinds that are moments apart may be in either order.
	Seen time.Time
}

var recorded struct {
	sync.Mutex
	states []State
}

func record(t testing.TB, cluster *testkit.Cluster) {
	t.Helper()
	client, err := dynamic.NewForConfig(cluster.Config)
	must(t, err)
	keep := func(object any) {
		recorded.Lock()
		defer recorded.Unlock()
		recorded.states = append(recorded.states, State{object.(*unstructured.Unstructured), time.Now()})
	}
	factory := dynamicinformer.NewDynamicSharedInformerFactory(client, 0)
	for kind, group := range Kinds {
		mapping, err := cluster.Client.RESTMapper().RESTMapping(group.WithKind(kind).GroupKind(), group.Version)
		must(t, err)
		_, err = factory.ForResource(mapping.Resource).Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
			AddFunc: keep, UpdateFunc: func(_, object any) { keep(object) },
		})
		must(t, err)
	}
	factory.Start(context.Background().Done())
	factory.WaitForCacheSync(t.Context().Done())
}

// History is the states of the objects whose name or namespace starts with a prefix.
type History struct {
	Prefix string

	states []State
	// read is how many of all recorded states it has looked at.
	read int
}

// States returns all so far, oldest first.
func (h *History) States() []State {
	recorded.Lock()
	defer recorded.Unlock()
	for _, s := range recorded.states[h.read:] {
		if strings.HasPrefix(s.GetNamespace(), h.Prefix) || strings.HasPrefix(s.GetName(), h.Prefix) {
			h.states = append(h.states, s)
		}
	}
	h.read = len(recorded.states)
	return slices.Clip(h.states)
}
