package engines_test

import (
	"fmt"
	"strings"
	"time"

	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

const (
	// first is the version that every repository starts with.
	first = "1.0.0"
	// broken is a version whose pods never start.
	broken = "1.2.0-broken"
	// worker is the repository of a second image.
	worker = "registry.example/worker"

	// deadline is how long Sluice or Helm waits in a scenario that needs it to time out.
	deadline = 25 * time.Second
)

// timesOut is a field of health or of a Helm upgrade.
var timesOut = fmt.Sprint("timeout: ", deadline)

const rollsBack = "onHealthFailure: rollback"

func shop(tag string) string { return scenario.Image + ":" + tag }

// withSpec adds fields to a manifest's spec.
func withSpec(manifest string, fields ...string) string {
	return strings.Replace(manifest, "\nspec:\n", strings.Join(append([]string{"\nspec:"}, fields...), "\n  ")+"\n", 1)
}

// refusedSetting is one that the API server refuses. The comment gets it past Sluice's own check, to the engine.
const refusedSetting = "minReadySeconds: -2 # sluice:ignore invalid-value"

// deployment returns the Deployment shop. Its old pod outlasts the new one's start
// by two seconds, which shows up a verdict that comes early.
func deployment(fields ...string) string {
	return withSpec(scenario.Deployment(scenario.App, shop(first)), append(fields, "minReadySeconds: 2")...)
}

// hook returns a Job that Argo CD runs before each sync, and deletes by a policy.
func hook(image, deletePolicy string) string {
	return fmt.Sprintf(`apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations: {argocd.argoproj.io/hook: PreSync, argocd.argoproj.io/hook-delete-policy: %s}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers: [{name: migrate, image: %q}]
`, deletePolicy, image)
}

// nightly returns a CronJob whose next run is half a day away.
func nightly(image string) string {
	return fmt.Sprintf(`apiVersion: batch/v1
kind: CronJob
metadata: {name: nightly}
spec:
  schedule: 0 %d * * *
  timeZone: Etc/UTC
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers: [{name: report, image: %q}]
`, time.Now().UTC().Add(12*time.Hour).Hour(), image)
}

// overlay returns the files of prod: the manifests, and a kustomization that sets the app's tag.
func overlay(manifests ...string) map[string]string {
	return map[string]string{
		"environments/prod/app.yaml": strings.Join(manifests, "---\n"),
		scenario.Overlay(prod):       kustomizationFile(first),
	}
}

func kustomizationFile(tag string) string {
	return fmt.Sprintf("resources:\n- app.yaml\nimages:\n- name: %s\n  newTag: %s\n", scenario.Image, tag)
}

// imageValues are the values that set the chart's image.
const imageValues = "image:\n  repository: " + scenario.Image + "\n  tag: " + first + "\n"

// chart returns the files of charts/shop.
func chart() map[string]string {
	manifest := strings.Replace(deployment(), shop(first), `"{{ .Values.image.repository }}:{{ .Values.image.tag }}"
        ports: [{containerPort: {{ .Values.port }}}]
        env: [{name: KUBERNETES, value: "{{ .Capabilities.KubeVersion }}"}]`, 1)
	return map[string]string{
		"charts/shop/Chart.yaml":                "apiVersion: v2\nname: shop\nversion: 0.1.0\n",
		"charts/shop/values.yaml":               imageValues + "port: 8080\n",
		"charts/shop/templates/deployment.yaml": manifest,
	}
}

// indent moves every line of a block right by some spaces.
func indent(block string, spaces int) string {
	margin := strings.Repeat(" ", spaces)
	return margin + strings.ReplaceAll(strings.TrimSuffix(block, "\n"), "\n", "\n"+margin) + "\n"
}
