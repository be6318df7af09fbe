package notificationhook

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion/artifact"
	"github.com/sluice-cd/sluice/internal/promotion/ledger"
)

// These keep a notification small, since a hook's status holds those that wait.
const maxArtifacts, maxSources, maxCommits = 10, 2, 5

// place is a Bundle's or a Pipeline's name, and an environment's.
type place struct{ of, environment string }

// news is all that a namespace's objects show. It shares them with the cache.
// With the zero value, each object speaks only for itself.
type news struct {
	// events are in the order in which they happened.
	events []occurrence
	// ui is the public address of the UI, if that is known.
	ui string

	// labels are the Pipelines', by name.
	labels    map[string]labels.Set
	bundles   map[string]*v1alpha1.Bundle
	rollbacks sets.Set[types.UID]
	// steps are by Bundle, and lanes and ledgers by Pipeline.
	steps   map[place]*v1alpha1.PromotionStep
	lanes   map[place][]*v1alpha1.PromotionStep
	ledgers map[place]*v1alpha1.Ledger
}

func (r *Reconciler) gather(ctx context.Context, namespace string) (*news, error) {
	var objects []client.Object
	// Within one second, the order of these lists is that of cause and effect.
	for _, list := range []client.ObjectList{
		&v1alpha1.PipelineList{}, &v1alpha1.GraphList{}, &v1alpha1.LedgerList{}, &v1alpha1.PolicyGateInstanceList{}, &v1alpha1.PromotionStepList{}, &v1alpha1.BundleList{},
	} {
		if err := r.Store.List(ctx, list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
			return nil, fmt.Errorf("reading the releases of namespace %s: %w", namespace, err)
		}
		err := meta.EachListItem(list, func(item runtime.Object) error {
			objects = append(objects, item.(client.Object))
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return newsOf(r.ExternalURL, objects), nil
}

func newsOf(externalURL string, objects []client.Object) *news {
	n := &news{
		ui: strings.TrimRight(externalURL, "/"), labels: map[string]labels.Set{}, bundles: map[string]*v1alpha1.Bundle{}, rollbacks: sets.New[types.UID](),
		steps: map[place]*v1alpha1.PromotionStep{}, lanes: map[place][]*v1alpha1.PromotionStep{}, ledgers: map[place]*v1alpha1.Ledger{},
	}
	for _, object := range objects {
		n.index(object)
	}
	for _, object := range objects {
		n.events = append(n.events, n.eventsOf(object)...)
	}
	slices.SortStableFunc(n.events, func(a, b occurrence) int { return a.Timestamp.Compare(b.Timestamp.Time) })
	return n
}

func (n *news) index(object runtime.Object) {
	switch o := object.(type) {
	case *v1alpha1.Pipeline:
		n.labels[o.Name] = o.Labels
	case *v1alpha1.Graph:
		if o.Spec.Rollback {
			n.rollbacks.Insert(o.Spec.BundleUID)
		}
	case *v1alpha1.Bundle:
		n.bundles[o.Name] = o
	case *v1alpha1.PromotionStep:
		lane := place{o.Spec.Pipeline, o.Spec.Environment}
		n.steps[place{o.Spec.Bundle, o.Spec.Environment}], n.lanes[lane] = o, append(n.lanes[lane], o)
	case *v1alpha1.Ledger:
		// An environment that has moved leaves a Ledger behind.
		if lane := (place{o.Spec.Pipeline, o.Spec.Environment}); n.ledgers[lane] == nil || n.ledgers[lane].CreationTimestamp.Before(&o.CreationTimestamp) {
			n.ledgers[lane] = o
		}
	}
}

// couldSet reports whether a promotion's release has all that an entry sets. Files
// do not show a config commit, so an entry with no artifact may be that.
func (n *news) couldSet(step *v1alpha1.PromotionStep, entry *ledger.Entry) bool {
	bundle := n.bundles[step.Spec.Bundle]
	if bundle == nil {
		return false
	}
	if len(entry.Artifacts) == 0 {
		return bundle.Spec.ConfigRef != nil
	}
	return artifact.Of(&bundle.Spec).Covers(entry.Artifacts, artifact.Same)
}

// describe adds the versions and the links to an event.
func (n *news) describe(e occurrence) v1alpha1.Notification {
	told := e.Notification
	if bundle := n.bundles[e.Bundle]; bundle != nil {
		told.Version, told.Artifacts, told.RollbackOf = bundle.Spec.Version(), artifact.Of(&bundle.Spec), n.undoneBy(bundle)
		// An event of the whole Bundle has the last pull request on its route.
		for _, env := range bundle.Status.Environments {
			if e.Environment == "" || e.Environment == env.Name {
				told.PRURL = cmp.Or(env.PRURL, told.PRURL)
			}
		}
		if step := n.steps[place{e.Bundle, e.Environment}]; step != nil {
			if told.Commit = step.Status.Commit; step.Status.PullRequest != nil {
				told.PRURL = step.Status.PullRequest.URL
			}
			sources := step.Status.Change.Sources()
			for _, source := range sources[:min(len(sources), maxSources)] {
				source = source.Shortened(maxCommits)
				told.Changes = append(told.Changes, *source.DeepCopy())
			}
		}
		if l := n.ledgers[place{e.Pipeline, e.Environment}]; l != nil {
			record := ledger.Record(unpacked(l).Record)
			own := cmp.Or(record.Of(bundle), record.Last(func(found *ledger.Entry) bool { return found.Commit == told.Commit }))
			if own != nil {
				record = record.Before(own)
			}
			told.PreviousVersion = held(record)
		}
	}
	if told.PreviousVersion == told.Version {
		told.PreviousVersion = ""
	}
	told.Artifacts = slices.Clone(told.Artifacts[:min(len(told.Artifacts), maxArtifacts)])
	// Names need no escaping.
	if n.ui != "" {
		told.URL = n.ui + "/pipelines/" + e.Namespace + "/" + e.Pipeline
		if e.Bundle != "" && e.Environment != "" {
			told.URL += "/bundles/" + e.Bundle + "/" + e.Environment
		}
	}
	return told
}

// unpacked is called only for a Ledger with something to tell, since a namespace may have
// thousands. One that is damaged stops its Pipeline, and must not silence the others.
func unpacked(l *v1alpha1.Ledger) *v1alpha1.Ledger {
	if whole, err := l.Unpacked(); err == nil {
		return whole
	}
	return l
}

// held returns the version that a record leaves its destination with, or "".
func held(record ledger.Record) string {
	if head := record.Head(); head != nil {
		return record.Version(head)
	}
	return ""
}
