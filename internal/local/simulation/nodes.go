package simulation

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
)

// scaleNodes keeps the nodes that are still wanted, with their pods and with
// whatever labels and taints a user gave them.
func scaleNodes(ctx context.Context, client kubernetes.Interface, count int) error {
	missing := sets.New[string]()
	for i := range count {
		missing.Insert(fmt.Sprintf("simulated-%d", i+1))
	}
	present, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: ownSelector})
	if err != nil {
		return err
	}
	var surplus []string
	for _, node := range present.Items {
		if !missing.Has(node.Name) {
			surplus = append(surplus, node.Name)
		}
		missing.Delete(node.Name)
	}
	if err := removeNodes(ctx, client, surplus); err != nil {
		return err
	}
	version, err := client.Discovery().ServerVersion()
	if err != nil {
		return err
	}
	for _, name := range sets.List(missing) {
		if _, err := client.CoreV1().Nodes().Create(ctx, newNode(name, version.GitVersion), metav1.CreateOptions{}); err != nil {
			return fmt.Errorf("create node %s: %w", name, err)
		}
	}
	return nil
}

// newNode has no address, so that kubectl logs and exec fail at once.
func newNode(name, version string) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
			label:                  "true",
			corev1.LabelHostname:   name,
			corev1.LabelOSStable:   "linux",
			corev1.LabelArchStable: runtime.GOARCH,
		}},
		Status: corev1.NodeStatus{NodeInfo: corev1.NodeSystemInfo{
			KubeletVersion:  version,
			Architecture:    runtime.GOARCH,
			OperatingSystem: "linux",
			OSImage:         "Simulated",
		}},
	}
}

// removeNodes deletes the nodes' pods too, which Kubernetes would leave looking
// healthy for a minute. The nodes go first, so that no replacement lands on one.
func removeNodes(ctx context.Context, client kubernetes.Interface, names []string) error {
	for _, name := range names {
		if err := ignoreNotFound(client.CoreV1().Nodes().Delete(ctx, name, metav1.DeleteOptions{})); err != nil {
			return fmt.Errorf("delete node %s: %w", name, err)
		}
	}
	for _, name := range names {
		onNode := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("spec.nodeName", name).String()}
		pods, err := client.CoreV1().Pods(metav1.NamespaceAll).List(ctx, onNode)
		if err != nil {
			return err
		}
		for _, pod := range pods.Items {
			if err := ignoreNotFound(client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, *metav1.NewDeleteOptions(0))); err != nil {
				return fmt.Errorf("delete pod %s/%s: %w", pod.Namespace, pod.Name, err)
			}
		}
	}
	return nil
}

func awaitNodes(ctx context.Context, client kubernetes.Interface) error {
	err := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, 3*time.Minute, true, func(ctx context.Context) (bool, error) {
		nodes, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: ownSelector})
		return err == nil && !slices.ContainsFunc(nodes.Items, notReady), err
	})
	if err != nil {
		return fmt.Errorf("wait for the nodes to be ready: %w", err)
	}
	return nil
}

func notReady(node corev1.Node) bool {
	return !slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
