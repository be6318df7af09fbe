package kpssh

import (
	"context"
	"fmt"
	"io/fs"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpapis "sigs.k8s.io/karpenter/pkg/apis"
	karpoptions "sigs.k8s.io/karpenter/pkg/operator/options"

	"github.com/sluice-cd/sluice/api/karpenter/v1beta1"
	"github.com/sluice-cd/sluice/charts"
	chart "github.com/sluice-cd/sluice/charts/kpssh"
	"github.com/sluice-cd/sluice/internal/install"
)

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
	return install.Apply(ctx, c, crds)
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
