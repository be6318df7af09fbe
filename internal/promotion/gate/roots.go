package gate

import (
	"time"

	"github.com/google/cel-go/cel"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion/artifact"
)

// roots is the CEL context. A value is added here and nowhere else, unless it
// needs something new in [Input]. One that moves with time must say how.
var roots = []field{
	object("bundle", "The release.",
		text("name", "The Bundle's name.", func(f *facts) string { return f.Bundle.Name }),
		text("type", "What the Bundle carries: `image`, `chart`, `config`, or `mixed` for several of those.",
			func(f *facts) string { return string(artifact.TypeOf(&f.Bundle.Spec)) }),
		text("version", "The first image's tag or the start of its digest; or else the first chart's version, or the start of the config commit.",
			func(f *facts) string { return f.Bundle.Spec.Version() }),
		list("images", "The release's container images.", images,
			text("repository", "The image's name without tag or digest.", nil),
			text("tag", "The image's tag.", nil),
			text("digest", "The image's digest.", nil),
			list(attestationsName, "What the signer in the gate's `verify` has attested of the image.", nil,
				text("predicateType", "The kind of statement, such as `https://slsa.dev/provenance/v1`.", nil),
				scalar("predicate", cel.DynType, "The statement, as its JSON has it.", nil),
			),
		),
		list("charts", "The release's Helm charts.", charts,
			text("repository", "The chart's address, which ends in its name.", nil),
			text("version", "The chart's version.", nil),
		),
		object("configRef", "The release's commit of configuration. Its fields are empty without one.",
			text("gitRepo", "The repository that holds the commit.", func(f *facts) string { return configRef(f).GitRepo }),
			text("commitSHA", "The commit.", func(f *facts) string { return configRef(f).CommitSHA }),
		).presentIf(func(f *facts) bool { return f.Bundle.Spec.ConfigRef != nil }),
		dictionary("labels", "The Bundle's labels.", func(f *facts) map[string]string { return f.Bundle.Labels }),
		dictionary("annotations", "The Bundle's annotations.", func(f *facts) map[string]string { return f.Bundle.Annotations }),
		object("provenance", "Where the release came from.",
			text("commitSHA", "The source commit that was built.", func(f *facts) string { return f.Bundle.Spec.Provenance.CommitSHA }),
			text("ciRunURL", "The link to the build.", func(f *facts) string { return f.Bundle.Spec.Provenance.CIRunURL }),
			text("author", "Who made the change.", func(f *facts) string { return f.Bundle.Spec.Provenance.Author }),
			scalar("timestamp", cel.TimestampType, "When it was built. Reading it is an error if it is not set.", builtAt),
			text("rollbackOf", "The Bundle that this one undoes; empty unless it really is a rollback.", func(f *facts) string { return f.Bundle.Spec.Provenance.RollbackOf }),
		),
		object("intent", "How far the release goes, and how urgently.",
			text("targetEnvironment", "The environment at which the release ends.",
				func(f *facts) string { return f.Bundle.Spec.Intent.TargetEnvironment }),
			text("startAfter", "The environment whose verified artifacts it carries on; empty if it starts at the beginning.",
				func(f *facts) string { return f.Bundle.Spec.Intent.StartAfter }),
			scalar("skipEnvironments", cel.ListType(cel.StringType), "The environments that it leaves out.",
				func(f *facts) any { return f.Bundle.Spec.Intent.SkipEnvironments }),
			scalar("preempt", cel.BoolType, "Whether it takes environments from older Bundles at once.",
				func(f *facts) any { return f.Bundle.Spec.Intent.Preempt }),
		),
		scalar("upstreamSoakMinutes", cel.IntType, "Whole minutes since the last direct upstream verified the release; 0 without one.",
			func(f *facts) any { return f.minutesSince(f.soakStart) }).growing((*facts).nextSoakMinute),
		keyed("pr", "The reviews of the release's pull requests, or its Approvals where there is no forge, by environment.", pullRequests,
			scalar("isApproved", cel.BoolType, "Whether someone approves, and nobody asks for changes.", nil),
			scalar("approvalCount", cel.IntType, "How many people approve. On a forge, only those with write access count.", nil),
		),
	),
	changeRoot,
	object("previousBundle", "The release that Sluice last wrote to the environment, whatever its verdict.",
		text("version", "Its version; empty before the first release.", func(f *facts) string { return f.PreviousVersion }),
	),
	object("environment", "The environment that the gate guards.",
		text("name", "The environment's name.", func(f *facts) string { return f.Environment.Name }),
		text("approval", "How a change reaches the branch: `auto`, `manual`, `pr-review` or `pr-auto`.",
			func(f *facts) string { return orDefault(f.Environment.Approval, v1alpha1.ApprovalAuto) }),
		text("placement", "Where the environment runs: a cluster's name, or `ManagementPlane`.",
			func(f *facts) string { return orDefault(f.Placement, managementPlane) }),
		dictionary("labels", "The environment's labels in the Pipeline.", func(f *facts) map[string]string { return f.Environment.Labels }),
	),
	object("schedule", "The time, in the gate's timezone.",
		scalar("now", cel.TimestampType, "The current instant.",
			func(f *facts) any { return f.Now.In(f.zone) }).growing(func(f *facts) time.Time { return second.next(f.Now) }),
		scalar("isWeekend", cel.BoolType, "Whether it is Saturday or Sunday.",
			func(f *facts) any {
				return f.calendar.Weekday() == time.Saturday || f.calendar.Weekday() == time.Sunday
			}).every(day),
		scalar("hour", cel.IntType, "The hour, from 0 to 23.", func(f *facts) any { return f.calendar.Hour() }).every(hour),
		text("dayOfWeek", "The day, from `Monday` to `Sunday`.", func(f *facts) string { return f.calendar.Weekday().String() }).every(day),
	),
	keyed("upstream", "Other environments, by name.", upstreams,
		scalar("soakMinutes", cel.IntType, "Whole minutes since it verified this release; 0 if it has not.", nil).growing((*facts).nextUpstreamMinute),
		scalar("liveAt", cel.TimestampType, "When this release went live there. Reading it is an error if it has not.", nil),
		scalar("recentSuccessCount", cel.IntType, "How many of its recent promotions were verified.", nil),
		scalar("recentFailureCount", cel.IntType, "How many of its recent promotions failed.", nil),
		scalar("lastPromotedAt", cel.TimestampType, "When it last verified a release. Reading it is an error if it never has.", nil),
	),
	// A program supplies the Pipelines and the metrics that it names.
	keyed(pipelinesRoot, "The Pipelines of the Bundle's namespace, by name.", nil,
		keyed("live", "The release that was last verified in each of its environments.", nil,
			text("version", "Its version.", nil),
			scalar("verifiedAt", cel.TimestampType, "When it was verified.", nil),
			scalar("soakMinutes", cel.IntType, "Whole minutes since then.", nil).growing((*facts).nextLiveMinute),
		),
	),
	keyed(metricsRoot, "The MetricChecks of the gate's namespace, by name.", nil,
		scalar("value", cel.DoubleType, "The latest sample.", nil),
		text("result", "How it compares with the threshold: `Pass` or `Fail`.", nil),
	).withEdges(),
	object(windowRoot, "The ChangeWindows: `isAllowed(name)` and `isBlocked(name)`.").withEdges(),
}

