package ops

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/access"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/artifact"
	"github.com/sluice-cd/sluice/internal/promotion/ledger"
	"github.com/sluice-cd/sluice/internal/promotion/store"
)

// Deployed is what one Pipeline has in an environment.
type Deployed struct {
	Namespace string `json:"namespace"`
	Pipeline  string `json:"pipeline"`
	Paused    bool   `json:"paused"`
	Environment
	// Upstream are the environments that it waits for directly.
	Upstream []string `json:"upstream"`
	// Behind is set where one of those has releases that have not come here.
	Behind *Lag `json:"behind,omitempty"`
	// Notices are those about this environment, most urgent first.
	Notices []Notice `json:"notices"`
}

// Lag is how far an environment is behind one before it.
type Lag struct {
	// Environment is the one before, and Version the newest that it has and this one lacks.
	Environment string `json:"environment"`
	Version     string `json:"version"`
	Releases    int    `json:"releases"`
	// Since is when the oldest of them went live there.
	Since time.Time `json:"since"`
}

// Across lists the Pipelines of a namespace, or of all, that have an environment of
// this name. Those that have been behind the longest come first.
func (s *Service) Across(ctx context.Context, namespace, env string) (access.List[Deployed], error) {
	standings, err := s.Overview(ctx, namespace)
	if err != nil {
		return access.List[Deployed]{}, err
	}
	ledgers, err := s.ledgers(ctx, namespace)
	if err != nil {
		return access.List[Deployed]{}, err
	}
	var views []Deployed
	for _, standing := range standings {
		here := standing.environment(env)
		if here == nil {
			continue
		}
		view := Deployed{
			Namespace: standing.Namespace, Pipeline: standing.Name, Paused: standing.Paused, Environment: *here, Upstream: []string{},
			Notices: slices.DeleteFunc(standing.Notices, func(n Notice) bool { return n.Environment != env && n.Bundle != "" }),
		}
		if route, err := promotion.NewRoute(standing.object.Spec.Environments); err == nil {
			view.Upstream = append(view.Upstream, route.Upstream[env]...)
		}
		name := client.ObjectKeyFromObject(standing.object)
		view.Behind = lagOf(&promotion.Snapshot{Name: name, Pipeline: standing.object, Ledgers: ledgers[name]}, env, view.Upstream)
		views = append(views, view)
	}
	now := s.clock.Now()
	age := func(d Deployed) time.Duration {
		if d.Behind == nil {
			return -1
		}
		return max(0, now.Sub(d.Behind.Since))
	}
	slices.SortStableFunc(views, func(a, b Deployed) int { return cmp.Compare(age(b), age(a)) })
	return access.ListOf(views), nil
}

// lagOf returns the longest of an environment's lags, or nil.
func lagOf(snapshot *promotion.Snapshot, env string, upstream []string) (longest *Lag) {
	here := snapshot.Record(env)
	for _, name := range upstream {
		before := snapshot.Record(name)
		if lacking := here.Lacks(before); len(lacking) > 0 {
			oldest := lacking[len(lacking)-1]
			lag := &Lag{name, promotion.EntryStatus(before, lacking[0]).Version, len(lacking), cmp.Or(oldest.CompletedAt, &oldest.WrittenAt).UTC()}
			if longest == nil || lag.Since.Before(longest.Since) {
				longest = lag
			}
		}
	}
	return longest
}

// Change is one entry of a Ledger: something that was written to an environment, or found there.
type Change struct {
	// At is when the commit reached the branch or, for what was found, the commit's own time.
	At          time.Time `json:"at"`
	Namespace   string    `json:"namespace"`
	Pipeline    string    `json:"pipeline"`
	Environment string    `json:"environment"`
	// Release has no version for a commit that changed no released image.
	Release
	// From is the version that was there before.
	From string `json:"from,omitempty"`
	// By created the Bundle, or is the author of the commit that was found.
	By        string                    `json:"by,omitempty"`
	Rollback  *Rollback                 `json:"rollback,omitempty"`
	Decisions []v1alpha1.LedgerDecision `json:"decisions"`
}

