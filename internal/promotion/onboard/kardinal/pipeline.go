package kardinal

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/onboard/stage"
	"github.com/sluice-cd/sluice/internal/promotion/step"
	"github.com/sluice-cd/sluice/internal/remote/forge/forges"
)

func (c *conversion) pipeline() bool {
	git := c.spec.ensure("git")
	git.rename("repoURL", "url")
	git.rename("credentialsSecretRef", "secretRef")
	c.secretRef(git, "spec.git.secretRef")
	// Sluice's own default is the remote's HEAD.
	git.orDefault("branch", "main")

	reviewed := false
	for i, item := range c.spec.list("environments") {
		if env := fieldsOf(item); env != nil {
			c.environment(env, fmt.Sprintf("spec.environments[%d]", i))
			reviewed = reviewed || v1alpha1.ApprovalMode(env.text("approval")).ByPullRequest()
		}
	}
	if reviewed && forges.ProviderOf(v1alpha1.Git{Provider: git.text("provider"), URL: git.text("url")}) == v1alpha1.ProviderGit {
		c.warn("spec.git", "set git.provider, or reviews will wait for 'sluice approve' and open no pull request")
	}
	var spec v1alpha1.PipelineSpec
	if runtime.DefaultUnstructuredConverter.FromUnstructured(c.spec, &spec) == nil {
		if err := step.Validate(&spec); err != nil {
			c.warn("spec.environments", "it will not be ready until this is corrected: %v", err)
		}
	}
	return true
}

func (c *conversion) secretRef(holder fields, at string) {
	holder.reference("secretRef", true)
	if namespace := holder.in("secretRef").take("namespace"); namespace != "" && namespace != c.meta.text("namespace") {
		c.warn(at, "Secrets are read from the object's own namespace; copy %q there from %s", holder.in("secretRef").text("name"), namespace)
	}
}

func (c *conversion) environment(env fields, at string) {
	env.rename("approvalMode", "approval")
	if mode := v1alpha1.ApprovalMode(env.text("approval")); env["approval"] != nil && !mode.Known() {
		c.warn(at+".approval", "approval %q is not known, and becomes pr-review", mode)
		env["approval"] = string(v1alpha1.ApprovalPRReview)
	}
	if env.in("update").text("strategy") == "argocd" {
		c.warn(at+".update", "Sluice writes only to Git: commit the Application, and name its file in path and update.helm.valuesFile")
		helm := fields{}
		helm.orDefault("imagePathTemplate", env.in("update").in("argocd").text("imageKey"))
		env["update"] = map[string]any{"strategy": string(v1alpha1.UpdateHelm), "helm": map[string]any(helm)}
	}
	// named has the name in Sluice of each step. Those that are valid keep theirs.
	named := map[string]string{}
	for _, item := range env.list("steps") {
		if uses := fieldsOf(item).text("uses"); uses == "" || len(validation.IsDNS1123Label(uses)) == 0 {
			named[uses] = uses
		}
	}
	for i, item := range env.list("steps") {
		fieldsOf(item).rename("config", "with")
		c.stepName(fieldsOf(item), named, fmt.Sprintf("%s.steps[%d].uses", at, i))
		c.inputs(fieldsOf(item), fmt.Sprintf("%s.steps[%d]", at, i))
		c.secretRef(fieldsOf(item).in("webhook"), fmt.Sprintf("%s.steps[%d].webhook.secretRef", at, i))
	}
	c.addPush(env, at+".steps")
	if shard := env.text("shard"); shard != "" {
		c.warn(at+".shard", "this environment waits for a controller with --shard %s", shard)
	}
	c.health(env, at+".health")
}

// stepName gives a custom step a name that Sluice takes, and that no built-in or other step has.
func (c *conversion) stepName(item fields, named map[string]string, at string) {
	uses := item.text("uses")
	name, known := named[uses]
	if !known {
		if name = stage.Label(uses); name == "" || step.IsBuiltIn(name) {
			name = stage.Label("custom", name)
		}
		for stem, i := name[:min(len(name), 58)], 2; slices.Contains(slices.Collect(maps.Values(named)), name); i++ {
			name = stage.Label(stem, fmt.Sprint(i))
		}
		named[uses] = name
	}
	if name == uses {
		return
	}
	c.warn(at, "step %q is renamed %s, since a name has only lower-case letters, digits and dashes", uses, name)
	item["uses"] = name
}

