package soak_test

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

// restore loses all of a team's objects of Sluice's kinds, and brings back those that
// docs/operations.md says to keep: Ledgers that are out of date, and then the manifests.
func (s *soak) restore(tm *team) {
	s.controller.Kill()
	var bundles v1alpha1.BundleList
	s.must(s.client.List(s.t.Context(), &bundles, client.InNamespace(tm.Namespace)))
	for _, b := range bundles.Items {
		s.reviewer.orphan(b.UID)
	}
	// These may outlast their Bundles for a moment.
	var pulls v1alpha1.PRStatusList
	s.must(s.client.List(s.t.Context(), &pulls, client.InNamespace(tm.Namespace)))
	for _, pull := range pulls.Items {
		s.reviewer.orphan(pull.Spec.BundleUID)
	}
	var steps v1alpha1.PromotionStepList
	s.must(s.client.List(s.t.Context(), &steps, client.InNamespace(tm.Namespace)))
	for _, step := range steps.Items {
		s.reviewer.orphan(step.Spec.BundleUID)
	}
	var ledgers v1alpha1.LedgerList
	s.must(s.client.List(s.t.Context(), &ledgers, client.InNamespace(tm.Namespace)))
	s.wipe(tm.Namespace)

	for _, l := range tm.backup {
		l = l.Packed().DeepCopy()
		l.ObjectMeta = metav1.ObjectMeta{Namespace: l.Namespace, Name: l.Name, Labels: l.Labels, Annotations: l.Annotations}
		s.must(s.client.Create(s.t.Context(), l))
	}
	tm.applyManifests()
	for _, a := range tm.apps {
		s.seen.tell(a.name, "restored from manifests")
		for _, l := range ledgers.Items {
			if l.Spec.Pipeline == a.name {
				s.sendAgain(a, &l)
			}
		}
		a.disturb()
	}
	s.startController()
}

// wipe removes objects as the loss of etcd would, so no finalizer runs.
func (s *soak) wipe(namespace string) {
	ctx := s.t.Context()
	var crds apiextensionsv1.CustomResourceDefinitionList
	s.must(s.client.List(ctx, &crds))
	for _, crd := range crds.Items {
		if crd.Spec.Group != v1alpha1.GroupVersion.Group || crd.Spec.Scope != apiextensionsv1.NamespaceScoped {
			continue
		}
		kind, left := &metav1.PartialObjectMetadata{}, &metav1.PartialObjectMetadataList{}
		kind.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(crd.Spec.Names.Kind))
		left.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(crd.Spec.Names.ListKind))
		s.must(s.client.DeleteAllOf(ctx, kind, client.InNamespace(namespace)))
		s.must(s.client.List(ctx, left, client.InNamespace(namespace)))
		for _, object := range left.Items {
			object.SetGroupVersionKind(kind.GroupVersionKind())
			s.must(client.IgnoreNotFound(s.client.Patch(ctx, &object, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`)))))
		}
	}
}
