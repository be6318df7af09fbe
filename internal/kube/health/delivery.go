package health

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/internal/manifest/chart"
	"github.com/sluice-cd/sluice/internal/manifest/image"
)

// Member is an object that an engine manages, or a selection of them.
type Member struct {
	APIVersion, Kind, Namespace, Name string
	// LabelSelector stands in for Name where the engine keeps no inventory.
	LabelSelector string
}

// Managed is what an engine's object says about its work.
type Managed struct {
	Members []Member
	// Hooks are the members that run during a delivery, and may be gone after it.
	Hooks []Member
	// Namespace is where members that name no namespace go, or "".
	Namespace string
	// Remote says that the members are in another cluster.
	Remote bool
	// Paths are the folders and values files that it reads from Git.
	Paths []string
	// Source is Flux's object that fetches the repository, if there is one.
	Source Member
	// Chart is the folder of a HelmRelease's chart in that repository, or "".
	Chart string
	// ChartSource is the HelmRepository or the OCIRepository with a HelmRelease's chart, if there is one.
	ChartSource Member
	// ValuesFrom are the ConfigMaps and Secrets whose change it notices only at its interval.
	ValuesFrom []Member
}

// Inquiry is what an engine's rule is told beside the object.
type Inquiry struct {
	Release
	// ByCommit says that the release reaches the object through Git, so that it
	// must report our commit.
	ByCommit bool
	// Installs are the release's charts that the object must install.
	Installs []chart.Ref
	// Answered says that the engine has looked since Sluice asked it to.
	Answered bool
}

// Stage is how far an engine has come with a release.
type Stage int

const (
	// NotBegun says that nothing shows the engine to have taken the release up.
	NotBegun Stage = iota
	// Begun says that it is applying the release.
	Begun
	// Done says that it has applied all that it will.
	Done
)

// Delivery is what an engine has done with a release. Its verdict is Healthy once
// the engine has nothing to add to that on the workloads.
type Delivery struct {
	Verdict
	Stage Stage
	// Complaint is a failure that may be another workload's. It fails a release
	// whose own pods are in trouble.
	Complaint string
	// Refusal is what the engine says of an object that it could not apply.
	Refusal string
	// Hold says what keeps the engine from taking up a change, if it needs a person.
	Hold string
	// Stale says that the engine's last result is from before this attempt.
	Stale bool
	// Ran are the images of the hooks that have succeeded.
	Ran []image.Ref
}

// deliver applies an engine's rule to an object read as a T, and puts the object's
// name before each of its phrases.
func deliver[T any](live *unstructured.Unstructured, rule func(*T) Delivery) Delivery {
	var d Delivery
	d.Verdict = read(live, func(object *T) Verdict {
		d = rule(object)
		return d.Verdict
	})
	for _, phrase := range []*string{&d.Complaint, &d.Hold} {
		if *phrase != "" {
			*phrase = Name(live) + " " + *phrase
		}
	}
	return d
}

// Unattributed returns the delivery of an engine that is not known to be working
// on this release, so that only the workloads can show it to have arrived.
func (d Delivery) Unattributed() Delivery {
	d.Stage = NotBegun
	if d.State == Failed {
		d.Complaint = d.Message
		d.State, d.Message = Undelivered, d.Message+"; that may be another release's failure"
	}
	return d
}

// Blameless returns the delivery of an engine that has failed on another's object.
// It may have applied the release or not, so only the workloads can tell.
func (d Delivery) Blameless() Delivery {
	return Delivery{Hold: d.Message, Verdict: verdict(Healthy, "%s, which is not this release's doing", d.Message)}
}

// Over returns the verdict on an engine's object, given that on what it manages of
// the release. Delivered says that the workloads have asked for the release before.
func (d Delivery) Over(members Verdict, delivered bool) Verdict {
	// An engine that was seen at work on the release has failed on it, whether the
	// pods are healthy or a remedy has taken the release out of them.
	attributed := d.State == Undelivered && (delivered || members.State == Waiting)
	switch {
	case d.Complaint != "" && (members.Troubled || members.State == Failed || attributed):
		return Verdict{State: Failed, Message: d.Complaint}.And(members.Message)
	case d.State == Undelivered || d.State == Unknown:
		return d.Verdict
	case members.State == Undelivered && d.Hold != "":
		return needsPerson("%s", d.Hold)
	case d.State == Healthy && members.State == Healthy:
		members.Message = d.And(members.Message).Message
		return members
	case d.State == Failed && members.State != Healthy, d.State == Waiting && members.State == Waiting:
		return d.And(members.Message)
	default:
		return Combine([]Verdict{d.Verdict, members})
	}
}

// Awaited returns the verdict on an object that lacks the release, by how far the
// engine that manages it has come.
func (s Stage) Awaited(lacking Verdict) Verdict {
	lacking.State = [...]State{NotBegun: Undelivered, Begun: Waiting, Done: Failed}[s]
	if s == Done {
		return lacking.And("the release has been applied, so something overrides Git")
	}
	return lacking
}

// Tracking is what an engine's object follows.
type Tracking int

const (
	// TracksNoCommit is a chart or an artifact that names no commit.
	TracksNoCommit Tracking = iota
	// TracksOther is a repository, a branch or a tag that is not known to be the release's.
	TracksOther
	// TracksBranch is the branch to which the release was pushed.
	TracksBranch
)
