package manual_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/gittest"
	"github.com/sluice-cd/sluice/internal/testkit/locate"
)

// runReleaseRecipes releases through the basic example's Pipeline, as the identity that docs/ci.md makes.
func runReleaseRecipes(t *testing.T, sluice instance) {
	repo := gittest.NewServer(t, gittest.WithToken("secret")).Repo(t, "deploy", nil)
	repo.CommitDir(t, "Start", filepath.Join(locate.Root(t), "examples", "repository"), ".")
	admin := sluice.admin(t)
	ensureNamespaces(t, admin, map[string]bool{"team-a": true})
	admin.run(t, `kubectl -n team-a create secret generic git --from-literal=token=secret
sed 's,url: .*,url: `+repo.URL+`,' examples/promotion/pipeline.yaml | kubectl apply --server-side -f -
cd`)
	commands := readPage(t, "docs/ci.md").commands()
	admin.run(t, commands[slices.IndexFunc(commands, func(c command) bool { return strings.Contains(c.script, "ci.kubeconfig") })].script)
	kubeconfig := admin.run(t, "cat ci.kubeconfig")
	if strings.Contains(kubeconfig, "client-key") {
		t.Error("CI's kubeconfig holds the administrator's key")
	}

	const commit = "4f2a9c1e0d3f6a48b2c5e19d7a0f43b86e2c71d5"
	github := map[string]string{
		"secrets.SLUICE_KUBECONFIG": kubeconfig, "GITHUB_REF_NAME": "v1.1.0", "GITHUB_SHA": commit, "GITHUB_ACTOR": "reader",
		"GITHUB_SERVER_URL": "https://ci.example.com", "GITHUB_REPOSITORY": "team-a/shop", "GITHUB_RUN_ID": "7",
	}
	gitlab := map[string]string{
		"SLUICE_KUBECONFIG": filepath.Join(admin.home, "ci.kubeconfig"), "CI_COMMIT_TAG": "v1.2.0", "CI_COMMIT_SHA": commit,
		"CI_COMMIT_AUTHOR": "Reader <reader@example.com>", "CI_PIPELINE_URL": "https://ci.example.com/pipelines/8", "CI_PIPELINE_ID": "8",
	}
	for _, c := range []struct {
		why, recipe string
		variables   map[string]string
		commits     int
		build       string
	}{
		{"a tag is released", "release-github.yaml", github, 3, "https://ci.example.com/team-a/shop/actions/runs/7"},
		{"the next is too", "release-gitlab.yaml", gitlab, 5, gitlab["CI_PIPELINE_URL"]},
		{"an old job that is run again does not take prod back", "release-github.yaml", github, 5, gitlab["CI_PIPELINE_URL"]},
	} {
		if output, status := runRecipe(t, c.recipe, t.TempDir(), c.variables); status != 0 {
			t.Fatalf("%s: %s exits with %d:\n%s", c.why, c.recipe, status, output)
		}
		last := repo.Git(t, "log", "-1", "--format=%B", gittest.Branch)
		if commits := len(repo.Log(t, gittest.Branch)); commits != c.commits || !strings.Contains(last, " to prod") || !strings.Contains(last, c.build) {
			t.Errorf("%s: %s left %d commits, and the last is:\n%s", c.why, c.recipe, commits, last)
		}
	}
}

func TestManifestRecipes(t *testing.T) {
	t.Parallel()
	for why, c := range map[string]struct {
		edit   string
		status int
		words  string
	}{
		"a sound change passes":     {`s/cpu: 100m/cpu: 200m/`, 0, ""},
		"a new finding fails":       {`s/readOnlyRootFilesystem/privileged/`, 1, "privileged-container"},
		"an unformatted file fails": {`s/^spec:/spec:   /`, 1, "+spec:"},
	} {
		t.Run(why, func(t *testing.T) {
			author := newShell(t, t.TempDir())
			author.run(t, `cp -R examples/repository ~/deploy; cd ~/deploy
git init -q; git add .; git commit -qm Start; git update-ref refs/remotes/origin/main HEAD
sed -i.old '`+c.edit+`' base/deployment.yaml; git commit -qam Change`)
			variables := map[string]string{"github.base_ref": "main", "CI_MERGE_REQUEST_DIFF_BASE_SHA": "HEAD~"}
			for _, recipe := range []string{"manifests-github.yaml", "manifests-gitlab.yaml"} {
				if output, status := runRecipe(t, recipe, filepath.Join(author.home, "deploy"), variables); status != c.status || !strings.Contains(output, c.words) {
					t.Errorf("%s exits with %d:\n%s", recipe, status, output)
				}
			}
		})
	}
}

