package discover

import (
	"path"
	"slices"

	"github.com/sluice-cd/sluice/internal/manifest/gitops"
	"github.com/sluice-cd/sluice/internal/promotion/onboard/engine"
	"github.com/sluice-cd/sluice/internal/promotion/onboard/stage"
)

// withoutRepeats settles which of two overlays of one stage counts where one includes
// the other. A base gives way to its clusters, and a list of applications to those.
// The one that stays remembers the other.
func withoutRepeats(all []*deployment) []*deployment {
	dropped := map[*deployment]bool{}
	drop := func(d, kept *deployment) { dropped[d], kept.standsFor = true, append(kept.standsFor, d.dir) }
	for _, outer := range all {
		rest := outer.uses
		var listed []*deployment
		for _, inner := range keep(all, func(inner *deployment) bool { return outer.name == inner.name && outer.includes(inner) }) {
			deployed := slices.ContainsFunc(inner.syncs, func(sync *engine.Sync) bool { return sync.Dir == inner.dir })
			beside := inner.isBase() && gitops.Within(path.Dir(inner.dir), outer.dir)
			switch same := outer.place.Is(inner.place); {
			case !same && !beside && inner.place.Evidence != stage.Sibling:
			case !same || beside || inner.place.Above == outer.place.Above && len(stage.Rest(inner.place.Tail)) == 0:
				if !deployed && !inner.standsAlone() {
					drop(inner, outer)
				}
			case every(inner.uses, func(u use) bool { return slices.Contains(outer.uses, u) }):
				rest, listed = keep(rest, func(u use) bool { return !slices.Contains(inner.uses, u) }), append(listed, inner)
			case !deployed:
				// The outer one sets other versions, so a release written to the inner one would not run.
				drop(inner, outer)
			}
		}
		if len(rest) > 0 {
			outer.uses = rest
			continue
		}
		for _, inner := range listed {
			drop(outer, inner)
		}
	}
	return keep(all, func(d *deployment) bool { return !dropped[d] })
}

func (d *deployment) includes(other *deployment) bool {
	return d.overlay != nil && other.overlay != nil && d.dir != other.dir && slices.Contains(d.overlay.Reads, other.overlay.File)
}

func (d *deployment) isBase() bool { return stage.IsShared(path.Base(d.dir)) }

// standsAlone reports whether an overlay is an environment though another builds on it:
// it has just a stage's name, or gives a version to an image from outside its folder.
func (d *deployment) standsAlone() bool {
	builds := slices.ContainsFunc(d.overlay.Reads, func(file string) bool { return !gitops.Within(d.dir, file) })
	return stage.Exactly(path.Base(d.dir)) != stage.Unknown ||
		builds && !d.isBase() && slices.ContainsFunc(d.uses, func(u use) bool { return d.setsVersion(u.Repository) })
}
