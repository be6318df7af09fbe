package tenancy

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

const (
	// MeshNamespace, inside a cluster, holds the names of the management cluster's Services.
	MeshNamespace = "sluice-mesh"
	// RoleName is the [LabelRole] of what is in it.
	RoleName = "mesh-name"
)

// Names returns the objects, for inside the cluster, by which its DNS answers
// SERVICE.NAMESPACE.sluice-mesh for each Service that spec.egress or a link opens.
// Both clusters' domain is cluster.local, so the usual name never leaves the cluster.
//
// Each namespace is a headless Service, and each of its Services a host of that.
func (b Boundary) Names(around Surroundings) []*unstructured.Unstructured {
	hosts := map[string]map[string]string{}
	for _, service := range b.opened(around) {
		address := addressOf(service)
		if address == "" {
			continue
		}
		zone := service.Namespace
		if zone[0] <= '9' {
			// A Service's name must start with a letter.
			zone = "ns-" + zone
		}
		if hosts[zone] == nil {
			hosts[zone] = map[string]string{}
		}
		hosts[zone][service.Name] = address
	}
	var objects []*unstructured.Unstructured
	for _, zone := range slices.Sorted(maps.Keys(hosts)) {
		var endpoints []fields
		for _, host := range slices.Sorted(maps.Keys(hosts[zone])) {
			endpoints = append(endpoints, fields{"hostname": host, "addresses": []string{hosts[zone][host]}, "conditions": fields{"ready": true}})
		}
		objects = append(objects,
			object("v1", "Service", MeshNamespace, zone, fields{
				"metadata": fields{"labels": fields{LabelRole: RoleName}}, "spec": fields{"clusterIP": corev1.ClusterIPNone},
			}),
			object("discovery.k8s.io/v1", "EndpointSlice", MeshNamespace, zone, fields{
				"metadata":    fields{"labels": fields{LabelRole: RoleName, discoveryv1.LabelServiceName: zone, discoveryv1.LabelManagedBy: "sluice.dev"}},
				"addressType": discoveryv1.AddressTypeIPv4, "endpoints": endpoints,
			}))
	}
	return objects
}

// opened returns the Services that the tenant has listed and may reach.
func (b Boundary) opened(around Surroundings) []*corev1.Service {
	var listed []v1alpha1.MeshService
	for _, entry := range b.Cluster.Spec.Egress {
		listed = append(listed, v1alpha1.MeshService{Name: entry.Service, Port: entry.Port})
	}
	for _, link := range b.links(around) {
		listed = append(listed, link.Spec.Services...)
	}
	var services []*corev1.Service
	for _, entry := range listed {
		if _, err := around.linked(b.Cluster.Namespace, entry); err == nil {
			services = append(services, around.find(cmp.Or(entry.Namespace, b.Cluster.Namespace), entry.Name))
		}
	}
	return services
}

// addressOf returns a Service's IPv4 cluster IP, or "".
func addressOf(service *corev1.Service) string {
	for _, text := range service.Spec.ClusterIPs {
		if address, err := netip.ParseAddr(text); err == nil && address.Is4() {
			return text
		}
	}
	return ""
}
