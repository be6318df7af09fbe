package render_test

import (
	"maps"
	"testing"

	"github.com/sluice-cd/sluice/internal/manifest/render"
)

func TestOverlayLoadsAnyFileOfItsRepository(t *testing.T) {
	const k, remote = "d/kustomization.yaml", "d/" + render.CopyPrefix + "-1"
	generator := func(file string) string {
		return "configMapGenerator: [{name: g, files: [k=" + file + "], options: {disableNameSuffixHash: true}}]"
	}
	builtin := func(file string) string {
		return "generators: ['{apiVersion: builtin, kind: ConfigMapGenerator, metadata: {name: g}, files: [k=" + file + "], options: {disableNameSuffixHash: true}}']"
	}
	fromRemote := func(kustomization string) files {
		return files{k: "resources: [" + render.CopyPrefix + "-1/base]", remote + "/base/kustomization.yaml": kustomization,
			remote + "/own.txt": "x", remote + "/link": "-> ../../shared/a.yaml"}
	}
	outside := outcome{err: "leaves the repository"}
	for name, c := range map[string]struct {
		files files
		want  outcome
	}{
		"a patch beside the overlay":        {files{k: "{resources: [../shared/a.yaml], patches: [{path: ../shared/a.yaml}]}"}, outcome{names: "a"}},
		"a generator's file":                {files{k: generator("../shared/a.yaml")}, outcome{names: "g"}},
		"a link to a file":                  {files{k: "resources: [a.yaml]", "d/a.yaml": "-> ../shared/a.yaml"}, outcome{names: "a"}},
		"above the root":                    {files{k: generator("../../shared/a.yaml")}, outside},
		"an absolute path":                  {files{k: generator("/shared/a.yaml")}, outside},
		"a link above the root":             {files{k: generator("link"), "d/link": "-> ../../shared/a.yaml"}, outside},
		"an absolute link":                  {files{k: generator("link"), "d/link": "-> /shared/a.yaml"}, outside},
		"a built-in generator, above":       {files{k: builtin("../../shared/a.yaml")}, outside},
		"a built-in generator, absolute":    {files{k: builtin("/shared/a.yaml")}, outside},
		"a remote base's own file":          {fromRemote(generator("../own.txt")), outcome{names: "g"}},
		"ours, from a remote base":          {fromRemote(generator("../../../shared/a.yaml")), outside},
		"ours, as its resource":             {fromRemote("resources: [../../../shared/a.yaml]"), outside},
		"ours, by where it is mounted":      {fromRemote(builtin("/.repository/shared/a.yaml")), outside},
		"ours, from above the root":         {fromRemote(builtin("../../../../.repository/shared/a.yaml")), outside},
		"ours, through its link":            {fromRemote(generator("../link")), outside},
		"ours, from its built-in generator": {fromRemote(builtin("../../../shared/a.yaml")), outside},
	} {
		t.Run(name, func(t *testing.T) {
			repo := files{"shared/a.yaml": configMap("a")}
			maps.Copy(repo, c.files)
			objects, err := render.Kustomize(repo.fs(), "d")
			c.want.check(t, objects, err)
		})
	}
}
