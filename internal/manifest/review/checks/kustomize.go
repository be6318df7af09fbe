package checks

import (
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/image"
	"github.com/sluice-cd/sluice/internal/manifest/review/world"
)

// UnpinnedRemote is the ID of the check for a remote base that follows a branch.
const UnpinnedRemote = "unpinned-remote"

func kustomizeChecks() []Check {
	return []Check{
		{ID: "kustomize-build", Severity: P0, Run: troubles(world.BuildFailed),
			Why: "An overlay that does not build cannot be applied, and hides whatever else is wrong in it.",
			Fix: "Correct what Kustomize reports."},
		{ID: "missing-file", Severity: P0, Run: eachKustomization(missingFiles),
			Why: "Kustomize stops at a file or folder that is not there. The source of a secretGenerator is often kept out of git on purpose, and is P2.",
			Fix: "Correct the path, or remove the entry."},
		{ID: "patch-without-target", Severity: P1, Run: eachKustomization(patchWithoutTarget),
			Why: "A patch whose target matches nothing is skipped in silence, so what it was to change ships unchanged. One that names no object is a rule for all of a kind, and is P3.",
			Fix: "Correct the target, or remove the patch."},
		{ID: "unused-image", Severity: P2, Run: eachKustomization(unusedImages),
			Why: "An entry of images that matches no container changes nothing, so the old version goes on running.",
			Fix: "Use the image's name as it is in the base."},
		{ID: "common-labels", Severity: P2, Run: eachKustomization(commonLabels),
			Why: "commonLabels also writes selectors, which cannot change once a workload exists. So does includeSelectors, which is reported for a label that holds a version.",
			Fix: "Use labels. Keep includeSelectors: true only for the labels that running workloads already select by."},
		{ID: "generator-hash", Severity: P3, Run: eachKustomization(generatorHash),
			Why: "Without the hash in its name, a changed ConfigMap or Secret does not restart the pods that use it.",
			Fix: "Remove disableNameSuffixHash."},
		{ID: "secret-literal", Severity: P0, Run: eachKustomization(secretLiterals),
			Why: "A literal in a secretGenerator is a plaintext Secret in the repository. One that is only configuration, such as a user name, is P3.",
			Fix: "Rotate the value, and read it from a file that is encrypted or kept out of git."},
		{ID: "secret-file", Severity: P0, Run: eachKustomization(secretFiles),
			Why: "A file that a secretGenerator reads is a plaintext Secret in the repository, unless it is encrypted or git ignores it. What is only configuration, such as a user name, is P3.",
			Fix: "Rotate the value. Encrypt the file with SOPS, or keep it out of git."},
		{ID: UnpinnedRemote, Severity: P1, Run: eachKustomization(unpinnedRemotes),
			Why: "A remote base that follows a branch changes what is deployed, with no change in this repository.",
			Fix: "Add ?ref= with a tag or a commit."},
		{ID: "deprecated-field", Severity: P3, Run: eachKustomization(deprecatedFields),
			Why: "The field will not be in the next version of the Kustomization API.",
			Fix: "Run kustomize edit fix."},
	}
}

func eachKustomization(run func(*Pass, *world.Kustomization)) func(*Pass) {
	return func(p *Pass) {
		for _, k := range p.Kustomizations {
			run(p, k)
		}
	}
}

func missingFiles(p *Pass, k *world.Kustomization) {
	for _, r := range k.References {
		if r.Missing {
			severity := P0
			if strings.HasPrefix(r.Field.Path(), "secretGenerator") {
				severity = P2
			}
			p.reportAbout(r.Field.Text(), severity, r.Field, "%s is not in the repository", r.Field.Text())
		}
	}
}

func patchWithoutTarget(p *Pass, k *world.Kustomization) {
	for _, patch := range k.Patches {
		target := patch.Entry.Get("target")
		switch {
		case !k.Built || k.Hollow || patch.Matched:
		// A component serves overlays that differ in what they hold.
		case name(target) == "" || k.IsComponent():
			p.reportAs(P3, target, "the target matches no object")
		default:
			p.reportAbout(name(target), P1, target, "the target %s matches no object", strings.TrimSpace(target.Get("kind").Text()+" "+name(target)))
		}
	}
}

func unusedImages(p *Pass, k *world.Kustomization) {
	if !k.Built || k.Hollow || k.IsComponent() {
		return
	}
	for _, entry := range k.Get("images").Items() {
		if !k.HasImage(image.Split(entry.Get("newName").Or(entry.Get("name")).Text()).Repository) && !k.HasImage(name(entry)) {
			p.Report(entry.Get("name"), "no container runs %s", name(entry))
		}
	}
}

func commonLabels(p *Pass, k *world.Kustomization) {
	if labels := k.Get("commonLabels"); labels.Len() > 0 {
		p.Report(labels, "commonLabels is also written into selectors")
	}
	for _, entry := range k.Get("labels").Items() {
		for key, value := range entry.Get("pairs").Entries() {
			if entry.Get("includeSelectors").True() && path.Base(key) == "version" {
				p.Report(value, "%s changes with each release, and is written into selectors", key)
			}
		}
	}
}

func generatorHash(p *Pass, k *world.Kustomization) {
	options := []world.Field{k.Get("generatorOptions")}
	for _, generator := range slices.Concat(k.Get("configMapGenerator").Items(), k.Get("secretGenerator").Items()) {
		options = append(options, generator.Get("options"))
	}
	for _, option := range options {
		if disabled := option.Get("disableNameSuffixHash"); disabled.True() {
			p.Report(disabled, "generated names do not change with their content")
		}
	}
}

// The message leaves the address out, as it may hold a token.
func unpinnedRemotes(p *Pass, k *world.Kustomization) {
	branches := []string{"main", "master", "HEAD", "develop", "trunk", "latest", "stable"}
	for _, r := range k.References {
		if r.Path != "" {
			continue
		}
		address, rawQuery, _ := strings.Cut(r.Field.Text(), "?")
		query, _ := url.ParseQuery(rawQuery)
		ref := query.Get("ref") + query.Get("version")
		isFile := world.MayHoldManifests(address)
		follows := slices.ContainsFunc(strings.Split(address, "/"), func(part string) bool { return slices.Contains(branches, part) })
		if slices.Contains(branches, ref) || ref == "" && (!isFile || follows) {
			p.Report(r.Field, "the remote source is not fixed to a tag or a commit")
		}
	}
}

func deprecatedFields(p *Pass, k *world.Kustomization) {
	successors := map[string]string{"bases": "resources", "patchesStrategicMerge": "patches", "patchesJson6902": "patches", "vars": "replacements", "imageTags": "images"}
	for key, field := range k.Get().Entries() {
		if successor, deprecated := successors[key]; deprecated {
			p.Report(field, "%s is deprecated; use %s", key, successor)
		}
	}
}
