package version

import (
	"runtime/debug"
	"strings"
	"testing"
)

func TestDescribe(t *testing.T) {
	checkout := func(modified string) []debug.BuildSetting {
		return []debug.BuildSetting{{Key: "vcs.revision", Value: "abc"}, {Key: "vcs.modified", Value: modified}}
	}
	for _, c := range []struct {
		why, linked, module string
		settings            []debug.BuildSetting
		want                string
	}{
		{"a release names itself", "v2.0.0", "v1.0.0", checkout("false"), "v2.0.0 (commit abc, go"},
		{"go install knows the module's version and no commit", "", "v1.0.0", nil, "v1.0.0 (go"},
		{"an edited checkout is not its commit", "", "(devel)", checkout("true"), "dev (commit abc-dirty, go"},
	} {
		got := describe(c.linked, &debug.BuildInfo{Main: debug.Module{Version: c.module}, Settings: c.settings}).String()
		if !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: got %q, want it to start with %q", c.why, got, c.want)
		}
	}
}
