package compat_test

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-cd/sluice/internal/testkit"
)

// keptFlags has a line for each flag of each command.
const keptFlags = "testdata/flags.txt"

var (
	helpFlag    = regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[a-z0-9-]+)`)
	completable = regexp.MustCompile(`(?m)^([a-z-]+)\t`)
)

func TestNoCommandOrFlagIsGone(t *testing.T) {
	current := slices.Concat(flagsOf(t, "sluice-controller"), flagsOf(t, "sluice-local"), commandsOf(t))
	slices.Sort(current)
	text, err := os.ReadFile(keptFlags)
	must(t, err)
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimSpace(line); !slices.Contains(current, line) {
			t.Errorf("%s is gone", line)
		}
	}
	if now := strings.Join(slices.Compact(current), "\n") + "\n"; !t.Failed() && *update {
		must(t, os.WriteFile(keptFlags, []byte(now), 0o644))
	} else if !t.Failed() && now != string(text) {
		t.Errorf("there are new flags; %s", howToKeep)
	}
}

// commandsOf returns the flags of a command of the CLI, and of those below it.
func commandsOf(t *testing.T, path ...string) []string {
	lines := flagsOf(t, "sluice", path...)
	if !strings.Contains(output(t, "sluice", append(path, "--help")...), "[command]") {
		return lines
	}
	for _, match := range completable.FindAllStringSubmatch(output(t, "sluice", slices.Concat([]string{"__complete"}, path, []string{""})...), -1) {
		lines = append(lines, commandsOf(t, slices.Concat(path, match[1:])...)...)
	}
	return lines
}

func flagsOf(t *testing.T, program string, path ...string) (lines []string) {
	own, _, _ := strings.Cut(output(t, program, append(path, "--help")...), "Global Flags:")
	for _, match := range helpFlag.FindAllStringSubmatch(own, -1) {
		lines = append(lines, strings.Join(strings.Fields(strings.Join(slices.Concat([]string{program}, path, match[1:]), " ")), " "))
	}
	return lines
}

// TestKeptSettingsAndBaselineStillHold uses a project that is formatted by its
// settings, and all of whose findings are in its baseline.
func TestKeptSettingsAndBaselineStillHold(t *testing.T) {
	sluice := testkit.Binary(t, "sluice")
	t.Chdir("testdata/project")
	output(t, "sluice", "fmt", "--check", ".")
	output(t, "sluice", "review", "--fail-on", "P3", "--baseline", "baseline.json")
	if findings, err := exec.CommandContext(t.Context(), sluice, "review").Output(); err == nil || !strings.Contains(string(findings), "our-registry") {
		t.Errorf("without the baseline: %v\n%s", err, findings)
	}
}

func output(t *testing.T, program string, args ...string) string {
	t.Helper()
	text, err := exec.CommandContext(t.Context(), testkit.Binary(t, program), args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", program, strings.Join(args, " "), err, text)
	}
	return string(text)
}
