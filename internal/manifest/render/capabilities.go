package render

import (
	"fmt"
	"slices"
	"sync"

	"helm.sh/helm/v4/pkg/chart/common"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes/scheme"
)

// kubeVersion is the release of Kubernetes whose client libraries are linked.
var kubeVersion = common.KubeVersion{Version: "v1.37.0", Major: "1", Minor: "37"}

// builtinKinds is a scheme of our own, since any package can add to client-go's.
var builtinKinds = sync.OnceValue(func() *runtime.Scheme {
	kinds := runtime.NewScheme()
	utilruntime.Must(scheme.AddToScheme(kinds))
	return kinds
})

// servedVersions is what a stock cluster answers. Helm's default lacks the
// GROUP/VERSION/Kind form and has betas that were removed long ago, so charts
// that ask would choose versions that no cluster serves.
var servedVersions = sync.OnceValue(func() common.VersionSet {
	served := common.VersionSet{
		"apiextensions.k8s.io/v1", "apiextensions.k8s.io/v1/CustomResourceDefinition",
		"apiregistration.k8s.io/v1", "apiregistration.k8s.io/v1/APIService",
	}
	for gvk := range builtinKinds().AllKnownTypes() {
		if gvk.Version == "v1" || gvk.Version == "v2" {
			version := gvk.GroupVersion().String()
			served = append(served, version, version+"/"+gvk.Kind)
		}
	}
	slices.Sort(served)
	return slices.Compact(served)
})

// Capabilities is what a chart's templates are told of the cluster.
type Capabilities struct {
	// KubeVersion, such as 1.33, defaults to the release whose client libraries are linked.
	KubeVersion string
	// APIVersions holds each GROUP/VERSION and GROUP/VERSION/Kind. It defaults to a stock cluster's.
	APIVersions []string
}

func (c Capabilities) forHelm() (*common.Capabilities, error) {
	cluster := common.DefaultCapabilities.Copy()
	cluster.KubeVersion, cluster.APIVersions = kubeVersion, c.APIVersions
	if c.APIVersions == nil {
		cluster.APIVersions = servedVersions()
	}
	if c.KubeVersion != "" {
		parsed, err := common.ParseKubeVersion(c.KubeVersion)
		if err != nil {
			return nil, fmt.Errorf("the Kubernetes version %q: %w", c.KubeVersion, err)
		}
		cluster.KubeVersion = *parsed
	}
	return cluster, nil
}
