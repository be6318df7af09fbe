// Package render turns Kustomize overlays, Helm charts and folders of plain
// manifests into Kubernetes objects.
//
// Every function reads only the [fs.FS] that it is given, whose root is the
// root of a repository, and every path is relative to that root. Nothing here
// touches the disk, the network or the environment, or runs a program: a source
// that would have to be fetched gives a [*RemoteError], and a chart reads a
// cluster only through a [Lookup] that it is given. Symbolic links are
// followed while they stay in the repository. A file is read only if the
// rendering needs it, and at most once a call. All functions are safe for
// concurrent use.
package render

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// ErrNeedsProgram matches the error for sound input that only another program could
// render: a Kustomize plugin, Flux or Argo CD.
var ErrNeedsProgram = errors.New("rendering needs another program")

type needsProgram struct{ error }

func (needsProgram) Is(target error) bool { return target == ErrNeedsProgram }

// ErrKubeVersion matches the error of a chart that is not for the version of Kubernetes that it is rendered for.
var ErrKubeVersion = errors.New("the chart is for another version of Kubernetes")

// ErrValuesMissing matches the error for values that a chart's schema refuses only for what is absent or empty.
var ErrValuesMissing = errors.New("some values are missing")

// classed is an error that also matches its class.
type classed struct {
	error
	class error
}

func (c classed) Is(target error) bool { return target == c.class }

// RemoteError reports a base, file, chart, schema or submodule that is not in the
// repository. No attempt was made to fetch it.
type RemoteError struct {
	// File is the file that refers to the source. It is empty for a submodule.
	File string
	// Source is the address, without any credentials that it held, or a submodule's folder.
	Source string
	// Dir is set for a submodule and for an entry of helmCharts. It is the folder in
	// which the rendering looks for a copy, and has no links in its path.
	Dir string
	// Version is the submodule's commit, or the chart's version or range.
	Version string
}

// IsSubmodule reports whether the source is the submodule in Dir.
func (e *RemoteError) IsSubmodule() bool { return e.Dir != "" && e.File == "" }

// Error names the source and the file that refers to it.
func (e *RemoteError) Error() string {
	if e.IsSubmodule() {
		return fmt.Sprintf("the submodule %s is not fetched", e.Dir)
	}
	return fmt.Sprintf("%s: %s is a remote source, which is not fetched; copy it into the repository", e.File, e.Source)
}

var (
	userInfo    = regexp.MustCompile(`://[^/]*@`)
	versionOnly = regexp.MustCompile(`^(ref|version)=[^&]*$`)
)

// Remote returns the error for a source that a file names. It leaves out the two
// places where an address can hold a token.
func Remote(file, source string) *RemoteError {
	source = userInfo.ReplaceAllString(source, "://")
	if address, query, _ := strings.Cut(source, "?"); !versionOnly.MatchString(query) {
		source = address
	}
	return &RemoteError{File: file, Source: source}
}
