package web

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sluice-cd/sluice/internal/kube/access"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/ops"
)

// How much of the past a Pipeline's page shows, unless it is asked for all.
const recentReleases, recentEvents = 8, 12

type pipelineView struct {
	ops.Board
	Now  time.Time
	Href string
	// Focus is the Bundle whose place the graph shows, if one was chosen.
	Focus        *releaseRow
	Offers       []offer
	Notices      []notice
	Picture      picture
	Environments []environmentRow
	Delivery     deliveryView
	Releases     []releaseRow
	History      []eventRow
	// Older is true where releases or history are left out.
	Older bool
}

type environmentRow struct {
	ops.Stop
	LiveHref, WrittenHref, IncomingHref string
	Offers                              []offer
}

type releaseRow struct {
	ops.Bundle
	Look look
	Href string
}

type eventRow struct {
	ops.Event
	Look look
	Href string
}

func pipelinePage(ctx context.Context, v *visit) (page, error) {
	name, focus := pipelineOf(v.Request), v.query("bundle")
	var (
		history       access.List[ops.Event]
		subscriptions []ops.Subscription
		reading       errgroup.Group
	)
	reading.Go(func() (err error) {
		history, err = v.History(ctx, name, "")
		return err
	})
	reading.Go(func() (err error) {
		subscriptions, err = v.Subscriptions(ctx, name)
		return err
	})
	board, err := v.Board(ctx, name, focus)
	if err := cmp.Or(err, reading.Wait()); err != nil {
		return page{}, err
	}
	board.Subscriptions = subscriptions
	view := pipelineView{
		Board: board, Now: v.now, Href: pipelinePath(name),
		Picture: newPicture(name, board.Stops), Delivery: newDelivery(name, board.Stops, v.query("environment"), v.now),
	}
	toggle := "pause"
	if board.Paused {
		toggle = "resume"
	}
	view.Offers = []offer{v.offer(ctx, "release", request{Pipeline: name}), v.offer(ctx, toggle, request{Pipeline: name})}

	for _, stop := range board.Stops {
		view.Environments = append(view.Environments, v.environmentRow(ctx, name, stop))
	}
	view.Notices = noticesOf(board.Notices, v.now)
	v.addOffers(ctx, view.Notices)
	view.refineNotices()
	view.addPast(name, history.Items, focus, v.query("history") == "all")
	return page{template: "pipeline", sources: ops.PipelineSources(name), Title: name.Name, Section: "pipelines", View: view}, nil
}

// refineNotices uses what this page knows and the overview does not.
func (view *pipelineView) refineNotices() {
	for i := range view.Notices {
		n := &view.Notices[i]
		n.OnItsPage = true
		for _, stop := range view.Stops {
			if stop.Name == n.Environment && stop.Shown != nil && stop.Shown.Bundle == n.Bundle {
				n.OpensAt = opening(view.Now, stop.Gates)
			}
		}
	}
}

func (v *visit) environmentRow(ctx context.Context, name types.NamespacedName, stop ops.Stop) environmentRow {
	row := environmentRow{Stop: stop}
	if stop.Live != nil {
		row.LiveHref = promotionPath(name, stop.Live.Bundle, stop.Name)
	}
	if stop.Written != nil {
		row.WrittenHref = promotionPath(name, stop.Written.Bundle, stop.Name)
	}
	if stop.Incoming != nil {
		row.IncomingHref = promotionPath(name, stop.Incoming.Bundle, stop.Name)
	}
	if next := stop.Promotable; next != nil {
		promote := v.offer(ctx, "promote", request{Pipeline: name, Environment: stop.Name, Bundle: next.Bundle})
		promote.Label += " " + clip(16, next.Version)
		row.Offers = append(row.Offers, promote)
	}
	if stop.Ahead {
		row.Offers = append(row.Offers, v.offer(ctx, "onward", request{Pipeline: name, Environment: stop.Name}))
	}
	row.Offers = append(row.Offers, v.waysBack(ctx, name, stop)...)
	return row
}

// waysBack returns the buttons that restore what an environment has had before.
func (v *visit) waysBack(ctx context.Context, name types.NamespacedName, stop ops.Stop) (offers []offer) {
	if to := stop.ForwardTo; to != nil {
		offers = append(offers, v.offer(ctx, "forward", request{Pipeline: name, Environment: stop.Name, To: to.Entry}))
	}
	if stop.RollbackTo != nil {
		offers = append(offers, v.offer(ctx, "rollback", request{Pipeline: name, Environment: stop.Name}))
	}
	return offers
}

var eventLooks = map[ops.EventType]look{
	ops.EventCreated:           {"Released", "plus", quiet},
	ops.EventPromoted:          {"Requested promotion of", "person", asking},
	ops.EventApproved:          {"Approved", "person", asking},
	ops.EventMerged:            {"Merged", "person", asking},
	ops.EventRetried:           {"Requested retry of", "person", asking},
	ops.EventRollbackRequested: {"Requested rollback to", "person", asking},
	ops.EventRolledBack:        {"Rolled back to", "undo", caution},
	ops.EventOverridden:        {"Overridden", "unlock", caution},
	ops.EventAborted:           {"Requested abort of", "person", asking},
	ops.EventFound:             {"Found in Git", "person", caution},
	ops.EventPaused:            paused,
	ops.EventResumed:           {"Resumed", "person", asking},
}

func (view *pipelineView) addPast(name types.NamespacedName, history []ops.Event, focus string, all bool) {
	for _, bundle := range view.Bundles {
		row := releaseRow{Bundle: bundle, Look: bundleLook(bundle), Href: withQuery(view.Href, "bundle", bundle.Name)}
		if view.Releases = append(view.Releases, row); bundle.Name == focus {
			view.Focus = &row
		}
	}
	for _, event := range slices.Backward(history) {
		row := eventRow{Event: event, Look: eventLooks[event.Type], Href: withQuery(view.Href, "bundle", event.Bundle)}
		if event.State == ops.StateWaitingForMerge {
			row.Look = look{"Proposed", "clock", quiet}
		} else if event.Reason == promotion.ReasonAborted {
			row.Look = aborted
		} else if event.Type == ops.EventPromotion {
			row.Look = namedLook(event.State)
		}
		if event.Type == ops.EventPromotion && row.Look.Tone != bad && event.State != ops.StateSuperseded {
			row.Message = ""
		} else if event.Type == ops.EventPromotion {
			row.Message = why(ops.Progress{Cause: ops.Cause{Reason: event.Reason, Message: event.Message}})
		}
		if event.Environment != "" && event.Bundle != "" {
			row.Href = promotionPath(name, event.Bundle, event.Environment)
		}
		if !slices.ContainsFunc(view.Bundles, func(b ops.Bundle) bool { return b.Name == event.Bundle }) {
			row.Href = ""
		}
		if focus == "" || event.Bundle == focus {
			view.History = append(view.History, row)
		}
	}
	if !all {
		view.Older = len(view.Releases) > recentReleases || len(view.History) > recentEvents
		view.Releases, _ = first(view.Releases, recentReleases)
		view.History, _ = first(view.History, recentEvents)
	}
}
