package step

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube"
)

// apply applies the landed commit server-side, and prunes what earlier
// promotions applied and this one does not.
func apply(ctx context.Context, p *pass) (string, error) {
	if err := p.paused(); err != nil {
		return "", err
	}
	cluster, err := p.cluster(ctx)
	if err != nil {
		return "", err
	}
	objects, err := p.renderLanded(ctx, cluster)
	if err != nil {
		return "", err
	}
	wanted := make([]v1alpha1.ObjectReference, len(objects))
	for i, object := range objects {
		wanted[i] = v1alpha1.ObjectReference(kube.RefOf(object))
	}

	owner := p.owner()
	if err := rejected(cluster.Claimable(ctx, owner, objects)); err != nil {
		return "", err
	}
	// The inventory is stored first, so that whatever stops this step, no object
	// that it made is forgotten.
	known := slices.Clone(wanted)
	for _, ref := range p.Snapshot.Inventory(p.env.Name) {
		if !slices.Contains(wanted, ref) {
			known = append(known, ref)
		}
	}
	p.Status.Inventory = known
	if err := p.Driver.Checkpoint(ctx); err != nil {
		return "", err
	}

	applied, err := cluster.Apply(ctx, owner, objects)
	if err != nil {
		return "", rejected(err)
	}
	message := applied.String()
	if p.env.Apply == nil || ptr.Deref(p.env.Apply.Prune, true) {
		pruned, err := cluster.Prune(ctx, owner, kubeRefs(known), kubeRefs(wanted))
		if err != nil {
			return "", err
		}
		if len(pruned) > 0 {
			message += fmt.Sprintf(", %d pruned", len(pruned))
		}
	}
	p.Status.Inventory = wanted
	return message, nil
}

// rejected fails the promotion for an object that the cluster will never accept.
func rejected(err error) error {
	if is[*kube.InvalidError](err) {
		return fail(ReasonApplyRejected, err)
	}
	return err
}

// Owner names an environment in the marks on what is applied to it, and in the
// watches that are kept for it.
func Owner(pipeline types.NamespacedName, env string) string {
	return pipeline.String() + "/" + env
}

func (p *pass) owner() string {
	return Owner(types.NamespacedName{Namespace: p.Pipeline.Namespace, Name: p.Pipeline.Name}, p.env.Name)
}

func kubeRefs(refs []v1alpha1.ObjectReference) []kube.Ref {
	converted := make([]kube.Ref, len(refs))
	for i, ref := range refs {
		converted[i] = kube.Ref(ref)
	}
	return converted
}
