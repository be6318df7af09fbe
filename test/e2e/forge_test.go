package e2e_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/forgetest"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

const reviewedProd = "environments: [{name: prod, approval: pr-review, health: {type: none}}]"

func TestRestartBetweenThePushAndThePullRequest(t *testing.T) {
	for name, forge := range scenario.Forges {
		t.Run(name, func(t *testing.T) {
			cluster := testkit.SharedCluster(t)
			h := scenario.New(t, cluster, nil).On(forge(t), scenario.Overlays("prod"))
			h.Pipeline(reviewedProd)
			first, killed := cluster.StartController(t, t.TempDir()), make(chan struct{})
			// The first write to the forge's API opens the pull request. The controller never hears of it.
			h.Forge.BeforeWrite(func() { first.Kill(); close(killed) })
			bundle := h.Release("2")
			<-killed

			cluster.StartController(t, t.TempDir(), "--poll-interval=1s")
			pull := h.AwaitPull(bundle, "prod")
			h.Repo.Merge(t, pull.Number, forgetest.MergeCommit)
			h.Await(bundle, v1alpha1.BundleVerified)
			if pulls := h.Repo.Pulls(t); len(pulls) != 1 {
				t.Errorf("there are %d pull requests", len(pulls))
			}
			h.WantPromotions("2 to prod")
		})
	}
}

func TestGiteasWebhookTellsOfAMerge(t *testing.T) {
	cluster := testkit.SharedCluster(t)
	h := scenario.New(t, cluster, nil).On(forgetest.Gitea(t), scenario.Overlays("prod"))
	// With no polling to speak of, only the webhook can tell.
	address := cluster.StartController(t, t.TempDir(), "--poll-interval=24h").Address
	h.Pipeline(reviewedProd)
	bundle := h.Release("2")
	pull := h.AwaitPull(bundle, "prod")

	hint := func() string {
		return h.Snapshot().Release(bundle).PullRequest("prod").Annotations[v1alpha1.AnnotationRefresh]
	}
	before := hint()
	for _, signature := range []string{"", strings.Repeat("0", 64)} {
		request, err := http.NewRequest(http.MethodPost, "http://"+address+"/webhook/scm",
			strings.NewReader(fmt.Sprintf(`{"number":%d,"repository":{"clone_url":%q}}`, pull.Number, h.Repo.URL)))
		if err != nil {
			t.Fatal(err)
		}
		request.Header.Set("X-Gitea-Event", "pull_request")
		if signature != "" {
			request.Header.Set("X-Gitea-Signature", signature)
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		if _ = response.Body.Close(); response.StatusCode != http.StatusUnauthorized || hint() != before {
			t.Errorf("the signature %q gave %s, and the hint is %q", signature, response.Status, hint())
		}
	}

	h.Repo.AddWebhook(t, "http://"+address+"/webhook/scm", scenario.WebhookSecret)
	h.Repo.Merge(t, pull.Number, forgetest.Squash)
	merged := time.Now()
	testkit.Eventually(t, func() error {
		if status := h.Snapshot().Release(bundle).PullRequest("prod").Status; !status.Merged {
			return fmt.Errorf("the merge has not been noticed: %+v", status)
		}
		return nil
	})
	t.Logf("the merge was noticed after %v", time.Since(merged))
	h.Await(bundle, v1alpha1.BundleVerified)
}
