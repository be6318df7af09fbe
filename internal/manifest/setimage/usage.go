package setimage

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"

	"github.com/sluice-cd/sluice/internal/manifest/image"
	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// usage is the repositories that an overlay pulls from.
type usage struct {
	repositories []string
	// partial is set if part of the overlay could not be looked into.
	partial bool
}

// spellings returns the names that entries for ref need. Kustomize compares
// names letter by letter, so each spelling in the manifests takes its own.
func (u usage) spellings(ref image.Ref) []string {
	names := slices.DeleteFunc(sortedSet(u.repositories), func(name string) bool {
		return inRepository(ref, name).Name() != ref.Name()
	})
	if len(names) == 0 && u.partial {
		return []string{ref.Repository}
	}
	return names
}

func (u *usage) add(other usage) {
	u.repositories = append(u.repositories, other.repositories...)
	u.partial = u.partial || other.partial
}

func overlayUsage(fsys fs.FS, dir string, rendered func() ([]string, error)) (usage, error) {
	if rendered != nil {
		if repositories, err := rendered(); err == nil {
			return usage{repositories: repositories}, nil
		}
	}
	return scanner{fsys: fsys, folders: map[string]*usage{}}.folder(dir)
}

// scanner finds an overlay's images without rendering it.
type scanner struct {
	fsys    fs.FS
	folders map[string]*usage // nil while the folder is being scanned
}

func (s scanner) folder(dir string) (usage, error) {
	if u, seen := s.folders[dir]; u != nil {
		return *u, nil
	} else if seen {
		return usage{}, fmt.Errorf("the kustomization in %s includes itself", dir)
	}
	s.folders[dir] = nil
	k, err := readKustomization(s.fsys, dir)
	if err != nil {
		return usage{}, err
	}
	var u usage
	for _, field := range []string{"resources", "bases", "components", "patches", "patchesStrategicMerge", "patchesJson6902"} {
		for _, item := range k.root().Get(field).Items() {
			part, err := s.item(dir, item)
			if err != nil {
				return usage{}, fmt.Errorf("%w (listed in %s)", err, k.name)
			}
			u.add(part)
		}
	}
	for _, field := range []string{"helmCharts", "helmChartInflationGenerator", "generators"} {
		u.partial = u.partial || len(k.root().Get(field).Items()) > 0
	}
	for i, repository := range u.repositories {
		u.repositories[i] = renamed(repository, k.entries)
	}
	u.repositories = sortedSet(u.repositories)
	s.folders[dir] = &u
	return u, nil
}

// remote matches a URL, a Git address such as git@host:repo, and host.tld/repo.
var remote = regexp.MustCompile(`://|^git::|^[\w.-]+@[\w.-]+[:/]|^[\w-]+(\.[\w-]+)+[:/]`)

// item scans a resource or a patch, either of which may be a path.
func (s scanner) item(dir string, item *yamldoc.Node) (usage, error) {
	target := item.Text() + item.Get("path").Text()
	if inline, err := yamldoc.Parse([]byte(item.Text() + item.Get("patch").Text())); err == nil {
		if target == "" || inline.At(yamldoc.Path{0}).Is(yamldoc.Mapping) {
			return fileUsage(inline), nil
		}
	}
	if target == "" {
		return usage{partial: true}, nil
	}
	name := path.Join(dir, target)
	info, err := fs.Stat(s.fsys, name)
	switch {
	case err != nil && remote.MatchString(target):
		return usage{partial: true}, nil
	case !fs.ValidPath(name):
		return usage{}, fmt.Errorf("%s is outside the repository: %w", target, fs.ErrNotExist)
	case err != nil:
		return usage{}, err
	case info.IsDir():
		return s.folder(name)
	}
	f, err := readFile(s.fsys, name)
	if err != nil {
		return usage{}, err
	}
	return fileUsage(f.File), nil
}

// fileUsage reads resources, strategic merge patches and JSON patches.
func fileUsage(f *yamldoc.File) usage {
	var u usage
	for _, doc := range f.Documents {
		for _, c := range appendContainers(nil, doc.Root, nil) {
			u.repositories = append(u.repositories, c.repository)
		}
		for _, op := range doc.Root.Items() {
			value := op.Get("value")
			if path.Base(op.Get("path").Text()) != "image" {
				value = value.Get("image")
			}
			if value.Text() != "" {
				u.repositories = append(u.repositories, image.Split(value.Text()).Repository)
			}
		}
	}
	return u
}
