// Package plugin embeds the profiles that Sluice ships. Its folder is also a
// Claude Code plugin, whose skills read the same files.
package plugin

import (
	"embed"
	"io/fs"
)

//go:embed profiles generic
var content embed.FS

// Profiles returns a folder for each profile.
func Profiles() fs.FS { return folder("profiles") }

// Generic returns a page for each phase, for files to which no profile applies.
func Generic() fs.FS { return folder("generic") }

func folder(name string) fs.FS {
	sub, _ := fs.Sub(content, name) // It fails only for a malformed name.
	return sub
}
