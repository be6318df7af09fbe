package profile

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-cd/sluice/plugin"
)

const manifest = "apiVersion: v1\nkind: Service\n"

// tree is files by path.
type tree map[string]string

// enter writes the files to a new repository, and makes it the working directory.
func (files tree) enter(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	files[".git/HEAD"] = ""
	for path, content := range files {
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func detect(t *testing.T, paths ...string) *Detection {
	t.Helper()
	files, unwalked := FilesIn(paths)
	profiles, unloaded := Load(Find(plugin.Profiles(), paths))
	found, unread := Detect(profiles, files)
	if errs := slices.Concat(unwalked, unloaded, unread); len(errs) > 0 {
		t.Fatal(errs)
	}
	return found
}

func TestKubernetesSignals(t *testing.T) {
	const template, first = "under templates/ beside Chart.yaml", "content: apiVersion+kind in block 1"
	padding := func(size int) string { return strings.Repeat("#", size-1) + "\n" }
	cases := []struct{ path, content, trigger string }{
		{"Chart.yaml", "", "filename: Chart.yaml"},
		{"values.yaml", "", "filename: values*.yaml beside Chart.yaml"},
		{"values-prod.yaml", "", "filename: values*.yaml beside Chart.yaml"},
		{"config/values.yaml", "", ""},
		{"templates/a.yaml", manifest, "filename: *.yaml " + template},
		{"templates/deep/down/a.yml", "", "filename: *.yml " + template},
		{"templates/_helpers.tpl", "", "filename: *.tpl " + template},
		{"templates/NOTES.txt", "", ""},
		{"charts/sub/Chart.yaml", "", "filename: Chart.yaml"},
		{"charts/sub/templates/a.yaml", "", "filename: *.yaml " + template},
		{"docs/templates/a.yaml", "", ""},
		{"a/kustomization.yaml", "", "filename: kustomization.yaml"},
		{"b/kustomization.yml", "", "filename: kustomization.yml"},
		{"c/Kustomization", "", "filename: Kustomization"},
		{"k8s/path-alone.yaml", "a: 1\n", ""},
		{"anywhere/plain.yml", manifest, first},
		{"second.yaml", "a: 1\n---\n" + manifest, "content: apiVersion+kind in block 2"},
		{"header.yaml", "# header\n---\n" + manifest, first},
		{"split.yaml", "apiVersion: v1\n--- # next\nkind: Pod\n", ""},
		{"indented.yaml", "a:\n  apiVersion: v1\n  kind: Pod\n", ""},
		{"commented.yaml", "# apiVersion: v1\n# kind: Pod\n", ""},
		{"half.yaml", "kind: Pod\n", ""},
		{"manifest.md", manifest, ""},
		{"just-within.yaml", padding(contentLimit-len(manifest)) + manifest, first},
		{"too-late.yaml", padding(contentLimit) + manifest, ""},
		{"windows.yaml", "\ufeffapiVersion: v1\r\nkind: Pod\r\n", first},
		{"powershell.yaml", "\xff\xfe" + strings.Join(strings.Split(manifest, ""), "\x00") + "\x00", first},
		{"k8s/Dockerfile", manifest, ""},
		{"templates/Dockerfile.tpl", "", ""},
	}
	files := tree{}
	for _, tc := range cases {
		files[tc.path] = tc.content
	}
	files.enter(t)
	for _, tc := range cases {
		got := ""
		for _, match := range detect(t, "./"+tc.path).Profiles {
			if got += strings.Join(match.TriggeredBy, ", "); match.Profile != "k8s" || !slices.Equal(match.Files, []string{tc.path}) {
				t.Errorf("%s: got %+v", tc.path, match)
			}
		}
		if got != tc.trigger {
			t.Errorf("%s: got %q, want %q", tc.path, got, tc.trigger)
		}
	}
	t.Chdir("templates/deep")
	if found := detect(t); found.Language != "Helm" {
		t.Errorf("from within a chart's templates, got %+v", found)
	}
}

func TestPathSignalsHaveAnyCase(t *testing.T) {
	tree{"K8S/a.yaml": manifest, "x/Deploy/a.yaml": manifest, "my-charts/a.yaml": manifest}.enter(t)
	if got := detect(t).Profiles[0].Paths; !slices.Equal(got, []string{"k8s/", "deploy/"}) {
		t.Errorf("got %q", got)
	}
}

func TestLanguage(t *testing.T) {
	for _, tc := range []struct{ files, language, profiles string }{
		{"a.go a.yaml b.yaml", "Go", "go k8s"},
		{"a.go a.py b.py", "Python", "go python"},
		{"A.java", "Java", "java"},
		{"a.kt b.kts", "Kotlin", "kotlin"},
		{"a.js b.ts c.tsx", "TypeScript", "js_ts"},
		{"a.mjs", "JavaScript", "js_ts"},
		{"Chart.yaml values.yaml a.yaml", "Helm", "k8s"},
		{"Chart.yaml a.yaml b.yaml", "Kubernetes", "k8s"},
		{"README.md", "", ""},
	} {
		files := tree{}
		for name := range strings.FieldsSeq(tc.files) {
			files[name] = manifest
		}
		files.enter(t)
		found := detect(t)
		var names []string
		for _, match := range found.Profiles {
			names = append(names, match.Profile)
		}
		if found.Language != tc.language || strings.Join(names, " ") != tc.profiles {
			t.Errorf("%s: got %q and %q", tc.files, found.Language, names)
		}
	}
}

func TestARepositoryReplacesAShippedProfile(t *testing.T) {
	tree{
		".sluice/profiles/go/DETECTION.md": "Language: Scripts\r\n## Path signals\r\n- None\r\n## Filename signals\r\n* `.sh` (any shell)\r\n## Content signals\r\n- matching `^#!.*sh$`\r\n",
		"a.go":                             "", "a.sh": "", "run": "#!/bin/sh\n",
	}.enter(t)
	if found := detect(t); found.Language != "Scripts" || !slices.Equal(found.Profiles[0].Files, []string{"a.sh", "run"}) {
		t.Errorf("got %+v", found)
	}
}

var pageMark = regexp.MustCompile(`<!-- \S*?([^/]+)\.md -->`)

func TestChecklistsLoadByWhatIsThere(t *testing.T) {
	const always = "method security architecture quality removal-plan"
	for _, tc := range []struct{ path, content, want string }{
		{"service.yaml", manifest, always},
		{"workload.yaml", "apiVersion: apps/v1\r\nkind: \"Deployment\" # web\r\n", always + " reliability"},
		{"reference.yaml", "apiVersion: v2\nkind: HorizontalPodAutoscaler\nspec:\n  scaleTargetRef:\n    kind: Deployment\n", always},
		{"list.yaml", "apiVersion: v1\nitems:\n- kind: Job\nkind: List\n", always + " reliability"},
		{"Chart.yaml", "", always + " helm"},
		{"kustomization.yaml", "", always + " kustomize"},
		{"notes.txt", "", "review-code"},
	} {
		tree{tc.path: tc.content}.enter(t)
		text, errs := detect(t).Guide("review-code", plugin.Generic())
		var pages []string
		for _, mark := range pageMark.FindAllStringSubmatch(text, -1) {
			pages = append(pages, mark[1])
		}
		if got := strings.Join(pages, " "); got != tc.want || errs != nil {
			t.Errorf("%s: got %q and %v", tc.path, got, errs)
		}
	}
}

func TestEveryPhaseHasGuidanceAndASkill(t *testing.T) {
	skills, err := filepath.Abs("../../../plugin/skills")
	if err != nil {
		t.Fatal(err)
	}
	tree{"a.yaml": manifest, "a.go": ""}.enter(t)
	for _, phase := range Phases {
		for path, want := range map[string]string{"a.yaml": "<!-- k8s/" + phase + "/", "a.go": " in Go."} {
			if text, errs := detect(t, path).Guide(phase, plugin.Generic()); errs != nil || !strings.Contains(text, want) || strings.Contains(text, "%LANGUAGE%") {
				t.Errorf("%s for %s: got %v and:\n%s", phase, path, errs, text)
			}
		}
		skill, err := fs.ReadFile(os.DirFS(skills), phase+"/SKILL.md")
		for _, want := range []string{"---\nname: " + phase + "\n", "/skills/_shared/profile-detection.md", "${CLAUDE_PLUGIN_ROOT}/profiles/<name>/" + phase} {
			if !strings.Contains(string(skill), want) {
				t.Errorf("the skill %s lacks %q (%v)", phase, want, err)
			}
		}
	}
}
