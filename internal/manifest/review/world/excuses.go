package world

import (
	"errors"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/gitops"
	"github.com/sluice-cd/sluice/internal/manifest/render"
	"github.com/sluice-cd/sluice/internal/manifest/source"
)

var submodulePath = regexp.MustCompile(`(?m)^\s*path\s*=\s*"?(.*?)"?\s*$`)

// whyAbsent says why a file or folder may be absent, or empty, here and not where it is
// deployed from. It returns "" for one that is there, and for one that is simply missing.
func (l *loader) whyAbsent(name string) string {
	mode, err := l.files.stat(name)
	if !fs.ValidPath(name) || err == nil && (!mode.IsDir() || len(l.files.entries(name)) > 0) {
		return ""
	}
	for _, list := range l.files.above(name, ".gitmodules") {
		for _, found := range submodulePath.FindAllStringSubmatch(l.Text(list), -1) {
			if dir := path.Join(path.Dir(list), found[1]); gitops.Within(dir, name) && len(l.files.entries(dir)) == 0 {
				return "is in a submodule that is not checked out"
			}
		}
	}
	for _, list := range l.files.above(name, ".gitignore") {
		// It may be a folder.
		if below := strings.TrimPrefix(name, path.Dir(list)+"/"); err != nil && source.ParsePatterns(l.Text(list)).Match(below+"/.") {
			return "is ignored by git, so another program makes it"
		}
	}
	if Deferred(name) {
		return "has a variable whose value is not known"
	}
	return ""
}

// excuse is whyAbsent for what a kustomization names.
func (l *loader) excuse(k *Kustomization, entry Field, name string) string {
	// A secretGenerator's file has a finding of its own.
	if strings.HasPrefix(entry.Path(), "secretGenerator") {
		return ""
	}
	if why := l.whyAbsent(name); why != "" || l.Exists(name) {
		return why
	}
	if strings.HasPrefix(entry.Path(), "resources") && path.Dir(name) == k.Dir && MayHoldManifests(name) && l.files.find(k.Dir, chartFile) != "" {
		return "is what Helm gives to Kustomize"
	}
	return ""
}

// hasEncrypted reports whether SOPS has hidden something that a build needs to read.
func (l *loader) hasEncrypted(tree []*Kustomization) bool {
	return slices.ContainsFunc(tree, func(k *Kustomization) bool {
		return slices.ContainsFunc(k.References, func(r Reference) bool {
			return r.Path != "" && hiddenIdentity.MatchString(l.Text(r.Path))
		})
	})
}

var (
	hiddenIdentity = regexp.MustCompile(`(?m)^(apiVersion|kind|\s*"?data"?|\s+name): "?ENC\[`)
	asksCluster    = regexp.MustCompile(`\{\{[^}]*(\blookup\s|\.Capabilities\.)`)
)

// needsCluster reports whether a chart may have failed only because there is no cluster to ask.
func (l *loader) needsCluster(fsys fs.FS, dir string, err error) bool {
	if errors.Is(err, render.ErrKubeVersion) {
		return l.KubeVersion == ""
	}
	return slices.ContainsFunc(templatePosition.FindAllStringSubmatch(err.Error(), -1), func(found []string) bool {
		text, _ := render.ReadText(fsys, path.Join(dir, found[1])) // A packaged subchart's templates are in no file.
		return asksCluster.Match(text)
	})
}

// lacksDependency says why a dependency that should be in the repository is not.
func (l *loader) lacksDependency(chart *Chart) string {
	for _, dependency := range chart.Get("dependencies").Items() {
		dir, local := strings.CutPrefix(dependency.Get("repository").Text(), "file://")
		if !local {
			dir = path.Join("charts", dependency.Get("name").Text())
		}
		if why := l.whyAbsent(path.Join(chart.Dir, dir)); why != "" && (local || !dependency.Get("repository").Exists()) {
			return dir + " " + why
		}
	}
	return ""
}
