package chart

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/source"
	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// The files in which a chart lists its dependencies.
const (
	File     = "Chart.yaml"
	LockFile = "Chart.lock"
)

// InFiles returns the pins in the named files: a kustomization's helmCharts, and the
// dependencies of a chart that is no subchart. A file that cannot be read has none.
func InFiles(files fs.FS, names []string) (pins Pins) {
	for _, name := range names {
		switch home := path.Dir(path.Dir(name)); {
		case source.IsKustomization(name):
			pins = append(pins, listed(files, name, "helmCharts", "repo", nil)...)
		case path.Base(name) == File && (path.Base(home) != "charts" || !slices.Contains(names, path.Join(path.Dir(home), File))):
			pins = append(pins, listed(files, name, "dependencies", "repository", items(files, path.Join(path.Dir(name), LockFile), "dependencies"))...)
		}
	}
	return pins
}

// listed returns the pins of a list. A lock has the same entries in the same order, with
// a version for each range and an address for each alias.
func listed(files fs.FS, name, list, urlKey string, lock []*yamldoc.Node) (pins Pins) {
	for i, entry := range items(files, name, list) {
		url := entry.Get(urlKey).Text()
		p := Pin{Chart: entry.Get("name").Text(), Version: entry.Get("version").Text(), File: name, Path: yamldoc.Path{list, i, "version"}, Index: i}
		if url == "" || strings.HasPrefix(url, "file://") {
			continue
		}
		if i < len(lock) && lock[i].Get("name").Text() == p.Chart {
			if !IsVersion(p.Version) {
				p.Version = lock[i].Get("version").Text()
			}
			if !strings.Contains(url, "://") {
				url = lock[i].Get(urlKey).Text()
			}
		}
		if strings.Contains(url, "://") {
			p.Repository = address(url, p.Chart)
		}
		pins = append(pins, p)
	}
	return pins
}

func items(files fs.FS, name, list string) []*yamldoc.Node {
	data, err := fs.ReadFile(files, name)
	// UTF-16 has zeros between the letters.
	if text := string(data); err != nil || !strings.Contains(text, list) && !strings.Contains(text, "\x00") {
		return nil
	}
	file, err := yamldoc.Parse(data)
	if err != nil {
		return nil
	}
	return file.At(yamldoc.Path{0, list}).Items()
}
