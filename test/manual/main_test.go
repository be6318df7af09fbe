// Package manual_test holds the README, the docs and the examples to the product:
// it runs their commands, submits their objects and follows their links.
package manual_test

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"testing"

	"github.com/sluice-cd/sluice/internal/testkit/locate"
)

// TestAgainstSluice has all that needs a control plane, since the only one is
// that which the tutorial's first command starts.
func TestAgainstSluice(t *testing.T) {
	t.Parallel()
	lesson := readPage(t, "docs/tutorial.md").commands()
	sluice := up(t, lesson[0].script)
	for name, test := range map[string]func(*testing.T){
		"tutorial": func(t *testing.T) { followTutorial(t, sluice, lesson[1:]) },
		"objects":  func(t *testing.T) { submitObjects(t, sluice) },
		"recipes":  func(t *testing.T) { runReleaseRecipes(t, sluice) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func checkout(t *testing.T) fs.FS { return os.DirFS(locate.Root(t)) }

func read(t *testing.T, name string) string {
	t.Helper()
	data, err := fs.ReadFile(checkout(t), name)
	must(t, err)
	return string(data)
}

// files returns the files with an extension below some folders of the checkout. There must be some.
func files(t *testing.T, extension string, dirs ...string) (names []string) {
	t.Helper()
	for _, dir := range dirs {
		must(t, fs.WalkDir(checkout(t), dir, func(name string, _ fs.DirEntry, err error) error {
			if path.Ext(name) == extension {
				names = append(names, name)
			}
			return err
		}))
	}
	if len(names) == 0 {
		t.Fatalf("%q hold no %s file", dirs, extension)
	}
	slices.Sort(names)
	return names
}
