package hook

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion/hook/protocol"
)

// shortJob is a Job of one container.
type shortJob struct {
	Image     string            `json:"image"`
	Command   words             `json:"command"`
	Args      words             `json:"args"`
	Env       map[string]string `json:"env"`
	Namespace string            `json:"namespace"`
	Timeout   string            `json:"timeout"`
}

// words is a list of strings, or one string that is split at spaces.
type words []string

func (w *words) UnmarshalJSON(data []byte) error {
	var line string
	if json.Unmarshal(data, &line) == nil {
		*w = strings.Fields(line)
		return nil
	}
	return json.Unmarshal(data, (*[]string)(w))
}

// JobIn reads with as a Job, a Job's spec or the short form, any of which may
// stand under the key job.
func JobIn(step v1alpha1.Step) (*batchv1.Job, error) {
	inputs, err := protocol.Inputs(step)
	if err != nil {
		return nil, err
	}
	if nested, ok := inputs["job"].(map[string]any); ok && len(inputs) == 1 {
		inputs = nested
	}
	job := &batchv1.Job{}
	switch {
	case inputs["kind"] != nil && inputs["kind"] != "Job":
		err = fmt.Errorf("kind is %v, and must be Job", inputs["kind"])
	case inputs["spec"] != nil:
		err = protocol.Decode(inputs, job)
	case inputs["template"] != nil:
		err = protocol.Decode(inputs, &job.Spec)
	default:
		job, err = expandJob(inputs)
	}
	if err == nil && !slices.ContainsFunc(job.Spec.Template.Spec.Containers, func(c corev1.Container) bool { return c.Image != "" }) {
		err = errors.New("it needs an image, a Job's spec or a Job")
	}
	if err != nil {
		return nil, fmt.Errorf("with: %w", err)
	}
	return job, nil
}

func expandJob(inputs map[string]any) (*batchv1.Job, error) {
	plain := map[string]any{}
	for key, value := range inputs {
		// kardinal-promoter's inputs have this prefix.
		plain[strings.TrimPrefix(key, "integration_test.")] = value
	}
	var short shortJob
	if err := protocol.Decode(plain, &short); err != nil {
		return nil, err
	}
	container := corev1.Container{Name: "test", Image: short.Image, Command: short.Command, Args: short.Args}
	for _, name := range slices.Sorted(maps.Keys(short.Env)) {
		container.Env = append(container.Env, corev1.EnvVar{Name: name, Value: short.Env[name]})
	}
	timeout, err := time.ParseDuration(cmp.Or(short.Timeout, defaultJobTimeout.String()))
	if err != nil || timeout <= 0 {
		return nil, fmt.Errorf("timeout %q is not a length of time such as 10m", short.Timeout)
	}
	job := &batchv1.Job{}
	job.Namespace = short.Namespace
	job.Spec.Template.Spec.Containers = []corev1.Container{container}
	job.Spec.ActiveDeadlineSeconds = new(int64(math.Ceil(timeout.Seconds())))
	return job, nil
}
