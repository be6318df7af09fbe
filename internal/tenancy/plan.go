// Package tenancy holds the rules of tenancy: what a cluster's two presets come
// to, and the objects that carry that out. It reads no network, disk or clock, so
// the controllers and `sluice cluster render` give the same answer.
package tenancy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

// The reasons for a [Refusal].
const (
	ReasonUnknownProfile = "UnknownProfile"
	ReasonInvalidProfile = "InvalidProfile"
	ReasonNotAllowed     = "NotAllowed"
	ReasonInvalidSpec    = "InvalidSpec"
)

// The reasons that a cluster gives for an add-on in trouble, also while it takes work.
const (
	ReasonDegraded        = "Degraded"
	ReasonComponentFailed = "ComponentFailed"
)

// Refusal says why an object cannot be carried out until someone changes something.
type Refusal struct{ Reason, Message string }

// Error returns the message.
func (r *Refusal) Error() string { return r.Message }

func refuse(reason, format string, args ...any) error {
	return &Refusal{reason, fmt.Sprintf(format, args...)}
}

// Presets are the profiles that exist, by name.
type Presets struct {
	Isolation  map[string]v1alpha1.IsolationProfileSpec
	Components map[string]v1alpha1.ComponentProfileSpec
}

// NewPresets indexes profiles. Of two with one name the later counts.
func NewPresets(isolation []v1alpha1.IsolationProfile, components []v1alpha1.ComponentProfile) Presets {
	presets := Presets{map[string]v1alpha1.IsolationProfileSpec{}, map[string]v1alpha1.ComponentProfileSpec{}}
	for _, profile := range isolation {
		presets.Isolation[profile.Name] = profile.Spec
	}
	for _, profile := range components {
		presets.Components[profile.Name] = profile.Spec
	}
	return presets
}

func lookUp[T any](kind, name string, known map[string]T) (T, error) {
	profile, ok := known[name]
	if !ok {
		return profile, refuse(ReasonUnknownProfile, "there is no %s %q; the known ones are: %s", kind, name, names(known))
	}
	return profile, nil
}

func names[T any](known map[string]T) string {
	return cmp.Or(strings.Join(slices.Sorted(maps.Keys(known)), ", "), "none")
}

// Boundary is a cluster with its IsolationProfile. It stands apart from the
// [Plan] so that a tenant cannot keep a stricter profile from taking effect by
// making the rest of the spec invalid.
type Boundary struct {
	Cluster *v1alpha1.Kubernetes
	// Profile is the IsolationProfile's name.
	Profile string
	v1alpha1.IsolationProfileSpec
}

// Boundary finds a cluster's IsolationProfile. Its error is a [*Refusal].
func (p Presets) Boundary(cluster *v1alpha1.Kubernetes) (Boundary, error) {
	name := cmp.Or(cluster.Spec.IsolationProfile, v1alpha1.DefaultIsolationProfile)
	profile, err := lookUp("IsolationProfile", name, p.Isolation)
	return Boundary{cluster, name, profile}, err
}

// Scoped reports whether the nodes may reach only what is listed.
func (b Boundary) Scoped() bool { return b.Network.Egress == v1alpha1.EgressScoped }

// Enforced returns the Pod Security level that has to be enforced, or "".
func (b Boundary) Enforced() v1alpha1.PodSecurityLevel {
	if b.PodSecurity == v1alpha1.PodSecurityPrivileged {
		return ""
	}
	return b.PodSecurity
}

// Plan is all that a cluster is to be.
type Plan struct {
	Boundary
	Provisioner v1alpha1.Provisioner
	// Version starts with "v", unless it is empty.
	Version string
	// Running is the version that Kamaji's control plane reports, if it has started.
	Running string
	// NodeGroups have both of their bounds set.
	NodeGroups map[string]v1alpha1.NodeGroup
	// Components come after those that they depend on, and have their defaults filled in.
	Components []v1alpha1.Component
}

// Plan works out a cluster from its presets. The provisioner is the fallback
// unless the cluster names or has one. Its error is a [*Refusal].
func (p Presets) Plan(cluster *v1alpha1.Kubernetes, fallback v1alpha1.Provisioner) (*Plan, error) {
	boundary, err := p.Boundary(cluster)
	if err != nil {
		return nil, err
	}
	profile, err := p.flatten(cmp.Or(cluster.Spec.ComponentProfile, v1alpha1.DefaultComponentProfile))
	if err != nil {
		return nil, err
	}
	plan := &Plan{Boundary: boundary, Provisioner: cmp.Or(cluster.Status.Provisioner, cluster.Spec.Provisioner, fallback)}
	if version := cmp.Or(cluster.Spec.Version, profile.Version); version != "" {
		plan.Version = "v" + strings.TrimPrefix(string(version), "v")
	}
	if plan.Components, err = ordered(profile.Components, cluster); err != nil {
		return nil, err
	}
	if err := plan.checkIsolation(); err != nil {
		return nil, err
	}
	if err := plan.checkProvisioner(); err != nil {
		return nil, err
	}
	if plan.NodeGroups, err = narrow(profile.NodeGroups, cluster.Spec.NodeGroups); err != nil {
		return nil, err
	}
	return plan, nil
}

