package promotion

import (
	"fmt"
	"iter"
	"slices"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion/artifact"
	"github.com/sluice-cd/sluice/internal/promotion/ledger"
)

// heldBack returns why a release may not enter an environment until someone insists: it
// was rolled back there or upstream, or it would undo what was found in Git.
func (s *Snapshot) heldBack(r *Release, env string) *Block {
	if s.Restores(r) != "" {
		return nil
	}
	held := func(why string) *Block {
		return waiting(ReasonHeldBack, fmt.Sprintf("%s %s; to promote it all the same: sluice promote %s --env %s --bundle %s -n %s",
			r.Bundle.Spec.Version(), why, s.Name.Name, env, r.Bundle.Name, s.Name.Namespace))
	}
	for at, hold := range s.holds() {
		// A tested set is several releases, and is held if one of them is.
		among := r.Bundle.Spec.Intent.StartAfter != "" && r.Artifacts().Covers(hold.Artifacts, artifact.Same)
		if (among || r.Artifacts().Equal(hold.Artifacts) || r.Carried(at).Equal(hold.Artifacts)) && !r.insistedSince(hold.At) && s.leadsTo(at, env) {
			return held(fmt.Sprintf("was rolled back in %s by %s", at, ledger.Name(hold.By)))
		}
	}
	record, newer := s.Record(env), func(a artifact.Artifact) bool { return s.releasedAfter(r, a) }
	if found := record.Undercut(leaving(r.Artifacts(), s.Overtaken(r, env)), r.Bundle.CreationTimestamp, newer); found != nil && !r.insistedSince(found.WrittenAt) {
		return held(fmt.Sprintf("would undo %s, which came after it in %s", found.Name+" ("+record.Version(found)+")", env))
	}
	return nil
}

// holds yields each hold with its environment. A rollback holds from the time that it is
// asked for, and for good once it has written.
func (s *Snapshot) holds() iter.Seq2[string, v1alpha1.Hold] {
	return func(yield func(string, v1alpha1.Hold) bool) {
		// Only these environments' records need bringing up to date.
		var holding []string
		for _, l := range s.Ledgers {
			if len(l.Record.Holds) == 0 {
				continue
			} else if heir := s.heirOf(l); heir != "" {
				holding = append(holding, heir)
				continue
			}
			for _, hold := range l.Record.Holds {
				if !yield(l.Spec.Environment, hold) {
					return
				}
			}
		}
		for _, rollback := range s.Releases {
			at := rollback.Bundle.Spec.Intent.TargetEnvironment
			if step := rollback.Steps[at]; rollback.Bundle.Spec.Provenance.RollbackOf == "" {
				continue
			} else if step.Written() || step.Phase().Finished() {
				holding = append(holding, at)
			} else if bad := s.Undone(rollback); bad != nil {
				if !yield(at, v1alpha1.Hold{Artifacts: bad.Artifacts, By: rollback.Bundle.Name, At: rollback.Bundle.CreationTimestamp}) {
					return
				}
			}
		}
		for _, env := range slices.Compact(slices.Sorted(slices.Values(holding))) {
			for _, hold := range s.Record(env).Holds {
				if !yield(env, hold) {
					return
				}
			}
		}
	}
}

// releasedAfter reports whether a release that is newer than r has had an artifact, anywhere.
func (s *Snapshot) releasedAfter(r *Release, a artifact.Artifact) bool {
	has := func(other *Release) bool {
		return other.Bundle.Spec.Provenance.RollbackOf == "" && other.Artifacts().Has(a, artifact.Same)
	}
	return slices.ContainsFunc(s.newerThan(r), has) || slices.ContainsFunc(s.Ledgers, func(l *v1alpha1.Ledger) bool {
		return ledger.Record(l.Record).Last(func(e *ledger.Entry) bool { return r.precedes(e) && ledger.Artifacts(e).Has(a, artifact.Same) }) != nil
	})
}

// leadsTo reports whether one environment is another, or comes before it. One that is
// gone may be any other under a new name.
func (s *Snapshot) leadsTo(from, to string) bool {
	upTo, block := s.route(v1alpha1.Intent{TargetEnvironment: to}, nil)
	return block == nil && (upTo.Has(from) || s.Pipeline.Environment(from) == nil)
}
