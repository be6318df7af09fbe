package step

import (
	"context"
	"fmt"

	"github.com/sluice-cd/sluice/internal/git"
	"github.com/sluice-cd/sluice/internal/manifest/image"
)

// gitPush hands the change to the branch's writer and waits for its push.
func gitPush(ctx context.Context, p *pass) (string, error) {
	used := imageRefs(p.Status.Images)
	p.change.MayHaveLanded = p.Resumed
	p.change.Check = p.Driver.Admit
	p.change.Edit = func(_ context.Context, draft *git.Draft) (err error) {
		used, err = p.redo(draft)
		return err
	}
	landing, err := p.repo.Land(ctx, p.change)
	if err != nil {
		return "", err
	}

	p.Status.Commit, p.Status.Branch, p.Status.Images = landing.Commit, p.change.Branch, imageStrings(used)
	if !landing.Changed {
		return fmt.Sprintf("no commit needed: %s at %s has this release", p.change.Branch, short(landing.Commit)), nil
	}
	return fmt.Sprintf("pushed %s to %s", short(landing.Commit), p.change.Branch), nil
}

// redo makes the pass's edits on another draft.
func (p *pass) redo(draft *git.Draft) ([]image.Ref, error) {
	var used []image.Ref
	for _, edit := range p.edits {
		images, err := edit(draft)
		if err != nil {
			return nil, err
		}
		used = append(used, images...)
	}
	return used, nil
}
