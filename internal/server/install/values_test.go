package install_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/internal/server/install"
)

func TestANewTagReplacesAKeptDigest(t *testing.T) {
	digest := "@sha256:" + strings.Repeat("a", 64)
	for want, given := range map[string]install.Settings{
		"registry.example/a" + digest: {Set: []string{"replicas=1"}},
		"registry.example/a:v2":       {Set: []string{"image.tag=v2"}},
		"registry.example/b:3":        {Image: "registry.example/b:3"},
	} {
		kept, _ := install.Settings{Image: "registry.example/a:1" + digest}.Values()
		values, _ := given.Values()
		objects, err := install.Render(install.Merge(install.Earlier{Values: kept, Version: "1"}, values), "")
		if err != nil || !strings.Contains(fmt.Sprint(objects[len(objects)-1].Object), "image:"+want+" ") {
			t.Errorf("%+v does not run %s: %v", given, want, err)
		}
	}
}

func valuesOf(t *testing.T, set ...string) map[string]any {
	t.Helper()
	values, err := install.Settings{Set: set}.Values()
	if err != nil {
		t.Fatal(err)
	}
	return values
}

func deployments(t *testing.T, values map[string]any) (found firstRelease) {
	t.Helper()
	objects, err := install.Render(values, "")
	if err != nil {
		t.Fatal(err)
	}
	for _, object := range objects {
		if object.GetKind() == "Deployment" {
			found = append(found, *object)
		}
	}
	return found
}

func TestANullBringsTheDefaultBack(t *testing.T) {
	kept := install.Earlier{Version: "1", Values: valuesOf(t, "replicas=3,tls.secretName=a,storage.cacheSizeLimit=1Gi,monitoring.dashboard.enabled=true")}
	values := install.Merge(kept, valuesOf(t, "replicas=null,tls=null,storage.cacheSizeLimit=null,monitoring=null"))
	if diff := cmp.Diff(deployments(t, nil), deployments(t, values)); diff != "" {
		t.Error(diff)
	}
}

// firstRelease is a cluster that has these Deployments, and no kept values.
type firstRelease []unstructured.Unstructured

func (firstRelease) Get(context.Context, client.ObjectKey, client.Object, ...client.GetOption) error {
	return apierrors.NewNotFound(schema.GroupResource{}, "")
}

func (c firstRelease) List(_ context.Context, into client.ObjectList, _ ...client.ListOption) error {
	if list := into.(*unstructured.UnstructuredList); list.GetKind() == "Deployment" {
		list.Items = c
	}
	return nil
}

func TestTheFirstUpgradeIsAsIfTheValuesHadBeenKept(t *testing.T) {
	const had = "podSecurityContext.runAsUser=null,resources.limits=null,nodeSelector.pool=a,shards.eu.replicas=1,shards.us.nodeSelector.pool=b"
	const given = "image.repository=registry.example/sluice,replicas=3,resources.requests.cpu=1"
	// The first release gave the image its own version as the tag.
	earlier, err := install.Kept(t.Context(), deployments(t, valuesOf(t, had, "image.repository=registry.example/sluice,image.tag=old")))
	if err != nil {
		t.Fatal(err)
	}
	got := deployments(t, install.Merge(earlier, valuesOf(t, given)))
	if diff := cmp.Diff(deployments(t, valuesOf(t, had, given)), got); diff != "" {
		t.Error(diff)
	}
	if text := fmt.Sprint(got); strings.Contains(text, "runAsUser") || strings.Contains(text, "limits:") {
		t.Errorf("a default that a null removed is back: %s", text)
	}
}
