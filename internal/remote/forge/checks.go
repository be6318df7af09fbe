package forge

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/internal/remote/words"
)

func (c client) SetStatus(ctx context.Context, head Head, status Status) error {
	if err := checkCommit(head.Commit); err != nil {
		return err
	}
	if status.Context == "" || !slices.Contains([]State{Pending, Success, Failure}, status.State) {
		return Errorf(RequestRejected, "a commit status needs a context, and pending, success or failure as its state")
	}
	status.Description = cut(words.OneLine(status.Description), maxDescription)
	return explain(ctx, c.driver.SetStatus(ctx, head, status))
}

func (c client) Status(ctx context.Context, head Head, context string) (State, error) {
	if err := checkCommit(head.Commit); err != nil {
		return "", err
	}
	state, err := c.driver.Status(ctx, head, context)
	return state, explain(ctx, err)
}

func (c client) Heads(ctx context.Context, base string) ([]Head, error) {
	heads, err := c.driver.Heads(ctx, base)
	// One whose branch or fork has gone may have no commit.
	return slices.DeleteFunc(heads, func(h Head) bool { return !commitID.MatchString(h.Commit) }), explain(ctx, err)
}

func (c client) Tips(ctx context.Context, prefix string) (map[string]string, error) {
	tips, err := c.driver.Tips(ctx, prefix)
	maps.DeleteFunc(tips, func(branch, _ string) bool { return !strings.HasPrefix(branch, prefix) })
	return tips, explain(ctx, err)
}

func (c client) PassesForCI(ctx context.Context, base, context string) (bool, error) {
	counter, ok := c.driver.(Counter)
	if !ok {
		return false, nil
	}
	has, err := counter.HasCI(ctx, base, context)
	return has, explain(ctx, err)
}

// StateOf returns the State for one of a forge's own words. Any that is not among them has not passed.
func StateOf[Word comparable](word Word, words map[State]Word) State {
	for state, known := range words {
		if known == word {
			return state
		}
	}
	return Pending
}
