package tenancy

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/manifest/fetch"
)

// The addresses of the charts that are built into Sluice.
const (
	ChartKPSSH   = "builtin:kpssh"
	ChartJupyter = "builtin:jupyter"
	ChartVolumes = "builtin:kubevirt-csi"
)

// Builtin reports whether a chart is built into Sluice.
func Builtin(chart string) bool {
	return chart == ChartKPSSH || chart == ChartJupyter || chart == ChartVolumes
}

const (
	// HelmReleaseAPI is the version of Flux's HelmRelease that Sluice writes.
	HelmReleaseAPI = "helm.toolkit.fluxcd.io/v2"
	sourceAPI      = "source.toolkit.fluxcd.io/v1"
	fluxInterval   = "10m"
	fluxRetry      = "2m"

	// kamajiServiceKey is the kubeconfig that reaches a control plane by its Service.
	kamajiServiceKey = "super-admin.svc"
)

// CheckChart returns what is wrong with a chart's address or version.
func CheckChart(chart v1alpha1.ChartSource) error {
	if Builtin(chart.Chart) {
		if chart.Version != "" {
			return fmt.Errorf("%s takes no version: it has Sluice's own", chart.Chart)
		}
		return nil
	}
	_, err := fetch.Parse(chart.Chart, chart.Version)
	return err
}

// Release is one installation of a chart.
type Release struct {
	// Owner marks the release's objects, and is unique to it.
	Owner           string
	Name, Namespace string
	v1alpha1.ChartSource
	Values *runtime.RawExtension
	Route  Route
	// Flux is the digest of Flux's objects, where Flux delivers the release.
	Flux string `json:",omitempty"`
}

// Route is how Flux reaches a release's cluster, and as whom.
type Route struct {
	// Namespace holds Flux's objects. No tenant has rights there.
	Namespace string
	// Secret and Key hold the kubeconfig. They are empty for the management cluster.
	Secret, Key string
	// ServiceAccount, of Namespace, is impersonated if it is set.
	ServiceAccount string
}

// RouteTo returns the route into a cluster as its administrator.
func RouteTo(cluster *v1alpha1.Kubernetes, provisioner v1alpha1.Provisioner) Route {
	if provisioner == v1alpha1.ProvisionerKamaji {
		return Route{Namespace: cluster.MachineryNamespace(), Secret: cluster.AdminSecret(), Key: kamajiServiceKey}
	}
	return Route{Namespace: cluster.MachineryNamespace(), Secret: v1alpha1.AccessSecret, Key: v1alpha1.KubeconfigKey}
}

// Owner returns the mark on what is made for a cluster, or for a named part of it.
func Owner(cluster *v1alpha1.Kubernetes, part ...string) string {
	return strings.Join(append([]string{"Kubernetes", cluster.Namespace, cluster.Name}, part...), "/")
}

// ComponentOwner returns the mark on a component's objects.
func ComponentOwner(cluster *v1alpha1.Kubernetes, name string) string {
	return Owner(cluster, "components", name)
}

// Release returns the installation of one of the plan's components.
func (p *Plan) Release(component v1alpha1.Component) Release {
	route := RouteTo(p.Cluster, p.Provisioner)
	if component.RunsOn == v1alpha1.RunsOnManagement {
		route = Route{Namespace: route.Namespace, ServiceAccount: AddOnAccount}
	}
	return Release{
		Owner: ComponentOwner(p.Cluster, component.Name), Name: component.Name, Namespace: component.Namespace,
		ChartSource: component.ChartSource, Values: component.Values, Route: route,
	}
}

// Digest changes whenever the release has to be applied again.
func (r Release) Digest() string { return digest(r) }

// ByFlux returns the release with a digest that also follows what Flux is told.
func (r Release) ByFlux() Release {
	r.Flux = digest(r.FluxObjects())
	return r
}

// FluxObjects returns the chart's source and then its HelmRelease, or nothing
// for a chart that Flux cannot fetch.
func (r Release) FluxObjects() []*unstructured.Unstructured {
	chart, err := fetch.Parse(r.Chart, r.Version)
	if err != nil {
		return nil
	}
	name := fmt.Sprintf("%s-%.10s", r.Name[:min(len(r.Name), 40)], digest(r.Owner))
	source, spec := fluxSource(r.Route.Namespace, name, chart)
	spec["interval"] = fluxInterval
	spec["releaseName"], spec["targetNamespace"], spec["storageNamespace"] = r.Name, r.Namespace, r.Namespace
	// A new cluster may have no node when Flux's time runs out. By default Flux would then give
	// up, or uninstall before it tries again. It repeats a failed install as an upgrade.
	retry := fields{"crds": "CreateReplace", "strategy": fields{"name": "RetryOnFailure", "retryInterval": fluxRetry}}
	spec["install"], spec["upgrade"] = retry, retry
	if r.Values != nil {
		spec["values"] = r.Values
	}
	if r.Route.Secret != "" {
		spec["kubeConfig"] = fields{"secretRef": fields{"name": r.Route.Secret, "key": r.Route.Key}}
	}
	if r.Route.ServiceAccount != "" {
		spec["serviceAccountName"] = r.Route.ServiceAccount
	}
	return []*unstructured.Unstructured{source, object(HelmReleaseAPI, "HelmRelease", r.Route.Namespace, name, fields{"spec": spec})}
}

// fluxSource returns a chart's source, and the part of a HelmRelease's spec that refers to it.
func fluxSource(namespace, name string, chart fetch.Source) (*unstructured.Unstructured, fields) {
	spec := fields{"url": chart.URL, "interval": fluxInterval}
	kind, from := "HelmRepository", fields{"chart": chart.Name, "version": chart.Version}
	switch chart.Kind {
	case fetch.OCI:
		spec["ref"] = fields{"tag": strings.ReplaceAll(chart.Version, "+", "_")}
		if strings.HasPrefix(chart.Version, "sha256:") {
			spec["ref"] = fields{"digest": chart.Version}
		}
		spec["layerSelector"] = fields{"mediaType": fetch.ChartMediaType, "operation": "copy"}
		return object(sourceAPI, "OCIRepository", namespace, name, fields{"spec": spec}), fields{"chartRef": fields{"kind": "OCIRepository", "name": name}}
	case fetch.Git:
		spec["ref"] = gitReference(chart.Version)
		kind, from = "GitRepository", fields{"chart": cmp.Or(chart.Path, "."), "reconcileStrategy": "Revision"}
	}
	from["sourceRef"] = fields{"kind": kind, "name": name}
	return object(sourceAPI, kind, namespace, name, fields{"spec": spec}), fields{"chart": fields{"spec": from}}
}

var versionLike = regexp.MustCompile(`(^v?[0-9]|[0-9]+\.[0-9]+\.[0-9]+$)`)

// gitReference has to tell a tag from a branch by its name, since Flux must be told which it is.
func gitReference(version string) fields {
	switch {
	case fetch.IsCommit(version):
		return fields{"commit": version}
	case strings.HasPrefix(version, "refs/"):
		return fields{"name": version}
	case versionLike.MatchString(version):
		return fields{"tag": version}
	}
	return fields{"branch": version}
}
