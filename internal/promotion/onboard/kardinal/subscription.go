package kardinal

import (
	"strings"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

var strategies = map[string]v1alpha1.TagStrategy{"SemVer": v1alpha1.TagSemver, "Lexical": v1alpha1.TagLexical, "NewestBuild": v1alpha1.TagNewest}

func (c *conversion) subscription() bool {
	kind := c.spec.text("type")
	source, unknown := c.spec.in(kind), []string{"excludeTagFilter", "allowTags", "ignoreTags"}
	if kind == "helm" {
		unknown = append(unknown, "tagFilter")
	}
	for _, filter := range unknown {
		if source.text(filter) != "" || len(source.list(filter)) > 0 {
			return c.skip("spec."+kind+"."+filter, "%s has no counterpart, and without it more would be released", filter)
		}
	}
	source.rename("semverConstraint", "semver")
	if strategy, ok := strategies[source.text("strategy")]; ok {
		source["strategy"] = string(strategy)
	}
	if source["secretRef"] != nil && c.spec["secretRef"] == nil {
		c.spec["secretRef"] = source["secretRef"]
		delete(source, "secretRef")
	}
	if kind == "helm" && source != nil {
		source["repository"] = strings.TrimRight(source.take("repoURL"), "/") + "/" + source.take("chart")
		c.spec["type"] = string(v1alpha1.SubscriptionChart)
		c.spec.rename("helm", "chart")
	}
	return c.ofPipeline()
}
