package kube

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/sluice-cd/sluice/internal/manifest/render"
)

// change is one object on its way into the cluster.
type change struct {
	ref      Ref
	resource resource
	desired  *unstructured.Unstructured
	// needs are the changes without which the API server cannot judge this one.
	needs []*change
	// live is nil if the object does not exist, or has not been read.
	live  *unstructured.Unstructured
	state changeState
	// managers are those that the object had before a takeover, if there was one.
	managers []metav1.ManagedFieldsEntry
	// denied is set once a request for the object has met a 403.
	denied bool
	// remake is set for an object that has to be deleted before it is written.
	remake bool
}

type changeState int

const (
	unchecked changeState = iota
	accepted              // by a dry run, and still to be written
	unchanged
	written
)

// stage orders kinds so that what an object refers to comes before it.
func stage(kind schema.GroupKind) int {
	switch kind {
	case crdKind, namespaceKind:
		return 0
	case serviceAccountKind, roleKind, clusterRoleKind, priorityClassKind, runtimeClassKind:
		return 1
	case podKind:
		return 3
	}
	switch kind.Group {
	case "", rbacGroup, "storage.k8s.io":
		return 2
	case "admissionregistration.k8s.io":
		// A webhook whose server is not there yet would refuse all that follows.
		return 4
	default:
		return 3
	}
}

// plan returns the changes in the order in which they are to be written.
func (c *Cluster) plan(owner string, objects []*unstructured.Unstructured) ([]*change, error) {
	defined := definitionsIn(objects)
	var changes []*change
	byIdentity := map[identity]*change{}
	for _, object := range objects {
		ch, err := c.newChange(owner, object, defined)
		if err != nil {
			return nil, err
		}
		// A hook may share its name, since it is applied at another time.
		if earlier := byIdentity[ch.ref.identity()]; earlier != nil && !IsHook(earlier.desired) && !IsHook(object) {
			return nil, &InvalidError{ch.ref, "it is defined more than once"}
		}
		changes, byIdentity[ch.ref.identity()] = append(changes, ch), ch
	}
	for _, ch := range changes {
		for _, id := range prerequisites(ch, defined) {
			if needed := byIdentity[id]; needed != nil && stage(id.kind) < ch.stage() {
				ch.needs = append(ch.needs, needed)
			}
		}
	}
	slices.SortStableFunc(changes, func(a, b *change) int { return cmp.Compare(a.stage(), b.stage()) })
	return changes, nil
}

func (c *Cluster) newChange(owner string, object *unstructured.Unstructured, defined definitions) (*change, error) {
	ref := RefOf(object)
	where, err := c.locate(ref, defined)
	if err != nil {
		return nil, err
	}
	ref.Namespace = where.scope(ref.Namespace)
	problems := rest.IsValidPathSegmentName(ref.Name)
	switch {
	case ref.Name == "":
		return nil, &InvalidError{ref, "it has no name"}
	case where.namespaced && ref.Namespace == "":
		return nil, &InvalidError{ref, "it has no namespace"}
	case where.namespaced && !isNamespaceName(ref.Namespace):
		return nil, &InvalidError{ref, fmt.Sprintf("%q is not the name of a namespace", ref.Namespace)}
	case len(problems) > 0:
		return nil, &InvalidError{ref, "a name " + strings.Join(problems, " and ")}
	}
	desired := object.DeepCopy()
	desired.SetNamespace(ref.Namespace)
	// A manifest that was exported from a cluster has fields that only the server may set.
	for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"} {
		unstructured.RemoveNestedField(desired.Object, "metadata", field)
	}
	if err = mark(desired, owner); err == nil && ref.gvk().GroupKind() == secretKind {
		err = foldStringData(desired)
	}
	if err != nil {
		return nil, &InvalidError{ref, err.Error()}
	}
	return &change{ref: ref, resource: where, desired: desired}, nil
}

// mark avoids SetAnnotations, which would drop them all if one were not a string.
func mark(object *unstructured.Unstructured, owner string) error {
	metadata, _ := object.Object["metadata"].(map[string]any)
	annotations, err := mapIn(metadata, "annotations")
	if err == nil {
		annotations[OwnerAnnotation] = owner
	}
	return err
}

// foldStringData moves stringData to data, as the server would. Left to the
// server, the keys would have no manager and outlive their removal from the manifest.
func foldStringData(secret *unstructured.Unstructured) error {
	if secret.Object["stringData"] == nil {
		return nil
	}
	plain, err := mapIn(secret.Object, "stringData")
	if err != nil {
		return err
	}
	data, err := mapIn(secret.Object, "data")
	if err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(plain)) {
		value, ok := plain[key].(string)
		if !ok && plain[key] != nil {
			return fmt.Errorf("stringData.%s is not a string; put it in quotes", key)
		}
		data[key] = base64.StdEncoding.EncodeToString([]byte(value))
	}
	delete(secret.Object, "stringData")
	return nil
}

// mapIn returns a field that is a mapping, making it if it is absent or null.
func mapIn(parent map[string]any, key string) (map[string]any, error) {
	if parent[key] == nil {
		parent[key] = map[string]any{}
	}
	fields, ok := parent[key].(map[string]any)
	if !ok {
		return nil, fmt.Errorf("%s is not a mapping", key)
	}
	return fields, nil
}

// prerequisites names the objects that the API server looks up to admit one.
func prerequisites(ch *change, defined definitions) []identity {
	ids := []identity{{kind: namespaceKind, name: ch.ref.Namespace}}
	if crd := defined[ch.kind()]; crd != nil {
		ids = append(ids, identity{kind: crdKind, name: crd.GetName()})
	}
	switch ch.kind() {
	case roleBindingKind, clusterRoleBindingKind:
		ids = append(ids, ch.boundRole())
	case podKind:
		ids = append(ids,
			identity{serviceAccountKind, ch.ref.Namespace, text(ch.desired, "spec", "serviceAccountName")},
			identity{kind: priorityClassKind, name: text(ch.desired, "spec", "priorityClassName")},
			identity{kind: runtimeClassKind, name: text(ch.desired, "spec", "runtimeClassName")})
	}
	return ids
}

// IsHook reports whether Helm would run an object as a hook.
func IsHook(object *unstructured.Unstructured) bool {
	return render.IsHook(text(object, "metadata", "annotations", render.HookAnnotation))
}

// annotated reports whether the manifest or the live object has an annotation.
func (ch *change) annotated(key, value string) bool {
	return ch.desired.GetAnnotations()[key] == value || ch.live != nil && ch.live.GetAnnotations()[key] == value
}

func (ch *change) kind() schema.GroupKind { return ch.ref.gvk().GroupKind() }

func (ch *change) stage() int { return stage(ch.kind()) }

func (ch *change) boundRole() identity {
	name := text(ch.desired, "roleRef", "name")
	if text(ch.desired, "roleRef", "kind") == roleKind.Kind {
		return identity{roleKind, ch.ref.Namespace, name}
	}
	return identity{kind: clusterRoleKind, name: name}
}

// blocked reports whether a dry run must wait until another object is written.
func (ch *change) blocked() bool {
	return slices.ContainsFunc(ch.needs, func(needed *change) bool {
		outstanding := needed.state == unchecked || needed.state == accepted
		// An old version will do, unless it is the schema that the object is held against.
		return outstanding && (needed.live == nil || needed.kind() == crdKind)
	})
}
