package store

import (
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/lru"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/promotion"
)

// idleUnpacked is how many Pipelines keep their Ledgers unpacked although no release is moving.
const idleUnpacked = 32

// unpacked keeps the Ledgers whole that are about to be read again: those of the Pipelines
// in which a release is moving, and of the last few others. Both hold an [unpacking] by name.
type unpacked struct {
	moving sync.Map
	idle   *lru.Cache
}

// unpacking is a Pipeline's Ledgers as the cache has them, and whole in the same order.
type unpacking struct {
	cached, whole []*v1alpha1.Ledger
}

// unpack makes a snapshot's Ledgers whole.
func (u *unpacked) unpack(s *promotion.Snapshot) (err error) {
	last, next := u.last(s.Name), unpacking{s.Ledgers, make([]*v1alpha1.Ledger, len(s.Ledgers))}
	for i, l := range next.cached {
		if at := slices.Index(last.cached, l); at >= 0 {
			next.whole[i] = last.whole[at]
		} else if next.whole[i], err = l.Unpacked(); err != nil {
			return err
		}
	}
	if s.Ledgers = slices.Clone(next.whole); slices.ContainsFunc(s.Releases, moves) {
		u.moving.Store(s.Name, next)
	} else {
		u.moving.Delete(s.Name)
		u.idle.Add(s.Name, next)
	}
	return nil
}

func (u *unpacked) last(pipeline types.NamespacedName) unpacking {
	known, ok := u.moving.Load(pipeline)
	if !ok {
		known, _ = u.idle.Get(pipeline)
	}
	last, _ := known.(unpacking)
	return last
}

func moves(r *promotion.Release) bool { return condition.Of(r.Bundle).State == condition.Working }
