// Package profile decides which guidance applies to which files.
//
// A profile is a folder of Markdown, and this package knows none by name. Its
// DETECTION.md says which files it is for, and the index.md of each phase says
// which pages to load. Both are written for people, in sentences that are also
// read here: see docs/profiles.md for their grammar.
//
// A profile is read only from within its own folder, whatever its links say.
// A mistake in one is reported with its line, and does not stop the others.
package profile

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/source"
	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// Phases are the stages of work that a profile may have a folder for.
var Phases = []string{"design", "implement", "review-code", "test", "document", "review-spec"}

const (
	repositoryFolder = ".sluice/profiles"
	detectionFile    = "DETECTION.md"
	overviewFile     = "overview.md"
	indexFile        = "index.md"
)

// Folder is a profile that is yet to be read.
type Folder struct {
	Name string
	// Path names the folder in messages.
	Path string
	FS   fs.FS
}

// Find returns, sorted by name, the shipped profiles and those of the
// repositories that hold the paths and the working directory. Of two with one
// name, the one nearer to the paths is taken, and a shipped one last.
func Find(shipped fs.FS, paths []string) []Folder {
	byName, visited := map[string]Folder{}, map[string]bool{}
	add := func(folders []Folder) {
		for _, folder := range folders {
			if _, taken := byName[folder.Name]; !taken {
				byName[folder.Name] = folder
			}
		}
	}
	for _, path := range append(slices.Clip(paths), ".") {
		dir, err := filepath.Abs(path)
		if err != nil {
			continue
		}
		for root, _ := source.Root(dir); !visited[dir]; dir = filepath.Dir(dir) {
			visited[dir] = true
			if add(onDisk(filepath.Join(dir, repositoryFolder))); dir == root {
				break
			}
		}
	}
	entries, _ := fs.ReadDir(shipped, ".")
	for _, entry := range entries {
		if sub, err := fs.Sub(shipped, entry.Name()); err == nil && entry.IsDir() {
			add([]Folder{{Name: entry.Name(), Path: entry.Name(), FS: sub}})
		}
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b Folder) int { return strings.Compare(a.Name, b.Name) })
}

// At returns the profiles in dir, which is one itself, a folder of them, a
// plugin or a repository.
func At(dir string) ([]Folder, error) {
	if _, err := os.ReadDir(dir); err != nil {
		return nil, &source.Error{Path: dir, Err: err}
	}
	if looksLikeProfile(dir) {
		return []Folder{folderOnDisk(dir)}, nil
	}
	for _, sub := range []string{repositoryFolder, "profiles", "."} {
		folders := onDisk(filepath.Join(dir, sub))
		if slices.ContainsFunc(folders, func(f Folder) bool { return sub == repositoryFolder || looksLikeProfile(f.Path) }) {
			return folders, nil
		}
	}
	return nil, fmt.Errorf("%s holds no profile: a profile is a folder with a %s", dir, detectionFile)
}

func looksLikeProfile(dir string) bool {
	return exists(filepath.Join(dir, detectionFile)) || exists(filepath.Join(dir, overviewFile))
}

func exists(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

// onDisk returns the folders in dir, which need not exist.
func onDisk(dir string) []Folder {
	var folders []Folder
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if info, err := os.Stat(path); err == nil && info.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			folders = append(folders, folderOnDisk(path))
		}
	}
	return folders
}

func folderOnDisk(dir string) Folder {
	if whole, err := filepath.Abs(dir); err == nil {
		dir = whole
	}
	return Folder{Name: filepath.Base(dir), Path: source.Relative(dir), FS: confined(dir)}
}

// confined is a folder that no symbolic link leads out of.
type confined string

func (c confined) Open(name string) (fs.File, error) {
	file, err := os.OpenInRoot(string(c), name)
	if err != nil {
		return nil, err
	}
	return file, nil
}

// read returns a page as UTF-8 with plain line ends.
func (f Folder) read(name string) (string, error) {
	path := filepath.Join(f.Path, name)
	file, err := f.FS.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return "", &source.Error{Path: path, Err: errMissing}
	} else if err != nil {
		return "", &source.Error{Path: path, Err: err}
	}
	defer func() { _ = file.Close() }()
	content, err := source.ReadFrom(path, file)
	if err != nil {
		return "", err
	}
	return strings.ReplaceAll(decode(content), "\r\n", "\n"), nil
}

var errMissing = errors.New("the file is missing")

// decode returns text as UTF-8. It may have been cut anywhere, even between the
// halves of a character in UTF-16.
func decode(content []byte) string {
	for cut := range min(4, len(content)) {
		if file, err := yamldoc.Decode(content[:len(content)-cut]); err == nil {
			return file.Text
		}
	}
	return ""
}

func (f Folder) errorf(name string, line int, format string, args ...any) error {
	return &source.Error{Path: filepath.Join(f.Path, name), Err: &yamldoc.Error{Line: line, Column: 1, Cause: fmt.Sprintf(format, args...)}}
}
