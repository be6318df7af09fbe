// Package bitbucket drives the API of Bitbucket Cloud, at version 2.0. To decline a pull
// request there is to close it, and there are no labels.
package bitbucket

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/sluice-cd/sluice/internal/remote/forge"
)

type user struct {
	UUID, Nickname string
	// DisplayName is all that an access token has.
	DisplayName string `json:"display_name"`
}

func (u user) name() string { return cmp.Or(u.Nickname, u.DisplayName) }

type end struct {
	Branch     struct{ Name string }
	Commit     commit
	Repository struct {
		FullName string `json:"full_name"`
	}
}

type pullRequest struct {
	ID                  int64
	State               string
	Links               links
	Source, Destination end
	MergeCommit         commit    `json:"merge_commit"`
	ClosedBy            user      `json:"closed_by"`
	UpdatedOn           time.Time `json:"updated_on"`
	CloseSourceBranch   bool      `json:"close_source_branch"`
	Reviewers           []struct {
		UUID string `json:"uuid"`
	}
	Participants []struct {
		User  user
		State string
	}
}

func (p *pullRequest) open() bool { return p.State == "OPEN" }

func (p *pullRequest) forked() bool {
	return !strings.EqualFold(p.Source.Repository.FullName, p.Destination.Repository.FullName)
}

func (d *driver) read(ctx context.Context, number int64) (p pullRequest, err error) {
	err = d.call(ctx, http.MethodGet, pull(number), nil, &p)
	return p, err
}

func (d *driver) Find(ctx context.Context, head, base string) (found []forge.Summary, err error) {
	pulls, err := list[pullRequest](ctx, d, "/pullrequests", url.Values{
		"q": {fmt.Sprintf("source.branch.name = %q AND destination.branch.name = %q", head, base)}, "state": {"OPEN", "MERGED", "DECLINED", "SUPERSEDED"},
	})
	for _, p := range pulls {
		if !p.forked() {
			found = append(found, forge.Summary{Number: p.ID, Open: p.open()})
		}
	}
	return found, err
}

// Create gets the pull request that is open already, if there is one.
func (d *driver) Create(ctx context.Context, r forge.Request) (forge.Summary, error) {
	var p pullRequest
	err := d.call(ctx, http.MethodPost, "/pullrequests", object{
		"title": r.Title, "description": r.Body, "source": object{"branch": object{"name": r.Head}}, "destination": object{"branch": object{"name": r.Base}},
	}, &p)
	return forge.Summary{Number: p.ID, Open: p.open()}, err
}

// Label leaves them out, since Bitbucket has none.
func (*driver) Label(context.Context, int64, []string) error { return nil }

func (d *driver) Get(ctx context.Context, number int64) (forge.PullRequest, error) {
	p, err := d.read(ctx, number)
	if err != nil {
		return forge.PullRequest{}, err
	}
	found := forge.PullRequest{
		Number: p.ID, URL: p.Links.HTML.Href, Base: p.Destination.Branch.Name, Open: p.open(), Merged: p.State == "MERGED",
		// It keeps no time of the merge, which is the last update unless someone has commented since.
		MergedBy: p.ClosedBy.name(), MergedAt: p.UpdatedOn,
	}
	for _, who := range p.Participants {
		found.Verdicts = append(found.Verdicts, forge.Review{
			Reviewer: who.User.name(), Account: who.User.UUID, Approves: who.State == "approved", Objects: who.State == "changes_requested",
		})
	}
	var errHead, errMerge error
	found.HeadSHA, errHead = d.whole(ctx, p.Source.Commit)
	found.MergeCommit, errMerge = d.whole(ctx, p.MergeCommit)
	if found.Open {
		found.Conflicted, err = d.conflicts(ctx, number)
	}
	return found, cmp.Or(errHead, errMerge, err)
}

func (d *driver) conflicts(ctx context.Context, number int64) (bool, error) {
	var files struct{ Values []struct{} }
	err := d.call(ctx, http.MethodGet, pull(number)+"/conflicts", nil, &files)
	if forge.StatusOf(err) == http.StatusNotFound { // A branch has gone.
		return false, nil
	}
	return len(files.Values) > 0, err
}

// Reviews has nothing to add to Get.
func (*driver) Reviews(context.Context, int64) ([]forge.Review, error) { return nil, nil }

// MayWrite reads the reviewer's effective permission. Only a token with the repository's
// admin scope may, so with any other nobody is known to have one.
func (d *driver) MayWrite(ctx context.Context, review forge.Review) (bool, error) {
	var page struct {
		Values []struct {
			User       user
			Permission string
		}
	}
	_, err := d.rest.Call(ctx, http.MethodGet, d.permissions+"?"+url.Values{"q": {fmt.Sprintf("user.uuid = %q", review.Account)}}.Encode(), nil, &page)
	if forge.ReasonOf(err) == forge.PermissionDenied {
		return false, nil
	}
	for _, granted := range page.Values {
		if granted.User.UUID == review.Account {
			return granted.Permission == "write" || granted.Permission == "admin", nil
		}
	}
	return false, err
}

// Update sends back what Bitbucket would otherwise drop.
func (d *driver) Update(ctx context.Context, number int64, title, body string) error {
	p, err := d.read(ctx, number)
	if err != nil {
		return err
	}
	change := object{"title": title, "description": body, "close_source_branch": p.CloseSourceBranch}
	if len(p.Reviewers) > 0 {
		change["reviewers"] = p.Reviewers
	}
	return d.call(ctx, http.MethodPut, pull(number), change, nil)
}

func (d *driver) Close(ctx context.Context, number int64) error {
	return d.call(ctx, http.MethodPost, pull(number)+"/decline", nil, nil)
}

func (d *driver) Comment(ctx context.Context, number int64, text string) error {
	return d.call(ctx, http.MethodPost, pull(number)+"/comments", object{"content": object{"raw": text}}, nil)
}
