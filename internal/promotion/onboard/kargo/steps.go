package kargo

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/manifest/gitops"
	"github.com/sluice-cd/sluice/internal/manifest/source"
	"github.com/sluice-cd/sluice/internal/promotion/onboard/checkout"
)

// config has the inputs of all the steps that are read.
type config struct {
	RepoURL, Path, ReleaseName           string
	OutPath, TargetBranch                string
	SuccessExpression, FailureExpression string
	Provider, Message, Title             string
	Labels                               []string
	ValuesFiles                          []string
	Checkout                             []struct{ Branch, Path string }
	Updates                              []struct{ Key, Value string }
	Images                               []struct{ Image, Key, Tag string }
	Apps                                 []struct {
		Name, Namespace string
		Selector        struct{ MatchLabels map[string]string }
		Sources         []struct {
			Kustomize, Helm      map[string]any
			UpdateTargetRevision bool
		}
	}
}

// workTree is a folder that git-clone fills.
type workTree struct {
	dir string
	git v1alpha1.Git
}

// promotion is what a Stage's steps come to.
type promotion struct {
	*conversion
	env v1alpha1.Environment
	// git is the repository and the branch of the files that are edited.
	git   v1alpha1.Git
	trees []workTree
	// provider is the forge that a step names, in Sluice's word.
	provider string
	wording  v1alpha1.Conventions
	// target is the branch on which the change lands, if a step names it, and landing is that step.
	target  string
	landing action
	// pushed marks that the steps so far have made the change.
	pushed bool
	// held marks a promotion that must wait for a person, and checksResult one whose successors must.
	held, checksResult bool
}

// reader carries a step over. Sluice does the job of one with no function by itself.
type reader struct {
	read func(*promotion, action, config)
	// keys are the settings that carry over, or that only serve Kargo's way to the same result.
	keys string
}

var readers = map[string]reader{
	"git-clone":           {(*promotion).clone, "repoURL checkout.branch checkout.commit checkout.path checkout.create checkout.as"},
	"kustomize-set-image": {(*promotion).overlay, "path images.image images.tag"},
	"kustomize-build":     {(*promotion).build, "path outPath"},
	"yaml-update":         {(*promotion).update, "path updates.key updates.value"},
	"helm-update-image":   {(*promotion).update, "path images.image images.key images.value"},
	"helm-template":       {(*promotion).template, "path outPath releaseName valuesFiles"},
	"git-push":            {(*promotion).push, "path targetBranch generateTargetBranch provider"},
	"git-open-pr":         {(*promotion).open, "repoURL sourceBranch targetBranch createTargetBranch provider title labels"},
	"git-merge-pr":        {(*promotion).merge, "repoURL prNumber wait provider"},
	"argocd-update": {(*promotion).sync, "apps.name apps.namespace apps.selector.matchLabels apps.sources.repoURL apps.sources.chart " +
		"apps.sources.desiredRevision apps.sources.desiredCommitFromStep apps.sources.updateTargetRevision apps.sources.kustomize apps.sources.helm"},
	"git-clear":       {nil, "path"},
	"git-commit":      {nil, "path message messageFromSteps"},
	"git-wait-for-pr": {nil, "repoURL prNumber provider"},
}

func (c *conversion) promotionOf(s *stage) *promotion {
	actions, complete := c.actions(s)
	p := &promotion{conversion: c, held: !complete}
	for _, a := range actions {
		r, known := readers[a.uses]
		switch settings := gitops.As[config](a.config); {
		case a.uses == "compose-output": // It only hands values to other steps.
			continue
		case !known:
			p.leaveOut(a, settings)
			continue
		case r.read != nil:
			if r.read(p, a, settings); a.conditional && a.uses != "git-clone" {
				p.say(a, "loses its condition")
			}
		}
		p.noteForge(a, s.GetName(), gitops.As[config](a.config))
		c.warnOfOthers(a.object, a.at+".config", a.config, strings.Fields(r.keys)...)
	}
	if p.checkTarget(s); p.held {
		p.env.Approval = v1alpha1.ApprovalPRReview
	}
	const at = "spec.promotionTemplate"
	if s.spec.PromotionMechanisms != nil {
		c.warn(s.Unstructured, "spec.promotionMechanisms", "promotionMechanisms do not carry over; only steps do")
	}
	if p.env.Path == "" && len(p.trees) > 0 {
		c.warn(s.Unstructured, at, "its steps do not tell where the image is set; give the environment its path and update")
	}
	return p
}

