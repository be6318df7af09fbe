// Package version says which build of Sluice is running.
package version

import (
	"cmp"
	"runtime"
	"runtime/debug"
)

// version is set by the linker:
//
//	-ldflags "-X github.com/sluice-cd/sluice/internal/version.version=v1.2.3"
var version string

// Info identifies a build.
type Info struct {
	// Version is "dev" where neither the linker nor the go command recorded one.
	Version string `json:"version"`
	// Commit ends in "-dirty" if the checkout had changes. It is empty if unknown.
	Commit    string `json:"commit,omitempty"`
	GoVersion string `json:"goVersion"`
	Platform  string `json:"platform"`
}

// Get describes the running program.
func Get() Info {
	build, ok := debug.ReadBuildInfo()
	if !ok {
		build = &debug.BuildInfo{}
	}
	return describe(version, build)
}

func describe(linked string, build *debug.BuildInfo) Info {
	module := build.Main.Version
	if module == "(devel)" {
		module = ""
	}
	settings := map[string]string{}
	for _, setting := range build.Settings {
		settings[setting.Key] = setting.Value
	}
	commit := settings["vcs.revision"]
	if commit != "" && settings["vcs.modified"] == "true" {
		commit += "-dirty"
	}
	return Info{
		Version:   cmp.Or(linked, module, "dev"),
		Commit:    commit,
		GoVersion: runtime.Version(),
		Platform:  runtime.GOOS + "/" + runtime.GOARCH,
	}
}

// String returns the form "v1.2.3 (commit 0a1b2c3…, go1.26.0, linux/amd64)".
func (i Info) String() string {
	details := i.GoVersion + ", " + i.Platform
	if i.Commit != "" {
		details = "commit " + i.Commit + ", " + details
	}
	return i.Version + " (" + details + ")"
}
