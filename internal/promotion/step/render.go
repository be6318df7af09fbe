package step

import (
	"context"
	"fmt"
	"io/fs"
	"path"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion/hook/protocol"
)

// renderFiles configures kustomize-build and helm-template.
func renderFiles(strategy v1alpha1.UpdateStrategy) func(*step) error {
	return func(s *step) error {
		outputPath, err := outputPathIn(s.spec)
		s.build = func(ctx context.Context, b *builder) (string, error) {
			strategy := strategy
			if env := &b.change.Plan.Environment; len(env.Steps) == 0 {
				strategy = env.Update.Strategy
			}
			count, dir, err := b.change.RenderFiles(ctx, s.name, strategy, outputPath)
			return fmt.Sprintf("rendered %d objects into %s", count, dir), err
		}
		return err
	}
}

// outputPathIn reads the one input of a step that renders. It may be empty.
func outputPathIn(step v1alpha1.Step) (string, error) {
	inputs, err := protocol.Inputs(step)
	if err != nil {
		return "", err
	}
	var with struct {
		OutputPath string `json:"outputPath"`
	}
	if err := protocol.Decode(inputs, &with); err != nil {
		return "", fmt.Errorf("with: %s takes only outputPath, a string: %w", step.Uses, err)
	}
	if !fs.ValidPath(path.Clean(with.OutputPath)) {
		return "", fmt.Errorf("with.outputPath %q must be inside the repository", with.OutputPath)
	}
	return with.OutputPath, nil
}
