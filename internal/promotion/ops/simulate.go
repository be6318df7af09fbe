package ops

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/access"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/gate"
	"github.com/sluice-cd/sluice/internal/promotion/store"
)

// Trial is the circumstances in which to try gates.
type Trial struct {
	// Environment is empty for all.
	Environment string
	// Bundle names the release. If it is empty the release is a new one of Images and Charts,
	// or else the newest.
	Bundle string
	Images []v1alpha1.Image
	Charts []v1alpha1.ChartVersion
	// Labels are added to the release's.
	Labels map[string]string
	At     time.Time
	// Soak is how long ago the release was verified upstream. If it is nil the
	// record counts, and where there is none it has only just been.
	Soak *time.Duration
	// Metrics give values to MetricChecks by name. The others keep their last
	// sample, which counts as fresh.
	Metrics map[string]float64
	// Change stands for what the release changes in each environment. If it is nil the record counts.
	Change *v1alpha1.Change
	// Live gives the versions that other Pipelines have verified, as long ago as Soak.
	Live map[gate.Live]string
	// Signed takes every image for signed, with the Attestations. Otherwise the Bundle's record counts.
	Signed       bool
	Attestations []v1alpha1.Attestation
	// Files add to the policy, and replace what has the same name.
	Files Definitions
}

// Definitions are objects that were read from files.
type Definitions struct {
	Gates     []v1alpha1.PolicyGate
	Windows   []v1alpha1.ChangeWindow
	Metrics   []v1alpha1.MetricCheck
	Pipelines []v1alpha1.Pipeline
	Bundles   []v1alpha1.Bundle
	// Namespaces give the labels that a namespaceSelector reads.
	Namespaces []corev1.Namespace
}

// Simulation is what gates would answer.
type Simulation struct {
	At time.Time `json:"at"`
	// Bundle is empty for a release that was made up.
	Bundle  string `json:"bundle,omitempty"`
	Version string `json:"version,omitempty"`
	// Open is true if every gate is, of those that are known.
	Open bool `json:"open"`
	// Hidden names the policy that the caller may not read.
	Hidden       []string   `json:"hidden,omitempty"`
	Environments []Entrance `json:"environments"`
}

// Entrance is the gates of one environment.
type Entrance struct {
	Name  string      `json:"name"`
	Gates []GateCheck `json:"gates"`
}

// Simulate tries the gates of a Pipeline in the cluster, and changes nothing.
func (s *Service) Simulate(ctx context.Context, pipeline types.NamespacedName, trial Trial) (Simulation, error) {
	snapshot, err := s.load(ctx, pipeline)
	if err != nil {
		return Simulation{}, err
	}
	if len(trial.Files.Pipelines)+len(trial.Files.Bundles) > 0 {
		return Simulation{}, access.Invalid("the Pipeline and its Bundles come from the cluster; to try those of a file, use 'sluice policy test'")
	}
	if err := s.readFacts(ctx, snapshot, trial.Files); err != nil {
		return Simulation{}, err
	}
	return trial.run(snapshot, func(t target) []*v1alpha1.PolicyGate {
		if len(t.Hidden) == 0 {
			return t.meets()
		}
		return knownGates(t.Snapshot, t.env)
	})
}

