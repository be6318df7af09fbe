package fetch

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"strings"
)

// Kind says how a chart is stored.
type Kind int

// The kinds of source.
const (
	Repository Kind = iota
	OCI
	Git
)

// Source is where one version of a chart is.
type Source struct {
	Kind Kind
	// URL is a chart repository's, a Git repository's, or an OCI chart's own.
	URL string
	// Name is the chart's name in a chart repository.
	Name string
	// Path is the chart's folder in a Git repository.
	Path string
	// Version is exact. For Git it is a tag, a branch or a whole commit hash.
	Version string
}

// Parse reads a chart's address, which has one of these forms:
//
//	oci://registry.example/charts/NAME
//	https://charts.example/stable/NAME
//	git+https://git.example/team/repository//FOLDER
//
// An address with ".git" at the end of the repository needs no "git+".
func Parse(address, version string) (Source, error) {
	address, isGit := strings.CutPrefix(address, "git+")
	u, err := url.Parse(address)
	switch {
	case err != nil || u.Host == "":
		return Source{}, errors.New("the chart's address must start with oci://, https:// or git+https://")
	case u.User != nil || u.RawQuery != "" || u.Fragment != "":
		return Source{}, errors.New("the chart's address may hold no credentials, query or fragment")
	case version == "" || strings.ContainsAny(version, " \t\r\n*^~<>=|"):
		return Source{}, fmt.Errorf("%s needs an exact version, not %q", address, version)
	}
	location, folder, _ := strings.Cut(strings.TrimRight(u.Path, "/"), "//")
	u.Path, u.RawPath = location, ""
	switch {
	case u.Scheme == "oci" && !isGit && location != "":
		return Source{Kind: OCI, URL: u.String(), Version: version}, nil
	case u.Scheme != "https" && u.Scheme != "http":
		return Source{}, fmt.Errorf("%s is not oci://HOST/NAME, https://HOST/NAME or git+https://HOST/REPOSITORY", address)
	case isGit || strings.HasSuffix(location, ".git"):
		if folder != "" && !fs.ValidPath(folder) {
			return Source{}, fmt.Errorf("%s names a folder outside the repository", address)
		}
		return Source{Kind: Git, URL: u.String(), Path: folder, Version: version}, nil
	case location == "":
		return Source{}, fmt.Errorf("%s is a chart repository; add the chart's name: %s/NAME", address, u)
	}
	u.Path = strings.TrimSuffix(path.Dir(location), "/")
	return Source{Kind: Repository, URL: u.String(), Name: path.Base(location), Version: version}, nil
}

// String returns the address and the version.
func (s Source) String() string {
	address := s.location()
	if s.Path != "" {
		address += "//" + s.Path
	}
	return address + " " + s.Version
}

// location is the address of the whole download.
func (s Source) location() string {
	if s.Name != "" {
		return s.URL + "/" + s.Name
	}
	return s.URL
}
