package proposal

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/convention"
	"github.com/sluice-cd/sluice/internal/promotion/halt"
	"github.com/sluice-cd/sluice/internal/promotion/proposal/evidence"
	"github.com/sluice-cd/sluice/internal/remote/forge"
)

const (
	// maxStatusDescription is GitHub's limit.
	maxStatusDescription = 140
)

func digest(text string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))) }

// publish tells the forge what the gates say, when that has changed, or where the forge
// looks for it has: to another commit, another run of checks or another merge group.
func (p *Proposal) publish(ctx context.Context, host forge.Forge, seen v1alpha1.PRStatusStatus, block *promotion.Block, answers []evidence.Gate) error {
	status := forge.Status{Context: convention.GatesContext, State: forge.Success, Description: "Every gate is open"}
	if block != nil {
		status.State, status.Description = forge.Pending, condition.Clip(convention.OneLine(block.Message), maxStatusDescription)
		if block.State == condition.Stalled {
			status.State = forge.Failure
		}
	}
	pr := p.PullRequest
	heads := []forge.Head{{Number: pr.Number, Branch: pr.Branch, Commit: cmp.Or(seen.HeadCommit, pr.Commit)}}
	for _, group := range seen.MergeGroups {
		heads = append(heads, forge.Head{Number: pr.Number, Commit: group})
	}
	said := fmt.Sprint(heads[0].Commit, status)
	for _, a := range answers {
		said += fmt.Sprint(a.Policy.Name, a.Open, a.Reason)
	}
	if summary := p.Change.Summary; summary != nil {
		text, _ := json.Marshal(summary) // It holds only texts and numbers.
		said += string(text)
	}
	// The body depends only on what comes before the dash.
	published := digest(said)
	if where := seen.CheckRun + strings.Join(seen.MergeGroups, ""); where != "" {
		published += "-" + digest(where)
	}
	if published == pr.Published {
		return nil
	}

	for _, head := range heads {
		if err := host.SetStatus(ctx, head, status); errors.Is(err, forge.ErrUnseen) {
			return &halt.Error{Result: halt.Result{Outcome: condition.Outcome{State: condition.Working, Reason: halt.ReasonRetrying, Message: err.Error()}, Retry: true}}
		} else if err != nil {
			return err
		}
	}
	if pr.Published != "" && !strings.HasPrefix(pr.Published, digest(said)) {
		if err := host.Update(ctx, pr.Number, p.Change.Wording().Title, p.body(answers)); err != nil {
			return err
		}
	}
	pr.Published = published
	return nil
}
