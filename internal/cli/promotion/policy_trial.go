package promotion

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/cli/command"
	"github.com/sluice-cd/sluice/internal/promotion/gate"
	"github.com/sluice-cd/sluice/internal/promotion/onboard/validate"
	"github.com/sluice-cd/sluice/internal/promotion/ops"
)

// trialFlags say in what circumstances to try gates.
type trialFlags struct {
	cmd                                   *cobra.Command
	trial                                 ops.Trial
	at, change                            string
	soak                                  time.Duration
	images, charts, labels, metrics, live []string
	attestations                          []string
}

func newTrialFlags(a *app, cmd *cobra.Command) *trialFlags {
	f, flags := &trialFlags{cmd: cmd}, cmd.Flags()
	envFlag(a, cmd, &f.trial.Environment, "try only the gates of `ENV`")
	bundleFlag(a, cmd, &f.trial.Bundle, "bundle", "try them on `BUNDLE` (default: the newest)")
	flags.StringArrayVar(&f.images, "image", nil, "try them on a new release of `REF`; repeat for more")
	flags.StringArrayVar(&f.charts, "chart", nil, "try them on a new release of the chart `REF`; repeat for more")
	flags.StringArrayVar(&f.labels, "label", nil, "give the release the label `KEY=VALUE`; repeat for more")
	flags.StringVar(&f.at, "at", "", "try them at `TIME`: RFC 3339, or local time as in \"2027-01-02 15:00\" or \"Saturday 15:00\" (default: now)")
	flags.DurationVar(&f.soak, "soak", 0, "suppose that the release was verified upstream this `DURATION` earlier (default: as recorded)")
	flags.StringArrayVar(&f.metrics, "metric", nil, "give a MetricCheck a value, as `NAME=NUMBER`; repeat for more")
	flags.StringVar(&f.change, "change", "", "suppose the change in `FILE`, which has the fields that gates read of it (default: as recorded)")
	flags.StringArrayVar(&f.live, "live", nil, "suppose that another Pipeline has verified a version, as `PIPELINE/ENV=VERSION`; repeat for more")
	flags.BoolVar(&f.trial.Signed, "signed", false, "suppose that each image with a digest is signed as gates ask (default: as recorded)")
	flags.StringArrayVar(&f.attestations, "attestation", nil, "suppose that each is signed and has the statement in `FILE`, with predicateType and predicate; repeat for more")
	return f
}

func (f *trialFlags) read(files []string) (trial ops.Trial, err error) {
	trial = f.trial
	switch {
	case trial.Bundle != "" && len(f.images) > 0:
		return trial, command.Usagef("give --bundle or --image, not both")
	case trial.Bundle != "" && len(f.charts) > 0:
		return trial, command.Usagef("give --bundle or --chart, not both")
	case f.soak < 0:
		return trial, command.Usagef("--soak is negative")
	case f.cmd.Flags().Changed("soak"):
		trial.Soak = &f.soak
	}
	var atErr, labelsErr, metricsErr, imagesErr, chartsErr, liveErr error
	trial.At, atErr = parseMoment(f.at, time.Now())
	trial.Labels, labelsErr = command.KeyValues("label", f.labels)
	trial.Metrics, metricsErr = parseMetrics(f.metrics)
	trial.Images, imagesErr = parseImages(f.images)
	trial.Charts, chartsErr = ops.ParseCharts(f.charts)
	trial.Live, liveErr = parseLive(f.live)
	if err := errors.Join(command.NotEmpty(f.cmd, "at", "bundle", "change", "env"), atErr, labelsErr, metricsErr, imagesErr, chartsErr, liveErr); err != nil {
		return trial, err
	}
	if f.change != "" {
		if trial.Change, err = readChange(f.change); err != nil {
			return trial, err
		}
	}
	for _, path := range f.attestations {
		attestation, err := readAttestation(path)
		if err != nil {
			return trial, err
		}
		trial.Signed, trial.Attestations = true, append(trial.Attestations, attestation)
	}
	if len(files) > 0 {
		trial.Files, err = readDefinitions(f.cmd, files)
	}
	return trial, err
}

// parseMoment takes a day of the week to mean the next such day, today included.
func parseMoment(text string, now time.Time) (time.Time, error) {
	if text == "" {
		return now.Truncate(time.Second), nil
	}
	date := text
	day, clock, _ := strings.Cut(text, " ")
	for ahead := range 7 {
		then := now.AddDate(0, 0, ahead)
		if name := then.Weekday().String(); strings.EqualFold(day, name) || strings.EqualFold(day, name[:3]) {
			date = strings.TrimSpace(then.Format(time.DateOnly) + " " + clock)
		}
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02 15:04", "2006-01-02T15:04", "2006-01-02 3pm", time.DateOnly} {
		if at, err := time.ParseInLocation(layout, date, now.Location()); err == nil {
			return at, nil
		}
	}
	return now, command.Usagef(`--at %q is not a time such as 2027-01-02T15:00:00Z, "2027-01-02 15:00" or "Saturday 15:00"`, text)
}

func parseMetrics(pairs []string) (map[string]float64, error) {
	values := map[string]float64{}
	for _, pair := range pairs {
		name, text, _ := strings.Cut(pair, "=")
		value, err := strconv.ParseFloat(text, 64)
		if err != nil || math.IsNaN(value) {
			return nil, command.Usagef("--metric %q is not NAME=NUMBER", pair)
		}
		values[name] = value
	}
	return values, nil
}

func parseLive(pairs []string) (map[gate.Live]string, error) {
	versions := map[gate.Live]string{}
	for _, pair := range pairs {
		place, version, _ := strings.Cut(pair, "=")
		pipeline, env, _ := strings.Cut(place, "/")
		if pipeline == "" || env == "" || version == "" {
			return nil, command.Usagef("--live %q is not PIPELINE/ENV=VERSION", pair)
		}
		versions[gate.Live{Pipeline: pipeline, Environment: env}] = version
	}
	return versions, nil
}

// readDefinitions passes over the kinds that no gate reads. It refuses what a
// cluster would, since a misspelt kind, scope or timing would pass for no gate.
func readDefinitions(cmd *cobra.Command, paths []string) (into ops.Definitions, err error) {
	files, err := readManifests(cmd, paths, "sluice.dev/")
	if err != nil {
		return into, err
	}
	objects, err := validate.Objects(cmd.Context(), files)
	for _, object := range objects {
		switch ours := v1alpha1.GroupVersion; object.GroupVersionKind() {
		case ours.WithKind("PolicyGate"):
			err = errors.Join(err, appendTyped(&into.Gates, object))
		case ours.WithKind("ChangeWindow"):
			err = errors.Join(err, appendTyped(&into.Windows, object))
		case ours.WithKind("MetricCheck"):
			err = errors.Join(err, appendTyped(&into.Metrics, object))
		case ours.WithKind("Pipeline"):
			err = errors.Join(err, appendTyped(&into.Pipelines, object))
		case ours.WithKind("Bundle"):
			err = errors.Join(err, appendTyped(&into.Bundles, object))
		case corev1.SchemeGroupVersion.WithKind("Namespace"):
			err = errors.Join(err, appendTyped(&into.Namespaces, object))
		}
	}
	return into, err
}

func appendTyped[T any](list *[]T, object *unstructured.Unstructured) error {
	var typed T
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &typed); err != nil {
		return fmt.Errorf("%s %q: %w", object.GetKind(), object.GetName(), err)
	}
	*list = append(*list, typed)
	return nil
}