func pullRequests(f *facts) any {
	all := map[string]any{}
	add := func(env string) {
		all[env] = record{"isApproved": f.PullRequests[env].Approved, "approvalCount": f.PullRequests[env].ApprovalCount}
	}
	for i := range f.Pipeline.Spec.Environments {
		add(f.Pipeline.Spec.Environments[i].Name)
	}
	for env := range f.PullRequests {
		add(env)
	}
	return all
}

func upstreams(f *facts) any {
	all := make(map[string]any, len(f.Upstream))
	for env, u := range f.Upstream {
		item := record{"soakMinutes": f.minutesSince(u.VerifiedAt), "recentSuccessCount": u.RecentSuccesses, "recentFailureCount": u.RecentFailures}
		put(item, "liveAt", timestamp(u.LiveAt))
		put(item, "lastPromotedAt", timestamp(u.LastPromotedAt))
		all[env] = item
	}
	return all
}

// timestamp leaves the zero time unset.
func timestamp(at time.Time) any {
	if at.IsZero() {
		return nil
	}
	return at.UTC()
}

func images(f *facts) any {
	items := make([]any, len(f.Bundle.Spec.Images))
	for i, image := range f.Bundle.Spec.Images {
		item := record{}
		put(item, "repository", image.Repository)
		put(item, "tag", image.Tag)
		put(item, "digest", image.Digest)
		if verified, ok := f.Attestations[image.Repository+"@"+image.Digest]; ok {
			item[attestationsName] = attestations(verified)
		}
		items[i] = item
	}
	return items
}