func (p *Plan) checkIsolation() error {
	switch {
	case p.ManagedDataplane && p.Provisioner == v1alpha1.ProvisionerExisting:
		return refuse(ReasonNotAllowed, "isolationProfile %s cannot be used with the provisioner existing: whoever supplies a kubeconfig holds the credential that it withholds", p.Profile)
	case len(p.Provisioners) > 0 && !slices.Contains(p.Provisioners, p.Provisioner):
		return refuse(ReasonNotAllowed, "isolationProfile %s does not allow the provisioner %s, only %v", p.Profile, p.Provisioner, p.Provisioners)
	case p.ManagedDataplane && p.hasSSHNodes():
		return refuse(ReasonNotAllowed, "isolationProfile %s cannot be used with componentProfile %s: nodes from an SSH pool are outside its VMs and its network rules", p.Profile, p.Cluster.Spec.ComponentProfile)
	}
	return nil
}

func (p *Plan) hasSSHNodes() bool {
	return slices.ContainsFunc(p.Components, func(c v1alpha1.Component) bool { return c.Chart == ChartKPSSH })
}

// IsProvisioner reports whether there is a provisioner of that name.
func IsProvisioner(name v1alpha1.Provisioner) bool {
	return name == v1alpha1.ProvisionerKamaji || name == v1alpha1.ProvisionerExisting || name == v1alpha1.ProvisionerLocal
}

func (p *Plan) checkProvisioner() error {
	spec, adopts := p.Cluster.Spec, p.Provisioner == v1alpha1.ProvisionerExisting
	switch {
	case !IsProvisioner(p.Provisioner):
		return refuse(ReasonInvalidSpec, "spec.provisioner is %q, not kamaji, existing or local", p.Provisioner)
	case spec.Provisioner != "" && spec.Provisioner != p.Provisioner:
		return refuse(ReasonInvalidSpec, "spec.provisioner is %s, but the cluster was made by %s; create another cluster", spec.Provisioner, p.Provisioner)
	case adopts && spec.KubeconfigSecretRef == nil:
		return refuse(ReasonInvalidSpec, "the provisioner existing needs spec.kubeconfigSecretRef")
	case !adopts && spec.KubeconfigSecretRef != nil:
		return refuse(ReasonInvalidSpec, "spec.kubeconfigSecretRef needs spec.provisioner: existing, not %s", p.Provisioner)
	case p.Provisioner == v1alpha1.ProvisionerKamaji && p.Version == "":
		return refuse(ReasonInvalidSpec, "the provisioner kamaji needs spec.version, since componentProfile %s has none", spec.ComponentProfile)
	}
	return nil
}

func narrow(offered map[string]v1alpha1.NodeGroup, chosen map[string]v1alpha1.Replicas) (map[string]v1alpha1.NodeGroup, error) {
	for _, name := range slices.Sorted(maps.Keys(chosen)) {
		if _, ok := offered[name]; !ok {
			return nil, refuse(ReasonInvalidSpec, "spec.nodeGroups.%s: the componentProfile has no such group; it has: %s", name, names(offered))
		}
	}
	groups := map[string]v1alpha1.NodeGroup{}
	for _, name := range slices.Sorted(maps.Keys(offered)) {
		group := offered[name]
		floor := ptr.Deref(group.MinReplicas, min(1, ptr.Deref(group.MaxReplicas, 1)))
		ceiling := ptr.Deref(group.MaxReplicas, max(1, floor))
		low, high := ptr.Deref(chosen[name].MinReplicas, floor), ptr.Deref(chosen[name].MaxReplicas, ceiling)
		if low < floor || high > ceiling || low > high {
			return nil, refuse(ReasonNotAllowed, "spec.nodeGroups.%s: %d to %d replicas is outside the componentProfile's bounds, %d to %d", name, low, high, floor, ceiling)
		}
		group.Replicas = v1alpha1.Replicas{MinReplicas: &low, MaxReplicas: &high}
		groups[name] = group
	}
	return groups, nil
}

// Limitations returns the guarantees that the cluster does not give, the main one first.
func (p *Plan) Limitations() []string {
	limits := p.provisionerLimitations()
	for _, component := range p.Components {
		if component.Retired && !p.Skips(component) {
			limits = append(limits, "component "+component.Name+" is retired; spec.dropRetired uninstalls it")
		}
	}
	return limits
}

func (p *Plan) provisionerLimitations() []string {
	var limits []string
	switch p.Provisioner {
	case v1alpha1.ProvisionerKamaji:
		if limit := p.registryLimitation(); limit != "" {
			limits = []string{limit}
		}
		if p.hasSSHNodes() {
			limits = append(limits, "nodes from an SSH pool are outside the VMs and the network rules, which keep their pods from the VMs' pods")
		}
		return limits
	case v1alpha1.ProvisionerLocal:
		limits = []string{"there is no VM or network boundary: the cluster is a process on the machine of sluice-local", "it has no real nodes, and runs sluice-local's version of Kubernetes"}
	case v1alpha1.ProvisionerExisting:
		limits = []string{"Sluice cannot guarantee a VM or network boundary, withhold credentials, or know that an adopted cluster serves one tenant", "its version and its nodes are not managed"}
	}
	if p.Scoped() {
		limits = append(limits, "the network rules of IsolationProfile "+p.Profile+" are not enforced")
	}
	return limits
}
