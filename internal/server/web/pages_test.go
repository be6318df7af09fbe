package web

import (
	"errors"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/manifest/diff"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/ops"
)

func TestNoticesWithOneCauseAndNoButtonAreMerged(t *testing.T) {
	notice := func(kind ops.NoticeKind, bundle, env string) ops.Notice {
		return ops.Notice{Kind: kind, Environment: env, Release: ops.Release{Bundle: bundle, Progress: ops.Progress{Cause: ops.Cause{Message: string(kind)}}}}
	}
	var got []string
	for _, n := range noticesOf([]ops.Notice{
		notice(ops.NoticeApproval, "a", "eu"), notice(ops.NoticeApproval, "a", "us"),
		notice(ops.NoticeWaiting, "b", "eu"), notice(ops.NoticeWaiting, "b", "us"), notice(ops.NoticeWaiting, "c", "eu"), notice(ops.NoticeWaiting, "c", "us"),
	}, time.Time{}) {
		got = append(got, fmt.Sprint(n.Bundle, n.Environment, n.Others, n.Older))
	}
	if want := []string{"aeu0 0", "aus0 0", "ceu1 1"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSearchFindsAPipelinesOwnState(t *testing.T) {
	pipelines := map[string]ops.Pipeline{"paused": {Paused: true}, "not ready": {Cause: ops.Cause{Stalled: true}}, "ready": {Ready: true}}
	for search := range pipelines {
		for state, pipeline := range pipelines {
			if got := matches(ops.Standing{Pipeline: pipeline}, search); got != (search == state) {
				t.Errorf("%q finds a Pipeline that is %s: %t", search, state, got)
			}
		}
	}
}

func TestALongVersionKeepsItsEnd(t *testing.T) {
	const version = "2030.01.05-nightly-build-4711"
	if got := clip(14, version); got != "2030.01…d-4711" {
		t.Errorf("clipped to %q", got)
	}
	if got := halves(version); len(got) != 2 || got[0]+got[1] != version || got[1] != "ild-4711" {
		t.Errorf("split into %q", got)
	}
}

func TestAPageLeavesOutOnlySluicesOwnCommands(t *testing.T) {
	paused := (&promotion.Snapshot{Name: types.NamespacedName{Namespace: "team", Name: "shop"}}).Paused()
	if got := why(ops.Progress{Cause: ops.Cause{Reason: paused.Reason, Message: paused.Message}}); got != "the Pipeline is paused" {
		t.Errorf("a pause reads %q", got)
	}
	const own = "ask the lead: sluice approve is not enough"
	for _, reason := range []string{promotion.ReasonGateBlocked, promotion.ReasonAborted} {
		if got := why(ops.Progress{Cause: ops.Cause{Reason: reason, Message: own}}); got != own {
			t.Errorf("%s: a person's words became %q", reason, got)
		}
	}
}

func TestTheTimelineTurnsPagesBetweenSeconds(t *testing.T) {
	// Two changes share the second at which a page would end.
	changes := []ops.Change{{At: time.Unix(0, 0).UTC()}, {At: time.Unix(1, 0).UTC()}}
	for i := range int64(maxChanges) {
		changes = append(changes, ops.Change{At: time.Unix(1+i, 0).UTC()})
	}
	view := timelineView{environmentHead: environmentHead{Name: "prod", Timeline: true}}
	view.add(changes)
	if got := len(view.Days[0].Changes); got != maxChanges+1 || view.Earlier != "/environments/prod/timeline?until=1970-01-01T00%3A00%3A00" {
		t.Errorf("got %d changes, and then %s", got, view.Earlier)
	}
}

func TestADiffHasOneHeadingAnObject(t *testing.T) {
	const middle = "1\n2\n3\n4\n5\n6\n7\n8\n"
	var got []string
	for _, line := range diffLines(diff.NewSources(fstest.MapFS{}, fstest.MapFS{}, nil).File("Service/shop", []byte("a\n"+middle), []byte(middle+"b\n"))) {
		if line.Kind != "same" {
			got = append(got, line.Kind+" "+line.Text)
		}
	}
	if want := []string{"object Service/shop", "removed -a", "gap ⋯", "added +b"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAStageNamesOnlyThePartialWaits(t *testing.T) {
	stop := func(name string, upstream ...string) ops.Stop {
		return ops.Stop{Environment: ops.Environment{Name: name}, Upstream: upstream}
	}
	p := newPicture(types.NamespacedName{}, []ops.Stop{stop("eu"), stop("us"), stop("all", "us", "eu"), stop("eu-only", "eu")})
	if len(p.Stages) != 2 || p.Stages[0][0].Branches || p.Stages[1][0].Branches || !p.Stages[1][1].Branches {
		t.Errorf("got the stages %+v, want two, in which only eu-only branches", p.Stages)
	}
}

func TestEveryTemplateCanBeEscaped(t *testing.T) {
	for _, page := range templates().Templates() {
		// With no view it may fail later, with another kind of error.
		if fault, ok := errors.AsType[*template.Error](page.Execute(io.Discard, nil)); ok {
			t.Error(fault)
		}
	}
}

func TestAnOpenPullRequestGetsNoApproveButton(t *testing.T) {
	v := visit{rights: map[right]bool{{verb: "approve", resource: "pipelines"}: true}}
	for url, want := range map[string]int{"": 1, "https://forge.example/pulls/1": 0} {
		waiting := ops.Progress{Cause: ops.Cause{Reason: promotion.ReasonWaitingForApproval}, PRURL: url}
		notices := []notice{{Notice: ops.Notice{Kind: ops.NoticeApproval, Release: ops.Release{Progress: waiting}}}}
		if v.addOffers(t.Context(), notices); len(notices[0].Offers) != want {
			t.Errorf("with the pull request %q, got %+v", url, notices[0].Offers)
		}
	}
}

func TestCommitsAndObjectsAreShownAsText(t *testing.T) {
	commits := []v1alpha1.SourceCommit{{SHA: "abcdef0123", Subject: "<b>Fix</b>"}}
	var page strings.Builder
	err := template.Must(template.New("").Funcs(functions).ParseFS(files, "templates/change.html")).ExecuteTemplate(&page, "change", &v1alpha1.Change{
		Rendered: &v1alpha1.RenderedChange{Objects: []v1alpha1.ObjectChange{{Kind: "Namespace", Name: "shop", Action: v1alpha1.ObjectDelete}}},
		Commits: &v1alpha1.CommitChange{Sources: []v1alpha1.SourceChange{
			{URL: "https://me@git.example/a/shop.git", Commits: commits}, {URL: "git@git.example:a/api", Dropped: commits}, {Unknown: "it is down"},
		}},
	})
	for _, want := range []string{`href="https://git.example/a/shop/commit/abcdef0123"`, "&lt;b&gt;Fix", "Taken out</span><code", "Changes unknown</span> it is down", `bad">delete`, "Namespace shop"} {
		if err != nil || !strings.Contains(page.String(), want) {
			t.Errorf("%q is not in %s: %v", want, &page, err)
		}
	}
}
