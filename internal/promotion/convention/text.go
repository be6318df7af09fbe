package convention

import "strings"

// Short abbreviates a commit's ID.
func Short(commit string) string { return commit[:min(len(commit), 7)] }

// OneLine returns text with single spaces for all its white space.
func OneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
