// Package gitea drives the API of Gitea and Forgejo.
package gitea

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/sluice-cd/sluice/internal/remote/forge"
)

// pageSize is the most that a server gives unless it is set otherwise.
const pageSize = 50

type driver struct {
	http              *http.Client
	root, owner, name string
	// labelling admits one caller, as the server would take two labels of one name.
	labelling chan struct{}
}

func open(client *http.Client, api, repository string) (forge.Driver, error) {
	owner, name, _ := strings.Cut(repository, "/")
	return &driver{http: client, root: strings.TrimSuffix(api, apiPath), owner: owner, name: name, labelling: make(chan struct{}, 1)}, nil
}

// api returns a client for one call, as the SDK keeps its context in the client.
func (d *driver) api(ctx context.Context) *sdk.Client {
	// With no version to ask for or parse, none of the options can fail.
	client, _ := sdk.NewClient(d.root, sdk.SetHTTPClient(d.http), sdk.SetContext(ctx), sdk.SetGiteaVersion(""))
	return client
}

// list goes by the total, since not every list has a Link header, and a server
// may give less than it is asked for.
func list[T any](read func(sdk.ListOptions) ([]*T, *sdk.Response, error)) ([]*T, error) {
	seen := 0
	return forge.Pages(func(page int) ([]*T, bool, error) {
		items, response, err := read(sdk.ListOptions{Page: page, PageSize: pageSize})
		if err != nil {
			return nil, false, err
		}
		seen += len(items)
		total, unknown := strconv.Atoi(response.Header.Get("X-Total-Count"))
		return items, len(items) > 0 && (unknown != nil || seen < total), nil
	})
}

// shadowed are the branch names that a lookup by branch takes for other routes.
var shadowed = []string{"commits", "files", "merge", "requested_reviewers", "reviews", "update"}

func (d *driver) Find(ctx context.Context, head, base string) ([]forge.Summary, error) {
	if first, _, _ := strings.Cut(head, "/"); slices.Contains(shadowed, first) {
		return d.search(ctx, head, base, sdk.StateAll, 0)
	}
	some, _, err := d.api(ctx).GetPullRequestByBaseHead(d.owner, d.name, base, head)
	switch {
	case forge.StatusOf(err) == http.StatusNotFound:
		return nil, nil
	case err != nil:
		return nil, err
	case some.State == sdk.StateOpen:
		return []forge.Summary{summary(some)}, nil
	}
	// That was the branch's first, so there may be later ones.
	later, err := d.search(ctx, head, base, sdk.StateAll, some.Index)
	return append(later, summary(some)), err
}

// search goes through the repository's pull requests, newest first, down to the number after.
func (d *driver) search(ctx context.Context, head, base string, state sdk.StateType, after int64) (found []forge.Summary, err error) {
	_, err = list(func(page sdk.ListOptions) ([]*sdk.PullRequest, *sdk.Response, error) {
		pulls, response, err := d.api(ctx).ListRepoPullRequests(d.owner, d.name, sdk.ListPullRequestsOptions{ListOptions: page, State: state})
		for _, p := range pulls {
			if p == nil || p.Index <= after {
				return nil, response, err
			}
			// Name, unlike Ref, outlasts the branch.
			if from, to := value(p.Head), value(p.Base); from.Name == head && to.Name == base && from.RepoID == to.RepoID {
				found = append(found, summary(p))
			}
		}
		return pulls, response, err
	})
	return found, err
}

func summary(p *sdk.PullRequest) forge.Summary {
	s := forge.Summary{Number: p.Index, Open: p.State == sdk.StateOpen}
	for _, label := range p.Labels {
		if label != nil {
			s.Labels = append(s.Labels, label.Name)
		}
	}
	return s
}

func (d *driver) Create(ctx context.Context, r forge.Request) (forge.Summary, error) {
	labels, err := d.labelIDs(ctx, r.Labels)
	if err != nil {
		return forge.Summary{}, err
	}
	p, _, err := d.api(ctx).CreatePullRequest(d.owner, d.name, sdk.CreatePullRequestOption{Head: r.Head, Base: r.Base, Title: r.Title, Body: r.Body, Labels: labels})
	// The lookup by branch misses duplicates behind a proxy that decodes a slash in the base.
	if forge.StatusOf(err) == http.StatusConflict {
		if open, unread := d.search(ctx, r.Head, r.Base, sdk.StateOpen, 0); unread == nil && len(open) > 0 {
			return open[0], nil
		}
	}
	if err != nil {
		return forge.Summary{}, err
	}
	return summary(p), nil
}

func (d *driver) Label(ctx context.Context, number int64, labels []string) error {
	ids, err := d.labelIDs(ctx, labels)
	if err == nil {
		_, _, err = d.api(ctx).AddIssueLabels(d.owner, d.name, number, sdk.IssueLabelsOption{Labels: ids})
	}
	return err
}

// labelIDs creates the labels that the repository lacks.
func (d *driver) labelIDs(ctx context.Context, names []string) (ids []int64, err error) {
	if len(names) == 0 {
		return nil, nil
	}
	select {
	case d.labelling <- struct{}{}:
		defer func() { <-d.labelling }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	labels, err := list(func(page sdk.ListOptions) ([]*sdk.Label, *sdk.Response, error) {
		return d.api(ctx).ListRepoLabels(d.owner, d.name, sdk.ListLabelsOptions{ListOptions: page})
	})
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		i := slices.IndexFunc(labels, func(l *sdk.Label) bool { return strings.EqualFold(l.Name, name) })
		if i < 0 {
			label, _, err := d.api(ctx).CreateLabel(d.owner, d.name, sdk.CreateLabelOption{Name: name, Color: "#1f6feb"})
			if err != nil {
				return nil, err
			}
			i, labels = len(labels), append(labels, label)
		}
		ids = append(ids, labels[i].ID)
	}
	return ids, nil
}

