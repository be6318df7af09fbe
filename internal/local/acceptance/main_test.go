// Package acceptance tests the built sluice-local from outside. The tests have a
// folder of their own because beside the code they would link the API server.
package acceptance

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/jsonpath"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/locate"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// space is one test's namespace.
type space struct {
	*testkit.Cluster
	t  *testing.T
	ns string
}

// newSpace also makes the test parallel: these mostly wait for controllers.
func newSpace(t *testing.T) space {
	t.Helper()
	t.Parallel()
	c := testkit.SharedCluster(t)
	return space{c, t, c.Namespace(t)}
}

// apply applies documents in which $NS stands for the namespace.
func (s space) apply(documents string) {
	s.t.Helper()
	s.Apply(s.t, strings.ReplaceAll(documents, "$NS", s.ns))
}

// ref names an object by a string such as "apps/v1 Deployment web".
func (s space) ref(object string) *unstructured.Unstructured {
	words := strings.Fields(object)
	u := &unstructured.Unstructured{}
	u.SetAPIVersion(words[0])
	u.SetKind(words[1])
	u.SetName(words[2])
	u.SetNamespace(s.ns)
	return u
}

func (s space) read(object, path string) (string, error) {
	u := s.ref(object)
	if err := s.Client.Get(s.t.Context(), client.ObjectKeyFromObject(u), u); err != nil {
		return "", err
	}
	query := jsonpath.New(object)
	if err := query.Parse(path); err != nil {
		return "", err
	}
	var out strings.Builder
	err := query.Execute(&out, u.Object)
	return out.String(), err
}

// get waits until the JSONPath exists, and returns its value.
func (s space) get(object, path string) (value string) {
	s.t.Helper()
	testkit.Eventually(s.t, func() (err error) {
		value, err = s.read(object, path)
		return err
	})
	return value
}

func (s space) await(object, path, want string) {
	s.t.Helper()
	testkit.Eventually(s.t, func() error {
		got, err := s.read(object, path)
		if err == nil && got != want {
			return fmt.Errorf("%s has %s = %q, want %q", object, path, got, want)
		}
		return err
	})
}

func (s space) delete(object string) {
	s.t.Helper()
	must(s.t, s.Client.Delete(s.t.Context(), s.ref(object), client.PropagationPolicy(metav1.DeletePropagationBackground)))
}

func (s space) awaitGone(object string) {
	s.t.Helper()
	testkit.Eventually(s.t, func() error {
		if _, err := s.read(object, "{.kind}"); !apierrors.IsNotFound(err) {
			return fmt.Errorf("%s has not gone (%w)", object, err)
		}
		return nil
	})
}

func (s space) pod(name, image string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.ns, Name: name},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: image}}},
	}
}

func (s space) create(object client.Object) {
	s.t.Helper()
	must(s.t, s.Client.Create(s.t.Context(), object))
}

// clientWith returns a client with no credentials but those that change adds.
func (s space) clientWith(change func(*rest.Config)) kubernetes.Interface {
	s.t.Helper()
	config := rest.AnonymousClientConfig(s.Config)
	change(config)
	c, err := kubernetes.NewForConfig(config)
	must(s.t, err)
	return c
}

func (s space) kubectl(args ...string) string {
	s.t.Helper()
	args = append([]string{"--kubeconfig", s.Kubeconfig, "--cache-dir", s.t.TempDir()}, args...)
	out, err := exec.Command(locate.Program(s.t, "kubectl"), args...).CombinedOutput()
	if err != nil {
		s.t.Fatalf("kubectl %v: %v\n%s", args, err, out)
	}
	return string(out)
}
