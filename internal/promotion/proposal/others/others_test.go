package others_test

import (
	"fmt"
	"testing"

	"github.com/sluice-cd/sluice/internal/promotion/proposal/others"
	"github.com/sluice-cd/sluice/internal/remote/forge/forges"
	"github.com/sluice-cd/sluice/internal/remote/outbound"
	"github.com/sluice-cd/sluice/internal/testkit/forgetest"
	"github.com/sluice-cd/sluice/internal/testkit/gittest"
)

func TestGatesDoNotPassForTheRepositorysOwnCI(t *testing.T) {
	t.Parallel()
	for provider, start := range map[string]func(testing.TB) *forgetest.Server{"gitlab": forgetest.GitLab, "bitbucket": forgetest.Bitbucket} {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			repo := start(t).Repo(t, "deploy", map[string]string{"a": "1"})
			var numbers []int64
			for _, branch := range []string{"built", "unbuilt"} {
				repo.CommitTo(t, branch, "Edit", map[string]string{"a": branch})
				numbers = append(numbers, repo.Open(t, branch, gittest.Branch))
			}
			forgetest.RunCI(t, repo, numbers[0])
			host, err := forges.New(outbound.Policy{Loopback: true}).Open(forges.Config{Provider: provider, URL: repo.URL, Secret: repo.Secret})
			if err == nil {
				_, err = new(others.Passer).Pass(t.Context(), host, gittest.Branch)
			}
			if got := repo.Statuses(t, repo.Tip(t, "unbuilt")); err != nil || len(got) > 0 {
				t.Errorf("got %v and %v, want no status that would let it be merged unbuilt", got, err)
			}
		})
	}
}

func TestAMergeGroupWaitsForThePromotionsAheadOfIt(t *testing.T) {
	t.Parallel()
	repo := forgetest.GitHub(t).Repo(t, "deploy", map[string]string{"a": "1"})
	queue := forgetest.RequireQueue(t, repo)
	for i, branch := range []string{"before", "sluice/cart/prod/0123abcd", "behind", "last"} {
		repo.CommitTo(t, branch, "Edit", map[string]string{fmt.Sprint(i): branch})
		queue.Add(t, repo.Open(t, branch, gittest.Branch))
	}
	host, err := forges.New(outbound.Policy{Loopback: true}).Open(forges.Config{Provider: repo.Provider, URL: repo.URL, Secret: repo.Secret})
	if err == nil {
		_, err = new(others.Passer).Pass(t.Context(), host, gittest.Branch)
	}
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []string{"success", "", "", ""} {
		if got := repo.Statuses(t, queue.Group(int64(i+1)))["sluice/gates"].State; got != want {
			t.Errorf("group %d has %q, want %q", i+1, got, want)
		}
	}
}
