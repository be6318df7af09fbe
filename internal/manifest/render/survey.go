package render

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"
)

// survey follows every reference of a kustomization before Kustomize does.
// Kustomize has no switch that keeps it from downloading a file or cloning a
// repository, so it may start only once all references are known to be local.
type survey struct {
	repo *repository
	// finished is false for the folders that are being visited.
	finished     map[visit]bool
	customSchema bool
	// configured is the folder whose generators and transformers are being surveyed. They load files from there.
	configured string
}

type visit struct {
	dir string
	// configured is set for a folder of generators or transformers.
	configured string
}

// folder surveys the kustomization in dir. With plugins, its resources are the
// configurations of generators or transformers.
func (s *survey) folder(dir string, plugins bool) error {
	key := visit{dir: dir}
	if plugins {
		key.configured = s.configured
	}
	if finished, seen := s.finished[key]; finished {
		return nil
	} else if seen {
		return fmt.Errorf("%s: the kustomization includes itself", dir)
	}
	s.finished[key] = false
	file, k, err := s.load(dir)
	if err != nil {
		return err
	}
	if err := refuseCharts(file, k); err != nil {
		return err
	}
	if plugins && editsFreely(k) {
		return needsProgram{fmt.Errorf("%s: a folder of generators or transformers may list them but not patch them", file)}
	}
	s.customSchema = s.customSchema || len(k.OpenAPI) > 0
	for _, entry := range slices.Concat(k.Resources, k.Components) {
		if err := s.entry(file, dir, entry, plugins); err != nil {
			return err
		}
	}
	for _, entry := range slices.Concat(k.Generators, k.Transformers, k.Validators) {
		s.configured = dir
		if inline, parseErr := resources([]byte(entry)); parseErr == nil {
			err = s.configurations(file, inline)
		} else {
			err = s.entry(file, dir, entry, true)
		}
		if err != nil {
			return err
		}
	}
	s.finished[key] = true
	return s.files(file, dir, filesOf(k))
}

func (s *survey) load(dir string) (string, *types.Kustomization, error) {
	var found []string
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if has, err := s.repo.has(dir, name); err != nil {
			return "", nil, err
		} else if has {
			found = append(found, name)
		}
	}
	if len(found) == 0 {
		return "", nil, fmt.Errorf("%s: no kustomization.yaml in this folder", dir)
	}
	if len(found) > 1 {
		return "", nil, fmt.Errorf("%s: more than one kustomization: %s", dir, strings.Join(found, ", "))
	}
	file := path.Join(dir, found[0])
	data, err := s.repo.readText(file)
	if err != nil {
		return "", nil, err
	}
	k := &types.Kustomization{}
	if err := k.Unmarshal(data); err != nil {
		return "", nil, fmt.Errorf("%s: %w", file, err)
	}
	k.FixKustomization()
	return file, k, nil
}

// gitAddress matches what Kustomize would try to clone.
var gitAddress = regexp.MustCompile(`(?is)^(git::|[a-z][a-z0-9+.-]*://|github\.com[/:]|[a-z][a-z0-9-]*@.*[/:])`)

func isURL(reference string) bool {
	u, err := url.Parse(reference)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https")
}

// entry surveys a reference that may be a file or a folder.
func (s *survey) entry(file, dir, entry string, plugins bool) error {
	if IsRemote(entry) {
		return remote(file, entry)
	}
	if err := s.confine(file, dir, entry); err != nil {
		return err
	}
	name := below(dir, entry)
	resolved, info, err := s.repo.resolve(name)
	if err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	if info.IsDir() {
		return s.folder(resolved, plugins)
	}
	data, err := s.repo.readText(name)
	if err != nil || !plugins {
		return err
	}
	configurations, err := resources(data)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return s.configurations(name, configurations)
}

