package kpssh

import (
	"context"
	"fmt"
	"io/fs"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpapis "sigs.k8s.io/karpenter/pkg/apis"
	karpoptions "sigs.k8s.io/karpenter/pkg/operator/options"

	"github.com/sluice-cd/sluice/api/karpenter/v1beta1"
	"github.com/sluice-cd/sluice/charts"
	chart "github.com/sluice-cd/sluice/charts/kpssh"
)

const servedWithin = 2 * time.Minute

// installCRDs applies kpssh's CRDs, and Karpenter's from the version that is
// linked in. Those of Karpenter that another provider installed stay as they are.
func installCRDs(ctx context.Context, c client.Client, gates karpoptions.FeatureGates) error {
	crds, err := ownCRDs()
	if err != nil {
		return err
	}
	manifests := [][]byte{karpapis.NodePoolCRD, karpapis.NodeClaimCRD}
	if gates.NodeOverlay {
		manifests = append(manifests, karpapis.NodeOverlayCRD)
	}
	if gates.CapacityBuffer {
		manifests = append(manifests, karpapis.CapacityBufferCRD)
	}
	for _, manifest := range manifests {
		decoded, err := charts.Decode(manifest)
		if err != nil {
			return err
		}
		crd, present := decoded[0], &metav1.PartialObjectMetadata{}
		present.SetGroupVersionKind(crd.GroupVersionKind())
		if err := c.Get(ctx, client.ObjectKeyFromObject(crd), present); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("reading CRD %s: %w", crd.GetName(), err)
		}
		if present.UID == "" || present.Labels[v1beta1.LabelManaged] == "true" {
			crd.SetLabels(map[string]string{v1beta1.LabelManaged: "true"})
			crds = append(crds, crd)
		}
	}
	for _, crd := range crds {
		if err := c.Apply(ctx, client.ApplyConfigurationFromUnstructured(crd), client.FieldOwner("kpssh"), client.ForceOwnership); err != nil {
			return fmt.Errorf("applying CRD %s: %w", crd.GetName(), err)
		}
	}
	return awaitServed(ctx, c.RESTMapper(), crds)
}

// awaitServed asks by version. Karpenter's group gains its versions one by one,
// and a mapper that knows a group looks for no others by itself.
func awaitServed(ctx context.Context, mapper meta.RESTMapper, crds []*unstructured.Unstructured) error {
	for _, object := range crds {
		var crd apiextensionsv1.CustomResourceDefinition
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &crd); err != nil {
			return err
		}
		kind := schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}
		err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, servedWithin, true, func(context.Context) (bool, error) {
			_, err := mapper.RESTMapping(kind, crd.Spec.Versions[0].Name)
			return err == nil, nil
		})
		if err != nil {
			return fmt.Errorf("waiting for the API server to serve %s: %w", kind, err)
		}
	}
	return nil
}

func ownCRDs() (crds []*unstructured.Unstructured, _ error) {
	names, err := fs.Glob(chart.Chart, "crds/*.yaml")
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		manifest, err := chart.Chart.ReadFile(name)
		if err != nil {
			return nil, err
		}
		decoded, err := charts.Decode(manifest)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		crds = append(crds, decoded...)
	}
	return crds, nil
}
