package web

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/ops"
)

// notice is something that is stuck: what, why, and what a person can do.
type notice struct {
	ops.Notice
	look
	// Href is empty where the Pipeline does not exist.
	Href, RollbackHref string
	Age                *moment
	Offers             []offer
	// Others counts further environments in which the release waits for the same cause,
	// and Older the earlier releases that wait for it here.
	Others, Older int
	// OnItsPage is true on the Pipeline's own page.
	OnItsPage bool
	// OpensAt is set where time alone is known to open the gates.
	OpensAt *moment
}

func (n notice) pipeline() types.NamespacedName {
	return types.NamespacedName{Namespace: n.Namespace, Name: n.Pipeline}
}

// Key tells the notice from the others of a page.
func (n notice) Key() string { return n.pipeline().String() + "/" + n.Bundle + "/" + n.Environment }

// noticesOf readies one Pipeline's notices for a page, and keeps their order.
func noticesOf(all []ops.Notice, now time.Time) (notices []notice) {
	for _, one := range all {
		n := newNotice(one, now)
		switch i := slices.IndexFunc(notices, n.repeats); {
		case i < 0:
			notices = append(notices, n)
		case notices[i].Bundle == n.Bundle:
			notices[i].Others++
		default:
			n.Older = notices[i].Older + 1
			notices[i] = n
		}
	}
	return notices
}

func newNotice(about ops.Notice, now time.Time) notice {
	n := notice{Notice: about, look: lookOf(about.Progress)}
	switch name := n.pipeline(); {
	case n.Bundle == "":
		n.look, n.Href = notReady, pipelinePath(name)
	case n.Reason == promotion.ReasonPipelineNotFound:
	case n.Environment == "":
		n.Href = withQuery(pipelinePath(name), "bundle", n.Bundle)
	default:
		n.Href = promotionPath(name, n.Bundle, n.Environment)
	}
	if n.Kind == ops.NoticeWaiting {
		n.Tone = caution
	}
	if n.UndoneBy != "" {
		n.RollbackHref = promotionPath(n.pipeline(), n.UndoneBy, n.Environment)
	}
	if !n.Since.IsZero() {
		n.Age = new(momentOf(now, n.Since))
	}
	return n
}

// repeats reports whether one cause holds up a whole wave, or a queue of releases. What has
// a button is never merged, since a button is for one release in one environment.
func (n notice) repeats(other notice) bool {
	plain := func(n notice) bool {
		return n.Kind == ops.NoticeWaiting && n.Reason != promotion.ReasonHeldBack && n.Rollback == nil
	}
	return plain(n) && plain(other) && other.Message == n.Message && (other.Bundle == n.Bundle || other.Environment == n.Environment)
}

// addOffers gives each notice the actions that answer it.
func (v *visit) addOffers(ctx context.Context, notices []notice) {
	for i := range notices {
		n := &notices[i]
		at := request{Pipeline: n.pipeline(), Environment: n.Environment}
		if n.Kind == ops.NoticeFailed && (n.Written || n.Rollback != nil) {
			n.Offers = append(n.Offers, v.offer(ctx, "rollback", at))
		}
		switch at.Bundle = n.Bundle; {
		case n.Kind == ops.NoticeFailed:
			n.Offers = append(n.Offers, v.offer(ctx, "retry", at))
		case n.Reason == promotion.ReasonWaitingForApproval && (n.PRURL == "" || n.Written):
			// An open pull request is approved on its forge.
			n.Offers = append(n.Offers, v.offer(ctx, "approve", at))
		case n.Reason == promotion.ReasonHeldBack:
			n.Offers = append(n.Offers, v.offer(ctx, "promote", at))
		}
	}
}
