// Package azure drives the API of Azure DevOps, at version 7.0. To complete a pull
// request there is to merge it, and to abandon it is to close it.
package azure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sluice-cd/sluice/internal/remote/forge"
)

type commit struct{ CommitID string }

type identity struct{ UniqueName, DisplayName string }

func (i identity) name() string { return cmp.Or(i.UniqueName, i.DisplayName) }

type pullRequest struct {
	PullRequestID                          int64
	Status, MergeStatus                    string
	SourceRefName, TargetRefName           string
	LastMergeSourceCommit, LastMergeCommit commit
	ForkSource                             *struct{}
	Repository                             struct{ WebURL string }
	Labels                                 []struct{ Name string }
	ClosedBy                               identity
	// ClosedDate may lack its zone, which time.Time would refuse.
	ClosedDate string
	Reviewers  []struct {
		identity
		ID          string
		Vote        int
		IsContainer bool
		// VotedFor are the groups among the reviewers that this one is a member of.
		VotedFor []struct{ ID string }
	}
}

func (p *pullRequest) summary() forge.Summary {
	s := forge.Summary{Number: p.PullRequestID, Open: p.Status == "active"}
	for _, label := range p.Labels {
		s.Labels = append(s.Labels, label.Name)
	}
	return s
}

func (d *driver) read(ctx context.Context, number int64) (p pullRequest, err error) {
	err = d.call(ctx, http.MethodGet, d.pull(number), nil, &p)
	return p, err
}

func (d *driver) Find(ctx context.Context, head, base string) (found []forge.Summary, err error) {
	pulls, err := d.search(ctx, map[string]string{"status": "all", "sourceRefName": heads + head, "targetRefName": heads + base})
	for _, p := range pulls {
		if p.ForkSource == nil {
			found = append(found, p.summary())
		}
	}
	return found, err
}

// Create relies on Azure DevOps to create the labels. Its answer does not show them.
func (d *driver) Create(ctx context.Context, r forge.Request) (forge.Summary, error) {
	labels := []object{}
	for _, label := range r.Labels {
		labels = append(labels, object{"name": label})
	}
	var p pullRequest
	err := d.call(ctx, http.MethodPost, d.repository+"/pullrequests", object{
		"sourceRefName": heads + r.Head, "targetRefName": heads + r.Base, "title": r.Title, "description": r.Body, "labels": labels,
	}, &p)
	return forge.Summary{Number: p.PullRequestID, Open: true, Labels: r.Labels}, err
}

func (d *driver) Label(ctx context.Context, number int64, labels []string) error {
	for _, label := range labels {
		if err := d.call(ctx, http.MethodPost, d.pull(number)+"/labels", object{"name": label}, nil); err != nil {
			return err
		}
	}
	return nil
}

func (d *driver) Get(ctx context.Context, number int64) (forge.PullRequest, error) {
	p, err := d.read(ctx, number)
	closed, _ := time.Parse(time.RFC3339, p.ClosedDate) // One that is open has none.
	pull := forge.PullRequest{
		Number: p.PullRequestID, URL: fmt.Sprintf("%s/pullrequest/%d", cmp.Or(p.Repository.WebURL, d.page), number),
		HeadSHA: p.LastMergeSourceCommit.CommitID, Base: strings.TrimPrefix(p.TargetRefName, heads),
		Open: p.Status == "active", Merged: p.Status == "completed", Conflicted: p.MergeStatus == "conflicts",
		MergeCommit: p.LastMergeCommit.CommitID, MergedBy: p.ClosedBy.name(), MergedAt: closed,
	}
	if err == nil {
		pull.Verdicts, err = d.verdicts(ctx, &p)
	}
	return pull, err
}

// verdicts marks as official the votes of those whom the base branch's policies name.
func (d *driver) verdicts(ctx context.Context, p *pullRequest) (verdicts []forge.Review, _ error) {
	named := sync.OnceValues(func() (sets.Set[string], error) { return d.namedReviewers(ctx, p.TargetRefName) })
	for _, r := range p.Reviewers {
		// A group's vote is that of a member, who is listed too.
		if r.IsContainer || r.Vote == 0 {
			continue
		}
		ids, err := named()
		if err != nil {
			return nil, err
		}
		official := ids.Has(strings.ToLower(r.ID))
		for _, group := range r.VotedFor {
			official = official || ids.Has(strings.ToLower(group.ID))
		}
		// 5 approves with suggestions, and -5 waits for the author.
		verdicts = append(verdicts, forge.Review{Reviewer: r.name(), Official: official, Approves: r.Vote > 0, Objects: r.Vote < 0})
	}
	return verdicts, nil
}

// Reviews has nothing to add to Get.
func (*driver) Reviews(context.Context, int64) ([]forge.Review, error) { return nil, nil }

// MayWrite goes by the branch's policies. A project's readers can vote too, and reading
// someone's permissions needs a token that can change them.
func (*driver) MayWrite(_ context.Context, review forge.Review) (bool, error) {
	return review.Official, nil
}

func (d *driver) Update(ctx context.Context, number int64, title, body string) error {
	return d.call(ctx, http.MethodPatch, d.pull(number), object{"title": title, "description": body}, nil)
}

func (d *driver) Close(ctx context.Context, number int64) error {
	return d.call(ctx, http.MethodPatch, d.pull(number), object{"status": "abandoned"}, nil)
}

// Comment starts a thread that nobody has to resolve.
func (d *driver) Comment(ctx context.Context, number int64, text string) error {
	return d.call(ctx, http.MethodPost, d.pull(number)+"/threads", object{"status": "closed", "comments": []object{{"content": text, "commentType": "text"}}}, nil)
}

// Merge only has the completion begun. It never asks to bypass a policy.
func (d *driver) Merge(ctx context.Context, number int64, headSHA, subject string) error {
	p, err := d.read(ctx, number)
	switch {
	case err != nil || p.Status == "completed":
		return err
	case p.Status != "active":
		return forge.Errorf(forge.NotMergeable, "it is abandoned")
	case p.MergeStatus == "conflicts":
		return forge.Errorf(forge.NotMergeable, "it conflicts with its base")
	case p.MergeStatus == "queued":
		return forge.Errorf(forge.NotMergeable, "Azure DevOps is working on its merge")
	}
	strategy, err := d.strategy(ctx, p.TargetRefName)
	if err != nil {
		return err
	}
	options := object{"mergeStrategy": strategy}
	if subject != "" {
		options["mergeCommitMessage"] = subject
	}
	err = d.call(ctx, http.MethodPatch, d.pull(number), object{"status": "completed", "lastMergeSourceCommit": object{"commitId": headSHA}, "completionOptions": options}, nil)
	// A policy that is not met has the same status as a right that is lacking.
	if e, ok := errors.AsType[*forge.Error](err); ok && (e.Code == "GitPullRequestUpdateRejectedByPolicyException" || e.Code == "GitPullRequestNotEditableException") {
		return forge.Errorf(forge.NotMergeable, "%v", e)
	}
	return err
}
