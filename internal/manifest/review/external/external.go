// Package external runs other validators on what a review covered, and turns
// their verdicts into findings. A validator that is not installed is a skip; one
// that fails without a verdict is a finding, since it has passed nothing.
package external

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/review"
)

// Input is what to validate. Its paths are those of the operating system.
type Input struct {
	// Objects yields each rendered object with its source file.
	Objects func(yield func(file string, object map[string]any) bool)
	// Files are all that the review walked, among which markers are sought.
	Files          []string
	Charts, Values []string
	// KubeVersion is as 1.33.0, or empty for each validator's default.
	KubeVersion string
}

// Skip is a validator that applies but is not installed.
type Skip struct{ Program, Install string }

// Run runs, in the working directory, each validator that applies.
func Run(ctx context.Context, in Input) (findings []review.Finding, skips []Skip, err error) {
	r := &runner{Input: in, sources: map[string]string{}}
	if r.rendered, err = os.MkdirTemp("", "sluice-review-"); err != nil {
		return nil, nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(r.rendered)) }()
	if err := r.writeObjects(); err != nil {
		return nil, nil, err
	}
	for _, v := range validators() {
		targets := v.targets(r)
		if _, err := exec.LookPath(v.program); err != nil && len(targets) > 0 {
			skips = append(skips, Skip{v.program, v.install})
			continue
		}
		for _, target := range targets {
			r.run(ctx, v, target)
		}
	}
	return r.findings, skips, ctx.Err()
}

type runner struct {
	Input
	// rendered is a folder with a file for each object, and sources gives the origin of each.
	rendered string
	sources  map[string]string
	findings []review.Finding
}

func (r *runner) writeObjects() error {
	for file, object := range r.Objects {
		data, err := json.Marshal(object)
		if err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
		name := strconv.Itoa(len(r.sources)) + ".json"
		if err := os.WriteFile(filepath.Join(r.rendered, name), data, 0o600); err != nil {
			return err
		}
		r.sources[name] = file
	}
	return nil
}

// verdict is one complaint of a validator.
type verdict struct {
	file, message string
	severity      review.Severity
}

func (r *runner) run(ctx context.Context, v validator, target string) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, v.program, v.args(r, target)...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	var verdicts []verdict
	if v.parse != nil {
		verdicts = v.parse(stdout.Bytes())
	}
	failed := false
	for _, found := range verdicts {
		failed = failed || found.severity.AtLeast(review.P1)
		r.add(v, cmp.Or(r.sources[filepath.Base(found.file)], target), found)
	}
	if err != nil && !failed {
		r.add(v, target, verdict{message: cmp.Or(tail(stdout.String()+" "+stderr.String()), err.Error()), severity: review.P1})
	}
}

// tail returns the end of some output, where programs sum up, as one line.
func tail(output string) string {
	const limit = 600
	line := []rune(strings.Join(strings.Fields(output), " "))
	return string(line[max(0, len(line)-limit):])
}

func (r *runner) add(v validator, file string, found verdict) {
	message := strings.ReplaceAll(found.message, r.rendered, "")
	sum := sha256.Sum256([]byte(v.program + "\x00" + message))
	f := review.Finding{
		Check: v.program, Profile: review.Profile, Checklist: "external", Severity: found.severity,
		File: filepath.ToSlash(file), Line: 1, Column: 1, Message: message,
		Reason: v.program + " does not accept it.", Fingerprint: hex.EncodeToString(sum[:8]),
	}
	for _, earlier := range r.findings {
		if earlier == f {
			return
		}
	}
	r.findings = append(r.findings, f)
}
