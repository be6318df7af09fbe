package tenancy_test

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/tenancy"
)

// checkLoadBalancer plays the management cluster's load balancer for a Service inside.
func (w world) checkLoadBalancer(inside client.Client, home string) {
	w.T.Helper()
	web := &corev1.Service{ObjectMeta: named("default", "web"), Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer, Ports: []corev1.ServicePort{{Port: 80}}}}
	w.must(inside.Create(w.ctx(), web))
	balancer := &w.holding(home, "v1", "Service", 1, `"type":"LoadBalancer"`, fmt.Sprintf(`"targetPort":%d`, web.Spec.Ports[0].NodePort))[0]
	w.must(w.Cluster.Client.Status().Patch(w.ctx(), balancer, mergePatch(`{"status": {"loadBalancer": {"ingress": [{"ip": "192.0.2.80"}]}}}`)))
	has := func(want string) {
		w.T.Helper()
		w.eventually(func() error {
			var live corev1.Service
			err := inside.Get(w.ctx(), client.ObjectKeyFromObject(web), &live)
			got := ""
			for _, ingress := range live.Status.LoadBalancer.Ingress {
				got += ingress.IP
			}
			if err != nil || got != want {
				return fmt.Errorf("the address is %q, not %q: %w", got, want, err)
			}
			return nil
		})
	}
	has("192.0.2.80")

	// An address that no longer leads anywhere is taken back.
	w.must(inside.Patch(w.ctx(), web, mergePatch(`{"spec": {"externalTrafficPolicy": "Local"}}`)))
	w.cluster("vm", "Degraded", "externalTrafficPolicy")
	has("")
	w.holding(home, "v1", "Service", 0)
	w.must(inside.Delete(w.ctx(), web))
	w.ready("vm")
}

// checkNames looks inside for the shared Service default/logs, and then takes its link away.
func (w world) checkNames(inside client.Client) {
	w.T.Helper()
	var logs corev1.Service
	w.must(w.Cluster.Client.Get(w.ctx(), client.ObjectKey{Namespace: "default", Name: "logs"}, &logs))
	hosts := &discoveryv1.EndpointSlice{ObjectMeta: named(tenancy.MeshNamespace, "default")}
	w.eventually(func() error { return inside.Get(w.ctx(), client.ObjectKeyFromObject(hosts), hosts) })
	if got := hosts.Endpoints; len(got) != 1 || *got[0].Hostname != "logs" || got[0].Addresses[0] != logs.Spec.ClusterIP {
		w.T.Errorf("got %v, want logs at %s", got, logs.Spec.ClusterIP)
	}
	w.Delete("link", &v1alpha1.TenantMeshLink{})
	w.gone(inside, hosts)
	w.gone(inside, &corev1.Service{ObjectMeta: named(tenancy.MeshNamespace, "default")})
}

// checkVolumesCredential uses the Secret of the volumes' controller as its pod would.
func (w world) checkVolumesCredential(home string) {
	w.T.Helper()
	var secret corev1.Secret
	w.must(w.Cluster.Client.Get(w.ctx(), client.ObjectKey{Namespace: home, Name: "sluice-volumes"}, &secret))
	kubeconfig := strings.Replace(string(secret.Data["value"]), "/cluster/token", w.file(secret.Data["token"]), 1)
	config, err := clientcmd.RESTConfigFromKubeConfig([]byte(kubeconfig))
	w.must(err)
	driver, err := client.New(config, client.Options{Scheme: w.Cluster.Client.Scheme()})
	w.must(err)
	w.eventually(func() error { return driver.List(w.ctx(), &corev1.PersistentVolumeClaimList{}) })
	w.refused("forbidden", func() error { return driver.List(w.ctx(), &corev1.SecretList{}) })
}

// checkVolumes adds both halves of the volumes' chart to the profile vms, and takes them out again, one by retiring it.
func (w world) checkVolumes(inside client.Client, home string) {
	w.T.Helper()
	profile := &v1alpha1.ComponentProfile{ObjectMeta: named("", "vms")}
	edit := func(patch string) {
		w.must(w.Cluster.Client.Patch(w.ctx(), profile, client.RawPatch(types.JSONPatchType, []byte(patch))))
	}
	edit(`[
{"op": "add", "path": "/spec/components/-", "value": {"name": "outer", "chart": "builtin:kubevirt-csi", "runsOn": "management", "values": {"cluster": "${CLUSTER_NAME}", "quota": "7Gi"}}},
{"op": "add", "path": "/spec/components/-", "value": {"name": "inner", "chart": "builtin:kubevirt-csi", "namespace": "kube-system"}}]`)
	w.holding(home, "apps/v1", "Deployment", 1, `"secretName":"sluice-volumes"`, "--kubeconfig=/cluster/value", "--infra-cluster-namespace="+home, `"sluice.dev/role":"add-on"`)
	w.holding(home, "v1", "ResourceQuota", 1, "7Gi")
	w.eventually(func() error {
		return inside.Get(w.ctx(), client.ObjectKey{Name: "kubevirt"}, &storagev1.StorageClass{})
	})

	w.checkVolumesCredential(home)

	var classes storagev1.StorageClassList
	w.must(inside.List(w.ctx(), &classes))
	ours, defaults := false, 0
	for _, class := range classes.Items {
		ours = ours || class.Provisioner == "csi.kubevirt.io"
		if class.Annotations["storageclass.kubernetes.io/is-default-class"] == "true" {
			defaults++
		}
	}
	if !ours || defaults != 1 {
		w.T.Errorf("want KubeVirt's class, and one default: %v", classes.Items)
	}

	edit(`[{"op": "add", "path": "/spec/components/1/retired", "value": true}, {"op": "remove", "path": "/spec/components/2"}]`)
	cluster := &v1alpha1.Kubernetes{}
	w.eventually(func() error {
		if err := w.Get("vm", cluster); err != nil || !strings.Contains(fmt.Sprint(cluster.Status.Limitations), "outer is retired") {
			return fmt.Errorf("%q: %w", cluster.Status.Limitations, err)
		}
		return nil
	})
	w.holding(home, "apps/v1", "Deployment", 1)
	w.must(w.Cluster.Client.Patch(w.ctx(), cluster, mergePatch(`{"spec": {"dropRetired": true}}`)))
	w.holding(home, "apps/v1", "Deployment", 0)
}
