package health

import (
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
)

// Job tells how a Job has ended, with its controller's reason for a failure. It is
// Waiting until then.
func Job(job *batchv1.Job) (state State, reason string) {
	for _, c := range job.Status.Conditions {
		switch {
		case c.Status != corev1.ConditionTrue:
		case c.Type == batchv1.JobComplete:
			return Healthy, ""
		case c.Type == batchv1.JobFailed:
			return Failed, c.Reason
		}
	}
	return Waiting, ""
}
