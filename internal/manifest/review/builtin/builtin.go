// Package builtin judges an object of one of Kubernetes' own kinds as the API
// server judges its creation: with the server's defaults, conversions and validation.
//
// It is the one package outside the embedded control plane that imports
// k8s.io/kubernetes. It takes the API groups' packages and not the registry's
// strategies, most of which bring in storage, etcd and gRPC. Every command pays for
// what these packages do at start, so a group's scheme is built on first use.
package builtin

import (
	"context"
	"reflect"
	"slices"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/validate"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/features"
	"k8s.io/apiserver/pkg/util/feature"
	"k8s.io/kubernetes/pkg/capabilities"
)

// kind is what the server does to one kind before it stores it.
type kind struct {
	scheme     func() *runtime.Scheme
	namespaced bool
	// internal returns an empty object of the server's own type, which validate takes.
	internal func() runtime.Object
	validate func(runtime.Object) field.ErrorList
}

// Where a kind lives.
const (
	namespaced  = true
	clusterWide = false
)

// table holds the kinds, and the scheme of the group that is being added.
type table struct {
	kinds    map[schema.GroupVersionKind]kind
	versions []schema.GroupVersion
	scheme   func() *runtime.Scheme
}

// group begins a group, in the versions that are served.
func (t *table) group(install runtime.SchemeBuilder, versions ...schema.GroupVersion) {
	t.versions, t.scheme = versions, sync.OnceValue(func() *runtime.Scheme {
		scheme := runtime.NewScheme()
		utilruntime.Must(install.AddToScheme(scheme))
		return scheme
	})
}

func add[T any, P interface {
	*T
	runtime.Object
}](t *table, namespaced bool, validate func(P) field.ErrorList) {
	for _, version := range t.versions {
		t.kinds[version.WithKind(reflect.TypeFor[T]().Name())] = kind{t.scheme, namespaced,
			func() runtime.Object { return P(new(T)) },
			func(o runtime.Object) field.ErrorList { return validate(o.(P)) }}
	}
}

var kinds = sync.OnceValue(func() map[schema.GroupVersionKind]kind {
	// Privileged containers are for Pod Security to judge, as in nearly every cluster.
	capabilities.Setup(true, 0)
	t := &table{kinds: map[schema.GroupVersionKind]kind{}}
	addCore(t)
	addWorkloads(t)
	addOthers(t)
	return t.kinds
})

// gates are the feature gates, as declarative validation takes them.
var gates = sync.OnceValue(func() map[string]bool {
	enabled := map[string]bool{}
	for name := range feature.DefaultMutableFeatureGate.GetAll() {
		enabled[string(name)] = feature.DefaultFeatureGate.Enabled(name)
	}
	return enabled
})

// Validate returns why the server would refuse an object of a type of k8s.io/api, and
// gives the object its defaults. Of a kind whose rules are not linked, such as a
// webhook configuration, it checks the metadata. It is safe for concurrent use.
func Validate(gvk schema.GroupVersionKind, object runtime.Object) (errs field.ErrorList) {
	meta, ok := object.(metav1.Object)
	if !ok {
		return nil
	}
	k, known := kinds()[gvk]
	receive(meta, k.namespaced)
	if !known {
		if definition, ok := object.(*apiextensionsv1.CustomResourceDefinition); ok {
			errs = validateDefinition(definition)
		}
		return append(errs, validateMetadata(meta, clusterWide)...)
	}
	// The server too answers with an error where its validation trips over an object.
	defer func() {
		if recover() != nil {
			errs = field.ErrorList{field.Invalid(nil, nil, "Kubernetes cannot validate the object")}
		}
	}()
	scheme, internal := k.scheme(), k.internal()
	scheme.Default(object)
	if err := scheme.Convert(object, internal, nil); err != nil {
		return field.ErrorList{field.Invalid(nil, nil, err.Error())}
	}
	errs = k.validate(internal)
	// Some rules are declared on the types. Most of those repeat one that has just run.
	ctx := context.Background()
	declared := validate.FilterEnforcedDeclarativeErrors(ctx, scheme.Validate(ctx, gates(), object), gates()[string(features.DeclarativeValidationBeta)])
	return append(errs, slices.DeleteFunc(declared, func(d *field.Error) bool {
		return d.Type == field.ErrorTypeInternal || slices.ContainsFunc(errs, func(e *field.Error) bool { return e.Field == d.Field })
	})...)
}

// receive does to the metadata what a request does before the object is validated.
func receive(meta metav1.Object, namespaced bool) {
	const longestPrefix = 58
	if prefix := meta.GetGenerateName(); meta.GetName() == "" && prefix != "" {
		meta.SetName(prefix[:min(len(prefix), longestPrefix)] + "xxxxx")
	}
	if !namespaced {
		meta.SetNamespace("")
	} else if meta.GetNamespace() == "" {
		meta.SetNamespace(metav1.NamespaceDefault)
	}
	meta.SetUID("00000000-0000-0000-0000-000000000000")
	meta.SetGeneration(1)
	meta.SetManagedFields(nil)
	if status := reflect.ValueOf(meta).Elem().FieldByName("Status"); status.IsValid() {
		status.SetZero()
	}
}

// validateMetadata asks what is asked of every kind.
func validateMetadata(meta metav1.Object, namespaced bool) field.ErrorList {
	pathSegment := func(name string, _ bool) []string { return content.IsPathSegmentName(name) }
	return metavalidation.ValidateObjectMetaAccessor(meta, namespaced, pathSegment, field.NewPath("metadata"))
}
