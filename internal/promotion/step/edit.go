package step

import (
	"context"
	"fmt"
	"strings"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/change"
)

func configMerge(ctx context.Context, b *builder) (string, error) {
	shared, err := b.change.CarrySharedConfig(ctx)
	if err != nil {
		return "", err
	}
	effect, changed, err := b.change.Edit(ctx, change.MergeConfig)
	notes := effect.Notes
	if len(shared) > 0 {
		notes = append([]string{"its change to " + strings.Join(shared, ", ") + " comes with the shared files"}, notes...)
	}
	say := func(message string) string { return strings.Join(append([]string{message}, notes...), "; ") }
	if len(changed) == 0 {
		return say("no configuration to change"), err
	}
	// The configuration may bring further uses of images that earlier steps have set.
	for _, editor := range b.steps[:b.steps.index(promotion.StepConfigMerge)].editors() {
		if _, _, err := b.change.Edit(ctx, editor); err != nil {
			return "", err
		}
	}
	return say("merged into " + strings.Join(changed, ", ")), nil
}

// setImage returns the row of the step that sets charts and images by a strategy.
func setImage(name string, strategy v1alpha1.UpdateStrategy) row {
	editor := change.SetImages(strategy)
	return row{name: name, stage: editing, editor: editor, build: func(ctx context.Context, b *builder) (string, error) {
		if len(b.change.Images)+len(b.change.Charts) == 0 {
			return "the release has no images to set", nil
		}
		effect, changed, err := b.change.Edit(ctx, editor)
		versions := strings.Join(effect.Versions(), ", ")
		message := fmt.Sprintf("set %s in %s", versions, strings.Join(changed, ", "))
		if len(changed) == 0 {
			message = "already at " + versions
		}
		if caveat := change.Caveat(effect.Proof()); caveat != "" {
			message += "; " + caveat
		}
		return message, err
	}}
}

func formatChange(ctx context.Context, b *builder) (string, error) {
	formatted, err := b.change.Format(ctx)
	if len(formatted) == 0 {
		return "no manifest to format", err
	}
	return "formatted " + strings.Join(formatted, ", "), err
}
