package v1alpha1

import (
	"cmp"
	"fmt"
	"slices"
)

// HealthType returns what the environment asks about health, in whichever spelling.
// Where fields differ, delivery.delegate wins, then health.type,
// then a field that has a type's name, then health.resource.kind.
func (e *Environment) HealthType() HealthType {
	if claims := e.typeClaims(); len(claims) > 0 {
		return HealthType(claims[0].value)
	}
	return HealthResource
}

// HealthTarget returns what the environment says about the object to check, in
// whichever spelling. What it leaves out is empty, and all is empty only if it
// names no target: a bare health.resource asks for the default Deployment.
func (e *Environment) HealthTarget() HealthTarget {
	var target HealthTarget
	asked := e.HealthType()
	switch resource, written := e.Health.Resource, cmp.Or(e.Health.Type, HealthResource); {
	case resource == nil:
	case *resource == HealthTarget{} && asked == HealthResource:
		target.Kind = "Deployment"
	case resource.Type() == asked:
		target = *resource
	case written == asked || written == HealthResource:
		// The type decides the kind.
		target.Name, target.Namespace = resource.Name, resource.Namespace
	}
	for _, named := range e.Health.objects() {
		if named.implies == asked {
			target.Name, target.Namespace = cmp.Or(named.Name, target.Name), cmp.Or(named.Namespace, target.Namespace)
		}
	}
	return target
}

// Kubeconfig returns the kubeconfig of the cluster to look in, or nil for the placement.
func (h *Health) Kubeconfig() *KubeconfigReference {
	if h.Cluster != "" {
		return &KubeconfigReference{LocalReference: LocalReference{Name: h.Cluster}}
	}
	return h.KubeconfigSecretRef
}

// Type returns the health type that the target's kind implies, or "" if it has no kind.
func (t *HealthTarget) Type() HealthType {
	switch t.Kind {
	case "":
		return ""
	case "Application":
		return HealthArgoCD
	case "Kustomization", "HelmRelease":
		return HealthFlux
	case "Rollout":
		return HealthArgoRollouts
	case "Canary":
		return HealthFlagger
	}
	return HealthResource
}

// CheckHealth returns an error if two of the environment's fields contradict each
// other, so that one would have no effect. The admission policy sluice-health
// refuses the same, in the same words. The purpose of delivery.delegate and of the
// type none is to override the other fields, so those contradict nothing.
func (e *Environment) CheckHealth() error {
	if e.delegate() != "" || e.Health.Type == HealthNone {
		return nil
	}
	for _, claims := range append([][]claim{e.typeClaims()}, e.Health.targetClaims()...) {
		for _, other := range claims {
			if other.value != claims[0].value {
				return fmt.Errorf("%s contradicts %s; remove one of them", claims[0].field, other.field)
			}
		}
	}
	return nil
}

// claim is one field's answer to a question that several fields can answer.
type claim struct{ field, value string }

func answered(claims ...claim) []claim {
	return slices.DeleteFunc(claims, func(c claim) bool { return c.value == "" })
}

// typeClaims answer what to ask, the strongest first. The type resource is no
// answer, since the API server writes it where the user wrote nothing.
func (e *Environment) typeClaims() (claims []claim) {
	claims = append(claims, claim{"delivery.delegate", e.delegate()})
	if written := e.Health.Type; written != HealthResource {
		claims = append(claims, claim{"health.type: " + string(written), string(written)})
	}
	for _, named := range e.Health.objects() {
		claims = append(claims, claim{"health." + string(named.implies), string(named.implies)})
	}
	if resource := e.Health.Resource; resource != nil {
		claims = append(claims, claim{"health.resource.kind: " + resource.Kind, string(resource.Type())})
	}
	return answered(claims...)
}

func (e *Environment) delegate() string {
	if e.Delivery == nil || e.Delivery.Delegate == string(HealthNone) {
		return ""
	}
	return e.Delivery.Delegate
}

// targetClaims answer what the object's name is, and what its namespace is.
func (h *Health) targetClaims() [][]claim {
	var names, namespaces []claim
	add := func(field, name, namespace string) {
		names = append(names, claim{"health." + field + ".name: " + name, name})
		namespaces = append(namespaces, claim{"health." + field + ".namespace: " + namespace, namespace})
	}
	if h.Resource != nil {
		add("resource", h.Resource.Name, h.Resource.Namespace)
	}
	for _, named := range h.objects() {
		add(string(named.implies), named.Name, named.Namespace)
	}
	return [][]claim{answered(names...), answered(namespaces...)}
}

// namedObject is a field of Health that has the name of a type.
type namedObject struct {
	*HealthObject
	implies HealthType
}

// objects returns those of the fields that are set.
func (h *Health) objects() []namedObject {
	return slices.DeleteFunc([]namedObject{
		{h.ArgoCD, HealthArgoCD}, {h.Flux, HealthFlux}, {h.ArgoRollouts, HealthArgoRollouts}, {h.Flagger, HealthFlagger},
	}, func(named namedObject) bool { return named.HealthObject == nil })
}
