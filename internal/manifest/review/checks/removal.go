package checks

import (
	"reflect"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/review/world"
)

func removalChecks() []Check {
	return []Check{
		{ID: "removed-crd", Severity: P0, Run: removals("with it go all its objects, in every namespace", "CustomResourceDefinition"),
			Why: "Deleting a CustomResourceDefinition deletes every object of that kind in the cluster.",
			Fix: "Migrate or delete the objects first, in a change of its own; or turn pruning off for the definition."},
		{ID: "removed-namespace", Severity: P0, Run: removals("with it goes everything inside", "Namespace"),
			Why: "Deleting a Namespace deletes all that is in it, including what no manifest describes.",
			Fix: "Empty it first, in a change of its own; or turn pruning off for it."},
		{ID: "removed-volume", Severity: P0, Run: removals("its data may go with it", "PersistentVolumeClaim", "PersistentVolume"),
			Why: "Under the usual reclaim policy, deleting a claim or a volume destroys its data.",
			Fix: "Take a backup, and set the volume's reclaim policy to Retain first."},
		{ID: "removed-statefulset", Severity: P1, Run: removals("its claims are orphaned or deleted", "StatefulSet"),
			Why: "A StatefulSet's claims outlive it unused, or are deleted with it. Under a new name it starts with empty volumes.",
			Fix: "Take a backup, and decide what becomes of the claims."},
		{ID: "removed-release", Severity: P2, Run: removedReleases,
			Why: "With a HelmRelease or a Kustomization goes all that it deployed, volumes included. So it does with an Application that has its finalizer.",
			Fix: "Check with --diff that all of it is meant to go, and take a backup of its data."},
		{ID: "removed-but-used", Severity: P1, Run: removedButUsed,
			Why: "The change removes an object that another still refers to. Running pods may go on working, and fail when they are next started.",
			Fix: "Remove the reference too, or keep the object."},
		{ID: "removed-crd-version", Severity: P1, Run: eachKept(removedVersion),
			Why: "Clients of a version that is no longer served fail, and a version that objects were stored in cannot be dropped.",
			Fix: "Set served to false for a release first, and migrate the stored objects."},
		{ID: "immutable-field", Severity: P1, Run: eachKept(immutableFields),
			Why: "The API server refuses a change to this field, so the rollout stops half done.",
			Fix: "Undo the edit, or create the object under a new name and remove the old one afterwards."},
		{ID: "shrunk-volume", Severity: P1, Run: eachKept(shrunkVolume),
			Why: "A PersistentVolumeClaim can grow, but not shrink.",
			Fix: "Keep the size, or copy the data to a new claim."},
	}
}

// successor returns what an object has become, and whether it is known to be gone.
func (p *Pass) successor(old *world.Object) (now *world.Object, gone bool) {
	now, sure := p.Successor(old, p.Before)
	return now, now == nil && sure
}

// kept reports whether an object is marked to stay in the cluster when its manifest goes.
func kept(o *world.Object) bool {
	annotations := o.Get("metadata", "annotations")
	argo := annotations.Get("argocd.argoproj.io/sync-options").Text()
	return annotations.Get("helm.sh/resource-policy").Text() == "keep" || strings.Contains(argo, "Prune=false") ||
		annotations.Get("sluice.dev/prune").Text() == "disabled" ||
		annotations.Get("kustomize.toolkit.fluxcd.io/prune").Or(o.Get("metadata", "labels", "kustomize.toolkit.fluxcd.io/prune")).Text() == "disabled" ||
		o.Get("spec", "persistentVolumeReclaimPolicy").Text() == "Retain"
}

func removals(consequence string, types ...string) func(*Pass) {
	return func(p *Pass) {
		for _, old := range ofType(p.Earlier, types) {
			if _, gone := p.successor(old); gone && !kept(old) {
				p.Report(whole(old), "it is removed, and %s", consequence)
			}
		}
	}
}

