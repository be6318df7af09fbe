package hook

import (
	"context"
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-cd/sluice/internal/kube"
	"github.com/sluice-cd/sluice/internal/promotion/hook/protocol"
)

const (
	logLines   = 30
	logBytes   = 2000
	logTimeout = 10 * time.Second
)

// lastWords returns how a failed Job's newest pod ended, as the end of a message, and the
// end of its log. Both are empty where the pods are gone or the tenant may not read them.
func lastWords(ctx context.Context, cluster *kube.Cluster, job *batchv1.Job) (ending, output string) {
	ctx, cancel := context.WithTimeout(ctx, logTimeout)
	defer cancel()
	pods := cluster.Typed().CoreV1().Pods(job.Namespace)
	list, err := pods.List(ctx, metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(job.Spec.Selector)})
	if err != nil {
		return "", ""
	}
	slices.SortFunc(list.Items, func(a, b corev1.Pod) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	for _, pod := range list.Items {
		for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			ended := container.State.Terminated
			if ended == nil || ended.ExitCode == 0 {
				continue
			}
			options := &corev1.PodLogOptions{Container: container.Name, TailLines: new(int64(logLines)), LimitBytes: new(int64(1 << 20))}
			log, err := pods.GetLogs(pod.Name, options).DoRaw(ctx)
			if err != nil || len(log) == 0 {
				log = []byte(ended.Message)
			}
			return fmt.Sprintf(": container %s exited with %d", container.Name, ended.ExitCode), protocol.Printable(string(log[max(0, len(log)-logBytes):]))
		}
	}
	return "", ""
}
