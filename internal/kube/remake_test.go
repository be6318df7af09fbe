package kube_test

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/internal/kube"
)

func annotated(document, annotations string) string {
	return strings.Replace(document, "metadata: {", "metadata: {annotations: {"+annotations+"}, ", 1)
}

func job(container string) string {
	return `{apiVersion: batch/v1, kind: Job, metadata: {name: j, namespace: $NS}, spec: {suspend: true,
  template: {spec: {restartPolicy: Never, containers: [{name: c, ` + container + `}]}}}}`
}

func TestApplyRemakesOnlyWhatHoldsNoData(t *testing.T) {
	const asked = kube.RemakeAnnotation + ": enabled"
	claim := func(mode string) string {
		return annotated(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: c, namespace: $NS},
  spec: {accessModes: [`+mode+`], resources: {requests: {storage: 1Gi}}}}`, asked)
	}
	set := func(app, claims string) string {
		policy := "replicas: 0, persistentVolumeClaimRetentionPolicy: {whenDeleted: " + claims + "}"
		return annotated(strings.Replace(deployment(app, policy), "Deployment", "StatefulSet", 1), asked)
	}
	service := func(address string) string {
		return "{apiVersion: v1, kind: Service, metadata: {name: s, namespace: $NS}, spec: {ports: [{port: 80}], " + address + "}}"
	}
	for name, c := range map[string]struct{ before, after, refusal string }{
		"a Job":                             {job("image: a"), job("image: b"), ""},
		"a Job whose successor is invalid":  {job("image: a"), job("image: b, imagePullPolicy: Often"), "imagePullPolicy"},
		"a Job that is to be kept":          {annotated(job("image: a"), "helm.sh/resource-policy: keep"), job("image: b"), "spec.template"},
		"a Service would lose its address":  {service(""), service("clusterIP: None"), kube.RemakeAnnotation},
		"a Service that asks":               {service(""), annotated(service("clusterIP: None"), asked), ""},
		"a StatefulSet that retains claims": {set("a", "Retain"), set("b", "Retain"), ""},
		"a StatefulSet that owns claims":    {set("a", "Delete"), set("b", "Retain"), "spec"},
		"a claim, even if it asks":          {claim("ReadWriteOnce"), claim("ReadWriteMany"), "spec"},
		"a Secret, even if it asks":         {secret("immutable: true"), annotated(secret("immutable: true, stringData: {a: b}"), asked), "data"},
	} {
		t.Run(name, func(t *testing.T) {
			n := newAdmin(t)
			n.mustApply(c.before)
			before := n.live(c.before).GetUID()
			applied, err := n.apply(c.after)
			if c.refusal == "" {
				must(t, err)
			} else if message := as[*kube.InvalidError](t, err).Error(); !strings.Contains(message, c.refusal) {
				t.Errorf("error = %s, want %q", message, c.refusal)
			}
			live := n.live(c.before)
			if remade := live.GetUID() != before || live.GetDeletionTimestamp() != nil; remade != (c.refusal == "") || remade != (applied.Remade == 1) {
				t.Errorf("remade: %v; %s", remade, applied)
			}
		})
	}
}

func TestApplyDoesNotWaitForADeletion(t *testing.T) {
	n := newAdmin(t)
	n.mustApply(strings.Replace(job("image: a"), "metadata: {", "metadata: {finalizers: [example.com/hold], ", 1))
	for range 2 {
		_, err := n.apply(job("image: b"))
		_ = as[*kube.DeletingError](t, err)
	}
	must(t, n.admin.Client.Patch(t.Context(), n.live(job("")), client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`))))
	if applied := n.mustApply(job("image: b")); applied.Created != 1 {
		t.Error(applied)
	}
}
