package kargo

import (
	"cmp"
	"context"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/manifest/gitops"
	names "github.com/sluice-cd/sluice/internal/promotion/onboard/stage"
	"github.com/sluice-cd/sluice/internal/promotion/step"
	"github.com/sluice-cd/sluice/internal/remote/giturl"
)

// pipelines adds one for each route, and returns their names. Warehouses with the same route share one.
func (c *conversion) pipelines(ctx context.Context, stages []*stage) map[origin]string {
	for _, s := range stages {
		c.warnOfOthers(s.Unstructured, "spec", s.Object["spec"], stageKeys...)
		switch {
		case len(s.spec.RequestedFreight) == 0:
			c.warn(s.Unstructured, "spec", "left out: it has no requestedFreight")
		case !s.deploys():
			c.warn(s.Unstructured, "spec", "it has no steps, so it is no environment; those after it wait for those before it")
		}
		if s.spec.Verification != nil {
			c.warn(s.Unstructured, "spec.verification", "verification does not carry over, so the next environments get approval: pr-review; replace it with a MetricCheck or an integration-test step")
		}
	}
	named, routes, owners := map[origin]string{}, map[origin]Route{}, map[origin]origin{}
	origins := originsOf(stages)
	for _, from := range origins {
		route := routeOf(stages, from)
		same := slices.IndexFunc(origins, func(other origin) bool { return len(route) > 0 && routes[other].absorb(route) })
		if owners[from] = from; same >= 0 {
			owners[from] = origins[same]
		} else {
			routes[from] = route
		}
	}
	for _, from := range origins {
		if name := names.Label(from.name); len(routes[from]) > 0 && c.pipeline(ctx, name, from, routes[from], stages) {
			named[from] = name
		}
		named[from] = named[owners[from]]
	}
	return named
}

func (c *conversion) pipeline(ctx context.Context, name string, from origin, route Route, stages []*stage) bool {
	var spec v1alpha1.PipelineSpec
	var manual, rendered, unnamed []string
	checked := map[string]bool{}
	first := route[0].stage.Unstructured
	for i, stop := range route {
		p := c.promotionOf(stop.stage)
		if spec.Git.URL == "" {
			spec.Git.URL, spec.Git.Branch = p.git.URL, p.git.Branch
		} else if p.git.URL != "" && (!giturl.Same(p.git.URL, spec.Git.URL) || p.git.Branch != spec.Git.Branch) {
			c.warn(stop.stage.Unstructured, "spec.promotionTemplate", "Pipeline %s is left out: this Stage edits another repository or branch than those before it, and a Pipeline has one", name)
			return false
		}
		p.shareForge(&spec, stop.stage)
		p.env.Name, p.env.DependsOn = names.Label(stop.Name), route.DependsOn(i)
		for j, upstream := range p.env.DependsOn {
			p.env.DependsOn[j] = names.Label(upstream)
		}
		automatic := c.isAutomatic(stop.stage)
		if !automatic && p.env.Approval != v1alpha1.ApprovalPRReview {
			manual = append(manual, stop.Name)
		}
		checked[stop.Name] = p.checksResult
		switch {
		case followsVerification(stop, stages) || slices.ContainsFunc(stop.After, func(name string) bool { return checked[name] }),
			!automatic && p.env.Approval.ByPullRequest():
			p.env.Approval = v1alpha1.ApprovalPRReview
		case !automatic:
			p.env.Approval = v1alpha1.ApprovalManual
		}
		if p.env.Layout == v1alpha1.LayoutBranch {
			rendered = append(rendered, stop.Name)
		}
		if p.env.Health.Type == "" {
			unnamed = append(unnamed, stop.Name)
		}
		spec.Environments = append(spec.Environments, p.env)
	}
	if spec.Git.URL == "" {
		c.warn(first, "spec", "Pipeline %s is left out: no step names a Git repository that it edits, and Sluice writes only to Git; try 'sluice init' in that repository", name)
		return false
	}
	spec.Git.Branch = cmp.Or(spec.Git.Branch, c.watchedBranch(from, spec.Git.URL))
	for _, stop := range route {
		c.conditions(stop, &spec)
	}
	if err := step.Validate(&spec); err != nil {
		c.warn(first, "spec.requestedFreight", "Pipeline %s is left out: %v", name, err)
		return false
	}
	if !c.add(ctx, first, "Pipeline", name, &spec) {
		return false
	}
	warnOf := func(environments []string, remark string) {
		if len(environments) > 0 {
			c.warn(first, "spec", "Pipeline %s, in %s: %s", name, strings.Join(environments, ", "), remark)
		}
	}
	warnOf(manual, "no policy among these files turns on auto-promotion, so each release waits for approval")
	warnOf(rendered, "Sluice renders to the branch env/<name>, in renderedPath or else path, and commits the edit to the sources too; have Argo CD read there, and delete the files that Kargo rendered, which would stay")
	warnOf(unnamed, "no Application is named, so Sluice checks the rendered workloads in its own cluster; set health if they run elsewhere")
	c.warn(first, "spec", "credentials do not carry over; name a Secret in git.secretRef of Pipeline %s, and in its Subscriptions if the registry is private", name)
	return true
}

