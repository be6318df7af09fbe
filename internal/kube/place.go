package kube

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Place gives namespace to the namespaced objects that have none, and clears
// the namespace of cluster-scoped ones. A kind must be served by the cluster or
// defined by a CustomResourceDefinition among the objects.
func (c *Cluster) Place(objects []*unstructured.Unstructured, namespace string) error {
	defined := definitionsIn(objects)
	for _, object := range objects {
		where, err := c.locate(RefOf(object), defined)
		if err != nil {
			return err
		}
		if !where.namespaced || object.GetNamespace() == "" {
			object.SetNamespace(where.scope(namespace))
		}
	}
	return nil
}

// definitions holds CustomResourceDefinitions by the kind that they define.
type definitions map[schema.GroupKind]*unstructured.Unstructured

func definitionsIn(objects []*unstructured.Unstructured) definitions {
	defined := definitions{}
	for _, object := range objects {
		if object.GroupVersionKind().GroupKind() == crdKind {
			defined[kindDefinedBy(object)] = object
		}
	}
	return defined
}

func kindDefinedBy(crd *unstructured.Unstructured) schema.GroupKind {
	return schema.GroupKind{Group: text(crd, "spec", "group"), Kind: text(crd, "spec", "names", "kind")}
}

// locate finds the resource of an object, whose definition may not be installed yet.
func (c *Cluster) locate(ref Ref, defined definitions) (resource, error) {
	kind := ref.gvk()
	if kind.Version == "" || kind.Kind == "" {
		return resource{}, &InvalidError{ref, "apiVersion or kind is missing or malformed"}
	}
	if crd := defined[kind.GroupKind()]; crd != nil {
		plural := text(crd, "spec", "names", "plural")
		return resource{kind.GroupVersion().WithResource(plural), text(crd, "spec", "scope") != "Cluster"}, nil
	}
	return c.resourceFor(kind)
}
