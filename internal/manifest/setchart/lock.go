package setchart

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	helm "helm.sh/helm/v4/pkg/chart/v2"
	"sigs.k8s.io/yaml"

	"github.com/sluice-cd/sluice/internal/manifest/chart"
	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// Lock returns the edit that brings the Chart.lock beside an edited Chart.yaml up to date, as
// `helm dependency update` would for the moved dependencies alone. It is nil without a lock.
func Lock(files fs.FS, chartFile string, moved chart.Pins) (*Edit, error) {
	name := path.Join(path.Dir(chartFile), chart.LockFile)
	file, locked, err := dependencies(files, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	_, wanted, err := dependencies(files, chartFile)
	if err != nil {
		return nil, err
	}
	if !slices.EqualFunc(wanted, locked, func(a, b *helm.Dependency) bool { return a != nil && b != nil && a.Name == b.Name }) {
		return nil, fmt.Errorf("%s does not list the dependencies of %s; run helm dependency update there", name, chart.File)
	}

	var changes []yamldoc.Change
	for _, pin := range moved {
		locked[pin.Index].Version = pin.Version
		changes = append(changes, yamldoc.Change{Path: yamldoc.Path{0}.Join(pin.Path...), Value: pin.Version})
	}
	for i, dependency := range wanted {
		// Helm puts in the address of a repository that goes by an alias.
		if strings.HasPrefix(dependency.Repository, "@") || strings.HasPrefix(dependency.Repository, "alias:") {
			dependency.Repository = locked[i].Repository
		}
	}
	both, err := json.Marshal([2][]*helm.Dependency{wanted, locked})
	if err == nil {
		file, err = file.Set(append(changes, yamldoc.Change{Path: yamldoc.Path{0, "digest"}, Value: fmt.Sprintf("sha256:%x", sha256.Sum256(both))})...)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return &Edit{name, file.Bytes()}, nil
}

func dependencies(files fs.FS, name string) (*yamldoc.File, []*helm.Dependency, error) {
	data, err := fs.ReadFile(files, name)
	if err != nil {
		return nil, nil, err
	}
	var listed struct {
		Dependencies []*helm.Dependency `json:"dependencies"`
	}
	file, err := yamldoc.Parse(data)
	if err == nil {
		err = yaml.Unmarshal([]byte(file.Text), &listed)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", name, err)
	}
	return file, listed.Dependencies, nil
}

// StaleCopy returns a committed copy of a dependency that Helm would use whatever the
// pin says, or "" if there is none.
func StaleCopy(files fs.FS, pin chart.Pin) (string, error) {
	dir := path.Join(path.Dir(pin.File), "charts")
	entries, err := fs.ReadDir(files, dir)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	for _, entry := range entries {
		version, named := strings.CutPrefix(strings.TrimSuffix(entry.Name(), ".tgz"), pin.Chart+"-")
		if entry.Name() == pin.Chart || named && chart.IsVersion(version) && !chart.SameVersion(version, pin.Version) {
			return path.Join(dir, entry.Name()), nil
		}
	}
	return "", err
}
