package promotion

import (
	"fmt"
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/lru"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion/ledger"
	"github.com/sluice-cd/sluice/internal/remote/giturl"
)

// DestinationOf returns where a plan's releases go.
func DestinationOf(plan *v1alpha1.Plan) v1alpha1.Destination {
	env := &plan.Environment
	destination := v1alpha1.Destination{Repository: repositoryOf(plan.Git.URL), Branch: plan.Git.Branch, Path: plan.DeployedDir()}
	if file := path.Clean(valuesFile(env)); plan.Layout() == v1alpha1.LayoutBranch {
		destination.Branch = plan.RenderedBranch()
	} else if file != "." && file != "values.yaml" {
		destination.Path = path.Join(destination.Path, file)
	}
	if env.Placement != v1alpha1.ManagementPlane {
		destination.Placement = env.Placement
	}
	return destination
}

// repositories spares parsing a URL again for each environment and each rule.
var repositories = lru.New(4096)

func repositoryOf(url string) string {
	if known, ok := repositories.Get(url); ok {
		return known.(string)
	}
	repository := giturl.Parse(url).Repository().String()
	repositories.Add(url, repository)
	return repository
}

// sameDestination reports whether two plans write the same files, by the same URL.
func sameDestination(a, b *v1alpha1.Plan) bool {
	return a.Git.URL == b.Git.URL && a.Git.Branch == b.Git.Branch && DestinationOf(a) == DestinationOf(b)
}

func valuesFile(env *v1alpha1.Environment) string {
	if env.Update.Helm == nil {
		return ""
	}
	return env.Update.Helm.ValuesFile
}

// isAbout reports whether a Ledger is a destination's. Naming the default branch changes nothing.
func isAbout(l *v1alpha1.Ledger, destination v1alpha1.Destination) bool {
	if l.Spec.Destination.Branch == "" && l.Record.Seen != nil && l.Record.Seen.Branch == destination.Branch {
		destination.Branch = ""
	}
	return l.Spec.Destination == destination
}

// inUse reports whether a Ledger is that of the environment which last had it.
func (s *Snapshot) inUse(l *v1alpha1.Ledger) bool {
	plan := s.planOf(l.Spec.Environment, nil)
	return plan != nil && isAbout(l, DestinationOf(plan))
}

// stored returns the environment's Ledger of a destination, or else one that another
// environment has left there, or nil. Two environments at one destination each keep
// their own, or each would prune what the other applied.
func (s *Snapshot) stored(env string, destination v1alpha1.Destination) (left *v1alpha1.Ledger) {
	for _, l := range s.Ledgers {
		switch {
		case !isAbout(l, destination):
		case l.Spec.Environment == env:
			return l
		case !s.inUse(l) && (left == nil || l.Name < left.Name):
			left = l
		}
	}
	return left
}

// Ledger returns the Ledger of a plan's destination, with all that the promotions in the
// snapshot have done. So the rules never wait for it to be stored, and a Ledger that is
// missing is made from them. It is the stored object itself if that is up to date.
func (s *Snapshot) Ledger(plan *v1alpha1.Plan) *v1alpha1.Ledger {
	env, destination := plan.Environment.Name, DestinationOf(plan)
	l := s.stored(env, destination)
	if l == nil {
		if heir := s.renamed(plan); heir != nil {
			return s.Ledger(heir)
		}
		l = s.handedTo(env, s.newLedger(env, destination))
	} else if l.Spec.Environment != env {
		l = s.handedTo(env, l)
	}
	for _, former := range s.former(l.Spec.Environment, l) {
		if holds := s.upToDate(former).Record.Holds; len(holds) > 0 {
			l = new(*l)
			l.Record = v1alpha1.LedgerRecord(ledger.Record(l.Record).WithHolds(holds))
		}
		if applied := former.Record.Applied; len(applied.Inventory) > 0 && former.Spec.Destination.Placement == destination.Placement {
			l = new(*l)
			applied.Inventory = slices.Concat(applied.Inventory, without(l.Record.Applied.Inventory, applied.Inventory))
			l.Record.Applied = applied
		}
	}
	return s.upToDate(l)
}

// Record returns the record of one of the Pipeline's environments. It is empty for any other.
func (s *Snapshot) Record(env string) ledger.Record { return s.recordOf(s.planOf(env, nil)) }

func (s *Snapshot) recordOf(plan *v1alpha1.Plan) ledger.Record {
	if plan == nil {
		return ledger.Record{}
	}
	return ledger.Record(s.Ledger(plan).Record)
}