// readFacts adds what only the gates in files need. A snapshot has no metrics of a
// namespace without gates, and no labels where there is no policy at all.
func (s *Service) readFacts(ctx context.Context, snapshot *promotion.Snapshot, files Definitions) error {
	read := sets.New[string]()
	for i := range snapshot.Gates {
		read.Insert(snapshot.Gates[i].Namespace)
	}
	for i := range files.Gates {
		namespace := cmp.Or(files.Gates[i].Namespace, snapshot.Name.Namespace)
		if read.Has(namespace) {
			continue
		}
		read.Insert(namespace)
		var metrics v1alpha1.MetricCheckList
		if err := s.client.List(ctx, &metrics, client.InNamespace(namespace)); apierrors.IsForbidden(err) {
			snapshot.Hidden = append(snapshot.Hidden, "the metrics of namespace "+namespace)
		} else if err != nil {
			return fmt.Errorf("reading the metrics of namespace %s: %w", namespace, err)
		}
		snapshot.Metrics = append(snapshot.Metrics, metrics.Items...)
	}
	if len(files.Gates) > 0 {
		others, err := store.Others(ctx, s.client, snapshot.Name.Namespace, slices.Concat(snapshot.Gates, files.Gates))
		if apierrors.IsForbidden(err) {
			snapshot.Hidden = append(snapshot.Hidden, "the Pipelines of namespace "+snapshot.Name.Namespace)
		} else if err != nil {
			return fmt.Errorf("reading the Pipelines that gates name: %w", err)
		}
		snapshot.Others = others
	}
	if snapshot.NamespaceLabels == nil && len(files.Gates)+len(files.Windows) > 0 {
		var own corev1.Namespace
		if err := s.client.Get(ctx, client.ObjectKey{Name: snapshot.Name.Namespace}, &own); err != nil && !apierrors.IsForbidden(err) {
			return fmt.Errorf("reading namespace %s: %w", snapshot.Name.Namespace, err)
		}
		snapshot.NamespaceLabels = own.Labels
	}
	return nil
}

// Test tries the gates of the trial's files, with no cluster. With a Pipeline among
// them, gates apply as their scopes say. Without one, each is tried at an
// environment that comes after one called "upstream".
func Test(trial Trial) (Simulation, error) {
	files := &trial.Files
	switch {
	case len(files.Pipelines) > 1:
		return Simulation{}, access.Invalid("the files hold %d Pipelines; give one", len(files.Pipelines))
	case len(files.Gates)+len(files.Windows) == 0:
		return Simulation{}, access.Invalid("the files hold no PolicyGate and no ChangeWindow")
	}
	snapshot, choose := &promotion.Snapshot{}, target.meets
	if len(files.Pipelines) == 1 {
		snapshot.Pipeline = &files.Pipelines[0]
	} else {
		trial.Environment = cmp.Or(trial.Environment, "prod")
		snapshot.Pipeline, choose = standIn(trial.Environment), everyGate
	}
	snapshot.Name = client.ObjectKeyFromObject(snapshot.Pipeline)
	for i := range files.Bundles {
		snapshot.Releases = append(snapshot.Releases, promotion.NewRelease(&files.Bundles[i]))
	}
	return trial.run(snapshot, choose)
}

func standIn(env string) *v1alpha1.Pipeline {
	pipeline := &v1alpha1.Pipeline{}
	for _, name := range slices.Compact([]string{"upstream", env}) {
		pipeline.Spec.Environments = append(pipeline.Spec.Environments, v1alpha1.Environment{Name: name, Approval: v1alpha1.ApprovalAuto})
	}
	return pipeline
}

// everyGate takes no notice of scopes.
func everyGate(t target) []*v1alpha1.PolicyGate {
	var gates []*v1alpha1.PolicyGate
	for i := range t.Gates {
		gates = append(gates, &t.Gates[i])
	}
	for i := range t.Windows {
		if window := &t.Windows[i]; window.Spec.AppliesTo != nil || len(t.Gates) == 0 {
			gates = append(gates, &v1alpha1.PolicyGate{ObjectMeta: metav1.ObjectMeta{Name: window.Name}, Spec: v1alpha1.PolicyGateSpec{GateRule: gate.WindowRule(window)}})
		}
	}
	return gates
}

