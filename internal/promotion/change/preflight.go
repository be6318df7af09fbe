package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/manifest/diff"
	"github.com/sluice-cd/sluice/internal/manifest/review"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/convention"
	"github.com/sluice-cd/sluice/internal/promotion/halt"
	"github.com/sluice-cd/sluice/internal/remote/git"
)

const maxDiff = 24 << 10

// preflight renders the change, and records its diff where anything will need that.
// A landed commit cannot be corrected, so one that later steps would find
// broken, or that the cluster would refuse, is not made. One that Sluice merely
// cannot render is, unless a later step needs its objects.
func (c *Change) preflight(ctx context.Context, needs Needs) error {
	level, err := c.Site.PodSecurity(ctx)
	if err != nil {
		return err
	}
	required := level != "" || needs.Objects != ""
	shown := required || needs.Diff

	after, err := c.renderDraft(c.draft)
	switch holder := c.layout.holder(c.draft); {
	case err == nil && holder != "" && needs.Objects == promotion.StepHealthCheck:
		return c.CannotRender(needs.Objects, holdsObjects(holder))
	case err == nil:
	case shown && halt.Has[*git.Error](err) || required && !Unrenderable(err):
		return fileError(err)
	case level != "":
		return halt.Fail(ReasonCannotRender, fmt.Errorf("the change must be checked against the Pod Security level %s, and cannot be rendered: %w", level, err))
	case needs.Objects != "" && c.output == nil: // Later steps read rendered files as they are.
		return c.CannotRender(needs.Objects, err)
	default:
		c.Diff = ""
		return nil
	}
	if level != "" {
		if violations := review.PodSecurityViolations(after, level); len(violations) > 0 {
			return halt.Fail(ReasonPodSecurity, fmt.Errorf("cluster %s enforces the Pod Security level %s: %s", c.env.Placement, level, strings.Join(violations, "; ")))
		}
	}
	if err := c.checkAccepted(ctx, after, needs.Sourced); err != nil || !shown {
		return err
	}

	before, err := c.layout.liveObjects(ctx, c)
	if err != nil {
		return err
	}
	text, err := diff.Objects(before, after)
	c.Diff = condition.Clip(text, maxDiff)
	return err
}

// checkAccepted stops a change that brings something which an API server would refuse.
// Most bring nothing of the kind, so the review that finds the line, and knows what was
// there before and what is silenced, runs only if the objects have such a fault at all.
func (c *Change) checkAccepted(ctx context.Context, objects Rendering, sourced []Sourced) error {
	refusals, err := review.Refusals(ctx, c.draft, objects, review.Options{Paths: []string{c.env.Dir()}, Validate: c.services.Validate})
	var findings []review.Finding
	if len(refusals) > 0 {
		findings, err = c.newFindings(ctx, sourced)
	}
	// Trouble with the review itself, such as bad settings, is for review.failOn to report.
	if halt.Has[*git.Error](err) || halt.Is(err) || ctx.Err() != nil {
		return cmp.Or(err, ctx.Err())
	}
	var causes []string
	for _, f := range findings {
		same := func(r review.Finding) bool { return r.Check == f.Check && r.Field == f.Field }
		if f.Severity.AtLeast(review.P1) && slices.ContainsFunc(refusals, same) {
			causes = append(causes, fmt.Sprintf("%s:%d: %s [%s]", f.File, f.Line, condition.Clip(f.Message, maxFindingMessage), f.Check))
		}
	}
	if len(causes) == 0 {
		return nil
	}
	return halt.Fail(ReasonInvalidManifest, fmt.Errorf("the API server would refuse the change: %s", strings.Join(causes[:min(len(causes), maxFindings)], "; ")))
}

// Preview is what a promotion would write.
type Preview struct {
	// Files is a unified diff of the repository's files, without what goes into Secrets.
	Files string
	// Rendered is a diff of the rendered objects, without Secrets' values. It is
	// empty where the environment cannot be rendered.
	Rendered string
	Findings []v1alpha1.Finding
	Proof    *v1alpha1.EditProof
	Wording  convention.Wording
	// SharedCommit is that of the shared files, with the branch layout.
	SharedCommit string
	Summary      *v1alpha1.Change
}

// Preview returns the change as far as it has been built.
func (c *Change) Preview() (preview Preview, err error) {
	preview = Preview{Rendered: c.Diff, Findings: c.Findings, Proof: c.effect.Proof(), Wording: c.Wording(), SharedCommit: c.shared.Commit, Summary: c.Summary}
	if c.draft == nil {
		return preview, nil
	}
	// What cannot be rendered makes no Secret, and a failure has been reported by its step.
	live, _ := c.Render(c.draft.Base())
	next, _ := c.renderDraft(c.draft)
	sources := diff.NewSources(c.draft.Base(), c.draft, slices.Concat(live, next))
	for _, name := range c.draft.Changed() {
		before, errBefore := readIfPresent(c.draft.Base(), name)
		after, errAfter := readIfPresent(c.draft, name)
		err = errors.Join(err, errBefore, errAfter)
		preview.Files += sources.File(name, before, after)
	}
	return preview, err
}
