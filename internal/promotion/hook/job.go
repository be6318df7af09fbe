package hook

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube"
	"github.com/sluice-cd/sluice/internal/kube/health"
	"github.com/sluice-cd/sluice/internal/promotion/halt"
)

// The reasons that integration-test gives.
const (
	ReasonInvalidJob = "InvalidJob"
	ReasonJobRunning = "JobRunning"
	ReasonJobFailed  = "JobFailed"
)

const (
	defaultJobTimeout = 30 * time.Minute
	// A finished Job is the only record of its result until a pass has read it,
	// so it must outlast a restart of the controller.
	minJobTTL, defaultJobTTL = 60 * 60, 24 * 60 * 60
)

// Job is a hook that runs in the environment's cluster.
type Job struct {
	Hook
	// Owner marks the Job as the environment's.
	Owner string
	// Images, Charts and Commit are the release's, for the Job's variables.
	Images, Charts []string
	Commit         string
}

// Run completes a Job from [JobIn], runs it once, and waits for it. A
// pause keeps the Job from being made; one that runs is still followed.
func (h Job) Run(ctx context.Context, job *batchv1.Job) (string, error) {
	h.completeJob(job)
	cluster, err := h.Site.Cluster(ctx)
	if err != nil {
		return "", err
	}
	ref := kube.Ref{APIVersion: job.APIVersion, Kind: job.Kind, Namespace: job.Namespace, Name: job.Name}
	live, err := cluster.Observe(ctx, h.Site.Subscriber(), ref.Query(), h.Site.Wake)
	switch {
	case h.Paused != nil && len(live) == 0:
		return "", h.Paused
	case err == nil && len(live) == 0:
		err = h.startJob(ctx, cluster, job)
	case err == nil:
		job = &batchv1.Job{}
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(live[0].Object, job)
	}
	if halt.Has[*kube.InvalidError](err) {
		return "", halt.Fail(ReasonInvalidJob, err)
	} else if err != nil {
		return "", err
	}

	switch state, reason := health.Job(job); state {
	case health.Healthy:
		return ref.String() + " succeeded", nil
	case health.Failed:
		ending, log := lastWords(ctx, cluster, job)
		return "", halt.FailWith(ReasonJobFailed, fmt.Errorf("%s failed (%s)%s", ref, reason, ending), log)
	}
	return "", halt.Wait(ReasonJobRunning, "waiting for "+ref.String(), time.Time{})
}

// completeJob names a Job, tells it about the release and fills in the defaults.
func (h Job) completeJob(job *batchv1.Job) {
	stem := cmp.Or(job.Name, job.GenerateName, h.Site.Pipeline.Name+"-"+h.Site.Env.Name+"-test")
	job.TypeMeta = metav1.TypeMeta{APIVersion: "batch/v1", Kind: "Job"}
	job.ObjectMeta = metav1.ObjectMeta{
		Name:        strings.TrimRight(stem[:min(len(stem), 46)], ".-") + "-" + h.id()[:10],
		Namespace:   cmp.Or(job.Namespace, h.Site.Namespace()),
		Labels:      job.Labels,
		Annotations: job.Annotations,
	}
	metav1.SetMetaDataLabel(&job.ObjectMeta, v1alpha1.LabelPipeline, h.Site.Pipeline.Name)
	metav1.SetMetaDataLabel(&job.ObjectMeta, v1alpha1.LabelEnvironment, h.Site.Env.Name)

	spec, pod := &job.Spec, &job.Spec.Template.Spec
	if spec.BackoffLimitPerIndex == nil {
		spec.BackoffLimit = cmp.Or(spec.BackoffLimit, new(int32(0)))
	}
	spec.ActiveDeadlineSeconds = cmp.Or(spec.ActiveDeadlineSeconds, new(int64(defaultJobTimeout/time.Second)))
	spec.TTLSecondsAfterFinished = new(max(ptr.Deref(spec.TTLSecondsAfterFinished, defaultJobTTL), minJobTTL))
	pod.RestartPolicy = cmp.Or(pod.RestartPolicy, corev1.RestartPolicyNever)
	for _, containers := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
		for i := range containers {
			c := &containers[i]
			c.Env = h.withRelease(c.Env)
			// The log's end then survives in the pod's status, for those who may not read logs.
			c.TerminationMessagePolicy = cmp.Or(c.TerminationMessagePolicy, corev1.TerminationMessageFallbackToLogsOnError)
		}
	}
}

// withRelease puts the release's variables first, so that a container's own can
// refer to them, and leaves out those that it sets itself.
func (h Job) withRelease(own []corev1.EnvVar) []corev1.EnvVar {
	release := []corev1.EnvVar{
		{Name: "SLUICE_PIPELINE", Value: h.Site.Pipeline.Name},
		{Name: "SLUICE_ENVIRONMENT", Value: h.Site.Env.Name},
		{Name: "SLUICE_BUNDLE", Value: h.Bundle.Name},
		{Name: "SLUICE_VERSION", Value: h.Bundle.Spec.Version()},
		{Name: "SLUICE_IMAGES", Value: strings.Join(h.Images, " ")},
		{Name: "SLUICE_CHARTS", Value: strings.Join(h.Charts, " ")},
		{Name: "SLUICE_COMMIT", Value: h.Commit},
	}
	return append(slices.DeleteFunc(release, func(ours corev1.EnvVar) bool {
		return slices.ContainsFunc(own, func(theirs corev1.EnvVar) bool { return theirs.Name == ours.Name })
	}), own...)
}

func (h Job) startJob(ctx context.Context, cluster *kube.Cluster, job *batchv1.Job) error {
	job.Status = batchv1.JobStatus{}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(job)
	if err != nil {
		return err
	}
	delete(fields, "status")
	_, err = cluster.Apply(ctx, h.Owner, []*unstructured.Unstructured{{Object: fields}})
	return err
}