// run changes the snapshot and the files, which must be its own.
func (trial Trial) run(snapshot *promotion.Snapshot, choose func(target) []*v1alpha1.PolicyGate) (Simulation, error) {
	if _, err := snapshot.Validate(); err != nil {
		return Simulation{}, access.Invalid("Pipeline %q: %v", snapshot.Name.Name, err)
	}
	r, err := trial.release(snapshot)
	if err = cmp.Or(err, checkEnvironment(snapshot.Pipeline, trial.Environment), trial.amend(snapshot)); err != nil {
		return Simulation{}, err
	}
	if trial.Signed {
		r.Bundle.Status.Signatures = trial.signatures(snapshot.Gates, r.Bundle.Spec.Images)
	}
	result := Simulation{At: trial.At.UTC(), Bundle: r.Bundle.Name, Version: r.Bundle.Spec.Version(), Open: true, Hidden: snapshot.Hidden}
	for _, env := range environments(snapshot.Pipeline, trial.Environment) {
		t := target{snapshot, r, env, trial.At}.arriving(trial.Soak, cmp.Or(trial.Change, r.Change(env)))
		entrance := Entrance{Name: env, Gates: []GateCheck{}}
		for _, g := range choose(t) {
			answer := t.Ask(t.release, env, g, trial.At)
			check := answered(g, answer)
			if answer.Awaiting && g.Spec.Verify != nil && r.Signatures(g) == nil {
				check.Reason += "; suppose that they are with --signed or --attestation"
			} else if answer.Awaiting && !gate.ReadsChange(g.Spec.GateRule).In(t.release.Change(env)) {
				check.Reason += "; describe one with --change, or build it with 'sluice create bundle --dry-run'"
			}
			entrance.Gates, result.Open = append(entrance.Gates, check), result.Open && check.Open
		}
		result.Environments = append(result.Environments, entrance)
	}
	return result, nil
}

// signatures returns the records that say what the trial supposes.
func (trial Trial) signatures(gates []v1alpha1.PolicyGate, images []v1alpha1.Image) (records []v1alpha1.GateSignatures) {
	for i := range gates {
		record := promotion.NewSignatures(&gates[i])
		for _, image := range images {
			record.Images = append(record.Images, v1alpha1.ImageSignature{
				Image: image.Repository + "@" + image.Digest, Reason: v1alpha1.SignatureVerified, Message: "supposed to be signed", Attestations: trial.Attestations,
			})
		}
		records = append(records, record)
	}
	return records
}

func (trial Trial) release(snapshot *promotion.Snapshot) (r *promotion.Release, err error) {
	switch {
	case trial.Bundle != "":
		if r, err = namedRelease(snapshot, trial.Bundle); err != nil {
			return nil, err
		}
	case len(trial.Images)+len(trial.Charts) == 0:
		r = target{Snapshot: snapshot}.newest(func(t target) bool { return t.Restores(t.release) == "" })
	}
	if r == nil {
		r = promotion.NewRelease(&v1alpha1.Bundle{Spec: v1alpha1.BundleSpec{Pipeline: snapshot.Name.Name, Images: trial.Images, Charts: trial.Charts}})
	}
	r.Bundle.Spec, r.Bundle.Labels = asStored(r.Bundle.Spec), labels.Merge(r.Bundle.Labels, trial.Labels)
	return r, nil
}

// amend puts the trial's files and metrics into the policy.
func (trial Trial) amend(snapshot *promotion.Snapshot) error {
	// Only a ChangeWindow's gate has no namespace.
	namespace := cmp.Or(snapshot.Name.Namespace, metav1.NamespaceDefault)
	for i := range trial.Files.Namespaces {
		if given := &trial.Files.Namespaces[i]; given.Name == namespace {
			snapshot.NamespaceLabels = labels.Merge(given.Labels, labels.Set{corev1.LabelMetadataName: namespace})
		}
	}
	if snapshot.NamespaceLabels == nil {
		trial.Files.selectEveryNamespace()
	}
	snapshot.Gates = overlay(snapshot.Gates, trial.Files.Gates, namespace)
	snapshot.Metrics = overlay(snapshot.Metrics, trial.Files.Metrics, namespace)
	snapshot.Windows = overlay(snapshot.Windows, trial.Files.Windows, "")
	for _, name := range slices.Sorted(maps.Keys(trial.Metrics)) {
		if !slices.ContainsFunc(snapshot.Metrics, func(m v1alpha1.MetricCheck) bool { return m.Name == name }) {
			return access.Invalid("there is no MetricCheck %q beside the gates", name)
		}
	}
	for i := range snapshot.Metrics {
		check := &snapshot.Metrics[i]
		if value, given := trial.Metrics[check.Name]; given {
			check.Status = v1alpha1.MetricCheckStatus{Value: strconv.FormatFloat(value, 'f', -1, 64), Result: v1alpha1.MetricFail}
			// With no variables in the query, the value is about every release.
			check.Status.ObservedGeneration, check.Spec.Query = check.Generation, ""
			if gate.Satisfies(value, check.Spec.Threshold) {
				check.Status.Result = v1alpha1.MetricPass
			}
		}
		if check.Status.Result != "" {
			check.Status.LastEvaluatedAt = new(metav1.NewTime(trial.At))
		}
		for j := range check.Status.Samples {
			check.Status.Samples[j].LastEvaluatedAt = metav1.NewTime(trial.At)
		}
	}
	return trial.supposeLive(snapshot)
}

