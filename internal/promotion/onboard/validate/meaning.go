package validate

import (
	"cmp"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/convention"
	"github.com/sluice-cd/sluice/internal/promotion/gate"
	"github.com/sluice-cd/sluice/internal/promotion/step"
	"github.com/sluice-cd/sluice/internal/remote/git"
	"github.com/sluice-cd/sluice/internal/remote/registry"
)

// checkMeaning applies the controllers' rules to the objects that fit their schemas.
func (c *checker) checkMeaning() {
	seen := map[string]*object{}
	for _, o := range c.objects {
		id := fmt.Sprintf("%s %s/%s", o.Kind, o.value.GetNamespace(), o.value.GetName())
		if first := seen[id]; first != nil && o.value.GetGenerateName() == "" {
			at := first.Note("metadata.name", "")
			c.warn(o.Document, "metadata.name", "%s %s is also at %s:%d", o.Kind, o.value.GetName(), at.Path, at.Line)
		}
		seen[id] = o
		switch o.Kind {
		case "Pipeline":
			typed(c, o, c.checkPipeline)
		case "PolicyGate":
			typed(c, o, c.checkGate)
		case "ChangeWindow":
			typed(c, o, c.checkWindow)
		case "Bundle":
			typed(c, o, c.checkBundle)
		case "Subscription":
			typed(c, o, c.checkSubscription)
		case "MetricCheck":
			typed(c, o, func(o *object, check *v1alpha1.MetricCheck) {
				if _, err := gate.CheckQuery(check.Spec.Query); err != nil {
					c.problem(o.Document, "spec.query", "spec.%v", err)
				}
			})
		case "RollbackPolicy":
			typed(c, o, func(o *object, policy *v1alpha1.RollbackPolicy) {
				c.checkEnvironment(o, "spec.environment", policy.Spec.Environment, c.environmentsOf(o, "spec.pipelineName", policy.Spec.PipelineName))
			})
		}
	}
}

func typed[T any](c *checker, o *object, check func(*object, *T)) {
	var value T
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(o.value.Object, &value); err != nil {
		c.problem(o.Document, "spec", "%v", err)
		return
	}
	check(o, &value)
}

func (c *checker) checkPipeline(o *object, pipeline *v1alpha1.Pipeline) {
	c.checkURL(o, "spec.git.url", pipeline.Spec.Git.URL)
	if err := convention.Check(pipeline.Spec.Conventions); err != nil {
		c.problem(o.Document, fieldOf(err), "%v", err)
	}
	for i, source := range pipeline.Spec.Sources {
		at := fmt.Sprintf("spec.sources[%d]", i)
		c.checkURL(o, at+".url", source.URL)
		if err := gate.CheckGlob(at+".pathGlob", source.PathGlob); err != nil {
			c.problem(o.Document, at+".pathGlob", "%v", err)
		}
	}
	before, names := len(c.Problems), environmentNames(o)
	for i, env := range pipeline.Spec.Environments {
		at := fmt.Sprintf("spec.environments[%d]", i)
		for j, upstream := range env.DependsOn {
			c.checkEnvironment(o, fmt.Sprintf("%s.dependsOn[%d]", at, j), upstream, names)
		}
		for j, s := range env.Steps {
			if err := step.CheckInputs(s); err != nil {
				c.problem(o.Document, fmt.Sprintf("%s.steps[%d]", at, j), "%v", err)
			}
		}
		if err := env.CheckHealth(); err != nil {
			c.problem(o.Document, at+".health", "environment %q: %v", env.Name, err)
		}
		// Taken alone, an environment's faults get its own position.
		if err := step.CheckSteps(&v1alpha1.PipelineSpec{Git: pipeline.Spec.Git, Environments: []v1alpha1.Environment{env}}); err != nil {
			c.problem(o.Document, at, "%v", err)
		}
	}
	if _, err := promotion.NewRoute(pipeline.Spec.Environments); err != nil && len(c.Problems) == before {
		c.problem(o.Document, "spec.environments", "%v", err)
	} else if err == nil {
		c.checkFolders(o, pipeline)
	}
}

// checkFolders reports two environments that are edited in the same place, where
// a release has to reach one without the other. Every promotion would be refused.
func (c *checker) checkFolders(o *object, pipeline *v1alpha1.Pipeline) {
	snapshot, all := &promotion.Snapshot{Pipeline: pipeline}, pipeline.Spec.Environments
	for i, env := range all {
		for _, earlier := range all[:i] {
			if editedAlike(&earlier, &env) && slices.ContainsFunc(snapshot.Apart(earlier.Name), func(p *v1alpha1.Plan) bool { return p.Environment.Name == env.Name }) {
				c.problem(o.Document, fmt.Sprintf("spec.environments[%d].path", i), "%s and %s write one folder, %s, so a release to %[1]s would reach %[2]s too; give each a path of its own",
					earlier.Name, env.Name, env.Dir())
				break
			}
		}
	}
}

