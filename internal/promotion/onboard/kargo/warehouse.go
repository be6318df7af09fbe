package kargo

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/manifest/gitops"
	names "github.com/sluice-cd/sluice/internal/promotion/onboard/stage"
	"github.com/sluice-cd/sluice/internal/remote/giturl"
	"github.com/sluice-cd/sluice/internal/remote/registry"
)

type warehouseSpec struct {
	Interval, FreightCreationPolicy string
	FreightCreationCriteria         struct{ Expression string }
	Subscriptions                   []struct {
		Image, Chart map[string]any
		Git          *struct{ RepoURL, Branch string }
	}
}

type imageSubscription struct {
	RepoURL, ImageSelectionStrategy, Constraint, SemverConstraint, AllowTags string
	AllowTagsRegexes, IgnoreTags, IgnoreTagsRegexes                          []string
}

var strategies = map[string]v1alpha1.TagStrategy{
	"": v1alpha1.TagSemver, "SemVer": v1alpha1.TagSemver, "Lexical": v1alpha1.TagLexical, "NewestBuild": v1alpha1.TagNewest, "Digest": v1alpha1.TagDigest,
}

// subscription is one of a Warehouse's that carries over, and its place there.
type subscription struct {
	at   string
	spec v1alpha1.SubscriptionSpec
}

// warehouse adds a Subscription for each image and chart that a Warehouse watches, or
// one for all where its criteria ask for the same tag.
func (c *conversion) warehouse(ctx context.Context, w *unstructured.Unstructured, pipeline string) {
	spec := gitops.As[warehouseSpec](w.Object["spec"])
	const tooEager = "left out: a Subscription would release every new image; run 'sluice create bundle %s' instead"
	switch {
	case pipeline == "":
		c.warn(w, "metadata.name", "left out: no Pipeline was made of Stages that ask for it; import it together with them")
		return
	case spec.FreightCreationPolicy == "Manual":
		c.warn(w, "spec", tooEager, pipeline)
		return
	}
	c.warnOfOthers(w, "spec", w.Object["spec"], "interval", "freightCreationPolicy", "freightCreationCriteria", "subscriptions")
	watched := c.subscriptions(w, spec)
	if criteria := spec.FreightCreationCriteria.Expression; criteria != "" {
		all := together(criteria, watched)
		if all == nil {
			c.warn(w, "spec", tooEager, pipeline)
			return
		}
		watched, watched[0].spec.Image = watched[:1], all
	}
	for i, s := range watched {
		name := w.GetName()
		if i > 0 {
			name = names.Label(name, fmt.Sprint(i+1), path.Base(s.spec.Repositories()[0]))
			c.warn(w, s.at, "each image and chart gets a Bundle of its own, where Kargo puts them in one Freight; "+
				"join images that share their tags with image.with, or move them on together with 'sluice create bundle %s --from ENV'", pipeline)
		}
		s.spec.Pipeline = pipeline
		c.add(ctx, w, "Subscription", name, &s.spec)
	}
}

func (c *conversion) subscriptions(w *unstructured.Unstructured, spec warehouseSpec) (watched []subscription) {
	interval := v1alpha1.Duration(spec.Interval)
	for i, s := range spec.Subscriptions {
		switch at := fmt.Sprintf("spec.subscriptions[%d]", i); {
		case s.Git != nil:
			c.warn(w, at, "the Git subscription is left out: Sluice builds on the head of the branch, and promotes a commit only as a config Bundle")
		case s.Chart != nil:
			if chart, ok := c.chart(w, at+".chart", s.Chart); ok {
				chart.Interval = interval
				watched = append(watched, subscription{at, v1alpha1.SubscriptionSpec{Type: v1alpha1.SubscriptionChart, Chart: chart}})
			}
		case s.Image != nil:
			if image, ok := c.image(w, at+".image", s.Image); ok {
				image.Interval = interval
				watched = append(watched, subscription{at, v1alpha1.SubscriptionSpec{Type: v1alpha1.SubscriptionImage, Image: image}})
			}
		default:
			c.warn(w, at, "this subscription is left out: it is not for an image or a chart")
		}
	}
	return watched
}

// chart returns false for a range that cannot be read.
func (c *conversion) chart(w *unstructured.Unstructured, at string, fields map[string]any) (*v1alpha1.ChartSubscription, bool) {
	source := gitops.As[struct{ RepoURL, Name, SemverConstraint string }](fields)
	watched := &v1alpha1.ChartSubscription{
		// In a registry, the address ends in the name already, and Kargo takes none beside it.
		Repository: strings.TrimRight(strings.TrimRight(source.RepoURL, "/")+"/"+source.Name, "/"),
		Semver:     cmp.Or(source.SemverConstraint, gitops.As[json.Number](fields["semverConstraint"]).String()),
	}
	if _, err := registry.NewChartSelection(watched); err != nil {
		c.warn(w, at, "the subscription to %s is left out: %v", watched.Repository, err)
		return nil, false
	}
	c.warnOfOthers(w, at, fields, "repoURL", "name", "semverConstraint", "discoveryLimit")
	return watched, true
}

// watchedBranch returns the branch of a repository from which a Warehouse takes commits, if it names one.
func (c *conversion) watchedBranch(from origin, url string) string {
	if w := c.find("Warehouse", from.namespace, from.name); w != nil {
		for _, subscription := range gitops.As[warehouseSpec](w.Object["spec"]).Subscriptions {
			if subscription.Git != nil && giturl.Same(subscription.Git.RepoURL, url) {
				return subscription.Git.Branch
			}
		}
	}
	return ""
}

// image returns false where a Subscription would release tags that the Warehouse does not.
func (c *conversion) image(w *unstructured.Unstructured, at string, fields map[string]any) (*v1alpha1.ImageSubscription, bool) {
	source := gitops.As[imageSubscription](fields)
	watched := &v1alpha1.ImageSubscription{Registry: source.RepoURL, Strategy: strategies[source.ImageSelectionStrategy]}
	watched.TagFilter = strings.Trim(strings.Join(append(source.AllowTagsRegexes, source.AllowTags), "|"), "|")
	// YAML takes a constraint such as 1.2 for a number.
	number := func(key string) string { return gitops.As[json.Number](fields[key]).String() }
	constraint := cmp.Or(source.Constraint, source.SemverConstraint, number("constraint"), number("semverConstraint"))
	switch {
	case watched.Strategy == v1alpha1.TagSemver:
		watched.Semver = constraint
	case watched.Strategy == v1alpha1.TagDigest && constraint != "":
		watched.TagFilter = "^" + regexp.QuoteMeta(constraint) + "$"
	}
	var why string
	if _, err := registry.NewSelection(watched); watched.Strategy == "" {
		why = fmt.Sprintf("Sluice has no strategy %s", source.ImageSelectionStrategy)
	} else if err != nil {
		why = err.Error()
	} else if len(source.IgnoreTags)+len(source.IgnoreTagsRegexes) > 0 {
		why = "a Subscription cannot ignore tags; write one whose tagFilter does not match them"
	}
	if why != "" {
		c.warn(w, at, "the subscription to %s is left out: %s", source.RepoURL, why)
		return nil, false
	}
	// The last three only tune Kargo's search, and a cluster fills them in.
	c.warnOfOthers(w, at, fields, "repoURL", "imageSelectionStrategy", "constraint", "semverConstraint", "allowTags", "allowTagsRegexes",
		"ignoreTags", "ignoreTagsRegexes", "discoveryLimit", "strictSemvers", "cacheByTag")
	return watched, true
}
