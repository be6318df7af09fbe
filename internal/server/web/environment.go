package web

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/sluice-cd/sluice/internal/promotion/ops"
)

// environmentHead is what the two pages about an environment share.
type environmentHead struct {
	scope
	Now time.Time
	// Name is empty where no Pipeline has any environment.
	Name string
	// Names are those of all environments, in the order in which releases pass them.
	Names    []string
	Timeline bool
}

// Path is the page's own.
func (h environmentHead) Path() string {
	if h.Name == "" {
		return "/environments"
	} else if h.Timeline {
		return "/environments/" + url.PathEscape(h.Name) + "/timeline"
	}
	return "/environments/" + url.PathEscape(h.Name)
}

// Href leads to one of the two pages of an environment.
func (h environmentHead) Href(name string, timeline bool) string {
	h.Name, h.Timeline = name, timeline
	return withQuery(h.Path(), "namespace", h.Asked)
}

func (h environmentHead) page(template string, view any) page {
	return h.around(page{template: template, sources: ops.EnvironmentSources(h.Namespace), Title: cmp.Or(h.Name, "Environments"), Section: "environments", View: view})
}

// newEnvironmentHead takes the environment that the path names, or else the one at which most Pipelines end.
func newEnvironmentHead(ctx context.Context, v *visit) (environmentHead, error) {
	pipelines, scope, err := inScope(ctx, v, v.Pipelines)
	head := environmentHead{scope: scope, Now: v.now, Name: v.PathValue("environment")}
	head.found(len(pipelines.Items))
	depth, ends := map[string]int{}, map[string]int{}
	for _, pipeline := range pipelines.Items {
		for i, env := range pipeline.Environments {
			if depth[env.Name] = max(depth[env.Name], i); i == len(pipeline.Environments)-1 {
				ends[env.Name]++
			}
		}
	}
	head.Names = slices.SortedFunc(maps.Keys(depth), func(a, b string) int { return cmp.Or(depth[a]-depth[b], cmp.Compare(a, b)) })
	if head.Name == "" && len(head.Names) > 0 {
		head.Name = slices.MaxFunc(head.Names, func(a, b string) int { return ends[a] - ends[b] })
	}
	return head, err
}

type environmentView struct {
	environmentHead
	Rows []deployedRow
	// These count Pipelines, also those that have no row.
	Total, Behind, Stuck, MoreRows int
}

type deployedRow struct {
	ops.Deployed
	Href, LiveHref string
	// Lag is how long it has been behind.
	Lag string
	// Next are the releases that are stuck here, and then those on their way.
	Next []notice
}

func environmentPage(ctx context.Context, v *visit) (page, error) {
	head, err := newEnvironmentHead(ctx, v)
	view := environmentView{environmentHead: head}
	if err != nil || head.Unchosen {
		return head.page("environment", view), err
	}
	deployed, err := v.Across(ctx, head.Namespace, head.Name)
	for _, d := range deployed.Items {
		if view.Total++; d.Behind != nil {
			view.Behind++
		}
		if len(d.Notices) > 0 {
			view.Stuck++
		}
		view.Rows = append(view.Rows, newDeployedRow(d, v.now))
	}
	slices.SortStableFunc(view.Rows, func(a, b deployedRow) int { return b.rank() - a.rank() })
	view.Rows, view.MoreRows = first(view.Rows, maxRows)
	return head.page("environment", view), err
}

func newDeployedRow(d ops.Deployed, now time.Time) deployedRow {
	name := types.NamespacedName{Namespace: d.Namespace, Name: d.Pipeline}
	row := deployedRow{Deployed: d, Href: pipelinePath(name), Next: noticesOf(d.Notices, now)}
	if d.Live != nil {
		row.LiveHref = promotionPath(name, d.Live.Bundle, d.Name)
	}
	if d.Behind != nil {
		if row.Lag = "under a minute"; now.Sub(d.Behind.Since) >= time.Minute {
			row.Lag = span(now.Sub(d.Behind.Since).Truncate(time.Minute))
		}
	}
	for _, r := range []*ops.Release{d.Written, d.Incoming} {
		if r != nil && !slices.ContainsFunc(d.Notices, func(n ops.Notice) bool { return n.Bundle == r.Bundle }) {
			row.Next = append(row.Next, notice{Notice: ops.Notice{Release: *r}, look: lookOf(r.Progress), Href: promotionPath(name, r.Bundle, d.Name)})
		}
	}
	return row
}

// rank puts what needs a person first. What only waits keeps its place among those that are behind.
func (r deployedRow) rank() int {
	if len(r.Notices) == 0 || r.Notices[0].Kind == ops.NoticeWaiting {
		return 0
	}
	return r.Notices[0].Urgency()
}
