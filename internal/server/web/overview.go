package web

import (
	"cmp"
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/sluice-cd/sluice/internal/promotion/ops"
)

// These keep a large installation's overview readable. The rest is a click away.
const (
	maxNotices = 5
	maxRows    = 250
	maxCells   = 8
)

type overviewView struct {
	scope
	Now          time.Time
	Search, Show string
	Filters      []filter
	// Total counts the Pipelines before the search.
	Total       int
	Notices     []notice
	MoreNotices int
	Rows        []row
	MoreRows    int
}

// filter is one way to narrow the overview.
type filter struct {
	Name, Label, Href string
	Count             int
	keeps             func(row) bool
}

// row is one Pipeline of the overview.
type row struct {
	ops.Standing
	Href  string
	Cells []cell
	// More counts the environments that have no cell.
	More    int
	notices []notice
	moving  bool
}

// cell is one environment of a row.
type cell struct {
	ops.Environment
	Href, Tone string
	// Stuck needs attention, and is neither the latest release nor the incoming one.
	Stuck *ops.Release
}

func overviewPage(ctx context.Context, v *visit) (page, error) {
	pipelines, scope, err := inScope(ctx, v, v.Overview)
	if err != nil {
		return page{}, err
	}
	view := overviewView{scope: scope, Now: v.now, Search: v.query("q"), Show: v.query("show"), Total: len(pipelines)}
	view.found(view.Total)
	var rows []row
	for _, pipeline := range pipelines {
		if matches(pipeline, view.Search) {
			rows = append(rows, newRow(pipeline, v.now))
		}
	}
	slices.SortStableFunc(rows, func(a, b row) int { return b.rank() - a.rank() })
	rows = view.filter(rows, view.Asked)

	for _, r := range rows {
		view.Notices = append(view.Notices, r.notices...)
	}
	slices.SortStableFunc(view.Notices, func(a, b notice) int { return b.Urgency() - a.Urgency() })
	if view.Show == "attention" {
		view.Notices, view.MoreNotices = first(view.Notices, maxRows)
	} else {
		view.Notices, view.MoreNotices = first(view.Notices, maxNotices)
	}
	v.addOffers(ctx, view.Notices)
	view.Rows, view.MoreRows = first(slices.DeleteFunc(rows, func(r row) bool { return r.Missing }), maxRows)
	return view.around(page{template: "overview", sources: ops.OverviewSources(scope.Namespace), Title: "Pipelines", Section: "pipelines", View: view}), nil
}

// filter counts the rows under each filter, and returns those of the chosen one.
func (view *overviewView) filter(rows []row, namespace string) []row {
	view.Filters = []filter{
		{Label: "All", keeps: func(row) bool { return true }},
		{Name: "attention", Label: "Need attention", keeps: func(r row) bool { return len(r.notices) > 0 }},
		{Name: "moving", Label: "Moving", keeps: func(r row) bool { return r.moving }},
		{Name: "paused", Label: "Paused", keeps: func(r row) bool { return r.Paused }},
	}
	chosen := rows
	for i := range view.Filters {
		f := &view.Filters[i]
		kept := slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !f.keeps(r) })
		for _, r := range kept {
			// Bundles that name no Pipeline need attention, and are no Pipeline.
			if !r.Missing || f.Name == "attention" {
				f.Count++
			}
		}
		f.Href = withQuery("/", "namespace", namespace, "q", view.Search, "show", f.Name)
		if f.Name == view.Show {
			chosen = kept
		}
	}
	return chosen
}

// first returns up to limit items, and how many are left out.
func first[T any](items []T, limit int) ([]T, int) {
	return items[:min(len(items), limit)], max(len(items)-limit, 0)
}

func newRow(pipeline ops.Standing, now time.Time) row {
	name := types.NamespacedName{Namespace: pipeline.Namespace, Name: pipeline.Name}
	r := row{Standing: pipeline, Href: pipelinePath(name), notices: noticesOf(pipeline.Notices, now)}
	for _, env := range pipeline.Environments {
		c := newCell(name, env, pipeline.Notices, now)
		r.moving = r.moving || slices.ContainsFunc([]*ops.Release{env.Written, env.Incoming}, func(r *ops.Release) bool {
			return r != nil && lookOf(r.Progress).Tone == busy
		})
		r.Cells = append(r.Cells, c)
	}
	if len(r.Cells) > maxCells {
		r.More = len(r.Cells) - (maxCells - 1)
		r.Cells = mostTelling(r.Cells, maxCells-1)
	}
	return r
}

// newCell leads to the environment's most urgent notice, or else to its newest release.
func newCell(pipeline types.NamespacedName, env ops.Environment, notices []ops.Notice, now time.Time) cell {
	c := cell{Environment: env, Href: pipelinePath(pipeline), Tone: quiet}
	if i := slices.IndexFunc(notices, func(n ops.Notice) bool { return n.Environment == env.Name }); i >= 0 {
		n := newNotice(notices[i], now)
		c.Href, c.Tone = n.Href, n.Tone
		if !slices.ContainsFunc([]*ops.Release{env.Latest(), env.Incoming}, func(r *ops.Release) bool { return r != nil && r.Bundle == n.Bundle }) {
			c.Stuck = &n.Release
		}
	} else if newest := cmp.Or(env.Incoming, env.Latest()); newest != nil {
		c.Href, c.Tone = promotionPath(pipeline, newest.Bundle, env.Name), lookOf(newest.Progress).Tone
	}
	return c
}

// mostTelling keeps the cells that are stuck, then those that move, then the ends.
func mostTelling(cells []cell, count int) []cell {
	weight := func(c cell) int {
		switch {
		case urgency[c.Tone] > 0:
			return 2 + urgency[c.Tone]
		case c.Tone == busy:
			return 2
		case c.Name == cells[0].Name || c.Name == cells[len(cells)-1].Name:
			return 1
		}
		return 0
	}
	kept := slices.SortedStableFunc(slices.Values(cells), func(a, b cell) int { return weight(b) - weight(a) })[:count]
	return slices.DeleteFunc(slices.Clone(cells), func(c cell) bool {
		return !slices.ContainsFunc(kept, func(k cell) bool { return k.Name == c.Name })
	})
}

// rank puts what needs a person first. What merely moves keeps its place, so rows
// do not jump about under the pointer.
func (r row) rank() int {
	if len(r.notices) == 0 {
		return 0
	}
	return r.notices[0].Urgency()
}