func (p *promotion) say(a action, format string, args ...any) {
	p.warn(a.object, a.at, "step %s "+format, append([]any{a.uses}, args...)...)
}

func isKnown(texts ...string) bool { return !strings.Contains(strings.Join(texts, ""), "${{") }

func (p *promotion) clone(a action, c config) {
	for _, tree := range c.Checkout {
		if !isKnown(c.RepoURL, tree.Branch, tree.Path) {
			p.say(a, "is left out: its address, branch or path is known only during a promotion")
			continue
		}
		p.trees = append(p.trees, workTree{path.Clean(tree.Path), v1alpha1.Git{URL: checkout.WithoutCredentials(c.RepoURL), Branch: tree.Branch}})
	}
}

// locate returns the work tree that holds a path, and the path in its repository.
func (p *promotion) locate(name string) (tree workTree, inside string, found bool) {
	name = path.Clean(name)
	for _, tree := range slices.Backward(p.trees) {
		if isKnown(name) && gitops.Within(tree.dir, name) {
			return tree, cmp.Or(strings.Trim(strings.TrimPrefix(name+"/", tree.dir+"/"), "/"), "."), true
		}
	}
	return workTree{}, "", false
}

// edits makes a folder the environment's, and reports whether it is. An environment has one.
func (p *promotion) edits(a action, dir string, update v1alpha1.Update) bool {
	tree, inside, found := p.locate(dir)
	switch {
	case !found:
		p.say(a, "is left out: its path is in no known checkout")
	case p.env.Path == "":
		p.git, p.env.Path, p.env.Update = tree.git, v1alpha1.RepositoryPath(inside), update
		return true
	case p.env.Dir() == inside && p.env.Update.Strategy == update.Strategy && (update.Helm == nil || update.Helm.ValuesFile == p.env.Update.Helm.ValuesFile):
		return true
	default:
		p.say(a, "is left out: an environment has one place to edit; add this one to update.edits")
	}
	return false
}

func (p *promotion) overlay(a action, c config) {
	for _, entry := range c.Images {
		if entry.Tag != "" {
			p.checkVersion(a, "the tag", entry.Tag)
		}
	}
	p.edits(a, c.Path, v1alpha1.Update{})
}

// checkVersion holds a release where Kargo writes something else than an image's version or its reference.
func (p *promotion) checkVersion(a action, what, value string) {
	match := plainVersion.FindStringSubmatch(value)
	if match == nil || match[1] != "" && match[1] != match[2] && !plainRepository.MatchString(match[1]) {
		p.hold(a, "sets %s to %s, but Sluice writes the release's version as it is", what, value)
	}
}

var (
	imageFrom = regexp.MustCompile(`imageFrom\(\s*["']([^"']+)["'][^.]*\.([Tt]ag|[Dd]igest)`)
	// plainVersion matches one tag or digest, with what stands before it in a reference, and then its image.
	plainVersion    = regexp.MustCompile(`^(?:(.+)[:@])?\$\{\{\s*(?:quote\(\s*)?imageFrom\(\s*["']([^"']+)["'][^.]*\.(?:[Tt]ag|[Dd]igest)[\s)]*\}\}$`)
	plainRepository = regexp.MustCompile(`^\$\{\{\s*imageFrom\([^}]*\)\.[Rr]epoURL\s*\}\}$`)
	// index matches a list's index in one of Kargo's keys, such as workers.0.tag.
	index = regexp.MustCompile(`\.(\d+)(\.|$)`)
	// container matches the key of an image in a workload's manifest.
	container = regexp.MustCompile(`^spec\.(template\.spec\.|jobTemplate\.spec\.template\.spec\.)?(containers|initContainers)\.`)
)