// Changes lists all that changed in the environments of this name, oldest first, as far back
// as their Ledgers reach. Those outlast their Pipelines. A request that wrote nothing is no change.
func (s *Service) Changes(ctx context.Context, namespace, env string) (access.List[Change], error) {
	ledgers, err := s.ledgers(ctx, namespace)
	var changes []Change
	for _, all := range ledgers {
		for _, l := range all {
			for i := 0; l.Spec.Environment == env && i < len(l.Record.Entries); i++ {
				changes = append(changes, newChange(l, &l.Record.Entries[i]))
			}
		}
	}
	slices.SortStableFunc(changes, func(a, b Change) int {
		return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Pipeline, b.Pipeline))
	})
	return access.ListOf(changes), err
}

func newChange(l *v1alpha1.Ledger, e *ledger.Entry) Change {
	record := ledger.Record(l.Record)
	change := Change{
		At: cmp.Or(e.LandedAt, &e.WrittenAt).UTC(), Namespace: l.Namespace, Pipeline: l.Spec.Pipeline, Environment: l.Spec.Environment,
		Release: Release{Found: true, Progress: newProgress(promotion.EntryProgress(e))}, By: e.By, Rollback: entryRollback(e), Decisions: []v1alpha1.LedgerDecision{},
	}
	if len(e.Artifacts) > 0 {
		change.Release = *newRelease(promotion.EntryStatus(record, e))
		change.From = replacedBy(record, e)
	}
	change.RolledBack = e.RolledBack
	for _, d := range e.Decisions {
		if d.Kind != v1alpha1.DecisionRolledBack {
			change.Decisions = append(change.Decisions, d)
		}
	}
	return change
}

// replacedBy returns the earlier version of the artifact by which an entry is known, or "".
func replacedBy(record ledger.Record, e *ledger.Entry) string {
	before, own := record.Before(e), ledger.Artifacts(e).Where(artifact.Versioned)
	if head := before.Head(); e.Found && head != nil {
		return record.Version(head)
	}
	shown := own.Where(func(a artifact.Artifact) bool { return artifact.Short(a) == own.Spec().Version() })
	if was := before.State().Among(shown[:min(1, len(shown))], artifact.SameSlot); len(was) > 0 {
		return artifact.Short(was[0])
	}
	return ""
}

// entryRollback returns nil unless the entry is a rollback's.
func entryRollback(e *ledger.Entry) *Rollback {
	if e.Restores == "" {
		return nil
	}
	rollback := &Rollback{Undoes: e.Provenance.RollbackOf, By: e.By}
	if i := slices.IndexFunc(e.Decisions, func(d v1alpha1.LedgerDecision) bool { return d.Kind == v1alpha1.DecisionRolledBack }); i >= 0 {
		rollback.Reason = e.Decisions[i].Reason
	}
	return rollback
}

// ledgers reads the Ledgers of a namespace, or of all, by their Pipelines.
func (s *Service) ledgers(ctx context.Context, namespace string) (map[types.NamespacedName][]*v1alpha1.Ledger, error) {
	var list v1alpha1.LedgerList
	if err := s.client.List(ctx, &list, client.InNamespace(namespace)); err != nil {
		return nil, fmt.Errorf("listing Ledgers: %w", err)
	}
	if err := store.Unpack(&list); err != nil {
		return nil, err
	}
	ledgers := map[types.NamespacedName][]*v1alpha1.Ledger{}
	for i := range list.Items {
		name := types.NamespacedName{Namespace: list.Items[i].Namespace, Name: list.Items[i].Spec.Pipeline}
		ledgers[name] = append(ledgers[name], &list.Items[i])
	}
	return ledgers, nil
}
