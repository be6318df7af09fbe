package web

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/ops"
	"github.com/sluice-cd/sluice/internal/remote/giturl"
)

type promotionView struct {
	ops.PromotionDetail
	Now          time.Time
	PipelineHref string
	// HolderHref leads to the release that this one waits behind, and RollbackHref to the one that undoes it.
	HolderHref, RollbackHref string
	// OpensAt is set where time alone opens the gates.
	OpensAt *moment
	Offers  []offer
	Route   []routeStop
	// GateRows have the closed gates first.
	GateRows  []gateRow
	StepRows  []stepRow
	DiffLines []diffLine
}

// routeStop is one environment on the Bundle's way.
type routeStop struct {
	ops.BundleEnvironment
	Href string
}

type gateRow struct {
	ops.GateCheck
	Offer *offer
}

type stepRow struct {
	ops.Step
	Look look
	// Took is empty until the step has ended.
	Took string
}

type commitRow struct {
	v1alpha1.SourceCommit
	// Page is empty where the source has no web address.
	Page string
}

func newCommitRow(repository string, commit v1alpha1.SourceCommit) commitRow {
	return commitRow{commit, giturl.CommitPage(repository, commit.SHA)}
}

type diffLine struct{ Kind, Text string }

func promotionPage(ctx context.Context, v *visit) (page, error) {
	name := pipelineOf(v.Request)
	detail, err := v.Promotion(ctx, name, v.PathValue("environment"), v.PathValue("bundle"))
	if _, gone := errors.AsType[*ops.NotFoundError](err); gone {
		// A release stays live, and in the history, after its Bundle has gone.
		history, _ := v.History(ctx, name, v.PathValue("environment"))
		if slices.ContainsFunc(history.Items, func(e ops.Event) bool { return e.Bundle == v.PathValue("bundle") }) {
			return pipelinePage(ctx, v)
		}
	}
	if err != nil {
		return page{}, err
	}
	view := promotionView{PromotionDetail: detail, Now: v.now, PipelineHref: pipelinePath(name), DiffLines: diffLines(detail.Diff)}
	if detail.Holder != nil {
		view.HolderHref = promotionPath(name, detail.Holder.Bundle, detail.Environment)
	}
	at := request{Pipeline: name, Environment: detail.Environment, Bundle: detail.Bundle}
	if undoing := detail.UndoneBy; undoing != nil {
		view.RollbackHref = promotionPath(name, undoing.Bundle, detail.Environment)
	}
	view.Offers = v.rollbackOffers(ctx, name, detail)
	if detail.Reason == promotion.ReasonPaused {
		view.Offers = append(view.Offers, v.offer(ctx, "resume", request{Pipeline: name}))
	}
	for _, verb := range detail.Actions {
		if verb != ops.VerbOverride {
			view.Offers = append(view.Offers, v.offer(ctx, string(verb), at))
		}
	}
	for _, env := range detail.Source.Environments {
		view.Route = append(view.Route, routeStop{env, promotionPath(name, detail.Bundle, env.Name)})
	}
	view.OpensAt = opening(v.now, detail.Gates)
	closed := slices.DeleteFunc(slices.Clone(detail.Gates), func(g ops.GateCheck) bool { return !g.Closed() })
	for _, g := range slices.Concat(closed, slices.DeleteFunc(slices.Clone(detail.Gates), ops.GateCheck.Closed)) {
		row := gateRow{GateCheck: g}
		if g.Closed() && slices.Contains(detail.Actions, ops.VerbOverride) {
			row.Offer = new(v.offerOverride(ctx, at, g))
		}
		view.GateRows = append(view.GateRows, row)
	}
	for _, step := range detail.Steps {
		view.StepRows = append(view.StepRows, newStepRow(step, lookOf(detail.Progress)))
	}
	title := name.Name + " " + detail.Version + " to " + detail.Environment
	return page{template: "promotion", sources: ops.PipelineSources(name), Title: title, Section: "pipelines", View: view}, nil
}

// rollbackOffers lead back from the release if it is the live one, and forward to it if a
// rollback has gone back from it.
func (v *visit) rollbackOffers(ctx context.Context, name types.NamespacedName, detail ops.PromotionDetail) []offer {
	if detail.Commit == "" {
		return nil
	}
	board, _ := v.Board(ctx, name, "") // The page is of use without these buttons.
	for _, stop := range board.Stops {
		switch {
		case stop.Name != detail.Environment:
		case stop.Latest() != nil && stop.Latest().Bundle == detail.Bundle:
			return v.waysBack(ctx, name, stop)
		case stop.ForwardTo != nil && stop.ForwardTo.Bundle == detail.Bundle:
			stop.RollbackTo = nil
			return v.waysBack(ctx, name, stop)
		}
	}
	return nil
}

func (v *visit) offerOverride(ctx context.Context, at request, g ops.GateCheck) offer {
	at.Gate = g.ID()
	o := v.offer(ctx, "override", at)
	o.About = "gate " + g.Name
	return o
}

// newStepRow gives the running step the look of the whole, which says what it waits for.
func newStepRow(step ops.Step, whole look) stepRow {
	step.Message = withoutCommands(step.Message)
	row := stepRow{Step: step, Look: namedLook(step.State)}
	switch {
	case step.State == v1alpha1.StateRunning && whole.Tone != busy:
		row.Look = whole
	case step.State == v1alpha1.StatePending:
		row.Look.Icon = "ring"
	}
	if !step.StartedAt.IsZero() && !step.CompletedAt.IsZero() {
		// The record has whole seconds.
		if row.Took = span(step.CompletedAt.Sub(step.StartedAt)); row.Took == "0s" {
			row.Took = "<1s"
		}
	}
	return row
}

// diffLines turns each pair of file names into one heading, and the line numbers
// between two hunks into a gap: they count lines of a rendering that nobody sees.
func diffLines(diff string) []diffLine {
	var lines []diffLine
	for line := range strings.Lines(diff) {
		kind := "same"
		switch {
		case strings.HasPrefix(line, "--- a/"):
			continue
		case strings.HasPrefix(line, "+++ b/"):
			kind, line = "object", strings.TrimPrefix(line, "+++ b/")
		case strings.HasPrefix(line, "@@"):
			if len(lines) > 0 && lines[len(lines)-1].Kind == "object" {
				continue
			}
			kind, line = "gap", "⋯"
		case line[0] == '+':
			kind = "added"
		case line[0] == '-':
			kind = "removed"
		}
		lines = append(lines, diffLine{kind, strings.TrimRight(line, "\r\n")})
	}
	return lines
}
