package engines_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/enginetest"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

// slowFlux is a Flux whose every interval is ten minutes, and which Sluice may ask to look.
type slowFlux struct {
	files      map[string]string
	wait       string
	deliveryBy object
	fields     []string
}

var slowFluxes = map[string]slowFlux{
	"no wait":     {overlay(deployment()), "wait: false", kustomization, []string{"health: {" + fluxHealth + "}"}},
	"wait":        {overlay(deployment()), "wait: true", kustomization, []string{"health: {" + fluxHealth + "}"}},
	"HelmRelease": {scenario.With(chart(), inlineValues("")), "wait: false", helmRelease, []string{editsRelease, "health: {" + helmReleaseHealth + "}"}},
}

func (f slowFlux) start(t testing.TB) *team {
	t.Helper()
	tm := newTeam(t, enginetest.Flux)
	tm.letSluiceAskFlux()
	tm.underFlux(f.files, f.wait)
	tm.patch(gitRepository, "spec: {interval: 10m}")
	tm.await(gitRepository, "{.status.observedGeneration}", "2")
	tm.await(f.deliveryBy, conditionField("Ready", "status"), "True")
	tm.pipeline(f.fields...)
	return tm
}

func TestFluxIsAskedToLookAfterAPush(t *testing.T) {
	t.Parallel()
	for name, flux := range slowFluxes {
		t.Run(name, func(t *testing.T) {
			tm := flux.start(t)
			// The first could be fetched by a poll that was planned before the interval grew.
			tm.promote("1.1.0")
			tm.promote("1.2.0")
		})
	}
}

// BenchmarkFluxVerdict reports how long after the end of its rollout a release is verified.
func BenchmarkFluxVerdict(b *testing.B) {
	for name, flux := range slowFluxes {
		b.Run(name, func(b *testing.B) {
			tm := flux.start(b)
			var delays []float64
			for b.Loop() {
				tag := fmt.Sprintf("1.%d.0", len(delays)+1)
				delays = append(delays, tm.delay(tm.promote(tag), shop(tag)).Seconds())
			}
			slices.Sort(delays)
			b.ReportMetric(delays[len(delays)/2], "median-delay-s")
			b.ReportMetric(delays[len(delays)-1], "max-delay-s")
		})
	}
}

// delay returns the time from the Deployment's complete rollout of an image to the Bundle's verification.
func (tm *team) delay(bundle, image string) time.Duration {
	tm.T.Helper()
	var history []enginetest.State
	var rolledOut, verified int
	testkit.Eventually(tm.T, func() error {
		history = tm.history.States()
		rolledOut = slices.IndexFunc(history, func(state enginetest.State) bool {
			var d appsv1.Deployment
			return state.GetKind() == "Deployment" && runtime.DefaultUnstructuredConverter.FromUnstructured(state.Object, &d) == nil &&
				d.Spec.Template.Spec.Containers[0].Image == image && d.Status.ObservedGeneration == d.Generation &&
				d.Status.Replicas == 1 && d.Status.UpdatedReplicas == 1 && d.Status.AvailableReplicas == 1
		})
		verified = slices.IndexFunc(history, func(state enginetest.State) bool {
			return state.GetKind() == "PromotionStep" && state.GetLabels()[v1alpha1.LabelBundle] == bundle && tm.asStep(state).Status.Phase == v1alpha1.StepVerified
		})
		if rolledOut < 0 || verified < 0 {
			return fmt.Errorf("the rollout or the verdict of %s has not been recorded", bundle)
		}
		return nil
	})
	return history[verified].Seen.Sub(history[rolledOut].Seen)
}
