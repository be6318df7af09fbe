package application

import (
	"context"
	"fmt"
	"reflect"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube"
	"github.com/sluice-cd/sluice/internal/kube/access"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/tenancy"
)

// keepsValues returns a [*tenancy.Refusal] if the API server would drop stored values
// under the next CustomResourceDefinition, and then watches the instances.
func (o *offer) keepsValues(ctx context.Context, live, next *unstructured.Unstructured) error {
	if live == nil {
		return nil
	}
	established, _ := conditionOf(live, "Established")
	before, after := specSchema(live), specSchema(next)
	if established != "True" || before == nil || after == nil || reflect.DeepEqual(before, after) {
		return nil
	}
	instances := tenancy.AppList(o.definition.Spec.Kind)
	if err := o.live.List(ctx, instances); err != nil {
		return fmt.Errorf("listing %s: %w", live.GetName(), err)
	}
	lost := sets.New[string]()
	for _, instance := range instances.Items {
		kept := runtime.DeepCopyJSONValue(instance.Object["spec"])
		pruning.Prune(kept, after, false)
		defaulting.PruneNonNullableNullsWithoutDefaults(kept, after)
		// Every instance holds the old defaults, and none can give them up.
		defaulting.Default(kept, before)
		missing("spec", instance.Object["spec"], kept, lost)
	}
	if len(lost) == 0 {
		return nil
	}
	query := kube.Query{APIVersion: v1alpha1.AppsGroupVersion.String(), Kind: o.definition.Spec.Kind}
	if _, err := o.management.Observe(ctx, o.owner, query, o.wake); err != nil {
		return err
	}
	if condition.Of(o.definition).Reason != reasonDropsValues {
		// An instance may have changed before the watch began.
		o.wake()
	}
	// Every tenant may read this, so it names no instance.
	return &tenancy.Refusal{Reason: reasonDropsValues, Message: fmt.Sprintf(
		"spec.schema would drop %s from stored instances, so the earlier schema stays; keep those fields until no instance sets them; list the instances with: kubectl get %s -A -o yaml",
		access.Some(sets.List(lost)), live.GetName())}
}

// specSchema returns the schema of an instance's spec, or nil for one that the API server refuses.
func specSchema(resource *unstructured.Unstructured) *schema.Structural {
	var (
		crd      apiextensionsv1.CustomResourceDefinition
		internal apiextensions.JSONSchemaProps
	)
	if runtime.DefaultUnstructuredConverter.FromUnstructured(resource.Object, &crd) != nil || len(crd.Spec.Versions) == 0 || crd.Spec.Versions[0].Schema == nil {
		return nil
	}
	spec := crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"]
	if apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(&spec, &internal, nil) != nil {
		return nil
	}
	structural, err := schema.NewStructural(&internal)
	if err != nil {
		return nil
	}
	return structural
}

// missing adds the paths at which kept no longer has what was stored.
func missing(path string, stored, kept any, paths sets.Set[string]) {
	fields, _ := kept.(map[string]any)
	items, _ := kept.([]any)
	storedFields, _ := stored.(map[string]any)
	storedItems, _ := stored.([]any)
	switch {
	case fields != nil && storedFields != nil:
		for name, value := range storedFields {
			if other, ok := fields[name]; ok {
				missing(path+"."+name, value, other, paths)
			} else {
				paths.Insert(path + "." + name)
			}
		}
	case len(items) > 0 && len(items) == len(storedItems):
		for i := range items {
			missing(path+"[]", storedItems[i], items[i], paths)
		}
	case !reflect.DeepEqual(stored, kept):
		paths.Insert(path)
	}
}
