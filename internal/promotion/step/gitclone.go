package step

import (
	"context"
	"strings"
	"time"

	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/convention"
)

// trustCacheFor is how old a view of the branch may be. A stale one does no harm,
// since the writer makes the edits again on the true head and a failure is
// checked against a fresh one; so this only spares a fetch between environments.
const trustCacheFor = time.Minute

// gitClone brings the shared cache up to date, compares the Ledger with it, and opens a
// draft on the branch.
func gitClone(ctx context.Context, b *builder) (string, error) {
	maxAge := trustCacheFor
	if b.fresh || b.objectsReader() != "" || b.steps.has(promotion.StepReview) || b.history.cameBefore() || b.parts().Any() {
		maxAge = 0
	}
	branch, err := b.change.Open(ctx, maxAge)
	if err != nil {
		return "", err
	}
	if err := b.history.compare(ctx, b.change.Environment, branch); err != nil {
		return "", err
	}
	b.change.Release = b.history.change()

	var caughtUp []string
	for _, live := range b.history.unsourced() {
		if kept, err := b.change.CatchUp(ctx, live, b.editorsOf(live.Bundle)); err != nil {
			return "", err
		} else if kept {
			caughtUp = append(caughtUp, live.Bundle.Name)
		}
	}
	message := "opened branch " + branch
	if commit := b.change.SharedCommit(); commit != "" {
		message += ", with the shared files of commit " + convention.Short(commit)
	}
	if len(caughtUp) > 0 {
		message += ", and added the edits that it lacks of the live Bundles " + strings.Join(caughtUp, ", ")
	}
	return message, nil
}
