package server_test

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/internal/server/install"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/nettest"
	"github.com/sluice-cd/sluice/internal/testkit/oidctest"
)

func write(t *testing.T, path string, content []byte) string {
	t.Helper()
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// TestSignOnAsInstalled runs the controller with the chart's flags, files and rights. Only a
// proxy leads to the issuer, which has an authority of its own and is down at first.
func TestSignOnAsInstalled(t *testing.T) {
	tm, dir := newTeam(t), t.TempDir()
	tm.Pipeline(unchecked)
	tm.bind("Group", "sso:viewers", "sluice-viewer")
	issuer := oidctest.New(t, clock.RealClock{}, "https://issuer.test")
	issuer.Allow("https://sluice.test/sign-on/callback")
	issuer.Set(oidctest.Person("reader", "viewers"))
	issuer.Down.Store(true)
	proxy, authority := nettest.NewProxy(t), nettest.NewAuthority(t)
	proxy.Route("issuer.test", authority.Serve(t, issuer, "issuer.test"))

	values := must(install.Settings{Set: []string{"externalURL=https://sluice.test/,signOn.issuer=https://issuer.test,signOn.clientID=sluice,signOn.secretName=client"}}.Values())
	var (
		deployment appsv1.Deployment
		rights     []*unstructured.Unstructured
	)
	for _, object := range must(install.Render(values, "")) {
		var err error
		switch kind, name := object.GetKind(), object.GetName(); {
		case kind == "Deployment":
			err = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &deployment)
		case name == "sluice-sign-on" && kind == "ConfigMap":
			write(t, filepath.Join(dir, "config.yaml"), []byte(object.Object["data"].(map[string]any)["config.yaml"].(string)))
		case kind != "PodDisruptionBudget" && slices.Contains([]string{"sluice-controller", "sluice-sign-on", "sluice-sessions"}, name):
			rights = append(rights, object)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	must(install.Release(t.Context(), tm.Cluster.Client, nil, rights))
	// The API server has to accept the pod, and the files have to be where the flags say.
	if err := tm.Cluster.Client.Create(t.Context(), deployment.DeepCopy(), client.DryRunAll); err != nil {
		t.Fatal(err)
	}
	pod := deployment.Spec.Template.Spec
	volume := pod.Volumes[slices.IndexFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == "sign-on" })].Projected
	if volume.Sources[0].ConfigMap.Name != "sluice-sign-on" || volume.Sources[1].Secret.Name != "client" {
		t.Fatalf("the pod mounts %v", volume)
	}
	write(t, filepath.Join(dir, volume.Sources[1].Secret.Items[0].Path), must(os.ReadFile(issuer.SecretFile)))
	mounts := pod.Containers[0].VolumeMounts
	mounted := mounts[slices.IndexFunc(mounts, func(m corev1.VolumeMount) bool { return m.Name == "sign-on" })].MountPath

	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	site := "http://" + listener.Addr().String()
	_ = listener.Close()
	args := []string{
		"-i", "PATH=" + os.Getenv("PATH"), pod.Containers[0].Env[0].Name + "=4000000000", "HTTPS_PROXY=" + proxy.URL, "SSL_CERT_FILE=" + authority.File, testkit.Binary(t, "sluice-controller"),
		"--shard=idle", "--cache-dir", t.TempDir(), "--listen", listener.Addr().String(), "--kubeconfig", tm.Cluster.AccountKubeconfig(t, install.Namespace, pod.ServiceAccountName),
	}
	for _, arg := range pod.Containers[0].Args {
		if strings.HasPrefix(arg, "--sign-on") || strings.HasPrefix(arg, "--external-url") {
			args = append(args, strings.Replace(arg, mounted, dir, 1))
		}
	}
	controller := &testkit.Controller{Process: testkit.Start(t, "env", args...), Address: listener.Addr().String()}
	controller.AwaitReady(t)
	if got := controller.Metric(t, "go_gc_gomemlimit_bytes"); got != 3e9 {
		t.Errorf("in a container of 4 GB, Go's limit is %g", got)
	}
	testkit.Eventually(t, func() error {
		if logged := controller.Output(); !strings.Contains(logged, "502 Bad Gateway") {
			return fmt.Errorf("the log does not say that the issuer is down:\n%s", logged)
		}
		return nil
	})

	issuer.Down.Store(false)
	begun := call(t, "GET", site+"/sign-on", "").want(http.StatusSeeOther)
	finished := call(t, "GET", site+issuer.LogIn(begun.Header.Get("Location"), "reader").RequestURI(), "", begun.cookies()).want(http.StatusOK)
	for _, c := range append(begun.Cookies(), finished.Cookies()...) {
		if !c.Secure || !strings.HasPrefix(c.Name, "__Host-") {
			t.Errorf("behind a proxy that ends TLS, the cookie %s is not held to its host and to HTTPS", c.Name)
		}
	}
	call(t, "GET", site+tm.page(), "", finished.cookies()).want(http.StatusOK, "sso:reader@example.com")
	call(t, "POST", site+"/sign-out", "", finished.cookies()).want(http.StatusSeeOther)
	call(t, "GET", site+tm.page(), "", finished.cookies()).want(http.StatusUnauthorized)

	// Turning sign-on off takes its rights away, and no others.
	removed := must(install.Release(t.Context(), tm.Cluster.Client, nil, nil))
	if want := []string{"ClusterRoleBinding/sluice-sign-on", "ClusterRole/sluice-sign-on", "RoleBinding/sluice-sessions", "Role/sluice-sessions"}; !slices.Equal(removed, want) {
		t.Errorf("removed %q, want %q", removed, want)
	}
	testkit.Eventually(t, func() error {
		token := issuer.Token(oidctest.Person("reader", "viewers"))
		return call(t, "GET", site+tm.api(), "", bearer(token)).check(http.StatusServiceUnavailable)
	})
}
