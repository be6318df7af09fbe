package world

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

var testStep = regexp.MustCompile(`^((chainsaw|kyverno)-test|\d+-(assert|errors)[^.]*)\.ya?ml$`)

// isFixture reports whether a folder holds the input of tests, which is wrong on
// purpose or has variables of its own. A folder called test is an environment.
func (s *files) isFixture(dir string) bool {
	name, above := path.Base(dir), path.Dir(dir)
	switch {
	case name == "testdata", name == "__fixtures__", name == "__snapshot__",
		strings.HasPrefix(name, ".chainsaw-test"), strings.HasPrefix(name, ".kyverno-test"),
		name == "fixtures" && slices.Contains([]string{"test", "tests", "e2e", "spec"}, path.Base(above)),
		name == "samples" && s.find(above, "suite.yaml") != "":
		return true
	}
	// A test may lie beside the manifests that it tests.
	if s.find(dir, kustomizationFiles...) != "" || s.find(dir, chartFile) != "" {
		return false
	}
	for file := range s.entries(dir) {
		if strings.Contains(file, "-") && testStep.MatchString(file) {
			return true
		}
	}
	return false
}

// skip leaves out what the caller does not want, and notes the fixtures that it leaves out.
func (l *loader) skip(name string, folder bool) bool {
	if l.Skip(name, folder) {
		return true
	}
	if !folder || l.Deployed || !l.files.isFixture(name) {
		return false
	}
	l.Fixtures = append(l.Fixtures, name)
	return true
}
