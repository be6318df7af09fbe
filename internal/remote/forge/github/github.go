// Package github drives the API of GitHub and GitHub Enterprise, at version
// 2022-11-28, and gets the tokens of a GitHub App.
package github

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	sdk "github.com/google/go-github/v93/github"

	"github.com/sluice-cd/sluice/internal/remote/forge"
)

const pageSize = 100

type driver struct {
	api         *sdk.Client
	owner, name string
	// graphQL is the address of the API that has the merge queue.
	graphQL string
}

func open(client *http.Client, apiURL, repository string) (forge.Driver, error) {
	owner, name, _ := strings.Cut(repository, "/")
	api, err := newAPI(client, apiURL)
	return &driver{api: api, owner: owner, name: name, graphQL: strings.TrimSuffix(apiURL, "/v3") + "/graphql"}, err
}

func newAPI(client *http.Client, apiURL string) (*sdk.Client, error) {
	api, err := sdk.NewClient(sdk.WithHTTPClient(client), sdk.WithURLs(&apiURL, nil), sdk.WithDisableRateLimitCheck())
	if err != nil {
		return nil, forge.Errorf(forge.InvalidConfiguration, "git.apiURL is not the address of a GitHub API")
	}
	return api, nil
}

func list[T any](read func(sdk.ListOptions) ([]*T, *sdk.Response, error)) ([]*T, error) {
	return forge.Pages(func(page int) ([]*T, bool, error) {
		items, response, err := read(sdk.ListOptions{Page: page, PerPage: pageSize})
		// A full page that has not changed may come from memory, without its new link.
		return items, err == nil && (response.NextPage != 0 || len(items) == pageSize), err
	})
}

func (d *driver) Find(ctx context.Context, head, base string) ([]forge.Summary, error) {
	pulls, err := list(func(page sdk.ListOptions) ([]*sdk.PullRequest, *sdk.Response, error) {
		return d.api.PullRequests.List(ctx, d.owner, d.name, &sdk.PullRequestListOptions{State: "all", Head: d.owner + ":" + head, Base: base, ListOptions: page})
	})
	var found []forge.Summary
	for _, p := range pulls {
		// A filter that GitHub cannot resolve is ignored, and an owner can have a fork.
		if p.GetHead().GetRef() == head && p.GetHead().GetRepo().GetID() == p.GetBase().GetRepo().GetID() {
			found = append(found, summary(p))
		}
	}
	return found, err
}

func summary(p *sdk.PullRequest) forge.Summary {
	s := forge.Summary{Number: int64(p.GetNumber()), Open: p.GetState() == "open"}
	for _, label := range p.GetLabels() {
		s.Labels = append(s.Labels, label.GetName())
	}
	return s
}

func (d *driver) Create(ctx context.Context, r forge.Request) (forge.Summary, error) {
	p, _, err := d.api.PullRequests.Create(ctx, d.owner, d.name, sdk.CreatePullRequest{Head: r.Head, Base: r.Base, Title: &r.Title, Body: &r.Body})
	return summary(p), err
}

// Label relies on GitHub to create the labels.
func (d *driver) Label(ctx context.Context, number int64, labels []string) error {
	_, _, err := d.api.Issues.AddLabelsToIssue(ctx, d.owner, d.name, int(number), labels)
	return err
}

func (d *driver) Get(ctx context.Context, number int64) (forge.PullRequest, error) {
	p, _, err := d.api.PullRequests.Get(ctx, d.owner, d.name, int(number))
	if err != nil || p == nil {
		return forge.PullRequest{}, err
	}
	var groups []string
	if p.GetState() == "open" {
		groups, err = d.groupsOf(ctx, p.GetBase().GetRef(), number)
	}
	return forge.PullRequest{
		Number: int64(p.GetNumber()), URL: p.GetHTMLURL(), HeadSHA: p.GetHead().GetSHA(), Base: p.GetBase().GetRef(),
		Open: p.GetState() == "open", Merged: p.GetMerged(),
		Conflicted:  p.Mergeable != nil && !*p.Mergeable, // It is null while GitHub works it out.
		MergeCommit: p.GetMergeCommitSHA(), MergedBy: p.GetMergedBy().GetLogin(), MergedAt: p.GetMergedAt().Time,
		MergeGroups: groups,
	}, err
}