// supposeLive puts the trial's versions into the other Pipelines, and makes up those that are not there.
func (trial Trial) supposeLive(snapshot *promotion.Snapshot) error {
	for at, version := range trial.Live {
		if !slices.ContainsFunc(snapshot.Gates, func(g v1alpha1.PolicyGate) bool { return slices.Contains(gate.Pipelines(g.Spec.GateRule), at.Pipeline) }) {
			return access.Invalid("no gate reads Pipeline %q", at.Pipeline)
		}
		i := slices.IndexFunc(snapshot.Others, func(p v1alpha1.Pipeline) bool { return p.Name == at.Pipeline })
		if i < 0 {
			i, snapshot.Others = len(snapshot.Others), append(snapshot.Others, v1alpha1.Pipeline{ObjectMeta: metav1.ObjectMeta{Name: at.Pipeline}})
		}
		verified := v1alpha1.Progress{Phase: v1alpha1.StepVerified, CompletedAt: new(metav1.NewTime(trial.At.Add(-ptr.Deref(trial.Soak, 0))))}
		// Of two entries for one environment, gates read the later.
		status := &snapshot.Others[i].Status
		status.Environments = append(status.Environments, v1alpha1.PipelineEnvironmentStatus{Name: at.Environment, Live: &v1alpha1.ReleaseStatus{Version: version, Progress: verified}})
	}
	return nil
}

// selectEveryNamespace is for a namespace whose labels are not known: a gate that
// may apply must not pass for one that does not.
func (d Definitions) selectEveryNamespace() {
	widen := func(scope *v1alpha1.Scope) {
		if scope != nil {
			scope.NamespaceSelector = nil
		}
	}
	for i := range d.Gates {
		widen(d.Gates[i].Spec.AppliesTo)
	}
	for i := range d.Windows {
		widen(d.Windows[i].Spec.AppliesTo)
	}
}

func overlay[T any, P interface {
	*T
	client.Object
}](objects, added []T, namespace string) []T {
	for _, object := range added {
		P(&object).SetNamespace(cmp.Or(P(&object).GetNamespace(), namespace))
		key := client.ObjectKeyFromObject(P(&object))
		objects = append(slices.DeleteFunc(objects, func(o T) bool { return client.ObjectKeyFromObject(P(&o)) == key }), object)
	}
	return objects
}

// arriving returns the target as it would be at the entrance, with all before it
// verified: soak ago, or if that is nil when the record says or else just now. change may be nil.
func (t target) arriving(soak *time.Duration, change *v1alpha1.Change) target {
	r := *t.release
	r.Steps = map[string]*v1alpha1.PromotionStep{}
	for _, env := range t.before() {
		step := t.release.Steps[env]
		if soak != nil || step.Phase() != v1alpha1.StepVerified {
			verifiedAt := metav1.NewTime(t.now.Add(-ptr.Deref(soak, 0)))
			step = &v1alpha1.PromotionStep{Status: v1alpha1.PromotionStepStatus{Phase: v1alpha1.StepVerified, CompletedAt: &verifiedAt}}
		}
		r.Steps[env] = step
	}
	if change != nil {
		r.Steps[t.env] = &v1alpha1.PromotionStep{Status: v1alpha1.PromotionStepStatus{Change: change}}
	}
	snapshot := *t.Snapshot
	snapshot.Releases = slices.Clone(t.Releases)
	if i := slices.Index(t.Releases, t.release); i >= 0 {
		snapshot.Releases[i] = &r
	}
	return target{&snapshot, &r, t.env, t.now}
}
