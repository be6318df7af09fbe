package ops

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/access"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/artifact"
	"github.com/sluice-cd/sluice/internal/promotion/ledger"
)

// RollbackRequest asks for an environment to go back to an earlier release.
type RollbackRequest struct {
	Pipeline    types.NamespacedName
	Environment string
	// To names an entry of the environment's Ledger, or its version. It may be empty,
	// for the last good one that differs from what is there.
	To string
	// Undoes, if set, names the entry that the caller saw last, and which must still be.
	Undoes string
	// Reason is kept for the record.
	Reason string
}

// Rollback creates the Bundle that takes an environment back. Gates and reviews
// apply to it as they do to any other.
func (s *Service) Rollback(ctx context.Context, request RollbackRequest) (Bundle, error) {
	if err := checkReason(request.Reason); err != nil {
		return Bundle{}, err
	}
	snapshot, err := s.loadEnvironment(ctx, request.Pipeline, request.Environment)
	if err != nil {
		return Bundle{}, err
	}
	record := snapshot.Record(request.Environment)
	bundle, err := planRollback(snapshot, request.Environment, record, request.To)
	if err != nil {
		return Bundle{}, err
	}
	if head := record.Head(); request.Undoes != "" && request.Undoes != head.Name {
		return Bundle{}, access.Conflict("meanwhile %s has gone live in %s; roll back again to undo that", promotion.Describe(record, head), request.Environment)
	}
	by, err := access.UserName(ctx, s.client)
	if err != nil {
		return Bundle{}, err
	}
	bundle.GenerateName = fmt.Sprintf("%s-rollback-%s-", request.Pipeline.Name, request.Environment)
	annotate(bundle, v1alpha1.AnnotationCreatedBy, by)
	annotate(bundle, promotion.AnnotationReason, request.Reason)
	if err := s.client.Create(ctx, bundle); err != nil {
		return Bundle{}, fmt.Errorf("creating the rollback's Bundle: %w", err)
	}
	return newBundle(bundle), nil
}

// RollbackOptions are the rollbacks that an environment would accept now.
type RollbackOptions struct {
	// Undoes is what was written or found last. It is empty where there is nothing.
	Undoes Arrival
	// Earlier are the entries to go back to, newest first. Of those that would write the
	// same, only one is listed.
	Earlier []Arrival
	// Listed has, for each entry that one could go back to, the one of Earlier that stands for it.
	Listed map[string]string
	// Usual names the entry of a request that names none. Where there is no such
	// entry, Obstacle says why.
	Usual, Obstacle string
}

// RollbackOptions asks the rules of [Service.Rollback] about each earlier entry.
func (s *Service) RollbackOptions(ctx context.Context, pipeline types.NamespacedName, env string) (options RollbackOptions, _ error) {
	snapshot, err := s.loadEnvironment(ctx, pipeline, env)
	if err != nil {
		return options, err
	}
	record := snapshot.Record(env)
	if head := record.Head(); head != nil {
		options.Undoes = arrivalOf(record, head)
	}
	if _, err := planRollback(snapshot, env, record, ""); err != nil {
		options.Obstacle = err.Error()
	} else {
		options.Usual = record.Target(ledger.ByPerson).Name
	}
	var listed []artifact.Set
	options.Listed = map[string]string{}
	for e := range record.Backward() {
		bundle, err := planRollback(snapshot, env, record, e.Name)
		if err != nil || record.Named(e.Name) != e {
			continue
		}
		writes := artifact.Of(&bundle.Spec)
		for _, undone := range record.ConfigSince(e) {
			writes = writes.Fill(artifact.Of(&v1alpha1.BundleSpec{ConfigRef: &undone}))
		}
		i := slices.IndexFunc(listed, writes.Equal)
		if i < 0 {
			i, listed, options.Earlier = len(listed), append(listed, writes), append(options.Earlier, arrivalOf(record, e))
		}
		options.Listed[e.Name] = options.Earlier[i].Entry
	}
	options.Usual = options.Listed[options.Usual]
	return options, nil
}

func planRollback(snapshot *promotion.Snapshot, env string, record ledger.Record, to string) (*v1alpha1.Bundle, error) {
	head := record.Head()
	earlier, err := namedEntry(snapshot, env, record, to)
	switch {
	case err != nil:
		return nil, err
	case head == nil:
		return nil, access.Conflict("nothing has been written to %s, so there is nothing to roll back", env)
	case earlier == nil:
		return nil, access.Conflict("%s has no earlier good release to go back to from %s", env, promotion.Describe(record, head))
	case !ledger.Restorable(earlier):
		return nil, access.Conflict("%s was never verified in %s, so a rollback cannot go to it", promotion.Describe(record, earlier), env)
	}

	bundle := snapshot.NewRollback(env, record, earlier, ledger.ByPerson)
	set := artifact.Of(&bundle.Spec)
	unchanged := record.State().Covers(set, artifact.Identical) && len(record.ConfigSince(earlier)) == 0
	switch underWay := snapshot.RollingBack(env, set); {
	case underWay != nil:
		return nil, access.Conflict("%s is rolling %s back already", describe(underWay), env)
	case earlier == head || unchanged:
		return nil, access.Conflict("%s is what is live in %s", bundle.Spec.Version(), env)
	case record.Restored(set, ledger.Restorable) == nil:
		return nil, access.Conflict("the configuration of %s has been rolled back in %s; release it as a new Bundle", promotion.Describe(record, earlier), env)
	}
	return bundle, nil
}

// namedEntry finds an entry by its name, or else the last good one of a version. With no
// name it returns the usual target, which may be nil.
func namedEntry(snapshot *promotion.Snapshot, env string, record ledger.Record, name string) (*ledger.Entry, error) {
	if name == "" {
		return record.Target(ledger.ByPerson), nil
	}
	if e := cmp.Or(record.Named(name), record.Last(func(e *ledger.Entry) bool {
		return ledger.Restorable(e) && ledger.Artifacts(e).Spec().Version() == name
	})); e != nil {
		return e, nil
	}
	r, err := namedRelease(snapshot, name)
	if err != nil {
		return nil, err
	}
	if r.Steps[env].Phase() != v1alpha1.StepVerified {
		return nil, access.Conflict("%s was never verified in %s, so a rollback cannot go to it", describe(r), env)
	}
	if plan := r.Steps[env].Status.Plan; plan != nil && promotion.DestinationOf(plan) != promotion.DestinationOf(snapshot.Plan(env)) {
		return nil, access.Conflict("%s has moved to other files or another cluster since %s was verified there; release it as a new Bundle", env, describe(r))
	}
	return nil, access.Conflict("the Ledger of %s no longer has %s; release it as a new Bundle", env, describe(r))
}
