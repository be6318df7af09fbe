package web

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/sluice-cd/sluice/internal/promotion/ops"
)

// maxChanges is how many a page of the timeline has, or a few more to end with a whole second.
const maxChanges = 100

// untilLayout is that of a browser's field for a date and a time, which may leave the seconds out.
const untilLayout, untilMinute = "2006-01-02T15:04:05", "2006-01-02T15:04"

type timelineView struct {
	environmentHead
	// Until is the latest time that is shown, in UTC. It is empty for now.
	Until, UntilProblem string
	Days                []timelineDay
	// Earlier leads to the changes before these.
	Earlier string
}

type timelineDay struct {
	Date    string
	Changes []changeRow
}

type changeRow struct {
	ops.Change
	Look               look
	Href, PipelineHref string
}

func timelinePage(ctx context.Context, v *visit) (page, error) {
	head, err := newEnvironmentHead(ctx, v)
	head.Timeline = true
	view := timelineView{environmentHead: head}
	if err != nil || head.Unchosen {
		return head.page("timeline", view), err
	}
	changes, err := v.Changes(ctx, head.Namespace, head.Name)
	if until, ok := parseUntil(v.query("until")); ok {
		view.Until = until.Format(untilLayout)
		changes.Items = slices.DeleteFunc(changes.Items, func(c ops.Change) bool { return c.At.After(until) })
	} else if v.query("until") != "" {
		view.UntilProblem = "Give a time such as 2030-01-05T09:00. These are the latest changes."
	}
	view.add(changes.Items)
	return head.page("timeline", view), err
}

// parseUntil takes a time with no seconds for the end of its minute.
func parseUntil(text string) (time.Time, bool) {
	if t, err := time.Parse(untilMinute, text); err == nil {
		return t.Add(time.Minute - time.Second), true
	}
	for _, layout := range []string{untilLayout, time.RFC3339} {
		if t, err := time.Parse(layout, text); err == nil {
			return t.UTC(), true
		}
	}
	return time.Time{}, false
}

// add takes the latest of some changes, which run from the oldest.
func (view *timelineView) add(changes []ops.Change) {
	for i, c := range slices.Backward(changes) {
		if len(changes)-i > maxChanges && c.At.Before(changes[i+1].At) {
			view.Earlier = withQuery(view.Path(), "namespace", view.Asked, "until", c.At.Format(untilLayout))
			return
		}
		if date := c.At.Format("Monday, January 2, 2006"); len(view.Days) == 0 || view.Days[len(view.Days)-1].Date != date {
			view.Days = append(view.Days, timelineDay{Date: date})
		}
		day := &view.Days[len(view.Days)-1]
		day.Changes = append(day.Changes, newChangeRow(c))
	}
}

func newChangeRow(c ops.Change) changeRow {
	name := types.NamespacedName{Namespace: c.Namespace, Name: c.Pipeline}
	row := changeRow{Change: c, Look: lookOf(c.Progress), Href: promotionPath(name, c.Bundle, c.Environment), PipelineHref: pipelinePath(name)}
	if c.Found && !c.RolledBack {
		row.Look = eventLooks[ops.EventFound]
	}
	return row
}