func charts(f *facts) any {
	items := make([]any, len(f.Bundle.Spec.Charts))
	for i, chart := range f.Bundle.Spec.Charts {
		items[i] = record{"repository": chart.Repository, "version": chart.Version}
	}
	return items
}

func configRef(f *facts) *v1alpha1.ConfigRef { return f.Bundle.Spec.ConfigRef }

func builtAt(f *facts) any {
	if at := f.Bundle.Spec.Provenance.Timestamp; !at.IsZero() {
		return at.UTC()
	}
	return nil
}

// orDefault applies an API default, which an object read from a file lacks.
func orDefault[T ~string](value, fallback T) string {
	if value == "" {
		return string(fallback)
	}
	return string(value)
}

// facts is an Input at one moment, in a gate's zone.
type facts struct {
	Input
	zone *time.Location
	// calendar is the instant that hours and days are read from. It differs from
	// Now only while a search holds the calendar still.
	calendar time.Time
	// soakStart is zero if nothing soaks.
	soakStart time.Time
	// timetables holds the windows that have been read so far, by name.
	timetables map[string]*timetable
}

func newFacts(in Input, zone *time.Location) *facts {
	if in.Pipeline == nil {
		in.Pipeline = &v1alpha1.Pipeline{}
	}
	if in.Bundle == nil {
		in.Bundle = &v1alpha1.Bundle{}
	}
	if in.Environment == nil {
		in.Environment = &v1alpha1.Environment{}
	}
	// Gates go by the wall clock; a monotonic reading would take its place.
	in.Now = in.Now.Round(0)
	return &facts{Input: in, zone: zone, calendar: in.Now.In(zone), soakStart: soakStart(in.UpstreamVerifiedAt), timetables: map[string]*timetable{}}
}

// at returns the same facts at another moment.
func (f facts) at(now, calendar time.Time) *facts {
	f.Now, f.calendar = now, calendar.In(f.zone)
	return &f
}

func soakStart(verified []time.Time) (last time.Time) {
	for _, at := range verified {
		if at.IsZero() {
			return time.Time{}
		}
		if at.After(last) {
			last = at.Round(0)
		}
	}
	return last
}

// minutesSince is 0 for the zero time, and for one that is still to come.
func (f *facts) minutesSince(start time.Time) int64 {
	if start.IsZero() || f.Now.Before(start) {
		return 0
	}
	seconds, _ := between(start, f.Now)
	return seconds / 60
}

// nextMinuteSince returns when minutesSince next grows.
func (f *facts) nextMinuteSince(start time.Time) time.Time {
	if start.IsZero() {
		return time.Time{}
	}
	return shift(start, (f.minutesSince(start)+1)*60, 0)
}

func (f *facts) nextSoakMinute() time.Time { return f.nextMinuteSince(f.soakStart) }

func (f *facts) nextUpstreamMinute() (next time.Time) {
	for _, u := range f.Upstream {
		next = earliest(next, f.nextMinuteSince(u.VerifiedAt))
	}
	return next
}
