package sight

import (
	"context"
	"slices"

	"github.com/sluice-cd/sluice/internal/promotion/ledger"
)

// withUnwritten adds to sightings, the newest first, the last promotions whose commit has not changed the
// destination: the head at which one found nothing to write, or the end of a rebase. No log of the
// destination shows what came before them.
func (k Look) withUnwritten(ctx context.Context, record ledger.Record, branch string, sightings []ledger.Sighting) ([]ledger.Sighting, error) {
	if !slices.ContainsFunc(sightings, func(s ledger.Sighting) bool { return !record.Knows(s.Commit) }) {
		return sightings, nil
	}
	repo, err := k.Env.Repo(ctx)
	if err != nil {
		return nil, err
	}
	steps, unseen := int64(0), record.Turn
	if record.Seen != nil {
		unseen -= record.Seen.Turn
	}
	for e := range record.Backward() {
		if steps++; e.Found || steps > maxOwn {
			break
		}
		if len(e.Paths) > 0 && steps > unseen || slices.ContainsFunc(sightings, func(s ledger.Sighting) bool { return s.Commit == e.Commit }) {
			continue
		}
		if view, err := k.at(ctx, branch, e.Commit); err != nil {
			return nil, err
		} else if view == nil {
			continue
		}
		for i, s := range sightings {
			if before, err := repo.IsAncestor(ctx, s.Commit, e.Commit); err != nil {
				return nil, err
			} else if before {
				sightings = slices.Insert(sightings, i, ledger.Sighting{Commit: e.Commit})
				break
			}
		}
	}
	return sightings, nil
}
