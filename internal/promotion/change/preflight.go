package change

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/manifest/diff"
	"github.com/sluice-cd/sluice/internal/manifest/review"
	"github.com/sluice-cd/sluice/internal/promotion/convention"
	"github.com/sluice-cd/sluice/internal/promotion/halt"
	"github.com/sluice-cd/sluice/internal/remote/git"
)

const maxDiff = 24 << 10

// preflight renders the change, where anything will need that, and records its
// diff. A landed commit cannot be corrected, so one that later steps would find
// broken, or that the cluster would refuse, is not made. One that Sluice merely
// cannot render is.
func (c *Change) preflight(ctx context.Context, needs Needs) error {
	level, err := c.Site.PodSecurity(ctx)
	if err != nil {
		return err
	}
	required := level != "" || needs.Objects
	if !required && !needs.Diff {
		return nil
	}

	after, err := c.Render(c.draft)
	switch {
	case err == nil:
	case halt.Has[*git.Error](err) || required && !Unrenderable(err):
		return fileError(err)
	case level != "":
		return halt.Fail(ReasonCannotRender, fmt.Errorf("the change must be checked against the Pod Security level %s, and cannot be rendered: %w", level, err))
	default:
		c.Diff = ""
		return nil
	}
	if level != "" {
		if violations := review.PodSecurityViolations(after, level); len(violations) > 0 {
			return halt.Fail(ReasonPodSecurity, fmt.Errorf("cluster %s enforces the Pod Security level %s: %s", c.env.Placement, level, strings.Join(violations, "; ")))
		}
	}

	before, err := c.layout.liveObjects(ctx, c)
	if err != nil {
		return err
	}
	text, err := diff.Objects(before, after)
	c.Diff = condition.Clip(text, maxDiff)
	return err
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
	next, _ := c.Render(c.draft)
	sources := diff.NewSources(c.draft.Base(), c.draft, slices.Concat(live, next))
	for _, name := range c.draft.Changed() {
		before, errBefore := readIfPresent(c.draft.Base(), name)
		after, errAfter := readIfPresent(c.draft, name)
		err = errors.Join(err, errBefore, errAfter)
		preview.Files += sources.File(name, before, after)
	}
	return preview, err
}
