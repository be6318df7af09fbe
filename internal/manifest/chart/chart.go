// Package chart names versions of published Helm charts, and finds where objects pin them.
package chart

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"
)

// Ref is one version of a chart.
type Ref struct {
	// Repository is the chart's address, which ends in its name: oci://HOST/NAME or https://HOST/NAME.
	Repository string
	Version    string
}

// The API has the same patterns and limits for a Bundle's charts.
var (
	addressForm = regexp.MustCompile(`^(oci|https?)://([a-zA-Z0-9][a-zA-Z0-9.-]*|\[[0-9a-fA-F:]+\])(:[0-9]+)?(/[a-zA-Z0-9_~%+-][a-zA-Z0-9._~%+-]*)+$`)
	versionForm = regexp.MustCompile(`^v?(0|[1-9][0-9]*)\.(0|[1-9][0-9]*)\.(0|[1-9][0-9]*)(-[0-9A-Za-z-]+(\.[0-9A-Za-z-]+)*)?(\+[0-9A-Za-z-]+(\.[0-9A-Za-z-]+)*)?$`)
)

const maxAddress, maxVersion = 512, 128

// Parse reads ADDRESS@VERSION. The version must be exact.
func Parse(text string) (Ref, error) {
	ref := Split(text)
	switch _, rest, _ := strings.Cut(ref.Repository, "://"); {
	case strings.Contains(rest, "@"):
		return Ref{}, errors.New("a chart is ADDRESS@VERSION, with one @ and no login in the address")
	case len(ref.Repository) > maxAddress || !addressForm.MatchString(ref.Repository):
		return Ref{}, fmt.Errorf("chart %.100q is not oci://HOST/NAME@VERSION or https://HOST/NAME@VERSION", text)
	case len(ref.Version) > maxVersion || !IsVersion(ref.Version):
		return Ref{}, fmt.Errorf("chart %.100q needs an exact version, as in %.100s@1.2.3", text, ref.Repository)
	}
	return ref, nil
}

// Split undoes [Ref.String], and checks nothing.
func Split(text string) Ref {
	if at := strings.LastIndex(text, "@"); at > strings.LastIndex(text, "/") {
		return Ref{text[:at], text[at+1:]}
	}
	return Ref{Repository: text}
}

func (r Ref) String() string { return r.Repository + "@" + r.Version }

// Name returns the last part of the address.
func (r Ref) Name() string { return path.Base(r.Repository) }

// Address returns the repository in the one spelling that all of its spellings share.
func (r Ref) Address() string {
	scheme, rest, _ := strings.Cut(r.Repository, "://")
	host, rest, _ := strings.Cut(rest, "/")
	if host = strings.TrimSuffix(strings.ToLower(host), ":443"); host == "registry-1.docker.io" || host == "index.docker.io" {
		host = "docker.io"
	}
	return scheme + "://" + host + path.Clean("/"+rest)
}

// IsVersion tells an exact version from a range. To Helm, 2.1 is a range too.
func IsVersion(text string) bool { return versionForm.MatchString(text) }

// SameVersion reports whether two texts are one version to Helm, with or without a v.
func SameVersion(a, b string) bool { return strings.TrimPrefix(a, "v") == strings.TrimPrefix(b, "v") }

// Tag returns a version as a registry's tag or a label has it. Neither can hold a "+".
func Tag(version string) string { return strings.ReplaceAll(version, "+", "_") }

// FromTag undoes [Tag].
func FromTag(tag string) string { return strings.ReplaceAll(tag, "_", "+") }

// Strings returns charts as a status has them.
func Strings(refs []Ref) (texts []string) {
	for _, ref := range refs {
		texts = append(texts, ref.String())
	}
	return texts
}

// Refs undoes [Strings].
func Refs(texts []string) (refs []Ref) {
	for _, text := range texts {
		refs = append(refs, Split(text))
	}
	return refs
}
