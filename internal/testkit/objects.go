package testkit

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Namespace creates a namespace with a new name, and returns the name once pods
// can be created there. It is not deleted afterwards: that is slow, and the
// whole cluster is thrown away.
func (c *Cluster) Namespace(t testing.TB) string {
	t.Helper()
	ns := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	if err := c.Client.Create(t.Context(), ns); err != nil {
		t.Fatalf("create a namespace: %v", err)
	}
	Eventually(t, func() error {
		return c.Client.Get(t.Context(), client.ObjectKey{Namespace: ns.Name, Name: "default"}, &corev1.ServiceAccount{})
	})
	return ns.Name
}

// Apply applies YAML documents in order, server-side and by force. A CRD among
// them is served before the next document of another kind is applied.
func (c *Cluster) Apply(t testing.TB, documents string) {
	t.Helper()
	objects, err := decode(documents)
	if err == nil {
		err = c.apply(t.Context(), objects)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func decode(documents string) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(documents))
	for n := 1; ; n++ {
		var object *unstructured.Unstructured
		switch err := decoder.Decode(&object); {
		case errors.Is(err, io.EOF):
			return objects, nil
		case err != nil:
			return nil, fmt.Errorf("document %d: %w", n, err)
		case object != nil:
			objects = append(objects, object)
		}
	}
}

func (c *Cluster) apply(ctx context.Context, objects []*unstructured.Unstructured) error {
	var crds []string // applied, and perhaps not served yet
	for _, object := range objects {
		if object.GetKind() == "CustomResourceDefinition" {
			crds = append(crds, object.GetName())
		} else {
			if err := c.awaitServed(ctx, crds); err != nil {
				return err
			}
			crds = nil
		}
		desired := client.ApplyConfigurationFromUnstructured(object.DeepCopy())
		if err := c.Client.Apply(ctx, desired, client.FieldOwner("testkit"), client.ForceOwnership); err != nil {
			return fmt.Errorf("apply %s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
	return c.awaitServed(ctx, crds)
}

func (c *Cluster) awaitServed(ctx context.Context, crds []string) error {
	for _, name := range crds {
		if err := poll(func() error { return c.served(ctx, name) }); err != nil {
			return err
		}
	}
	return nil
}

// served asks discovery too, which lags a little behind the CRD's condition.
func (c *Cluster) served(ctx context.Context, name string) error {
	var crd apiextensionsv1.CustomResourceDefinition
	if err := c.Client.Get(ctx, client.ObjectKey{Name: name}, &crd); err != nil {
		return err
	}
	if !apihelpers.IsCRDConditionTrue(&crd, apiextensionsv1.Established) {
		return fmt.Errorf("CRD %s is not established: %v", name, crd.Status.Conditions)
	}
	for _, version := range crd.Spec.Versions {
		if !version.Served {
			continue
		}
		kind := schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}
		if _, err := c.Client.RESTMapper().RESTMapping(kind, version.Name); err != nil {
			return err
		}
	}
	return nil
}
