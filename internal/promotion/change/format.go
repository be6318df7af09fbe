package change

import (
	"context"
	"errors"

	"github.com/sluice-cd/sluice/internal/manifest/format"
	"github.com/sluice-cd/sluice/internal/manifest/source"
	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
	"github.com/sluice-cd/sluice/internal/remote/git"
)

// Format formats the manifests that earlier edits changed, by the
// repository's own settings.
func (c *Change) Format(ctx context.Context) (formatted []string, err error) {
	err = c.add(ctx, func(_ context.Context, draft *git.Draft) error {
		formatted = nil
		for _, name := range draft.Changed() {
			done, err := formatFile(draft, name)
			if err != nil {
				return fileError(err)
			}
			if done {
				formatted = append(formatted, name)
			}
		}
		return nil
	})
	return formatted, err
}

func formatFile(draft *git.Draft, name string) (bool, error) {
	if !source.IsYAML(name) && !source.IsKustomization(name) {
		return false, nil
	}
	text, err := readIfPresent(draft, name)
	if err != nil || text == nil {
		return false, err
	}
	options, err := format.OptionsFor(draft, name)
	if err != nil {
		return false, err
	}
	text, err = format.Source(text, options)
	// A release does not stop at a file that the cluster would take.
	if syntax, ok := errors.AsType[*yamldoc.Error](err); ok && syntax.Tolerated || errors.Is(err, format.ErrNotManifest) || errors.Is(err, format.ErrLeftAlone) {
		return false, nil
	} else if err != nil {
		return false, &source.Error{Path: name, Err: err}
	}
	return true, draft.WriteFile(name, text)
}