func removedButUsed(p *Pass) {
	for _, r := range p.dangling() {
		if p.removed(r) {
			p.reportAbout(r.field.Text(), P1, r.field, "it still refers to %s %s, which is removed", r.kind, r.field.Text())
		}
	}
}

func eachKept(run func(p *Pass, old, now *world.Object)) func(*Pass) {
	return func(p *Pass) {
		for _, old := range p.Earlier {
			if now, _ := p.successor(old); now != nil {
				run(p, old, now)
			}
		}
	}
}

func removedVersion(p *Pass, old, now *world.Object) {
	if old.Type != "CustomResourceDefinition" {
		return
	}
	versions := now.Get("spec", "versions")
	for _, version := range old.Get("spec", "versions").Items() {
		if version.Get("served").True() && !versions.Find("name", name(version)).Exists() {
			p.reportAbout(name(version), P1, versions, "the served version %s is removed", name(version))
		}
	}
}

// immutable returns the fields of a type that cannot change, each with its default.
func immutable(o *world.Object) map[string]any {
	switch o.Type {
	case "Deployment", "DaemonSet", "ReplicaSet":
		return map[string]any{"spec.selector": nil}
	case "StatefulSet":
		return map[string]any{"spec.selector": nil, "spec.serviceName": "", "spec.volumeClaimTemplates": nil, "spec.podManagementPolicy": "OrderedReady"}
	case "Job":
		return map[string]any{"spec.template": nil, "spec.completionMode": "NonIndexed"}
	case "Service":
		return map[string]any{"spec.clusterIP": ""}
	case "PersistentVolumeClaim":
		return map[string]any{"spec.accessModes": nil, "spec.storageClassName": nil, "spec.volumeMode": "Filesystem"}
	case "RoleBinding", "ClusterRoleBinding":
		return map[string]any{"roleRef.kind": nil, "roleRef.name": nil}
	case "StorageClass":
		return map[string]any{"provisioner": nil, "parameters": nil, "reclaimPolicy": "Delete", "volumeBindingMode": "Immediate"}
	case "CustomResourceDefinition":
		return map[string]any{"spec.scope": nil}
	case "ConfigMap", "Secret":
		if o.Get("immutable").True() && !o.Get("sops").Exists() {
			return map[string]any{"type": "Opaque", "data": nil, "stringData": nil, "binaryData": nil, "immutable": false}
		}
		return map[string]any{"type": "Opaque"}
	}
	return nil
}

// replaced reports whether an object is deleted and made again, not updated.
func replaced(o *world.Object) bool {
	annotations := o.Get("metadata", "annotations")
	return annotations.Get("helm.sh/hook").Or(annotations.Get("argocd.argoproj.io/hook")).Exists() || !whole(o).Exists() ||
		strings.EqualFold(annotations.Get("kustomize.toolkit.fluxcd.io/force").Text(), "enabled") ||
		strings.Contains(annotations.Get("argocd.argoproj.io/sync-options").Text(), "Force=true") || o.Get("spec", "ttlSecondsAfterFinished").Exists()
}

func immutableFields(p *Pass, old, now *world.Object) {
	for path, usual := range immutable(old) {
		value := func(o *world.Object) any {
			if f := o.Get(strings.Split(path, ".")...); f.Exists() {
				return f.Value()
			}
			return usual
		}
		before, after := value(old), value(now)
		// A Service keeps the address that it has when its manifest stops giving one.
		if reflect.DeepEqual(before, after) || replaced(now) || path == "spec.clusterIP" && after == "" && before != "None" {
			continue
		}
		p.Report(now.Get(strings.Split(path, ".")...), "%s cannot be changed", path)
	}
}

func shrunkVolume(p *Pass, old, now *world.Object) {
	if old.Type != "PersistentVolumeClaim" {
		return
	}
	field := now.Get("spec", "resources", "requests", "storage")
	before, had := quantity(old.Get("spec", "resources", "requests", "storage"))
	if after, has := quantity(field); had && has && after.Cmp(before) < 0 {
		p.Report(field, "the claim shrinks from %s to %s", &before, &after)
	}
}