// files refuses the references that are remote, and reads the others.
func (s *survey) files(file, dir string, references []string) error {
	for _, reference := range references {
		if isURL(reference) {
			return remote(file, reference)
		}
		if reference == "" {
			continue
		}
		if err := s.confine(file, dir, reference); err != nil {
			return err
		}
		if _, err := s.repo.read(below(dir, reference)); err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
	}
	return nil
}

// configurations checks the fields through which built-in generators and
// transformers load files.
func (s *survey) configurations(file string, configurations []*resource.Resource) error {
	for _, configuration := range configurations {
		if configuration.GetApiVersion() != konfig.BuiltinPluginApiVersion {
			return needsProgram{fmt.Errorf("%s: %s is a Kustomize plugin, and plugins are not run", file, configuration.GetKind())}
		}
		var fields struct {
			types.KvPairSources
			Path           string
			Paths          []string
			TargetFilePath string
			Replacements   []struct{ Path string }
		}
		data, err := configuration.AsYAML()
		if err == nil {
			err = yaml.Unmarshal(data, &fields)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
		references := slices.Concat(fields.Paths, sourcesOf(fields.KvPairSources), []string{fields.Path, fields.TargetFilePath})
		for _, replacement := range fields.Replacements {
			references = append(references, replacement.Path)
		}
		for _, reference := range references {
			if isURL(reference) {
				return remote(file, reference)
			}
			if err := s.confine(file, s.configured, reference); err != nil {
				return err
			}
		}
	}
	return nil
}

// filesOf returns the references of a kustomization that can only be files.
func filesOf(k *types.Kustomization) []string {
	files := slices.Concat(k.Crds, k.Configurations, []string{k.OpenAPI["path"]})
	for _, patch := range slices.Concat(k.Patches, k.PatchesJson6902) {
		files = append(files, patch.Path)
	}
	for _, patch := range k.PatchesStrategicMerge {
		if _, err := resources([]byte(patch)); err != nil {
			files = append(files, string(patch))
		}
	}
	for _, replacement := range k.Replacements {
		files = append(files, replacement.Path)
	}
	for _, generator := range k.ConfigMapGenerator {
		files = append(files, sourcesOf(generator.KvPairSources)...)
	}
	for _, generator := range k.SecretGenerator {
		files = append(files, sourcesOf(generator.KvPairSources)...)
	}
	return files
}

func sourcesOf(sources types.KvPairSources) []string {
	files := append(slices.Clone(sources.EnvSources), sources.EnvSource)
	for _, source := range sources.FileSources {
		if key, file, named := strings.Cut(source, "="); named && !isURL(key) {
			source = file
		}
		files = append(files, source)
	}
	return files
}

// editsFreely reports whether a kustomization can change any field of its
// resources, and so turn a local path that the survey has seen into a URL.
func editsFreely(k *types.Kustomization) bool {
	return len(k.Patches)+len(k.PatchesJson6902)+len(k.PatchesStrategicMerge)+len(k.Vars)+
		len(k.Replacements)+len(k.Generators)+len(k.Transformers)+len(k.Validators)+len(k.Configurations)+len(k.Crds) > 0 ||
		slices.ContainsFunc(k.Labels, func(label types.Label) bool { return len(label.FieldSpecs) > 0 })
}

func refuseCharts(file string, k *types.Kustomization) error {
	for _, chart := range k.HelmCharts {
		if chart.Repo != "" {
			return remote(file, strings.TrimSuffix(chart.Repo, "/")+"/"+chart.Name)
		}
	}
	if len(k.HelmCharts) > 0 {
		return needsProgram{inFile(file, errors.New("helmCharts needs the helm program, which is not run; render the chart itself"))}
	}
	return nil
}

func resources(data []byte) ([]*resource.Resource, error) {
	return provider.NewDefaultDepProvider().GetResourceFactory().SliceFromBytes(data)
}

// below joins a reference to its folder. An absolute one stays so, and is refused when read.
func below(dir, reference string) string {
	if path.IsAbs(reference) {
		return reference
	}
	return path.Join(dir, reference)
}
