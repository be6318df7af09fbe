package change

import (
	"encoding/json"
	"slices"
	"sync/atomic"

	"k8s.io/utils/lru"

	"github.com/sluice-cd/sluice/internal/manifest/proof"
	"github.com/sluice-cd/sluice/internal/remote/git"
)

const (
	environmentsKept = 1 << 14
	// readingsKept is enough for an environment before and after an edit that waits for
	// its merge, and for one more.
	readingsKept = 3
)

// Readings remembers what environments render to, for as long as the files that a rendering
// has read stay the same. So a promotion renders once, after its edit: the state before
// is known from the last one. It is safe for concurrent use.
type Readings struct {
	// byEnvironment has a list for each, the latest first. A list is never changed.
	byEnvironment *lru.Cache
	passes        atomic.Uint64
}

// NewReadings returns an empty cache.
func NewReadings() *Readings { return &Readings{byEnvironment: lru.New(environmentsKept)} }

// reading is one rendering, and what it depends on.
type reading struct {
	*proof.Reading
	answers []answer
	// links are those by which it has reached its files.
	links []string
	// onlyFor is the pass that made it, if it depends on more than those: on a remote source or a cluster.
	onlyFor uint64
	// outage is why a source was not fetched that may well be fetched later.
	outage error
}

// answer is what a path held.
type answer struct {
	name        string
	fingerprint uint64
}

// holdsFor reports whether the files would give the rendering all the same answers.
func (r *reading) holdsFor(files *git.Draft) (bool, error) {
	for _, a := range r.answers {
		if now, err := files.Fingerprint(a.name); err != nil || now != a.fingerprint {
			return false, err
		}
	}
	return true, nil
}

// key has all but the files that decides a rendering. The namespace keeps tenants apart.
func (v view) key() string {
	key, _ := json.Marshal([]any{ // These types always can be.
		v.Pipeline.Namespace, v.Pipeline.Name, v.Pipeline.Spec.RemoteSources, v.Plan.Git.URL, v.Plan.Git.Branch,
		v.env.Name, v.env.Dir(), v.env.Update, v.env.Apply != nil, v.Site.Namespace(), v.strategy,
	})
	return string(key)
}

func (r *Readings) of(key string) []*reading {
	kept, _ := r.byEnvironment.Get(key)
	list, _ := kept.([]*reading)
	return list
}

// keep puts a reading first. Of two that are kept at the same moment one may be lost.
func (r *Readings) keep(key string, latest *reading) {
	list := r.of(key)
	if len(list) > 0 && list[0] == latest {
		return
	}
	list = slices.DeleteFunc(slices.Clone(list), func(other *reading) bool { return other == latest })
	r.byEnvironment.Add(key, append([]*reading{latest}, list[:min(len(list), readingsKept-1)]...))
}