func (d *driver) Get(ctx context.Context, number int64) (forge.PullRequest, error) {
	p, _, err := d.api(ctx).GetPullRequest(d.owner, d.name, number)
	if err != nil {
		return forge.PullRequest{}, err
	}
	return forge.PullRequest{
		Number: p.Index, URL: p.HTMLURL, HeadSHA: value(p.Head).Sha, Base: value(p.Base).Name,
		Open: p.State == sdk.StateOpen, Merged: p.HasMerged, Conflicted: !p.Mergeable && !p.Draft,
		MergeCommit: value(p.MergedCommitID), MergedBy: value(p.MergedBy).UserName, MergedAt: value(p.Merged),
	}, nil
}

func value[T any](pointer *T) T { return *cmp.Or(pointer, new(T)) }

func (d *driver) Reviews(ctx context.Context, number int64) ([]forge.Review, error) {
	all, err := list(func(page sdk.ListOptions) ([]*sdk.PullReview, *sdk.Response, error) {
		return d.api(ctx).ListPullReviews(d.owner, d.name, number, sdk.ListPullReviewsOptions{ListOptions: page})
	})
	slices.SortStableFunc(all, func(a, b *sdk.PullReview) int { return cmp.Compare(a.ID, b.ID) })
	var reviews []forge.Review
	for _, r := range all {
		approves, objects := r.State == sdk.ReviewStateApproved, r.State == sdk.ReviewStateRequestChanges
		if r.Reviewer != nil && (approves || objects) {
			reviews = append(reviews, forge.Review{Reviewer: r.Reviewer.UserName, Official: r.Official, Approves: approves && !r.Dismissed, Objects: objects && !r.Dismissed, Comment: r.Body})
		}
	}
	return reviews, err
}

// MayWrite goes by Gitea's word, since only an administrator may ask for another's rights.
// A review is official if its author has write access, or is on the branch's list of approvers.
func (*driver) MayWrite(_ context.Context, review forge.Review) (bool, error) {
	return review.Official, nil
}

func (d *driver) Update(ctx context.Context, number int64, title, body string) error {
	_, _, err := d.api(ctx).EditPullRequest(d.owner, d.name, number, sdk.EditPullRequestOption{Title: title, Body: &body})
	return err
}

func (d *driver) Close(ctx context.Context, number int64) error {
	_, _, err := d.api(ctx).EditPullRequest(d.owner, d.name, number, sdk.EditPullRequestOption{State: new(sdk.StateClosed)})
	return err
}

func (d *driver) Comment(ctx context.Context, number int64, text string) error {
	_, _, err := d.api(ctx).CreateIssueComment(d.owner, d.name, number, sdk.CreateIssueCommentOption{Body: text})
	return err
}

func (d *driver) Merge(ctx context.Context, number int64, headSHA, subject string) error {
	repo, _, err := d.api(ctx).GetRepo(d.owner, d.name)
	if err != nil {
		return err
	}
	style := mergeStyle(repo)
	// Gitea's answer to a fast-forward that cannot be made does not say so.
	if style == sdk.MergeStyleFastForwardOnly {
		p, _, err := d.api(ctx).GetPullRequest(d.owner, d.name, number)
		if err == nil && p.State == sdk.StateOpen && value(p.Head).Sha == headSHA && p.MergeBase != value(p.Base).Sha {
			return forge.ErrBehind
		}
	}
	_, _, err = d.api(ctx).MergePullRequest(d.owner, d.name, number, sdk.MergePullRequestOption{Style: style, HeadCommitId: headSHA, Title: subject})
	// A closed pull request is answered like one that does not exist.
	if forge.StatusOf(err) == http.StatusNotFound {
		if pull, unread := d.Get(ctx, number); unread == nil && !pull.Open {
			return &forge.Error{Reason: forge.RequestRejected, Message: "it is closed", StatusCode: http.StatusMethodNotAllowed}
		}
	}
	return err
}

// mergeStyle returns the repository's default, which it may well not allow, or
// else the first that it does.
func mergeStyle(repo *sdk.Repository) sdk.MergeStyle {
	allowed := map[sdk.MergeStyle]bool{
		sdk.MergeStyleMerge: repo.AllowMerge, sdk.MergeStyleSquash: repo.AllowSquash, sdk.MergeStyleRebase: repo.AllowRebase,
		sdk.MergeStyleRebaseMerge: repo.AllowRebaseMerge, sdk.MergeStyleFastForwardOnly: repo.AllowFastForwardOnlyMerge,
	}
	for _, style := range []sdk.MergeStyle{
		repo.DefaultMergeStyle, sdk.MergeStyleMerge, sdk.MergeStyleSquash, sdk.MergeStyleRebase, sdk.MergeStyleRebaseMerge, sdk.MergeStyleFastForwardOnly,
	} {
		if allowed[style] {
			return style
		}
	}
	return sdk.MergeStyleMerge
}

func (d *driver) Protected(ctx context.Context, branch string) (bool, error) {
	b, _, err := d.api(ctx).GetRepoBranch(d.owner, d.name, branch)
	return value(b).Protected, err
}
