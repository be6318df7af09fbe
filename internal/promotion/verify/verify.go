// Package verify looks at a cluster, and says whether a release runs there.
//
// A [Check] reads a tree of objects. Its roots are what the environment names,
// what Sluice has applied and what Git gives the release to; below an engine's
// object is what that manages. The rules of package health judge each node, by the
// table in kinds.go. Whatever is read is watched from then on.
package verify

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube"
	"github.com/sluice-cd/sluice/internal/kube/health"
	"github.com/sluice-cd/sluice/internal/manifest/chart"
	"github.com/sluice-cd/sluice/internal/manifest/image"
)

// Check is one look at an environment.
type Check struct {
	// Cluster is read as the subscriber, who is woken by any later change.
	Cluster    *kube.Cluster
	Subscriber string
	Wake       func()

	// Target selects what the environment names. It is nil where the rendered objects count.
	Target *kube.Query
	// Namespace is where rendered objects that name none are looked for.
	Namespace string

	Release health.Release
	// Rollback says that the release is one that has run before.
	Rollback bool
	// Source is what Git gives the environment.
	Source *Source
	// Applied is what Sluice itself has applied to this cluster, or nil.
	Applied *Applied
	// AllowIdle accepts, as unchecked, what is not proved.
	AllowIdle bool
	// Began is when the attempt did.
	Began, Now time.Time

	// Status is the check's state, which it keeps up to date.
	Status *v1alpha1.CheckStatus
	// Baking says that the release was healthy before, and only has to stay so.
	Baking bool
	// Sizes has each workload's size when it was last healthy, and is kept up to date.
	Sizes map[string]int32
}

// Applied is the outcome of Sluice's own apply.
type Applied struct {
	Inventory []kube.Ref
	// Ran are the images of the hooks that have succeeded.
	Ran []image.Ref
}

// look is the state of one call of Run.
type look struct {
	*Check
	answers map[kube.Query]answer
	// followed has the engines' objects that are in the tree. One may manage itself.
	followed map[kube.Ref]bool
	// askedFor are the images of the workloads below the root that is being judged.
	askedFor []image.Ref
	proof    health.Proof
	// installing are the charts of the engine's object that is being judged.
	installing []chart.Ref
	// configured says that an engine has applied the release's configuration.
	configured bool
	// blind has the errors of the reads that a verdict needed.
	blind []error
	// hidden has those of the reads for which an engine's word was taken.
	hidden []error
}

type answer struct {
	objects []*unstructured.Unstructured
	err     error
}

func (c *Check) newLook() *look {
	return &look{Check: c, answers: map[kube.Query]answer{}, followed: map[kube.Ref]bool{}}
}

// Run judges the release. The verdict is Unknown exactly when there is an error.
func (c *Check) Run(ctx context.Context) (health.Verdict, error) {
	l := c.newLook()
	verdict := combine(judgeEach(l.roots(ctx), func(root *node) []health.Verdict { return l.judgeRoot(ctx, root) }))
	switch {
	case verdict.State == health.Unknown && len(l.blind) > 0:
		return verdict, kube.JoinForbidden(l.blind)
	case verdict.State == health.Unknown:
		return verdict, errors.New(verdict.Message)
	case verdict.State == health.Healthy && !c.Baking:
		return l.proved(verdict), nil
	default:
		return verdict, nil
	}
}

// judgeEach returns the verdicts on siblings. While one engine is rolling the release
// out, that is what counts: another may wait for it, and must not stop its clock.
func judgeEach(nodes []*node, judge func(*node) []health.Verdict) (verdicts []health.Verdict) {
	rolling := false
	for _, n := range nodes {
		own := judge(n)
		verdicts, rolling = append(verdicts, own...), rolling || n.engine() != nil && combine(own).State == health.Waiting
	}
	return slices.DeleteFunc(verdicts, func(v health.Verdict) bool { return rolling && v.State == health.Undelivered })
}

// combine is [health.Combine] where having nothing to judge is no fault.
func combine(verdicts []health.Verdict) health.Verdict {
	if len(verdicts) == 0 {
		return health.Verdict{State: health.Healthy}
	}
	return health.Combine(verdicts)
}

// proved turns the verdict that nothing is wrong into one on the whole release.
func (l *look) proved(healthy health.Verdict) health.Verdict {
	if l.Applied != nil {
		l.proof.Ran(l.Applied.Ran)
	}
	for _, object := range l.Source.Objects {
		if object.Hook && l.Rollback {
			l.proof.Scheduled(object.Images, "the hook "+object.String()+" need not run in a rollback")
		}
	}
	proof := l.proof.Of(l.Source.using(l.Release.Images))
	if l.Release.Config && proof.State == health.Healthy {
		switch {
		case l.Applied == nil && !l.configured && l.Source.Unseen != "":
			proof = health.Verdict{State: health.Unproved, Message: "the change to the configuration is not proved, since " + l.Source.Unseen}
		case len(l.Release.Images) == 0:
			proof = l.proof.OfConfig()
		}
	}
	if charts := l.chartsProved(); proof.State == health.Healthy && charts.Message != "" {
		proof = charts.And(proof.Message)
	}
	if proof.State == health.Unproved && !l.AllowIdle {
		return proof
	}
	healthy.Unchecked = proof.Unchecked || proof.State == health.Unproved
	if healthy = healthy.And(proof.Message); healthy.Message == "" {
		healthy.Message = "the environment has no workload to roll out"
	}
	return healthy
}

// observe reads each query once in a look, so that two rules see the same object.
func (l *look) observe(ctx context.Context, query kube.Query) ([]*unstructured.Unstructured, error) {
	known, ok := l.answers[query]
	if !ok {
		known.objects, known.err = l.Cluster.Observe(ctx, l.Subscriber, query, l.Wake)
		l.answers[query] = known
	}
	return known.objects, known.err
}

// get returns nil for an object that does not exist.
func (l *look) get(ctx context.Context, ref kube.Ref) (*unstructured.Unstructured, error) {
	objects, err := l.observe(ctx, ref.Query())
	if len(objects) == 0 {
		return nil, err
	}
	return objects[0], err
}

// unknown notes a failed read, and returns the verdict that follows from it.
func (l *look) unknown(err error) health.Verdict {
	l.blind = append(l.blind, err)
	return health.Verdict{State: health.Unknown, Message: err.Error()}
}