// former returns the Ledgers of the destinations that an environment has moved from, and
// that no other has taken. It takes its holds along, and within one cluster what it applied.
func (s *Snapshot) former(env string, present *v1alpha1.Ledger) (former []*v1alpha1.Ledger) {
	for _, l := range s.Ledgers {
		if l.Spec.Environment != env || l.Name == present.Name || s.Pipeline == nil {
			continue
		}
		if !slices.ContainsFunc(s.Pipeline.Spec.Environments, func(other v1alpha1.Environment) bool {
			return isAbout(l, DestinationOf(s.planOf(other.Name, nil)))
		}) {
			former = append(former, l)
		}
	}
	return former
}

// Records returns an environment's records: those of the destinations that it has left, and then its own.
func (s *Snapshot) Records(env string) (records []ledger.Record) {
	plan := s.planOf(env, nil)
	if plan == nil {
		return nil
	}
	present := s.Ledger(plan)
	for _, l := range append(s.former(env, present), present) {
		records = append(records, ledger.Record(l.Record))
	}
	return records
}

// heirOf returns the environment that has a Ledger's destination now, or else the one
// that has moved from there, or "" if that is gone too.
func (s *Snapshot) heirOf(l *v1alpha1.Ledger) string {
	if s.inUse(l) {
		return l.Spec.Environment
	}
	var moved string
	for i := range s.Pipeline.Spec.Environments {
		if env := s.Pipeline.Spec.Environments[i].Name; s.stored(env, DestinationOf(s.planOf(env, nil))) == l {
			return env
		} else if env == l.Spec.Environment {
			moved = env
		}
	}
	return moved
}

// LaneName names an environment among all. It is the mark on what is applied to it, and
// on the watches that are kept for it.
func LaneName(pipeline types.NamespacedName, env string) string { return pipeline.String() + "/" + env }

// Abandoned reports whether a mark on an object is the Pipeline's, and none of its
// environments has it. Any of them may then take the object over.
func (s *Snapshot) Abandoned(mark string) bool {
	return strings.HasPrefix(mark, LaneName(s.Name, "")) && !slices.ContainsFunc(s.Pipeline.Spec.Environments, func(env v1alpha1.Environment) bool {
		return s.Record(env.Name).Applied.Owner == mark
	})
}

func (s *Snapshot) newLedger(env string, destination v1alpha1.Destination) *v1alpha1.Ledger {
	l := &v1alpha1.Ledger{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.Name.Namespace, Labels: map[string]string{v1alpha1.LabelPipeline: s.Name.Name}},
		Spec:       v1alpha1.LedgerSpec{Pipeline: s.Name.Name, Environment: env, Destination: destination},
	}
	taken := func(other *v1alpha1.Ledger) bool { return other.Name == l.Name }
	for n := 0; n == 0 || slices.ContainsFunc(s.Ledgers, taken); n++ {
		l.Name = hashed(s.Name.Name, fmt.Sprint(destination, n), validation.DNS1123SubdomainMaxLength)
	}
	// An environment that was renamed has kept its mark, and a new one may have its old name.
	owner := LaneName(s.Name, env)
	if slices.ContainsFunc(s.Ledgers, func(other *v1alpha1.Ledger) bool {
		return other.Record.Applied.Owner == owner && other.Spec.Environment != env
	}) {
		owner += "/" + l.Name
	}
	l.Record.Applied.Owner = owner
	return l
}

// OnDefaultBranch returns the Ledger of a plan that names no branch, given which is the
// default. One that was kept under that branch's name goes on.
func (s *Snapshot) OnDefaultBranch(plan *v1alpha1.Plan, branch string) *v1alpha1.Ledger {
	named := *plan
	named.Git.Branch = branch
	if env := plan.Environment.Name; s.stored(env, DestinationOf(plan)) != nil || s.stored(env, DestinationOf(&named)) == nil {
		return s.Ledger(plan)
	}
	l := *s.Ledger(&named)
	l.Spec.Destination = DestinationOf(plan)
	return &l
}

// WithLedger returns the snapshot with a Ledger in the place of the stored one.
func (s *Snapshot) WithLedger(l *v1alpha1.Ledger) *Snapshot {
	changed := *s
	changed.Ledgers = append(slices.DeleteFunc(slices.Clone(s.Ledgers), func(old *v1alpha1.Ledger) bool { return old.Name == l.Name }), l)
	return &changed
}
