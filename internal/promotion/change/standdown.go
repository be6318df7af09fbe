package change

import (
	"cmp"
	"context"
	"fmt"

	"github.com/sluice-cd/sluice/internal/kube/health"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/convention"
	"github.com/sluice-cd/sluice/internal/promotion/halt"
	"github.com/sluice-cd/sluice/internal/remote/git"
)

// spareOthersWork makes an automatic rollback end, and write nothing, if it would
// replace a value that someone has changed since the failed release landed. That is
// checked on the very commit that the change is built on.
func (c *Change) spareOthersWork(ctx context.Context, failed Failure) error {
	written, err := c.repo.At(ctx, c.commit.Branch, failed.Commit)
	if err != nil {
		return err
	}
	if c.commit.Branch != c.draft.Base().Branch && failed.SourceCommit != "" {
		sources, err := c.repo.At(ctx, c.draft.Base().Branch, failed.SourceCommit)
		if err != nil {
			return err
		}
		if err := replacesOnly(c.draft, sources); err != nil {
			return err
		}
	}
	edit := c.commit.Edit
	c.commit.Edit = func(ctx context.Context, draft *git.Draft) error {
		if err := edit(ctx, draft); err != nil {
			return err
		}
		return replacesOnly(draft, written)
	}
	return nil
}

// replacesOnly fails unless each value that a draft replaces is the one in written.
func replacesOnly(draft *git.Draft, written *git.View) error {
	for _, name := range draft.Changed() {
		present, errPresent := fieldsIn(draft.Base(), name)
		next, errNext := fieldsIn(draft, name)
		known, errKnown := fieldsIn(written, name)
		if err := cmp.Or(errPresent, errNext, errKnown); err != nil {
			return err
		}
		if health.Diff(present, next).Overwrites(present, known) {
			return halt.Fail(promotion.ReasonOverwritten, fmt.Errorf("standing down: since the failed release landed as %s, someone has changed in %s what this rollback would replace; sluice rollback replaces it all the same",
				convention.Short(written.Commit), name))
		}
	}
	return nil
}