// runRecipe runs a recipe's job in dir, up to its first failure. Variables with a
// dot in their names are GitHub's contexts, and the others go into the environment.
func runRecipe(t *testing.T, name, dir string, variables map[string]string) (output string, status int) {
	t.Helper()
	locate.Program(t, "curl")
	locate.Program(t, "sha256sum")
	runner := newShell(t, t.TempDir())
	url, sum := serveArchive(t)
	contexts := []string{"${{ vars.SLUICE_ARCHIVE_URL }}", url, "${{ vars.SLUICE_ARCHIVE_SHA256 }}", sum}
	for key, value := range variables {
		if strings.Contains(key, ".") {
			contexts = append(contexts, "${{ "+key+" }}", value)
		} else {
			runner.env = append(runner.env, key+"="+value)
		}
	}
	recipe := []byte(read(t, "examples/ci/"+name))
	if strings.HasSuffix(name, "-gitlab.yaml") {
		runner.env = append(runner.env, "SLUICE_ARCHIVE_URL="+url, "SLUICE_ARCHIVE_SHA256="+sum)
		return runner.try(t, "cd "+dir+"\n"+gitlabScript(t, recipe))
	}
	added := filepath.Join(runner.home, "path")
	must(t, os.WriteFile(added, nil, 0o600))
	runner.env = append(runner.env, "RUNNER_TEMP="+t.TempDir(), "GITHUB_PATH="+added)
	return runner.try(t, "cd "+dir+"\n"+strings.NewReplacer(contexts...).Replace(githubScript(t, recipe)))
}

// githubScript gives each step a subshell with its own variables, and the folders that earlier steps added to PATH.
func githubScript(t *testing.T, recipe []byte) (script string) {
	t.Helper()
	var workflow struct {
		Jobs map[string]struct {
			Steps []struct {
				Run string
				Env map[string]string
			}
		}
	}
	must(t, yaml.Unmarshal(recipe, &workflow))
	for _, job := range workflow.Jobs {
		for _, step := range job.Steps {
			script += `(while read -r dir; do PATH=$dir:$PATH; done <"$GITHUB_PATH"` + "\n"
			for key, value := range step.Env {
				script += fmt.Sprintf("export %s='%s'\n", key, value)
			}
			script += step.Run + "\n)\n"
		}
	}
	return script
}

func gitlabScript(t *testing.T, recipe []byte) (script string) {
	t.Helper()
	var jobs map[string]struct {
		Before []string `json:"before_script"`
		Script []string
	}
	must(t, yaml.Unmarshal(recipe, &jobs))
	for _, job := range jobs {
		script += strings.Join(slices.Concat(job.Before, job.Script), "\n") + "\n"
	}
	return script
}

// serveArchive serves an archive laid out as a release's is. It holds a link to the program, which is slow to compress.
func serveArchive(t *testing.T) (url, sum string) {
	t.Helper()
	var archive bytes.Buffer
	compressed := gzip.NewWriter(&archive)
	packed := tar.NewWriter(compressed)
	link := &tar.Header{Typeflag: tar.TypeSymlink, Name: "sluice_dev_linux_amd64/sluice", Linkname: testkit.Binary(t, "sluice")}
	must(t, errors.Join(packed.WriteHeader(link), packed.Close(), compressed.Close()))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(archive.Bytes()) }))
	t.Cleanup(server.Close)
	return server.URL, fmt.Sprintf("%x", sha256.Sum256(archive.Bytes()))
}
