// Package promotion holds the rules of promotion. Each takes a [Snapshot] of one
// Pipeline, and the time where that matters, and returns what should happen or
// what a status should say. None of them reads the network, the disk or a clock,
// or changes the snapshot, so the controllers, the CLI and the UI all get the
// same answers.
package promotion

import (
	"cmp"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

// Snapshot is one Pipeline with everything that belongs to it. A controller's shares
// its releases and objects with others: see [Snapshot.Edit].
type Snapshot struct {
	// Name is the Pipeline's, whether or not it exists.
	Name types.NamespacedName
	// Pipeline is nil where there is none, or it is being deleted.
	Pipeline *v1alpha1.Pipeline
	// CheckSteps, if set, judges the Pipeline's lists of steps, whose table these rules do not know.
	CheckSteps func(*v1alpha1.PipelineSpec) error
	Policy
	RollbackPolicies []v1alpha1.RollbackPolicy
	// Actions are all that people have asked of the Pipeline, oldest first.
	Actions []v1alpha1.PromotionAction
	// Releases run from the oldest to the newest.
	Releases []*Release
	// Ledgers are the stored ones, unpacked and in no order. [Snapshot.Ledger] has them up to date.
	Ledgers []*v1alpha1.Ledger

	known *knownRoute
}

// Release is a Bundle with the objects that were made for it.
type Release struct {
	Bundle *v1alpha1.Bundle
	// Graph is nil until the Bundle has started, and once it is [Release.Retired].
	Graph *v1alpha1.Graph
	// Steps are keyed by environment.
	Steps map[string]*v1alpha1.PromotionStep
	// Gates are keyed by the name of their node.
	Gates map[string]*v1alpha1.PolicyGateInstance

	PullRequests []*v1alpha1.PRStatus
	Approvals    []*v1alpha1.Approval
	Overrides    []*v1alpha1.GateOverride
	// Actions run from the oldest to the newest.
	Actions []*v1alpha1.PromotionAction

	// recalled says that the Graph and the steps are those of [Release.Recalled].
	recalled bool
}

// Group sorts objects into releases, oldest first. Objects whose Bundle is gone
// are left out: the garbage collector is about to remove them.
func Group(bundles []v1alpha1.Bundle, graphs []v1alpha1.Graph, steps []v1alpha1.PromotionStep, gates []v1alpha1.PolicyGateInstance) []*Release {
	releases := group(slices.Concat(pointers(bundles), pointers(graphs), pointers(steps), pointers(gates)))
	sortReleases(releases)
	return releases
}

func group(objects []any) (releases []*Release) {
	for _, object := range objects {
		if bundle, ok := object.(*v1alpha1.Bundle); ok && bundle.DeletionTimestamp == nil {
			releases = append(releases, &Release{Bundle: bundle})
		}
	}
	distribute(objects, releases)
	return releases
}

// Attach gives each release the objects that name its Bundle, and ignores the rest.
func (s *Snapshot) Attach(pullRequests []v1alpha1.PRStatus, approvals []v1alpha1.Approval, overrides []v1alpha1.GateOverride) {
	SortActions(s.Actions)
	distribute(slices.Concat(pointers(pullRequests), pointers(approvals), pointers(overrides), pointers(s.Actions)), s.Releases)
}

func distribute(objects []any, releases []*Release) {
	byUID := make(map[types.UID]*Release, len(releases))
	for _, r := range releases {
		byUID[r.Bundle.UID] = r
	}
	for _, object := range objects {
		if r := byUID[BundleOf(object)]; r != nil {
			r.Add(object)
		}
	}
}

func pointers[T any](objects []T) []any {
	all := make([]any, len(objects))
	for i := range objects {
		all[i] = &objects[i]
	}
	return all
}

// BundleOf returns the UID of the Bundle whose release an object is part of, or "".
func BundleOf(object any) types.UID {
	switch o := object.(type) {
	case *v1alpha1.Bundle:
		return o.UID
	case *v1alpha1.Graph:
		return o.Spec.BundleUID
	case *v1alpha1.PromotionStep:
		return o.Spec.BundleUID
	case *v1alpha1.PolicyGateInstance:
		return o.Spec.BundleUID
	case *v1alpha1.PRStatus:
		return o.Spec.BundleUID
	case *v1alpha1.Approval:
		return o.Spec.BundleUID
	case *v1alpha1.GateOverride:
		return o.Spec.BundleUID
	case *v1alpha1.PromotionAction:
		return o.Spec.BundleUID
	}
	return ""
}

// Add puts an object that was made for the release in its place.
func (r *Release) Add(object any) {
	switch o := object.(type) {
	case *v1alpha1.Graph:
		r.Graph = o
	case *v1alpha1.PromotionStep:
		put(&r.Steps, o.Spec.Environment, o)
	case *v1alpha1.PolicyGateInstance:
		put(&r.Gates, gateNodeName(o.Spec.Environment, &o.Spec.Gate), o)
	case *v1alpha1.PRStatus:
		r.PullRequests = append(r.PullRequests, o)
	case *v1alpha1.Approval:
		r.Approvals = append(r.Approvals, o)
	case *v1alpha1.GateOverride:
		r.Overrides = append(r.Overrides, o)
	case *v1alpha1.PromotionAction:
		i, _ := slices.BinarySearchFunc(r.Actions, o, func(a, b *v1alpha1.PromotionAction) int { return compareCreation(a, b) })
		r.Actions = slices.Insert(r.Actions, i, o)
	}
}

// put makes a map when it gets its first object, since most releases are retired and have none.
func put[T any](objects *map[string]T, key string, object T) {
	if *objects == nil {
		*objects = map[string]T{}
	}
	(*objects)[key] = object
}

// Edit replaces one of the snapshot's releases with a copy, and returns that. The
// caller may change the copy's fields and maps, and its step and pull requests at
// one environment. All other objects stay shared. Use only the copy from then on:
// the rules know a release by its address.
func (s *Snapshot) Edit(r *Release, env string) *Release {
	i := slices.IndexFunc(s.Releases, func(other *Release) bool { return other.Bundle.UID == r.Bundle.UID })
	own := *s.Releases[i]
	own.Steps, own.Gates = maps.Collect(maps.All(own.Steps)), maps.Collect(maps.All(own.Gates))
	own.PullRequests = slices.Clone(own.PullRequests)
	if step := own.Steps[env]; step != nil {
		own.Steps[env] = step.DeepCopy()
	}
	for j, pr := range own.PullRequests {
		if pr.Spec.Environment == env {
			own.PullRequests[j] = pr.DeepCopy()
		}
	}
	s.Releases[i] = &own
	return &own
}

// SortActions puts the oldest first.
func SortActions(actions []v1alpha1.PromotionAction) {
	slices.SortFunc(actions, func(a, b v1alpha1.PromotionAction) int { return compareCreation(&a, &b) })
}

func sortReleases(releases []*Release) {
	slices.SortFunc(releases, func(a, b *Release) int { return compareAge(a.Bundle, b.Bundle) })
}

// NewRelease returns the release of a Bundle that has not started.
func NewRelease(bundle *v1alpha1.Bundle) *Release {
	return &Release{
		Bundle: bundle,
		Steps:  map[string]*v1alpha1.PromotionStep{},
		Gates:  map[string]*v1alpha1.PolicyGateInstance{},
	}
}

// compareAge orders Bundles by their sequence. Those that have none yet come
// last, in the order in which they will get one.
func compareAge(a, b *v1alpha1.Bundle) int {
	seqA, seqB := a.Status.Sequence, b.Status.Sequence
	switch {
	case seqA != 0 && seqB != 0:
		return cmp.Compare(seqA, seqB)
	case seqA != 0 || seqB != 0:
		return cmp.Compare(seqB, seqA)
	}
	return compareCreation(a, b)
}

// compareCreation breaks ties between creation times, which have whole seconds, by
// the order in which the API server announced the objects.
func compareCreation(a, b metav1.Object) int {
	announced, _ := resourceversion.CompareResourceVersion(a.GetResourceVersion(), b.GetResourceVersion())
	return cmp.Or(a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time), announced, cmp.Compare(a.GetName(), b.GetName()))
}

// NextSequence returns the sequence for the next Bundle to be seen.
func (s *Snapshot) NextSequence() int64 {
	var last int64
	for _, r := range s.Releases {
		last = max(last, r.Bundle.Status.Sequence)
	}
	for _, l := range s.Ledgers {
		for i := range l.Record.Entries {
			last = max(last, l.Record.Entries[i].Sequence)
		}
	}
	return last + 1
}

// Release returns the release of the Bundle with that name, or nil.
func (s *Snapshot) Release(bundle string) *Release {
	for _, r := range s.Releases {
		if r.Bundle.Name == bundle {
			return r
		}
	}
	return nil
}

// newerThan returns the releases that came after r, oldest first.
func (s *Snapshot) newerThan(r *Release) []*Release {
	if i := slices.Index(s.Releases, r); i >= 0 {
		return s.Releases[i+1:]
	}
	return nil
}

// Reference returns what ties an object to the release.
func (r *Release) Reference() v1alpha1.BundleReference {
	return v1alpha1.BundleReference{Pipeline: r.Bundle.Spec.Pipeline, Bundle: r.Bundle.Name, BundleUID: r.Bundle.UID}
}