func followsVerification(stop Stop, stages []*stage) bool {
	return slices.ContainsFunc(stages, func(s *stage) bool {
		return s.spec.Verification != nil && s.GetNamespace() == stop.stage.GetNamespace() &&
			slices.ContainsFunc(stop.requests, func(r request) bool { return slices.Contains(r.Sources.Stages, s.GetName()) })
	})
}

// conditions carries over what a stop asks of the Stages before it.
func (c *conversion) conditions(stop Stop, spec *v1alpha1.PipelineSpec) {
	const at = "spec.requestedFreight"
	for _, r := range stop.requests {
		if len(r.Sources.Stages) > 1 && r.Sources.AvailabilityStrategy != "All" || len(r.Sources.Stages) > 0 && r.Sources.Direct {
			c.warn(stop.stage.Unstructured, at, "it waits for all of %s, where Kargo takes Freight from any one source", strings.Join(stop.After, ", "))
		}
		if r.Sources.RequiredSoakTime == "" {
			continue
		}
		soak := v1alpha1.Duration(r.Sources.RequiredSoakTime)
		c.warn(stop.stage.Unstructured, at, "requiredSoakTime becomes a bake in %s, which holds back all that follows there", strings.Join(stop.After, ", "))
		for i := range spec.Environments {
			env := &spec.Environments[i]
			if slices.ContainsFunc(stop.After, func(name string) bool { return names.Label(name) == env.Name }) && (env.Bake == nil || length(env.Bake.Duration) < length(soak)) {
				env.Bake = &v1alpha1.Bake{Duration: soak}
			}
		}
	}
}

// length is zero for a text that is no duration, which the schema then refuses.
func length(d v1alpha1.Duration) time.Duration {
	parsed, _ := time.ParseDuration(string(d))
	return parsed
}

type policy struct {
	Stage         string
	StageSelector *struct {
		Name string
		metav1.LabelSelector
	}
	AutoPromotionEnabled bool
}

// isAutomatic reports whether the first of the project's policies that names a Stage lets Kargo promote to it unasked.
func (c *conversion) isAutomatic(s *stage) bool {
	project := cmp.Or(c.find("ProjectConfig", s.GetNamespace(), s.GetNamespace()), c.find("Project", "", s.GetNamespace()))
	if project == nil {
		return false
	}
	policies := gitops.As[struct{ PromotionPolicies []policy }](project.Object["spec"]).PromotionPolicies
	i := slices.IndexFunc(policies, func(p policy) bool { return p.selects(s) })
	return i >= 0 && policies[i].AutoPromotionEnabled
}

// selects takes a bad pattern to match nothing, which leaves the Stage to a person.
func (p policy) selects(s *stage) bool {
	if p.StageSelector == nil {
		return p.Stage == s.GetName()
	}
	named := p.StageSelector.Name == "" || p.StageSelector.Name == s.GetName()
	switch kind, pattern, _ := strings.Cut(p.StageSelector.Name, ":"); kind {
	case "glob":
		named, _ = path.Match(pattern, s.GetName())
	case "regex", "regexp":
		named, _ = regexp.MatchString(pattern, s.GetName())
	}
	selector, err := metav1.LabelSelectorAsSelector(&p.StageSelector.LabelSelector)
	return named && err == nil && selector.Matches(labels.Set(s.GetLabels()))
}
