package render_test

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/internal/manifest/render"
	"github.com/sluice-cd/sluice/internal/testkit/locate"
)

// files is a repository. Content that starts with "-> " makes a link.
type files map[string]string

func (f files) fs() fstest.MapFS {
	fsys := fstest.MapFS{}
	for name, content := range f {
		fsys[name] = &fstest.MapFile{Data: []byte(content)}
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			fsys[name] = &fstest.MapFile{Data: []byte(target), Mode: fs.ModeSymlink}
		}
	}
	return fsys
}

func configMap(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n"
}

func utf16(t *testing.T, text string) string {
	t.Helper()
	encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

// outcome is the names of the objects, a part of an error, or a remote source.
type outcome struct{ names, err, remote string }

func (want outcome) check(t *testing.T, objects []*unstructured.Unstructured, err error) {
	t.Helper()
	var names []string
	for _, object := range objects {
		names = append(names, object.GetName())
	}
	remote, isRemote := errors.AsType[*render.RemoteError](err)
	switch {
	case want.remote != "":
		if !isRemote || remote.Source != want.remote {
			t.Fatalf("error = %v, want a RemoteError for %s", err, want.remote)
		}
	case want.err != "":
		if err == nil || !strings.Contains(err.Error(), want.err) {
			t.Fatalf("error = %v, want %q", err, want.err)
		}
	case err != nil || strings.Join(names, " ") != want.names:
		t.Fatalf("got %v, %v; want %s", names, err, want.names)
	}
}

// printedBy returns the objects that a real program prints.
func printedBy(t *testing.T, dir, program string, args ...string) []*unstructured.Unstructured {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), locate.Program(t, program), args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = append(os.Environ(), "KUBECONFIG="+filepath.Join(t.TempDir(), "none"))
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", program, err, &stderr)
	}
	objects, err := render.Plain(files{"out.yaml": string(out)}.fs(), ".")
	if err != nil || len(objects) == 0 {
		t.Fatalf("%s printed %d objects: %v", program, len(objects), err)
	}
	return objects
}

func TestPlain(t *testing.T) {
	for name, c := range map[string]struct {
		files files
		want  outcome
	}{
		"folders are read in order": {files{"d/b.yml": configMap("b"), "d/a/a.yaml": configMap("a"), "e/c.yaml": configMap("c")}, outcome{names: "a b"}},
		"files as people save them": {files{
			"d/1.yaml": "\uFEFF---\r\n# nothing\r\n---\r\n" + strings.ReplaceAll(configMap("a"), "\n", "\r\n") + "---\r\n",
			"d/2.yaml": utf16(t, configMap("b")+"--- # next\n"+configMap("c")),
			"d/3.yaml": "",
			"d/4.json": "{\n\t\"apiVersion\": \"v1\", \"kind\": \"ConfigMap\", \"metadata\": {\"name\": \"d\"}}",
		}, outcome{names: "a b c d"}},
		"lists are flattened": {files{
			"d/l.yaml": "{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: SecretList, items: [{metadata: {name: a}}]}]}",
		}, outcome{names: "a"}},
		"what is not for a cluster is skipped": {files{
			"d/a.yaml": configMap("a"), "d/values.yaml": "kind: web", "d/play.yaml": "- hosts: all", "d/README.md": "{{",
			"d/kustomization.yaml": "{apiVersion: kustomize.config.k8s.io/v1beta1, kind: Kustomization, metadata: {name: k}}",
			"d/kind.yaml":          "{apiVersion: kind.x-k8s.io/v1alpha4, kind: Cluster, nodes: []}",
			"d/.ci/x.yaml":         "{{", "d/chart/Chart.yaml": "name: c", "d/chart/templates/t.yaml": "{{", "d/notes": "-> gone",
		}, outcome{names: "a"}},
		"a mistake is not skipped, or it would be pruned": {files{"d/a.yaml": "{apiVersion: v1, kind: ConfigMap, metdata: {name: a}}"}, outcome{err: "d/a.yaml: document 1: ConfigMap needs a metadata.name"}},
		"nor is a missing apiVersion":                     {files{"d/a.yaml": "{kind: ConfigMap, metadata: {name: a}}"}, outcome{err: "has no apiVersion"}},
		"lines count from the top of the file":            {files{"d/a.yaml": configMap("a") + "---\na: b: c\n"}, outcome{err: "d/a.yaml: yaml: line 6"}},
		"a missing folder is not an empty one":            {files{"e/a.yaml": ""}, outcome{err: "d: file does not exist"}},
		"links inside are followed":                       {files{"d/shared": "-> ../e", "e/a.yaml": configMap("a")}, outcome{names: "a"}},
		"links out are refused":                           {files{"d/a.yaml": "-> ../../a.yaml", "a.yaml": configMap("a")}, outcome{err: "d/a.yaml: the path leaves the repository"}},
		"absolute links are refused":                      {files{"d/a.yaml": "-> /a.yaml"}, outcome{err: "leaves the repository"}},
		"a link to a folder above ends":                   {files{"d/up": "-> ."}, outcome{err: "loop"}},
		"a link to itself ends":                           {files{"d/a.yaml": "-> a.yaml"}, outcome{err: "loop"}},
	} {
		t.Run(name, func(t *testing.T) {
			objects, err := render.Plain(c.files.fs(), "d")
			c.want.check(t, objects, err)
		})
	}
}

func TestImages(t *testing.T) {
	objects, err := render.Plain(files{"a.yaml": `
{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{image: "z:1"}], initContainers: [{image: "init:1"}]}}
---
{apiVersion: batch/v1, kind: CronJob, metadata: {name: b}, spec: {jobTemplate: {spec: {template: {spec: {containers: [{image: "z:1"}, {image: "job:1"}]}}}}}}
---
{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: c}, spec: {image: "no:1", template: {spec: {containers: [{image: "a:2"}, {name: patched}]}}}}
`}.fs(), ".")
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, ref := range render.Images(objects...) {
		got = append(got, ref.String())
	}
	if diff := cmp.Diff([]string{"a:2", "init:1", "job:1", "z:1"}, got); diff != "" {
		t.Error(diff)
	}
}

// recorder notes the files that are opened, and fails for one of them.
type recorder struct {
	fstest.MapFS
	opened []string
	broken string
}

var errUnreachable = errors.New("unreachable")

func (r *recorder) Open(name string) (fs.File, error) {
	r.opened = append(r.opened, name)
	if name == r.broken {
		return nil, errUnreachable
	}
	return r.MapFS.Open(name)
}

func TestOnlyWhatIsNeededIsRead(t *testing.T) {
	repo := &recorder{MapFS: files{
		"d/kustomization.yaml": "resources: [a.yaml]", "d/a.yaml": configMap("a"), "d/b.yaml": configMap("b"), "e/c.yaml": configMap("c"),
	}.fs()}
	if _, err := render.Kustomize(repo, "d"); err != nil {
		t.Fatal(err)
	}
	if want := []string{"d/kustomization.yaml", "d/a.yaml"}; !slices.Equal(repo.opened, want) {
		t.Errorf("opened %v, want %v", repo.opened, want)
	}
	repo.broken = "d/a.yaml"
	if _, err := render.Kustomize(repo, "d"); !errors.Is(err, errUnreachable) {
		t.Errorf("error = %v, want the file system's own, so that the caller can retry", err)
	}
}