func (p *promotion) update(a action, c config) {
	var images []v1alpha1.HelmImage
	for _, entry := range c.Images {
		images = append(images, v1alpha1.HelmImage{Repository: entry.Image, TagPath: "." + entry.Key})
	}
	strategy := v1alpha1.UpdateHelm
	for _, entry := range c.Updates {
		match, key := imageFrom.FindStringSubmatch(entry.Value), "."+index.ReplaceAllString(entry.Key, "[$1]$2")
		if match == nil {
			p.say(a, "no longer sets %s, since that is not an image's version", entry.Key)
			continue
		}
		p.checkVersion(a, entry.Key, entry.Value)
		if container.MatchString(entry.Key) {
			strategy = v1alpha1.UpdateYAML
		}
		images = withPath(images, match[1], key, strings.EqualFold(match[2], "digest"))
	}
	switch dir := path.Dir(c.Path); {
	case len(images) == 0:
	case source.IsKustomization(c.Path):
		p.edits(a, dir, v1alpha1.Update{})
	case strategy == v1alpha1.UpdateYAML:
		p.edits(a, dir, v1alpha1.Update{Strategy: strategy})
	case p.edits(a, dir, v1alpha1.Update{Strategy: strategy, Helm: &v1alpha1.HelmUpdate{ValuesFile: path.Base(c.Path)}}):
		p.env.Update.Helm.Images = append(p.env.Update.Helm.Images, images...)
	}
}

// withPath adds the path of an image's tag or digest, beside the other one if that is there.
func withPath(images []v1alpha1.HelmImage, repository, key string, digest bool) []v1alpha1.HelmImage {
	field := func(entry *v1alpha1.HelmImage) *string {
		if digest {
			return &entry.DigestPath
		}
		return &entry.TagPath
	}
	i := slices.IndexFunc(images, func(entry v1alpha1.HelmImage) bool { return entry.Repository == repository && *field(&entry) == "" })
	if i < 0 {
		i, images = len(images), append(images, v1alpha1.HelmImage{Repository: repository})
	}
	*field(&images[i]) = key
	return images
}

// build takes the overlay that is rendered, since Kargo may set the image in a copy of the base that all Stages share.
func (p *promotion) build(a action, c config) {
	p.env.Path = ""
	if p.edits(a, c.Path, v1alpha1.Update{}) {
		p.rendersTo(c.OutPath)
	}
}

// rendersTo takes the file or folder that a step renders into.
func (p *promotion) rendersTo(out string) {
	p.env.Layout, p.env.RenderedPath = v1alpha1.LayoutBranch, ""
	if source.IsYAML(out) {
		out = path.Dir(out)
	}
	if _, inside, found := p.locate(out); found && out != "" && inside != p.env.Dir() {
		p.env.RenderedPath = v1alpha1.RepositoryPath(inside)
	}
}

// template takes the last values file, for the same reason.
func (p *promotion) template(a action, c config) {
	_, chart, found := p.locate(c.Path)
	if !found {
		p.say(a, "is left out: its path is in no known checkout")
		return
	}
	file := path.Join(c.Path, "values.yaml")
	if len(c.ValuesFiles) > 0 {
		file = c.ValuesFiles[len(c.ValuesFiles)-1]
	}
	if len(c.ValuesFiles) > 1 {
		p.say(a, "keeps only the last of its values files; move the others' values into that one, or into the chart")
	}
	helm := &v1alpha1.HelmUpdate{Chart: chart, ReleaseName: c.ReleaseName, ValuesFile: path.Base(file)}
	if p.env.Update.Helm != nil {
		helm.Images = p.env.Update.Helm.Images
	}
	p.env.Path = ""
	if p.edits(a, path.Dir(file), v1alpha1.Update{Strategy: v1alpha1.UpdateHelm, Helm: helm}) {
		p.rendersTo(c.OutPath)
	}
}

func (p *promotion) sync(a action, c config) {
	p.pushed = true
	for _, app := range c.Apps {
		for _, source := range app.Sources {
			if source.Kustomize != nil || source.Helm != nil || source.UpdateTargetRevision {
				p.say(a, "no longer changes the Application; have it follow the branch, and remove the versions that it pins")
			}
		}
		switch {
		case !isKnown(app.Name, app.Namespace):
			p.say(a, "names an Application that is known only during a promotion; put its name in health")
		case p.env.Health.Type != "":
			p.say(a, "names several Applications, and only the first is checked; select them all with health.labelSelector")
		default:
			p.env.Health = v1alpha1.Health{Type: v1alpha1.HealthArgoCD, LabelSelector: app.Selector.MatchLabels}
			p.env.Health.Resource = &v1alpha1.HealthTarget{Name: app.Name, Namespace: cmp.Or(app.Namespace, "argocd")}
		}
	}
}