func editedAlike(a, b *v1alpha1.Environment) bool {
	place := func(env *v1alpha1.Environment) (file, key string) {
		if env.Update.Strategy != v1alpha1.UpdateHelm {
			return env.Dir(), ""
		}
		helm := ptr.Deref(env.Update.Helm, v1alpha1.HelmUpdate{})
		return path.Join(env.Dir(), cmp.Or(helm.ValuesFile, "values.yaml")), helm.ImagePathTemplate
	}
	fileA, keyA := place(a)
	fileB, keyB := place(b)
	return fileA == fileB && keyA == keyB && reflect.DeepEqual(a.Update.Edits, b.Update.Edits)
}

func (c *checker) checkURL(o *object, field, url string) {
	if err := git.CheckURL(url, true); err != nil {
		c.problem(o.Document, field, "%s: %v", field, err)
	} else if git.CheckURL(url, false) != nil {
		c.warn(o.Document, field, "%s: this address needs a controller with --allow-local-git", field)
	}
}

func (c *checker) checkGate(o *object, g *v1alpha1.PolicyGate) {
	if err := gate.CheckScope(g); err != nil {
		c.problem(o.Document, fieldOf(err), "%v", err)
	}
	if err := gate.Check(v1alpha1.PolicyGateSpec{GateRule: g.Spec.GateRule, Verify: g.Spec.Verify}); err != nil {
		c.Problems = append(c.Problems, ruleNote(o.Document, err))
		return
	}
	for _, metric := range gate.Metrics(g.Spec.GateRule) {
		c.find(o, "spec.expression", "MetricCheck", metric)
	}
	for _, pipeline := range gate.Pipelines(g.Spec.GateRule) {
		c.find(o, "spec.expression", "Pipeline", pipeline)
	}
}

func (c *checker) checkWindow(o *object, window *v1alpha1.ChangeWindow) {
	if err := gate.CheckWindow(window); err != nil {
		c.problem(o.Document, fieldOf(err), "%v", err)
	}
	if err := gate.CheckScope(&v1alpha1.PolicyGate{Spec: v1alpha1.PolicyGateSpec{AppliesTo: window.Spec.AppliesTo}}); err != nil {
		c.problem(o.Document, fieldOf(err), "%v", err)
	}
}

func (c *checker) checkBundle(o *object, bundle *v1alpha1.Bundle) {
	names := c.environmentsOf(o, "spec.pipeline", bundle.Spec.Pipeline)
	c.checkEnvironment(o, "spec.intent.targetEnvironment", bundle.Spec.Intent.TargetEnvironment, names)
	c.checkEnvironment(o, "spec.intent.startAfter", bundle.Spec.Intent.StartAfter, names)
	for i, skipped := range bundle.Spec.Intent.SkipEnvironments {
		c.checkEnvironment(o, fmt.Sprintf("spec.intent.skipEnvironments[%d]", i), skipped, names)
	}
}

func (c *checker) checkSubscription(o *object, subscription *v1alpha1.Subscription) {
	c.find(o, "spec.pipeline", "Pipeline", subscription.Spec.Pipeline)
	if source := subscription.Spec.Git; source != nil {
		c.checkURL(o, "spec.git.repoURL", source.RepoURL)
		if err := gate.CheckPathGlob(source.PathGlob); err != nil {
			c.problem(o.Document, "spec.git.pathGlob", "%v", err)
		}
	}
	if source := subscription.Spec.Chart; source != nil {
		if _, err := registry.NewChartSelection(source); err != nil {
			c.problem(o.Document, "spec.chart.semver", "%v", err)
		}
	}
	if source := subscription.Spec.Image; source != nil {
		if _, err := registry.NewSelection(source); err != nil {
			c.problem(o.Document, "spec.image", "%v", err)
		}
	}
}

// find returns the object that another names. One that is not among the files may
// be in the cluster, so it gets only a warning, and only if others of its kind are here.
func (c *checker) find(from *object, field, kind, name string) *object {
	var others []string
	for _, o := range c.objects {
		if o.Kind != kind || o.value.GetNamespace() != from.value.GetNamespace() {
			continue
		}
		if o.value.GetName() == name {
			return o
		}
		others = append(others, o.value.GetName())
	}
	if len(others) > 0 {
		c.warn(from.Document, field, "%s %q is not among these files, which have %s", kind, name, strings.Join(others, ", "))
	}
	return nil
}

// environmentsOf returns nothing for a Pipeline that is not among the files.
func (c *checker) environmentsOf(from *object, field, pipeline string) []string {
	if found := c.find(from, field, "Pipeline", pipeline); found != nil {
		return environmentNames(found)
	}
	return nil
}

func environmentNames(pipeline *object) (names []string) {
	for _, env := range pipeline.Root.At("spec", "environments").Items() {
		names = append(names, env.Get("name").Text())
	}
	return names
}

func (c *checker) checkEnvironment(o *object, field, name string, known []string) {
	if name != "" && known != nil && !slices.Contains(known, name) {
		c.problem(o.Document, field, "%s: the Pipeline has no environment %q; it has %s", field, name, strings.Join(known, ", "))
	}
}
