package outsidetest

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/testkit/gittest"
)

// GitLab words a squash after the merge request's title, and so drops the trailers.
func TestASquashOfSluicesPullRequestIsNoRelease(t *testing.T) {
	w := newWorld(t)
	w.Server = gittest.NewServer(t)
	repo := w.Server.Repo(t, "deploy", map[string]string{"prod.yaml": "tag: 1\n"})
	first := repo.Git(t, "rev-parse", gittest.Branch)
	w.runSubscriptions()
	w.Object("Subscription", "config", "type: git\npipeline: shop\ngit: {interval: 1m, repoURL: '"+repo.URL+"'}")
	w.released("config", first, first)
	w.stop()

	// One was merged so long ago that only the Ledger knows of it.
	old := repo.Commit(t, "Promote shop 2", map[string]string{"prod.yaml": "tag: 2\n"})
	w.must(w.Cluster.Client.Create(t.Context(), &v1alpha1.Ledger{
		ObjectMeta: metav1.ObjectMeta{Namespace: w.Namespace, Name: "prod"},
		Spec:       v1alpha1.LedgerSpec{Pipeline: "shop", Environment: "prod", Destination: promotion.DestinationOf(&v1alpha1.Plan{Git: v1alpha1.Git{URL: repo.URL}})},
		Record:     v1alpha1.LedgerRecord{Entries: []v1alpha1.LedgerEntry{{Name: "shop-2", Commit: old, PRURL: "https://git.example/1", WrittenAt: metav1.Now()}}},
	}))
	// The merge of another has not been noticed yet.
	repo.Git(t, "branch", "review", gittest.Branch)
	proposed := repo.CommitEntries(t, "review", "Promote\n\nSluice-Bundle-UID: 3", map[string]gittest.Entry{"prod.yaml": {Mode: 100644, Data: "tag: 3\n"}})
	w.must(w.Cluster.Client.Create(t.Context(), &v1alpha1.PRStatus{
		ObjectMeta: metav1.ObjectMeta{Namespace: w.Namespace, Name: "shop-3-prod"},
		Spec: v1alpha1.PRStatusSpec{
			BundleReference: v1alpha1.BundleReference{Pipeline: "shop", Bundle: "shop-3", BundleUID: "3"}, Environment: "prod",
			Git: v1alpha1.Git{URL: repo.URL}, PullRequest: v1alpha1.PullRequest{Branch: "review", Base: gittest.Branch, Commit: proposed},
		},
	}))
	before := repo.Commit(t, "Add a probe", map[string]string{"probe.yaml": "a: 1\n"})
	repo.Commit(t, "Promote shop 3", map[string]string{"prod.yaml": "tag: 3\n"})
	after := repo.Commit(t, "Scale up", map[string]string{"prod.yaml": "tag: 3\nreplicas: 2\n"})

	w.clock.Step(time.Hour)
	w.start()
	w.released("config", after, first, before, after)
}
