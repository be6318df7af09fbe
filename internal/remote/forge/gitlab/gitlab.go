// Package gitlab drives GitLab's API, where a pull request is a merge request
// and its number is the iid.
package gitlab

import (
	"cmp"
	"context"
	"net/http"
	"regexp"
	"strconv"

	sdk "gitlab.com/gitlab-org/api/client-go/v3"
	"golang.org/x/time/rate"

	"github.com/sluice-cd/sluice/internal/remote/forge"
)

const pageSize = 100

type driver struct {
	api     *sdk.Client
	project string
}

func open(client *http.Client, apiURL, project string) (forge.Driver, error) {
	// The SDK's own retries and limiter would sleep.
	api, err := sdk.NewAuthSourceClient(sdk.Unauthenticated{}, sdk.WithHTTPClient(client), sdk.WithBaseURL(apiURL),
		sdk.WithoutRetries(), sdk.WithCustomLimiter(rate.NewLimiter(rate.Inf, 0)))
	if err != nil {
		return nil, forge.Errorf(forge.InvalidConfiguration, "git.apiURL is not the address of a GitLab API")
	}
	return &driver{api: api, project: project}, nil
}

var quickAction = regexp.MustCompile(`(?m)^\r*/`)

// inert indents the lines, such as "/merge", that GitLab would run as commands.
func inert(text string) *string { return new(quickAction.ReplaceAllString(text, " /")) }

func value[T any](pointer *T) T { return *cmp.Or(pointer, new(T)) }

func (d *driver) list(ctx context.Context, options sdk.ListProjectMergeRequestsOptions) ([]*sdk.BasicMergeRequest, error) {
	return forge.Pages(func(page int) ([]*sdk.BasicMergeRequest, bool, error) {
		options.ListOptions = sdk.ListOptions{Page: int64(page), PerPage: pageSize}
		items, response, err := d.api.MergeRequests.ListProjectMergeRequests(d.project, &options, sdk.WithContext(ctx))
		return items, err == nil && response.NextPage != 0, err
	})
}

func (d *driver) Find(ctx context.Context, head, base string) ([]forge.Summary, error) {
	all, err := d.list(ctx, sdk.ListProjectMergeRequestsOptions{SourceBranch: &head, TargetBranch: &base})
	var found []forge.Summary
	for _, m := range all {
		if m.SourceProjectID == m.TargetProjectID {
			found = append(found, summary(*m))
		}
	}
	return found, err
}

// summary counts as open a merge request that is locked, as it is during its merge.
func summary(m sdk.BasicMergeRequest) forge.Summary {
	return forge.Summary{Number: m.IID, Open: m.State == "opened" || m.State == "locked", Labels: m.Labels}
}

// Create relies on GitLab to create the labels.
func (d *driver) Create(ctx context.Context, r forge.Request) (forge.Summary, error) {
	options := &sdk.CreateMergeRequestOptions{SourceBranch: &r.Head, TargetBranch: &r.Base, Title: &r.Title, Description: inert(r.Body)}
	if len(r.Labels) > 0 {
		options.Labels = new(sdk.LabelOptions(r.Labels))
	}
	m, _, err := d.api.MergeRequests.CreateMergeRequest(d.project, options, sdk.WithContext(ctx))
	return summary(value(m).BasicMergeRequest), err
}

func (d *driver) update(ctx context.Context, number int64, options sdk.UpdateMergeRequestOptions) error {
	_, _, err := d.api.MergeRequests.UpdateMergeRequest(d.project, number, &options, sdk.WithContext(ctx))
	return err
}

func (d *driver) Label(ctx context.Context, number int64, labels []string) error {
	return d.update(ctx, number, sdk.UpdateMergeRequestOptions{AddLabels: new(sdk.LabelOptions(labels))})
}

func (d *driver) Update(ctx context.Context, number int64, title, body string) error {
	return d.update(ctx, number, sdk.UpdateMergeRequestOptions{Title: &title, Description: inert(body)})
}

func (d *driver) Close(ctx context.Context, number int64) error {
	return d.update(ctx, number, sdk.UpdateMergeRequestOptions{StateEvent: new("close")})
}

