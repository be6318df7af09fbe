package sshhost

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/sluice-cd/sluice/api/karpenter/v1beta1"
	"github.com/sluice-cd/sluice/api/karpenter/v1beta1/nodeclass"
	"github.com/sluice-cd/sluice/internal/kpssh/bootstrap"
	"github.com/sluice-cd/sluice/internal/kpssh/pool"
)

// join takes a claimed host through install and join. An error with a reason
// means that the join has failed.
func (p *pass) join(ctx context.Context, claim *karpv1.NodeClaim) error {
	class, profile, err := p.recipe(ctx, claim.Spec.NodeClassRef.Name)
	if err != nil {
		return err
	}
	secrets, err := p.Secrets.Variables(ctx, class.JoinSecretName())
	if err != nil {
		return err
	}
	if !pool.OwesLeave(p.host) {
		if err := p.begin(ctx, claim, class, profile); err != nil {
			return err
		}
	} else if started := p.host.Status.Join.Profile; started != profile.ID() {
		return pool.Failf(pool.ReasonChanged, "the join began with profile %s, which is now %s", started, profile.ID())
	}
	if err := p.install(ctx, profile, secrets); err != nil {
		return err
	}
	token, err := p.issueToken(ctx)
	if err != nil {
		return err
	}
	err = p.run(ctx, v1beta1.PhaseJoin, profile.Script(v1beta1.PhaseJoin), secrets.With(pool.Variables{pool.VarBootstrapToken: token}))
	if err != nil {
		return err
	}
	return p.update(ctx, func(host *v1beta1.SSHHost) { host.Status.Join.Phase = v1beta1.JoinJoined })
}

// recipe reads a node class and its profile.
func (p *pass) recipe(ctx context.Context, name string) (*v1beta1.SSHNodeClassSpec, *v1beta1.SSHJoinProfile, error) {
	class, profile := &nodeclass.SSHNodeClass{}, &v1beta1.SSHJoinProfile{}
	err := p.client.Get(ctx, client.ObjectKey{Name: name}, class)
	if err == nil {
		err = p.client.Get(ctx, client.ObjectKey{Name: class.Spec.JoinProfileRef.Name}, profile)
	}
	if apierrors.IsNotFound(err) {
		err = pool.Failf(pool.ReasonChanged, "%w", err)
	}
	return &class.Spec, profile, err
}

// begin makes sure that the join can be undone, and writes down how. Until then
// nothing has run, and a failure needs no leave.
func (p *pass) begin(ctx context.Context, claim *karpv1.NodeClaim, class *v1beta1.SSHNodeClassSpec, profile *v1beta1.SSHJoinProfile) error {
	if err := pool.Admission(profile)(p.host); err != nil {
		return err
	}
	facts, err := p.probe(ctx)
	if err != nil {
		return err
	}
	if facts.Kubelet {
		return pool.Failf(pool.ReasonUnknownKubelet, "a kubelet has started since the host was offered")
	}
	m, err := p.machine(ctx)
	if err != nil {
		return err
	}
	for _, phase := range profile.Phases() {
		if err := m.Verify(ctx, phase, profile.Script(phase)); err != nil {
			return err
		}
	}
	cluster, err := bootstrap.Discover(ctx, p.live, class.Cluster)
	if err != nil {
		return err
	}
	dns, err := bootstrap.DiscoverDNS(ctx, p.live)
	if err != nil {
		return err
	}
	record := pool.Node{
		Host: p.host, Claim: *p.host.Status.ClaimRef, Class: class, Cluster: cluster, DNS: dns, IP: facts.IP,
		Labels: claim.Labels, Taints: slices.Concat(claim.Spec.Taints, claim.Spec.StartupTaints),
	}.Record(profile)
	record.ClaimCreated = &claim.CreationTimestamp
	return p.update(ctx, func(host *v1beta1.SSHHost) { host.Status.Join = record })
}

func (p *pass) install(ctx context.Context, profile *v1beta1.SSHJoinProfile, secrets pool.Variables) error {
	if p.host.Status.InstalledProfile == profile.ID() {
		return nil
	}
	if script := profile.Script(v1beta1.PhaseInstall); script.Text != "" {
		err := p.update(ctx, func(host *v1beta1.SSHHost) {
			// Half of a new install spoils the old one.
			host.Status.InstalledProfile = ""
			pool.Set(host, v1beta1.HostClaimed, pool.ReasonInstalling, "Installing "+profile.ID()+".", p.Clock.Now())
		})
		if err != nil {
			return err
		}
		if err := p.run(ctx, v1beta1.PhaseInstall, script, secrets); err != nil {
			return err
		}
	}
	return p.update(ctx, func(host *v1beta1.SSHHost) { host.Status.InstalledProfile = profile.ID() })
}
