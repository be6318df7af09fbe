package tenancy

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

// The marks on the namespace of a cluster's machinery.
const (
	LabelTenant  = "sluice.dev/tenant"
	LabelCluster = "sluice.dev/cluster"
	// AnnotationIsolation keeps a later cluster of the same name from taking over a sandbox.
	AnnotationIsolation = "sluice.dev/isolation-profile"
)

// AddOnAccount, of the machinery's namespace, installs the components that run there.
const AddOnAccount = "sluice-add-ons"

// BalancerAccount, of the machinery's namespace, writes the load balancers, so that
// the controller needs no right of its own to write Services.
const BalancerAccount = "sluice-load-balancers"

const (
	// ClusterAPI is the version of Cluster API's own kinds that Sluice writes.
	ClusterAPI = "cluster.x-k8s.io/v1beta2"
	// ControlPlaneAPI is the version of the KamajiControlPlane that Sluice writes.
	ControlPlaneAPI = "controlplane.cluster.x-k8s.io/v1alpha2"
	// MachineTemplateKind is the kind whose objects are named by their content, since they are immutable.
	MachineTemplateKind = "KubevirtMachineTemplate"

	kubevirtAPI = "infrastructure.cluster.x-k8s.io/v1alpha1"
	rbacGroup   = "rbac.authorization.k8s.io"

	// These differ from the usual ranges, which the management cluster is likely to have.
	podRange, serviceRange, dnsAddress = "10.243.0.0/16", "10.95.0.0/16", "10.95.0.10"
)

// Namespace returns the namespace of the cluster's machinery.
func (b Boundary) Namespace() *unstructured.Unstructured {
	return object("v1", "Namespace", "", b.Cluster.MachineryNamespace(), fields{"metadata": fields{
		"labels":      fields{LabelTenant: b.Cluster.Namespace, LabelCluster: b.Cluster.Name},
		"annotations": fields{AnnotationIsolation: b.Profile},
	}})
}

// RoleBinding gives a service account, which need not exist, a ClusterRole in one namespace.
func RoleBinding(namespace, name, clusterRole, accountNamespace, account string) *unstructured.Unstructured {
	return object(rbacGroup+"/v1", "RoleBinding", namespace, name, fields{
		"roleRef":  fields{"apiGroup": rbacGroup, "kind": "ClusterRole", "name": clusterRole},
		"subjects": []fields{{"kind": "ServiceAccount", "namespace": accountNamespace, "name": account}},
	})
}

// Objects returns all that the management cluster holds for a cluster where Flux
// is installed, and the egress that stays closed.
func (p *Plan) Objects(around Surroundings) (objects []*unstructured.Unstructured, closed []string) {
	if p.Provisioner == v1alpha1.ProvisionerKamaji {
		objects, closed = p.NetworkPolicies(around)
	}
	objects = slices.Concat([]*unstructured.Unstructured{p.Namespace()}, objects, p.Machinery())
	for _, component := range p.Components {
		if !p.Skips(component) {
			objects = append(objects, p.Release(component).FluxObjects()...)
		}
	}
	return objects, closed
}

// Machinery returns what goes into the cluster's namespace, but for the network rules.
func (p *Plan) Machinery() []*unstructured.Unstructured {
	var objects []*unstructured.Unstructured
	namespace := p.Cluster.MachineryNamespace()
	if p.usesManagementSide() {
		// The autoscaler's chart hands out rights on Cluster API's kinds, which the role admin lacks.
		objects = append(objects, RoleBinding(namespace, AddOnAccount, "cluster-admin", namespace, AddOnAccount))
	}
	if p.Provisioner != v1alpha1.ProvisionerKamaji {
		return objects
	}
	objects = append(objects, RoleBinding(namespace, BalancerAccount, "admin", namespace, BalancerAccount))
	objects = append(objects, p.controlPlane()...)
	if p.HoldsNodes() {
		return objects
	}
	for _, name := range slices.Sorted(maps.Keys(p.NodeGroups)) {
		objects = append(objects, p.nodeGroup(name)...)
	}
	return objects
}

// HoldsNodes reports whether the node groups must stay as they are, since the control
// plane runs another version than the plan's. Kamaji may refuse that one, and a
// kubelet must never be newer than its API server.
func (p *Plan) HoldsNodes() bool {
	return p.Running != "" && strings.TrimPrefix(p.Running, "v") != strings.TrimPrefix(p.Version, "v")
}

// usesManagementSide reports whether a component is to be installed there, or has yet to be removed.
func (p *Plan) usesManagementSide() bool {
	const side = v1alpha1.RunsOnManagement
	return slices.ContainsFunc(p.Components, func(c v1alpha1.Component) bool { return c.RunsOn == side && !p.Skips(c) }) ||
		slices.ContainsFunc(p.Cluster.Status.Components, func(c v1alpha1.ComponentStatus) bool { return c.RunsOn == side && len(c.Inventory) > 0 })
}

func reference(to *unstructured.Unstructured) fields {
	return fields{"apiGroup": to.GroupVersionKind().Group, "kind": to.GetKind(), "name": to.GetName()}
}

func (p *Plan) controlPlane() []*unstructured.Unstructured {
	namespace, name := p.Cluster.MachineryNamespace(), p.Cluster.Name
	// The annotation leaves the endpoint to Kamaji; KubeVirt's provider would look for control plane VMs.
	infrastructure := object(kubevirtAPI, "KubevirtCluster", namespace, name, fields{
		"metadata": fields{"annotations": fields{"cluster.x-k8s.io/managed-by": "kamaji"}},
	})
	kubelet := fields{
		"cgroupfs": "systemd", "preferredAddressTypes": []string{"InternalIP", "ExternalIP"},
		// Kamaji writes the defaults of its own version of Kubernetes, and a kubelet below 1.35
		// exits on these two. A later one fills them in itself. Unlike remove, add also works
		// where Kamaji has not written the field.
		"configurationJSONPatches": []fields{
			{"op": "add", "path": "/crashLoopBackOff", "value": fields{}},
			{"op": "add", "path": "/imagePullCredentialsVerificationPolicy", "value": ""},
		},
	}
	plane := object(ControlPlaneAPI, "KamajiControlPlane", namespace, name, fields{"spec": fields{
		"version":       p.Version,
		"dataStoreName": "default",
		"addons":        fields{"coreDNS": fields{}, "kubeProxy": fields{}, "konnectivity": fields{}},
		"kubelet":       kubelet,
		"network":       fields{"serviceType": "LoadBalancer", "dnsServiceIPs": []string{dnsAddress}},
		// This adds to the API server's defaults. Without it any kubelet may change every node and pod.
		"admissionControllers": []string{"NodeRestriction"},
	}})
	cluster := object(ClusterAPI, "Cluster", namespace, name, fields{"spec": fields{
		"clusterNetwork":    fields{"pods": fields{"cidrBlocks": []string{podRange}}, "services": fields{"cidrBlocks": []string{serviceRange}}},
		"controlPlaneRef":   reference(plane),
		"infrastructureRef": reference(infrastructure),
	}})
	return []*unstructured.Unstructured{infrastructure, plane, cluster}
}
