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

func capabilities(version string) (*common.Capabilities, error) {
	c := common.DefaultCapabilities.Copy()
	c.KubeVersion, c.APIVersions = kubeVersion, servedVersions()
	if version != "" {
		parsed, err := common.ParseKubeVersion(version)
		if err != nil {
			return nil, fmt.Errorf("the Kubernetes version %q: %w", version, err)
		}
		c.KubeVersion = *parsed
	}
	return c, nil
}
