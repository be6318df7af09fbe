// Package store reads the objects that the rules of tenancy need, from a
// cache or from the API server, and sets the finalizer of its kinds.
package store

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/tenancy"
)

// finalizer holds a cluster, an app or a definition until what was made for it has gone.
const finalizer = "sluice.dev/cleanup"

// Hold adds or removes Sluice's finalizer, and updates the object in place. It
// fails with a conflict if the object has changed since it was read.
func Hold(ctx context.Context, c client.Writer, object client.Object, held bool) error {
	before := client.MergeFromWithOptions(object.DeepCopyObject().(client.Object), client.MergeFromWithOptimisticLock{})
	change := controllerutil.RemoveFinalizer
	if held {
		change = controllerutil.AddFinalizer
	}
	if !change(object, finalizer) {
		return nil
	}
	return c.Patch(ctx, object, before)
}

// Held reports whether an object has Sluice's finalizer.
func Held(object client.Object) bool { return controllerutil.ContainsFinalizer(object, finalizer) }

// Presets reads every profile. The caller must not change them.
func Presets(ctx context.Context, reader client.Reader) (tenancy.Presets, error) {
	var (
		isolation  v1alpha1.IsolationProfileList
		components v1alpha1.ComponentProfileList
	)
	for _, list := range []client.ObjectList{&isolation, &components} {
		if err := reader.List(ctx, list, client.UnsafeDisableDeepCopy); err != nil {
			return tenancy.Presets{}, fmt.Errorf("reading the presets: %w", err)
		}
	}
	return tenancy.NewPresets(isolation.Items, components.Items), nil
}

// Surroundings reads the Services, and a tenant's links. The caller must not change them.
func Surroundings(ctx context.Context, reader client.Reader, namespace string) (tenancy.Surroundings, error) {
	var (
		services corev1.ServiceList
		links    v1alpha1.TenantMeshLinkList
	)
	if err := reader.List(ctx, &services, client.UnsafeDisableDeepCopy); err != nil {
		return tenancy.Surroundings{}, fmt.Errorf("reading Services: %w", err)
	}
	if err := reader.List(ctx, &links, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
		return tenancy.Surroundings{}, fmt.Errorf("reading TenantMeshLinks: %w", err)
	}
	return tenancy.Surroundings{Services: services.Items, Links: links.Items}, nil
}

// Definitions reads the definition of each kind that is served. The caller must not change them.
func Definitions(ctx context.Context, reader client.Reader) (map[string]*v1alpha1.ApplicationDefinition, error) {
	var list v1alpha1.ApplicationDefinitionList
	if err := reader.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing ApplicationDefinitions: %w", err)
	}
	served := map[string]*v1alpha1.ApplicationDefinition{}
	for i := range list.Items {
		if definition := &list.Items[i]; definition.Status.Resource != "" {
			served[definition.Spec.Kind] = definition
		}
	}
	return served, nil
}

// Apps reads the instances of every defined kind that the reader may list, in one
// namespace or in all, ordered by kind.
func Apps(ctx context.Context, reader client.Reader, namespace string) ([]*tenancy.App, error) {
	definitions, err := Definitions(ctx, reader)
	if err != nil {
		return nil, err
	}
	var apps []*tenancy.App
	for _, kind := range slices.Sorted(maps.Keys(definitions)) {
		definition, instances := definitions[kind], tenancy.AppList(kind)
		err := reader.List(ctx, instances, client.InNamespace(namespace))
		if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) || meta.IsNoMatchError(err) {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("listing %s: %w", definition.Status.Resource, err)
		}
		for i := range instances.Items {
			app, err := tenancy.AppFrom(&instances.Items[i])
			if err != nil {
				return nil, err
			}
			apps = append(apps, app)
		}
	}
	return apps, nil
}