func (d *driver) read(ctx context.Context, number int64) (sdk.MergeRequest, error) {
	m, _, err := d.api.MergeRequests.GetMergeRequest(d.project, number, nil, sdk.WithContext(ctx))
	return value(m), err
}

func (d *driver) Get(ctx context.Context, number int64) (forge.PullRequest, error) {
	m, err := d.read(ctx, number)
	var run string
	if m.HeadPipeline != nil {
		run = strconv.FormatInt(m.HeadPipeline.ID, 10)
	}
	return forge.PullRequest{
		CheckRun: run, Number: m.IID, URL: m.WebURL, HeadSHA: m.SHA, Base: m.TargetBranch,
		Open: summary(m.BasicMergeRequest).Open, Merged: m.State == "merged", Conflicted: m.HasConflicts,
		// A fast-forward has no merge commit, and no field names that of an automatic rebase.
		MergeCommit: cmp.Or(m.MergeCommitSHA, m.SquashCommitSHA, m.SHA), MergedBy: value(m.MergeUser).Username, MergedAt: value(m.MergedAt),
	}, err
}

// Reviews joins the approvals, which GitLab keeps current, and the reviewers' objections.
func (d *driver) Reviews(ctx context.Context, number int64) ([]forge.Review, error) {
	approvals, _, err := d.api.MergeRequestApprovals.GetConfiguration(d.project, number, sdk.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	var reviews []forge.Review
	for _, approver := range value(approvals).ApprovedBy {
		reviews = append(reviews, verdictOf(value(approver).User, true))
	}
	if len(reviews) == 0 {
		return nil, nil // An objection would change nothing.
	}
	reviewers, _, err := d.api.MergeRequests.GetMergeRequestReviewers(d.project, number, sdk.WithContext(ctx))
	for _, reviewer := range reviewers {
		if r := value(reviewer); r.State == "requested_changes" {
			reviews = append(reviews, verdictOf(r.User, false))
		}
	}
	return reviews, err
}

func verdictOf(user *sdk.BasicUser, approves bool) forge.Review {
	return forge.Review{Reviewer: value(user).Username, Account: strconv.FormatInt(value(user).ID, 10), Approves: approves, Objects: !approves}
}

// MayWrite asks for the role that the reviewer has in the project, also through a group.
func (d *driver) MayWrite(ctx context.Context, review forge.Review) (bool, error) {
	id, err := strconv.ParseInt(review.Account, 10, 64)
	if err != nil {
		return false, err
	}
	member, _, err := d.api.ProjectMembers.GetInheritedProjectMember(d.project, id, sdk.WithContext(ctx))
	if forge.StatusOf(err) == http.StatusNotFound {
		return false, nil
	}
	return value(member).AccessLevel >= sdk.DeveloperPermissions, err
}

func (d *driver) Comment(ctx context.Context, number int64, text string) error {
	_, _, err := d.api.Notes.CreateMergeRequestNote(d.project, number, &sdk.CreateMergeRequestNoteOptions{Body: inert(text)}, sdk.WithContext(ctx))
	return err
}

// Merge leaves the method to the project, but must ask for a squash that it demands.
func (d *driver) Merge(ctx context.Context, number int64, headSHA, subject string) error {
	m, err := d.read(ctx, number)
	if err == nil {
		options := &sdk.AcceptMergeRequestOptions{SHA: &headSHA, Squash: &m.SquashOnMerge}
		if subject != "" {
			options.MergeCommitMessage, options.SquashCommitMessage = &subject, &subject
		}
		_, _, err = d.api.MergeRequests.AcceptMergeRequest(d.project, number, options, sdk.WithContext(ctx))
	}
	if forge.StatusOf(err) == http.StatusUnauthorized && m.IID != 0 { // The token has just worked.
		return forge.Errorf(forge.PermissionDenied, "the token may not merge into branch %q of %s", m.TargetBranch, d.project)
	}
	if forge.ReasonOf(err) == forge.RequestRejected && m.SHA == headSHA && m.DetailedMergeStatus == "need_rebase" {
		return forge.ErrBehind
	}
	return err
}

func (d *driver) Protected(ctx context.Context, branch string) (bool, error) {
	b, _, err := d.api.Branches.GetBranch(d.project, branch, sdk.WithContext(ctx))
	return value(b).Protected, err
}
