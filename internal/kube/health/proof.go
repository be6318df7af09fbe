package health

import (
	"slices"

	"github.com/sluice-cd/sluice/internal/manifest/chart"
	"github.com/sluice-cd/sluice/internal/manifest/image"
)

// Proof collects what the healthy workloads show of a release.
type Proof struct {
	uses []use
	// charts has the verdict on the workloads of each object that installs a chart.
	charts map[chart.Ref][]Verdict
}

// use is one workload, or one hook.
type use struct {
	images []image.Ref
	// idle says why it has run nothing, and is "" if it has.
	idle      string
	scheduled bool
}

// Ran notes that a ready pod, a completed Job or a successful hook has the images.
func (p *Proof) Ran(images []image.Ref) { p.uses = append(p.uses, use{images: images}) }

// Idle notes a workload that asks for the images and runs nothing, and why.
func (p *Proof) Idle(images []image.Ref, why string) {
	p.uses = append(p.uses, use{images: images, idle: why})
}

// Scheduled is [Proof.Idle] for what nobody can expect to have run, such as a CronJob.
func (p *Proof) Scheduled(images []image.Ref, why string) {
	p.uses = append(p.uses, use{images: images, idle: why, scheduled: true})
}

// Installed notes an object that installs some charts, with what its own workloads show.
func (p *Proof) Installed(charts []chart.Ref, below Proof) {
	if p.uses = append(p.uses, below.uses...); p.charts == nil {
		p.charts = map[chart.Ref][]Verdict{}
	}
	for ref, verdicts := range below.charts {
		p.charts[ref] = append(p.charts[ref], verdicts...)
	}
	for _, ref := range charts {
		p.charts[ref] = append(p.charts[ref], below.ofAny("the chart "+ref.String()))
	}
}

// OfCharts is [Proof.Of] for charts. Each needs an object that installs it.
func (p *Proof) OfCharts(charts []chart.Ref) Verdict {
	var lacking []Verdict
	for _, ref := range charts {
		if len(p.charts[ref]) == 0 {
			lacking = append(lacking, verdict(Unproved, "no HelmRelease or Application that Sluice can see installs %s", ref))
		}
		lacking = append(lacking, slices.DeleteFunc(slices.Clone(p.charts[ref]), func(v Verdict) bool { return v.Message == "" })...)
	}
	if len(lacking) == 0 {
		return Verdict{State: Healthy}
	}
	return Combine(lacking)
}

// Of returns Healthy, with no message, if each of the images has run, and Unproved
// if one has not. One that only CronJobs ask for is healthy and unchecked.
func (p *Proof) Of(images []image.Ref) Verdict {
	var lacking []Verdict
	for _, img := range images {
		holders := slices.DeleteFunc(slices.Clone(p.uses), func(u use) bool { return !slices.ContainsFunc(u.images, img.SatisfiedBy) })
		if v, ok := ranIn(holders, img.String()); !ok {
			lacking = append(lacking, v)
		}
	}
	if len(lacking) == 0 {
		return Verdict{State: Healthy}
	}
	return Combine(lacking)
}

// OfConfig is [Proof.Of] for a release's configuration, which any workload may
// show. Where there is no workload, there is nothing to run.
func (p *Proof) OfConfig() Verdict { return p.ofAny("this configuration") }

func (p *Proof) ofAny(what string) Verdict {
	if v, ok := ranIn(p.uses, what); !ok && len(p.uses) > 0 {
		return v
	}
	return Verdict{State: Healthy}
}

func ranIn(uses []use, what string) (Verdict, bool) {
	if len(uses) == 0 {
		return verdict(Unproved, "no pod has run %s, and no workload that Sluice can see asks for it", what), false
	}
	var reasons []string
	scheduled := true
	for _, u := range uses {
		if u.idle == "" {
			return Verdict{}, true
		}
		reasons, scheduled = append(reasons, u.idle), scheduled && u.scheduled
	}
	v := verdict(Unproved, "no pod has run %s: %s", what, summarize(reasons))
	if scheduled {
		v.State, v.Unchecked = Healthy, true
	}
	return v, false
}
