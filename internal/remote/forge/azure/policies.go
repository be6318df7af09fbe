package azure

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sluice-cd/sluice/internal/remote/forge"
)

// The IDs of the kinds of policy that allow only some ways to merge, and that add reviewers to every pull request.
const (
	limitMergeTypes   = "fa4e907d-c16b-4a4c-9dfa-4916e5d171ab"
	includedReviewers = "fd2167ab-b0be-447a-8ec8-39368250530e"
)

type policy struct {
	IsEnabled, IsBlocking, IsDeleted bool
	Type                             struct{ ID string }
	Settings                         struct {
		Scope                                                          []struct{ MatchKind string }
		AllowNoFastForward, AllowSquash, AllowRebase, AllowRebaseMerge bool
		// UseSquashMerge is how older policies allow only that.
		UseSquashMerge      bool
		RequiredReviewerIDs []string
	}
}

// policies lists a branch's, with those that are optional.
func (d *driver) policies(ctx context.Context, ref string) ([]*policy, error) {
	var repository struct{ ID string }
	if err := d.call(ctx, http.MethodGet, d.repository, nil, &repository); err != nil {
		return nil, err
	}
	all, err := list[policy](ctx, d, d.git+"/policy/configurations", url.Values{"repositoryId": {repository.ID}, "refName": {ref}})
	return slices.DeleteFunc(all, func(p *policy) bool {
		// One for the whole repository, such as a limit on files' size, matches no branch.
		onBranch := slices.ContainsFunc(p.Settings.Scope, func(s struct{ MatchKind string }) bool { return s.MatchKind != "" })
		return !p.IsEnabled || p.IsDeleted || !onBranch
	}), err
}

// blocking lists the policies that a merge into a branch must meet.
func (d *driver) blocking(ctx context.Context, ref string) ([]*policy, error) {
	all, err := d.policies(ctx, ref)
	return slices.DeleteFunc(all, func(p *policy) bool { return !p.IsBlocking }), err
}

// namedReviewers returns the IDs, in lower case, of the people and groups whom a branch's policies ask to review.
func (d *driver) namedReviewers(ctx context.Context, ref string) (sets.Set[string], error) {
	policies, err := d.policies(ctx, ref)
	ids := sets.New[string]()
	for _, p := range policies {
		if p.Type.ID == includedReviewers {
			for _, id := range p.Settings.RequiredReviewerIDs {
				ids.Insert(strings.ToLower(id))
			}
		}
	}
	return ids, err
}

// strategy returns the first way to merge that all of a branch's policies allow.
func (d *driver) strategy(ctx context.Context, ref string) (string, error) {
	policies, err := d.blocking(ctx, ref)
	if err != nil {
		return "", err
	}
	strategies := []string{"noFastForward", "squash", "rebase", "rebaseMerge"}
	for _, p := range policies {
		s := p.Settings
		allows := map[string]bool{"noFastForward": s.AllowNoFastForward, "squash": s.AllowSquash || s.UseSquashMerge, "rebase": s.AllowRebase, "rebaseMerge": s.AllowRebaseMerge}
		if left := slices.DeleteFunc(slices.Clone(strategies), func(name string) bool { return !allows[name] }); p.Type.ID == limitMergeTypes && len(left) > 0 {
			strategies = left
		}
	}
	return strategies[0], nil
}

func (d *driver) Protected(ctx context.Context, branch string) (bool, error) {
	tips, err := d.Tips(ctx, branch)
	if err != nil {
		return false, err
	}
	if tips[branch] == "" {
		return false, forge.Errorf(forge.NotFound, "there is no branch %q", branch)
	}
	policies, err := d.blocking(ctx, heads+branch)
	return len(policies) > 0, err
}
