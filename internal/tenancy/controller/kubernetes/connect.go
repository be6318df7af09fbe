package kubernetes

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/kube/control"
)

// kamajiAdminKey is the kubeconfig that reaches a control plane from outside.
const kamajiAdminKey = "admin.conf"

// connect reaches the API server, and only then stores the credential for
// promotions, apps and Flux.
func (p *pass) connect(ctx context.Context) (err error) {
	if p.kubeconfig, err = p.credential(ctx); err != nil {
		return err
	}
	if p.target, err = p.Opener.Connect(p.cluster, p.kubeconfig); err != nil {
		return stall(reasonBadKubeconfig, "%v", err)
	}
	if err := p.ping(ctx); err != nil {
		return err
	}
	// This watch breaks when the API server goes away. A confined credential has to do without.
	_, err = p.target.Admin.Observe(ctx, subscriber(p.key), kube.Query{APIVersion: "v1", Kind: "Namespace", Name: metav1.NamespaceSystem}, p.Wake)
	if _, confined := errors.AsType[*kube.ForbiddenError](err); err != nil && !confined {
		return err
	}
	return p.writeSecret(ctx, metav1.ObjectMeta{Namespace: p.cluster.MachineryNamespace(), Name: v1alpha1.AccessSecret})
}

func (p *pass) ping(ctx context.Context) error {
	version, err := p.target.Admin.Ping(ctx)
	if err != nil {
		down := wait(reasonUnreachable, "%v", err).retried()
		down.State = condition.Waiting
		return down
	}
	p.cluster.Status.Version, p.cluster.Status.Endpoint = condition.Clip(version, 64), p.target.Admin.RESTConfig().Host
	return nil
}

// credential returns the administrator's kubeconfig, as the provisioner has it.
func (p *pass) credential(ctx context.Context) ([]byte, error) {
	switch p.cluster.Status.Provisioner {
	case v1alpha1.ProvisionerExisting:
		return p.adopted(ctx)
	case v1alpha1.ProvisionerLocal:
		kubeconfig, err := p.Local.Ensure(p.key.NamespacedName, p.cluster.UID, p.Wake)
		if err == nil && kubeconfig == nil {
			return nil, wait(reasonProvisioning, "the control plane is starting")
		}
		return kubeconfig, err
	}
	machinery := &metav1.ObjectMeta{Namespace: p.cluster.MachineryNamespace()}
	data, err := p.Opener.Secrets.Data(ctx, machinery, p.cluster.AdminSecret())
	if _, missing := errors.AsType[*control.SecretNotFoundError](err); missing || err == nil && len(data[kamajiAdminKey]) == 0 {
		return nil, wait(reasonProvisioning, "waiting for Kamaji to start the control plane, in namespace %s", machinery.Namespace)
	}
	return data[kamajiAdminKey], err
}

func (p *pass) adopted(ctx context.Context) ([]byte, error) {
	ref := p.cluster.Spec.KubeconfigSecretRef
	if ref == nil {
		return nil, stall(reasonBadKubeconfig, "spec.kubeconfigSecretRef is not set")
	}
	data, err := p.Opener.Secrets.Data(ctx, p.cluster, ref.Name)
	if _, missing := errors.AsType[*control.SecretNotFoundError](err); missing {
		return nil, stall(reasonBadKubeconfig, "spec.kubeconfigSecretRef: %v", err)
	} else if err != nil {
		return nil, err
	}
	keys := slices.Sorted(maps.Keys(data))
	candidates := []string{ref.Key}
	if ref.Key == "" {
		candidates = []string{"kubeconfig", "value", "value.yaml"}
	}
	for _, key := range candidates {
		if kubeconfig, ok := data[key]; ok {
			return kubeconfig, nil
		}
	}
	return nil, stall(reasonBadKubeconfig, "spec.kubeconfigSecretRef: Secret %q has no key %s; its keys are: %s",
		ref.Name, strings.Join(candidates, " or "), cmp.Or(strings.Join(keys, ", "), "none"))
}

// publish gives the tenant the administrator's kubeconfig, or a read-only one where that is withheld.
func (p *pass) publish(ctx context.Context) error {
	if p.plan.ManagedDataplane {
		return p.publishViewer(ctx)
	}
	if name := p.cluster.Status.ViewerSecret; name != "" {
		if err := p.takeBack(ctx, name); err != nil {
			return err
		}
		p.cluster.Status.ViewerSecret = ""
	}
	name := p.cluster.AdminSecret()
	// An adopted cluster's own Secret may have that very name.
	if ref := p.cluster.Spec.KubeconfigSecretRef; ref == nil || ref.Name != name {
		if err := p.writeSecret(ctx, p.tenantSecret(name)); err != nil {
			return err
		}
	}
	p.cluster.Status.KubeconfigSecret = name
	return nil
}

// tenantSecret returns the metadata of a Secret that the cluster owns in the tenant's namespace.
func (p *pass) tenantSecret(name string) metav1.ObjectMeta {
	owner := metav1.OwnerReference{APIVersion: v1alpha1.GroupVersion.String(), Kind: "Kubernetes", Name: p.cluster.Name, UID: p.cluster.UID, Controller: new(true)}
	return metav1.ObjectMeta{Namespace: p.cluster.Namespace, Name: name, OwnerReferences: []metav1.OwnerReference{owner}}
}

// writeSecret stores the kubeconfig. In the tenant's namespace it overwrites only its own Secret.
func (p *pass) writeSecret(ctx context.Context, wanted metav1.ObjectMeta) error {
	secrets, data := p.management.Typed().CoreV1().Secrets(wanted.Namespace), map[string][]byte{v1alpha1.KubeconfigKey: p.kubeconfig}
	live, err := secrets.Get(ctx, wanted.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		_, err = secrets.Create(ctx, &corev1.Secret{ObjectMeta: wanted, Data: data}, metav1.CreateOptions{})
	case err != nil:
	case wanted.OwnerReferences != nil && !metav1.IsControlledBy(live, p.cluster):
		return stall(reasonConflict, "the Secret %s exists and is not this cluster's; delete or rename it", wanted.Name)
	case !bytes.Equal(live.Data[v1alpha1.KubeconfigKey], p.kubeconfig):
		live.Data = data
		_, err = secrets.Update(ctx, live, metav1.UpdateOptions{})
	}
	return err
}

// withhold takes back the tenant's copy of the kubeconfig.
func (p *pass) withhold(ctx context.Context) error {
	p.cluster.Status.KubeconfigSecret = ""
	return p.takeBack(ctx, p.cluster.AdminSecret())
}

// takeBack deletes a Secret of the tenant's namespace if the cluster owns it.
func (p *pass) takeBack(ctx context.Context, name string) error {
	secrets := p.management.Typed().CoreV1().Secrets(p.cluster.Namespace)
	live, err := secrets.Get(ctx, name, metav1.GetOptions{})
	if err == nil && metav1.IsControlledBy(live, p.cluster) {
		err = secrets.Delete(ctx, live.Name, metav1.DeleteOptions{})
	}
	return client.IgnoreNotFound(err)
}
