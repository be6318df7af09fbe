package ops

import (
	"cmp"
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/ledger"
)

// Board is all that there is to draw of one Pipeline, from one reading.
type Board struct {
	Explanation
	// Stops come each after those that it waits for.
	Stops []Stop `json:"stops"`
	// Bundles run from the newest to the oldest.
	Bundles []Bundle `json:"bundles"`
	Notices []Notice `json:"notices"`
}

// Stop is an environment with its place in the graph and its record.
type Stop struct {
	Environment
	// Upstream are the environments that it waits for directly.
	Upstream []string `json:"upstream"`
	// Shown is the release that was asked about, if it comes here. Where none was
	// asked about, it is the incoming release, or else the latest.
	Shown *Release `json:"shown,omitempty"`
	// Gates have the answers that they give to the shown release.
	Gates []GateCheck `json:"gates"`
	// RollbackTo is the release that a rollback would restore.
	RollbackTo *Release `json:"rollbackTo,omitempty"`
	// ForwardTo is the newest good release, where a rollback has gone back from it.
	ForwardTo *Arrival `json:"forwardTo,omitempty"`
	// Drops are the rollbacks that wait here, and would give way to the release that was asked about.
	Drops []Release `json:"drops,omitempty"`
	// Promotable is the release that comes here only if someone promotes it.
	Promotable *Release `json:"promotable,omitempty"`
	// Ahead is true if something that is verified here has yet to reach the next environments.
	Ahead bool `json:"ahead,omitempty"`
	// Arrivals are the releases that got a verdict here, oldest first.
	Arrivals []Arrival `json:"arrivals"`
}

// Arrival is one release that was written to an environment and got its verdict.
type Arrival struct {
	Release
	// Entry is its name in the Ledger: the Bundle's, unless it was found in Git.
	Entry string `json:"entry"`
	// BuiltAt is the Bundle's provenance.timestamp, or else when it was created.
	BuiltAt time.Time `json:"builtAt"`
	// Rollback is true if it restored an earlier release, and Undone if it was rolled back.
	Rollback bool `json:"rollback,omitempty"`
	Undone   bool `json:"undone,omitempty"`
}

// Board returns a Pipeline's graph with the place of one Bundle in it or, if
// bundle is empty, with what is newest in each environment.
func (s *Service) Board(ctx context.Context, name types.NamespacedName, bundle string) (Board, error) {
	snapshot, err := s.load(ctx, name)
	if err != nil {
		return Board{}, err
	}
	at := target{Snapshot: snapshot, now: s.clock.Now()}
	if bundle != "" {
		if at.release, err = namedRelease(snapshot, bundle); err != nil {
			return Board{}, err
		}
	}
	board := Board{Explanation: explain(snapshot, "", at.now), Stops: []Stop{}, Bundles: []Bundle{}}
	for _, r := range slices.Backward(snapshot.Releases) {
		board.Bundles = append(board.Bundles, confirmedBundle(snapshot, r, at.now))
	}

	standing := standingOf(snapshot, at.now)
	environments := standing.Environments
	board.Notices = standing.Notices
	route, err := promotion.NewRoute(snapshot.Pipeline.Spec.Environments)
	if err == nil {
		slices.SortFunc(environments, func(a, b Environment) int {
			return slices.Index(route.Order, a.Name) - slices.Index(route.Order, b.Name)
		})
	} else {
		// The Explanation names the fault. The environments are still worth seeing.
		route = &promotion.Route{}
	}
	for _, env := range environments {
		at.env = env.Name
		stop := at.stop(env)
		stop.Upstream = append([]string{}, route.Upstream[env.Name]...)
		stop.Ahead = snapshot.Ahead(route, env.Name)
		board.Stops = append(board.Stops, stop)
	}
	return board, nil
}

// stop shows the target's release if it has one.
func (t target) stop(env Environment) Stop {
	record := t.Record(t.env)
	stop := Stop{Environment: env, Shown: t.shown(t.release), Gates: []GateCheck{}, Arrivals: arrivalsAt(record)}
	if to := record.Target(ledger.ByPerson); to != nil {
		stop.RollbackTo = newRelease(promotion.EntryStatus(record, to))
	}
	if head := record.Head(); head != nil && head.Restores != "" {
		newest := record.Last(func(e *ledger.Entry) bool { return ledger.Restorable(e) && e.Restores == "" })
		if newest != nil && newest != record.Target(ledger.ByPerson) {
			if _, err := planRollback(t.Snapshot, t.env, record, newest.Name); err == nil {
				stop.ForwardTo = new(arrivalOf(record, newest))
			}
		}
	}
	next := t
	if next.release = t.nextInLine(); next.release != nil && next.mayPromote() == nil {
		stop.Promotable = new(releaseOf(next.release, pending(Cause{})))
	}

	asked := t.release != nil
	if asked {
		stop.Drops = t.drops()
	} else {
		stop.Shown = cmp.Or(env.Incoming, env.Latest())
	}
	if stop.Shown != nil && t.Release(stop.Shown.Bundle) != nil && promotion.Reached(v1alpha1.Progress{Reason: stop.Shown.Reason}) {
		t.release = t.Release(stop.Shown.Bundle)
		if stop.Gates = t.gates(); asked || env.Incoming != nil {
			return stop
		}
	}
	// These stand in front of whichever release comes next.
	for _, g := range t.GatesAt(t.env) {
		if !slices.ContainsFunc(stop.Gates, func(met GateCheck) bool { return met.Namespace == g.Namespace && met.Name == g.Name }) {
			stop.Gates = append(stop.Gates, unanswered(g.Namespace, g.Name, g.Spec.GateRule))
		}
	}
	return stop
}

// shown returns a release's progress here, or nil if it has none.
func (t target) shown(r *promotion.Release) *Release {
	if t.release = r; r != nil {
		if progress, ok := t.progress(); ok {
			return new(releaseOf(r, t.inHindsight(newProgress(progress))))
		}
	}
	return nil
}

func (t target) drops() (rollbacks []Release) {
	for _, r := range t.Drops(t.release, t.env) {
		if shown := t.shown(r); shown != nil {
			rollbacks = append(rollbacks, *shown)
		}
	}
	return rollbacks
}

func arrivalsAt(record ledger.Record) []Arrival {
	arrivals := []Arrival{}
	for i := range record.Entries {
		if e := &record.Entries[i]; e.CompletedAt != nil && e.Phase != v1alpha1.StepSuperseded {
			arrivals = append(arrivals, arrivalOf(record, e))
		}
	}
	return arrivals
}

func arrivalOf(record ledger.Record, e *ledger.Entry) Arrival {
	return Arrival{
		Release: *newRelease(promotion.EntryStatus(record, e)), Entry: e.Name,
		BuiltAt: cmp.Or(e.Provenance.Timestamp, e.CreatedAt, &e.WrittenAt).UTC(), Rollback: e.Restores != "", Undone: e.RolledBack,
	}
}
