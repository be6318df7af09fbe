package change

import (
	"slices"
	"sync"

	"github.com/sluice-cd/sluice/internal/remote/git"
)

// renderings has the objects of an environment's latest readings. They are too large for
// [Readings], and go with the pass. It is safe for concurrent use.
type renderings struct {
	mu     sync.Mutex
	latest []rendering
}

type rendering struct {
	of      *reading
	objects Rendering
}

func (r *renderings) keep(of *reading, objects Rendering) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.latest = slices.Concat([]rendering{{of, objects}}, r.latest[:min(len(r.latest), readingsKept-1)])
}

// renderDraft is [Environment.Render], but takes the objects of a proof that has read the same files.
func (e *Environment) renderDraft(files *git.Draft) (Rendering, error) {
	e.renderings.mu.Lock()
	latest := e.renderings.latest
	e.renderings.mu.Unlock()
	for _, known := range latest {
		if holds, err := known.of.holdsFor(files); err != nil {
			return nil, err
		} else if holds {
			return known.objects, nil
		}
	}
	return e.Render(files)
}
