package review_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-cd/sluice/internal/manifest/review"
	"github.com/sluice-cd/sluice/internal/manifest/review/report"
)

// changedIn returns the files that differ.
func changedIn(before, after files) []string {
	changed := []string{}
	for name := range maps.Keys(before.with(after)) {
		if before[name] != after[name] {
			changed = append(changed, name)
		}
	}
	return changed
}

func fleet() files {
	return shop().with(files{
		"cluster/sync.yaml": flux("flux-system", "./cluster", ""),
		"cluster/web.yaml":  flux("web", "./apps/web", "postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}]}"),
		"cluster/db.yaml":   flux("db", "./apps/db", ""), "cluster/shop.yaml": flux("shop", "./apps/shop", ""),
		"cluster/vars.yaml":            object("v1", "ConfigMap", "vars", "data: {COUNT: '1'}"),
		"apps/web/kustomization.yaml":  "resources: [web.yaml]",
		"apps/web/web.yaml":            deployment("replicas: ${COUNT}", "", "envFrom: [{configMapRef: {name: db}}]"),
		"apps/db/kustomization.yaml":   "resources: [db.yaml]",
		"apps/db/db.yaml":              object("v1", "ConfigMap", "db", "---") + object("v1", "Secret", "db", "stringData: {password: tulip-anvil-7}\n---") + object("v1", "Namespace", "db", ""),
		"apps/shop/kustomization.yaml": "resources: [shop.yaml]", "apps/shop/shop.yaml": helmRelease(""),
	})
}

