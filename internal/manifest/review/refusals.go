package review

import (
	"context"
	"io/fs"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/internal/manifest/review/checks"
	"github.com/sluice-cd/sluice/internal/manifest/review/world"
)

// Refusals returns what an API server would refuse in objects that were rendered from
// the first of the paths. It renders nothing and runs no other check, so it is cheap. Its
// findings have no place, and no comment or setting silences them: [Introduced] gives that.
func Refusals(ctx context.Context, fsys fs.FS, objects []*unstructured.Unstructured, o Options) ([]Finding, error) {
	r, err := newReviewer(fsys, o)
	if err != nil {
		return nil, err
	}
	w, err := world.Of(fsys, objects)
	if err != nil {
		return nil, err
	}
	found := newCollector()
	var refusing []*checks.Check
	for _, id := range checks.Refusals {
		refusing = append(refusing, checks.Find(id))
	}
	for pass := range r.passesOver(w, nil) {
		hits, err := pass.Run(ctx, refusing)
		if err != nil {
			return nil, err
		}
		for _, hit := range hits {
			hit.Place = world.Place{}
			found.add(hit)
		}
	}
	return found.sorted(), ctx.Err()
}