// addPush completes a list that commits and never pushes.
func (c *conversion) addPush(env fields, at string) {
	steps := env.list("steps")
	find := func(name string) int {
		return slices.IndexFunc(steps, func(item any) bool { return fieldsOf(item).text("uses") == name })
	}
	if commit := find(promotion.StepGitCommit); commit >= 0 && find(promotion.StepGitPush) < 0 {
		c.warn(at, "%s is added after %s", promotion.StepGitPush, promotion.StepGitCommit)
		env["steps"] = slices.Insert(steps, commit+1, any(map[string]any{"uses": promotion.StepGitPush}))
	}
}

// inputs leaves out those that a built-in step does not take. A Job's are kept
// whole, since it would be another test without some of them.
func (c *conversion) inputs(item fields, at string) {
	uses, with := item.text("uses"), item.in("with")
	if item["webhook"] != nil || uses == promotion.StepIntegrationTest {
		return
	}
	for _, key := range slices.Sorted(maps.Keys(with)) {
		alone, err := json.Marshal(fields{key: with[key]})
		if err != nil || step.CheckInputs(v1alpha1.Step{Uses: uses, With: &runtime.RawExtension{Raw: alone}}) != nil {
			c.warn(at, "%s cannot use the input %s, which is left out", uses, key)
			delete(with, key)
		}
	}
	item.dropEmpty("with")
}

// health writes out the targets that kardinal-promoter takes by default: an object
// named after the Pipeline, in a namespace named after the environment. Those for
// Argo CD and Flux are the same in Sluice.
func (c *conversion) health(env fields, at string) {
	health := env.ensure("health")
	kind, resourceKind := healthType(env), health.in("resource").text("kind")
	if written := health.text("type"); written != kind {
		if written != "" && written != string(v1alpha1.HealthResource) {
			c.warn(at+".type", "health.type has no effect on a check of type %s, and is left out", kind)
		}
		delete(health, "type")
	}
	// The target is in the field that has the type's name, unless resource names a kind of that type.
	holder := kind
	if health[kind] == nil && string((&v1alpha1.HealthTarget{Kind: resourceKind}).Type()) == kind {
		holder = "resource"
	}
	for _, key := range []string{"resource", "labelSelector", "argocd", "flux", "argoRollouts", "flagger"} {
		if used := key == holder || key == "labelSelector" && kind == "resource"; !used && health[key] != nil {
			c.warn(at+"."+key, "health.%s has no effect on a check of type %s, and is left out", key, kind)
			delete(health, key)
		}
	}
	if kind != "resource" && kind != "argoRollouts" && kind != "flagger" {
		return
	}
	target := health.ensure(holder)
	target.orDefault("namespace", env.text("name"))
	if len(health.in("labelSelector")) > 0 {
		delete(target, "name")
	} else {
		target.orDefault("name", c.meta.text("name"))
	}
	if target.text("condition") == "Available" {
		delete(target, "condition")
	}
}

// healthType reads an environment's spellings as Sluice does. It takes only those
// fields, since others may not fit the schema yet.
func healthType(env fields) string {
	health := env.in("health")
	object := func(key string) *v1alpha1.HealthObject {
		if health.in(key) == nil {
			return nil
		}
		return &v1alpha1.HealthObject{}
	}
	read := v1alpha1.Environment{
		Delivery: &v1alpha1.Delivery{Delegate: env.in("delivery").text("delegate")},
		Health: v1alpha1.Health{
			Type:     v1alpha1.HealthType(health.text("type")),
			Resource: &v1alpha1.HealthTarget{Kind: health.in("resource").text("kind")},
			ArgoCD:   object("argocd"), Flux: object("flux"), ArgoRollouts: object("argoRollouts"), Flagger: object("flagger"),
		},
	}
	return string(read.HealthType())
}