func TestChanges(t *testing.T) {
	edit := func(from files, name, old, now string) files {
		return from.with(files{name: strings.Replace(from[name], old, now, 1)})
	}
	const web, db, release = "cluster: Kustomization flux-system/web", "cluster: Kustomization flux-system/db", "cluster: HelmRelease shop"
	kept := edit(fleet(), "cluster/db.yaml", "prune: true", "prune: false")
	loose := files{"a.yaml": flux("a", "./apps", ""), "apps/web.yaml": deployment("", "", "")}
	pinned := files{"a.yaml": flux("a", "./apps", "images: [{name: registry.example/web, newTag: 1.0.0}]"), "apps/web.yaml": deployment("", "", "image: registry.example/web")}
	unread := files{"kustomization.yaml": "resources: [web.yaml]\nunknown: 1", "web.yaml": deployment("", "", "")}
	set := overlays().with(files{"envs/a.json": `{"env": "dev"}`,
		"set.yaml": applicationSet("git: {repoURL: '"+ownURL+"', revision: HEAD, files: [{path: 'envs/*.json'}]}", "path: '{{env}}'")})
	keyed := chart(object("v1", "Secret", "db", "data: {password: {{ .Values.login | b64enc }}}")).with(files{"a.yaml": helmRelease("values: {login: tulip-anvil-7}")})
	for why, c := range map[string]struct {
		before, after files
		// objects is how many are checked, or 0 where the whole has to be.
		objects       int
		diff, notable []string
	}{
		"one overlay": {before: overlays(), after: edit(overlays(), "prod/kustomization.yaml", "resources", "images: [{name: registry.example/web, newTag: latest}]\nresources"), objects: 1,
			diff: []string{"prod: changed Deployment/prod-web"}, notable: []string{"P1 mutable-tag prod/kustomization.yaml: images: [{name: registry.example/web, newTag: latest}]"}},
		"a base":    {before: overlays(), after: edit(overlays(), "base/web.yaml", "1.4.0", "1.5.0"), objects: 2, diff: []string{"dev: changed Deployment/dev-web", "prod: changed Deployment/prod-web"}},
		"a comment": {before: overlays(), after: edit(overlays(), "dev/kustomization.yaml", "resources", "# Dev.\nresources"), objects: 1},
		"the last overlays go, and their base is not new": {before: overlays(), after: overlays().with(files{"dev/kustomization.yaml": "", "prod/kustomization.yaml": ""}),
			diff: []string{"dev: removed Deployment/dev-web", "prod: removed Deployment/prod-web"}},
		"an overlay that breaks is not removed": {before: overlays(), after: edit(overlays(), "dev/kustomization.yaml", "../base", "../gone"),
			diff: []string{"dev: it is not built"}, notable: []string{"P0 missing-file dev/kustomization.yaml: resources: [../gone]"}},
		"a file of an overlay that never built": {before: unread, after: unread.with(files{"web.yaml": deployment("", "hostPID: true", "")}),
			diff: []string{".: changed Deployment/web", ".: it is not built"}, notable: []string{"P1 host-namespace web.yaml: hostPID: true"}},
		"one folder of a cluster":       {before: fleet(), after: edit(fleet(), "apps/db/db.yaml", "tulip", "lilac"), objects: 3, diff: []string{db + ": changed Secret/db"}},
		"a value that ends in a Secret": {before: keyed, after: edit(keyed, "a.yaml", "tulip", "lilac"), diff: []string{".: changed HelmRelease/shop", ".: HelmRelease shop: changed Secret/db"}},
		"a variable": {before: fleet(), after: edit(fleet(), "cluster/vars.yaml", "'1'", "'2'"),
			diff: []string{"cluster: Kustomization flux-system/flux-system: changed ConfigMap/vars", web + ": changed Deployment/web"}},
		"a release's chart": {before: fleet(), after: edit(fleet(), "shop/values.yaml", "false", "true"), objects: 1, diff: []string{release + ": changed Deployment/web"},
			notable: []string{"P0 privileged-container shop/templates/web.yaml: privileged: {{ .Values.root }}"}},
		"an app leaves its cluster, though its folder stays": {before: fleet(), after: fleet().with(files{"cluster/db.yaml": ""}),
			diff:    []string{db + ": removed ConfigMap/db", db + ": removed Namespace/db", db + ": removed Secret/db", "cluster: Kustomization flux-system/flux-system: removed Kustomization/flux-system/db"},
			notable: []string{"P0 removed-namespace apps/db/db.yaml: name: db", "P2 removed-release cluster/db.yaml: metadata: {name: db, namespace: flux-system}"}},
		"what another folder uses is removed": {before: fleet(), after: edit(fleet(), "apps/db/db.yaml", object("v1", "ConfigMap", "db", "---"), ""), diff: []string{db + ": removed ConfigMap/db"},
			notable: []string{"P1 removed-but-used apps/web/web.yaml: envFrom: [{configMapRef: {name: db}}]"}},
		"what a source ignores is removed": {before: loose, after: loose.with(files{".sourceignore": "web.yaml"}), diff: []string{".: Kustomization flux-system/a: removed Deployment/web"}},
		"what Flux lets go of is not judged anew": {before: pinned, after: pinned.with(files{"a.yaml": ""}),
			diff:    []string{".: removed Kustomization/flux-system/a", ".: Kustomization flux-system/a: removed Deployment/web"},
			notable: []string{"P2 removed-release a.yaml: metadata: {name: a, namespace: flux-system}"}},
		"Flux does not prune it": {before: kept, after: edit(kept, "apps/db/db.yaml", "---\n"+object("v1", "Namespace", "db", ""), ""), diff: []string{db + ": removed Namespace/db"}},
		"a generator's file": {before: set, after: edit(set, "envs/a.json", "dev", "prod"), diff: []string{
			".: removed Application/shop-devenvs", ".: added Application/shop-prodenvs", ".: Application shop-devenvs: removed Deployment/dev-web", ".: Application shop-prodenvs: added Deployment/prod-web"},
			notable: []string{"P2 removed-release set.yaml: metadata: {name: 'shop-{{env}}{{path.basename}}'}"}},
	} {
		t.Run(why, func(t *testing.T) {
			t.Parallel()
			result, err := review.Review(t.Context(), c.before.fs(), c.after.fs(), review.Options{Changed: changedIn(c.before, c.after)})
			if err != nil {
				t.Fatal(err)
			}
			if whole := run(t, c.before, c.after, review.Options{}); !slices.Equal(result.Findings, whole) {
				t.Errorf("by what the change reaches: %+v\nby the whole: %+v", result.Findings, whole)
			}
			if c.objects > 0 && result.Objects != c.objects {
				t.Errorf("%d objects were checked, and not %d", result.Objects, c.objects)
			}
			expect(t, notable(result.Findings, c.after, c.before), c.notable...)
			diff, err := result.Diff()
			if err != nil {
				t.Fatal(err)
			}
			var lines []string
			for _, change := range diff.Changes {
				for _, o := range change.Objects {
					lines = append(lines, strings.Join(change.Environments, " and ")+": "+o.Action+" "+o.Object)
				}
			}
			expect(t, append(lines, diff.Unrendered...), c.diff...)
			if text := report.Markdown(result.Findings, result.Objects, &diff); strings.Contains(text, "anvil") {
				t.Errorf("a Secret shows in:\n%s", text)
			}
		})
	}
}

func TestMarkdownFitsACommentAndKeepsTextAsText(t *testing.T) {
	finding := review.Finding{File: "a|b.yaml", Line: 1, Check: "host-path", Message: "`@all` <b>\n# x"}
	diff := &review.Diff{Changes: []review.Change{
		{Environments: []string{"big"}, Objects: []review.ObjectChange{{Action: "added", Object: "ConfigMap/a", Diff: strings.Repeat("+a\n", 30_000)}}},
		{Environments: []string{"dev", "prod"}, Objects: []review.ObjectChange{{Action: "removed", Object: "ConfigMap/b", Diff: "-```\n"}}},
	}}
	text := report.Markdown(slices.Repeat([]review.Finding{finding}, 2000), 1, diff)
	for _, want := range []string{"| P0 | `a\\|b.yaml:1` | `` `@all` <b> # x `` |", "more findings did not fit", "- added `ConfigMap/a`", "#### `dev`, `prod`", "````diff\n-```\n````", "1 part did not fit"} {
		if !strings.Contains(text, want) || len(text) > 65_536 {
			t.Errorf("%d characters, and no %q in the last: %s", len(text), want, text[len(text)-600:])
		}
	}
}
