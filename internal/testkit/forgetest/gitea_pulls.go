package forgetest

import (
	"fmt"

	sdk "code.gitea.io/sdk/gitea"
)

// GiteaPulls acts on a repository's pull requests as [People] do, but tries only once and
// returns the error. It is for a person who races with Sluice, or with a Gitea that is killed.
type GiteaPulls struct{ repo *giteaRepo }

// PullsOnGitea takes a repository of [Gitea].
func PullsOnGitea(r *Repo) GiteaPulls { return GiteaPulls{r.People.(*giteaRepo)} }

// Get returns one pull request.
func (g GiteaPulls) Get(number int64) (Pull, error) {
	p, _, err := g.repo.api.GetPullRequest(Owner, g.repo.name, number)
	if err != nil {
		return Pull{}, err
	}
	return giteaPull(p), nil
}

// Merge merges a pull request.
func (g GiteaPulls) Merge(number int64, method Method) error {
	merged, response, err := g.repo.api.MergePullRequest(Owner, g.repo.name, number, sdk.MergePullRequestOption{Style: sdk.MergeStyle(method)})
	if err == nil && !merged {
		return fmt.Errorf("gitea answers the merge of pull request %d with %s", number, response.Status)
	}
	return err
}

// Close closes a pull request.
func (g GiteaPulls) Close(number int64) error {
	_, _, err := g.repo.api.EditPullRequest(Owner, g.repo.name, number, sdk.EditPullRequestOption{State: new(sdk.StateClosed)})
	return err
}

func giteaPull(p *sdk.PullRequest) Pull {
	pull := Pull{
		Number: p.Index, URL: p.HTMLURL, Head: p.Head.Name, Base: p.Base.Name, HeadSHA: p.Head.Sha,
		Title: p.Title, Body: p.Body, Open: p.State == sdk.StateOpen, Merged: p.HasMerged,
	}
	for _, label := range p.Labels {
		pull.Labels = append(pull.Labels, label.Name)
	}
	return pull
}