func (d *driver) Reviews(ctx context.Context, number int64) ([]forge.Review, error) {
	all, err := list(func(page sdk.ListOptions) ([]*sdk.PullRequestReview, *sdk.Response, error) {
		return d.api.PullRequests.ListReviews(ctx, d.owner, d.name, int(number), &page)
	})
	var reviews []forge.Review
	for _, r := range all {
		if state := r.GetState(); state != "COMMENTED" && state != "PENDING" {
			reviews = append(reviews, forge.Review{Reviewer: r.GetUser().GetLogin(), Approves: state == "APPROVED", Objects: state == "CHANGES_REQUESTED", Comment: r.GetBody()})
		}
	}
	return reviews, err
}

// MayWrite reads the base permission, in which a maintainer writes and a triager reads.
func (d *driver) MayWrite(ctx context.Context, review forge.Review) (bool, error) {
	if review.Reviewer == "" { // The account has been deleted.
		return false, nil
	}
	level, _, err := d.api.Repositories.GetPermissionLevel(ctx, d.owner, d.name, url.PathEscape(review.Reviewer))
	if forge.StatusOf(err) == http.StatusNotFound {
		return false, nil
	}
	return level.GetPermission() == "admin" || level.GetPermission() == "write", err
}

func (d *driver) Update(ctx context.Context, number int64, title, body string) error {
	_, _, err := d.api.PullRequests.Edit(ctx, d.owner, d.name, int(number), &sdk.PullRequest{Title: &title, Body: &body})
	return err
}

func (d *driver) Close(ctx context.Context, number int64) error {
	_, _, err := d.api.PullRequests.Edit(ctx, d.owner, d.name, int(number), &sdk.PullRequest{State: new("closed")})
	return err
}

func (d *driver) Comment(ctx context.Context, number int64, text string) error {
	_, _, err := d.api.Issues.CreateComment(ctx, d.owner, d.name, int(number), sdk.IssueCommentRequest{Body: text})
	return err
}

// Merge tries each method that the repository allows, because a branch's rules
// can forbid some of them, and only an administrator may read all of those.
func (d *driver) Merge(ctx context.Context, number int64, headSHA, subject string) error {
	repo, _, err := d.api.Repositories.Get(ctx, d.owner, d.name)
	if err != nil {
		return err
	}
	var first error
	for _, method := range mergeMethods(repo) {
		_, _, err := d.api.PullRequests.Merge(ctx, d.owner, d.name, int(number), "", &sdk.PullRequestOptions{SHA: headSHA, MergeMethod: method, CommitTitle: subject})
		if forge.StatusOf(err) != http.StatusMethodNotAllowed {
			return err
		}
		if first == nil {
			first = err
		}
	}
	// A branch with a merge queue refuses in the same way.
	if err := d.enqueue(ctx, number, headSHA); err != nil {
		return err
	}
	if p, _, err := d.api.PullRequests.Get(ctx, d.owner, d.name, int(number)); err == nil && p.GetState() == "open" && p.GetHead().GetSHA() == headSHA && p.GetMergeableState() == "behind" {
		return forge.ErrBehind
	}
	return first
}

// mergeMethods returns all of them for a token that is not shown the settings.
func mergeMethods(repo *sdk.Repository) (allowed []string) {
	all := []string{"merge", "squash", "rebase"}
	for i, on := range []bool{repo.GetAllowMergeCommit(), repo.GetAllowSquashMerge(), repo.GetAllowRebaseMerge()} {
		if on {
			allowed = append(allowed, all[i])
		}
	}
	if allowed == nil {
		return all
	}
	return allowed
}

func (d *driver) Protected(ctx context.Context, branch string) (bool, error) {
	b, _, err := d.api.Repositories.GetBranch(ctx, d.owner, d.name, branch, 2)
	return b.GetProtected(), err
}
