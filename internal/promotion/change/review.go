package change

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/manifest/fetch"
	"github.com/sluice-cd/sluice/internal/manifest/render"
	"github.com/sluice-cd/sluice/internal/manifest/review"
	"github.com/sluice-cd/sluice/internal/manifest/review/checks"
	"github.com/sluice-cd/sluice/internal/promotion/halt"
	"github.com/sluice-cd/sluice/internal/remote/git"
)

const (
	maxFindings       = 20
	maxFindingMessage = 512

	// NotReviewed is what Review says where it could not do its work, and need not.
	NotReviewed = "not reviewed, since the environment cannot be rendered"
)

// Review records the findings that are new in the change, and stops it for
// those that review.failOn names. sourced has what earlier releases were
// rendered from, the latest first.
func (c *Change) Review(ctx context.Context, sourced []Sourced) (string, error) {
	failOn := cmp.Or(ptr.Deref(c.env.Review, v1alpha1.Review{}).FailOn, "none")
	findings, err := c.newFindings(ctx, sourced)
	switch {
	case err == nil:
	case halt.Has[*git.Error](err) || halt.Is(err) || ctx.Err() != nil:
		return "", err
	case failOn == "none":
		return NotReviewed, nil
	case Unrenderable(err):
		return "", c.CannotRender("review.failOn", err)
	default:
		return "", fileError(err)
	}

	slices.SortStableFunc(findings, func(a, b review.Finding) int { return cmp.Compare(a.Severity.String(), b.Severity.String()) })
	threshold, notSet := review.ParseSeverity(failOn)
	var blocking []string
	c.Findings = nil
	for _, f := range findings[:min(len(findings), maxFindings)] {
		message := condition.Clip(f.Message, maxFindingMessage)
		c.Findings = append(c.Findings, recordFinding(f))
		if notSet == nil && f.Severity.AtLeast(threshold) {
			blocking = append(blocking, fmt.Sprintf("%s:%d: %s %s: %s", f.File, f.Line, f.Severity, f.Check, message))
		}
	}
	if len(blocking) > 0 {
		return "", halt.Fail(ReasonReviewFailed, fmt.Errorf("review.failOn is %s, and the change brings: %s", failOn, strings.Join(blocking, "; ")))
	}
	return fmt.Sprintf("new findings: %d", len(findings)), nil
}

func recordFinding(f review.Finding) v1alpha1.Finding {
	return v1alpha1.Finding{Check: f.Check, Severity: f.Severity.String(), File: f.File, Line: int32(f.Line), Message: condition.Clip(f.Message, maxFindingMessage)}
}

func (c *Change) newFindings(ctx context.Context, sourced []Sourced) ([]review.Finding, error) {
	// What cannot be rendered has not been reviewed, and must not look clean.
	after, err := c.build(c.env.Update.Strategy, c.draft)
	if err != nil {
		return nil, err
	}
	options := review.Options{Paths: []string{after.dir}, Deployed: true, Validate: c.services.Validate}
	if c.env.Update.Strategy == v1alpha1.UpdateHelm {
		chart := c.chartIn(after.dir)
		options.Values, options.Release, options.Namespace = chart.ValuesFiles, chart.Release, chart.Namespace
	}
	if options.PodSecurity, err = c.Site.PodSecurity(ctx); err != nil {
		return nil, err
	}
	live, err := c.layout.liveSources(ctx, c, sourced)
	if err != nil {
		return nil, err
	}
	if c.remotes.AllowsAny() {
		before, err := c.buildLive(live)
		if err != nil {
			return nil, err
		}
		if before.sources.HasCopies() || after.sources.HasCopies() {
			return c.findingsWithRemotes(ctx, live, before.sources, after.sources, options)
		}
	}
	return c.introduced(ctx, live, c.draft, options)
}

// introduced is [review.Introduced], which renders both sides, in one turn.
func (c *Change) introduced(ctx context.Context, before, after fs.FS, options review.Options) ([]review.Finding, error) {
	turn := c.share().Begin()
	defer turn.End()
	return review.Introduced(ctx, turn.Files(before), turn.Files(after), options)
}

// findingsWithRemotes reviews the remote sources with the rest, and names their
// files by address.
func (c *Change) findingsWithRemotes(ctx context.Context, live fs.FS, before, after *fetch.Workspace, options review.Options) ([]review.Finding, error) {
	// Copies lie where links lead, and cannot be seen through a link.
	dir, _, err := render.Resolve(after, options.Paths[0])
	if err != nil {
		return nil, err
	}
	options.Paths = []string{dir}
	var findings []review.Finding
	if c.env.Update.Strategy != v1alpha1.UpdateHelm {
		// A workspace's kustomizations name the copies, so only the repository shows how a base is pinned.
		if findings, err = c.introduced(ctx, live, c.draft, options); err != nil {
			return nil, err
		}
		findings = slices.DeleteFunc(findings, func(f review.Finding) bool { return f.Check != checks.UnpinnedRemote })
		// A base's whole repository is copied, and only what the overlay uses is shipped.
		options.Skip = func(name string, _ bool) bool { return before.IsCopy(name) || after.IsCopy(name) }
	}
	rendered, err := c.introduced(ctx, before, after, options)
	for _, f := range rendered {
		f.File = before.Origin(after.Origin(f.File))
		findings = append(findings, f)
	}
	return findings, err
}
