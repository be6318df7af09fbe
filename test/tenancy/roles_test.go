package tenancy_test

import (
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

func TestATierAloneOperatesReleases(t *testing.T) {
	management := testkit.NewCluster(t)
	for _, role := range []string{"sluice-tenant-user", "sluice-tenant-admin"} {
		t.Run(role, func(t *testing.T) {
			w := world{Team: scenario.New(t, management, scenario.Overlays("prod"))}
			w.Grant("tenant", role)
			w.Pipeline("environments: [{name: prod, health: {type: none}}]")
			w.Await(w.Release("1"), v1alpha1.BundleVerified)
			w.Await(w.Release("2"), v1alpha1.BundleVerified)

			user := "system:serviceaccount:" + w.Namespace + ":tenant"
			for _, command := range []string{"status shop", "explain shop", "history shop", "rollback shop --env prod", "pause shop"} {
				w.eventually(func() error {
					_, err := w.run("", testkit.Binary(t, "sluice"), append(strings.Fields(command), "--as", user)...)
					return err
				})
			}
			if actions := w.Snapshot().Actions; len(actions) != 1 || actions[0].Spec.Action != v1alpha1.ActionPause || actions[0].Spec.CreatedBy != user {
				t.Errorf("the records are %+v, want a pause by %s", actions, user)
			}

			for right, want := range map[string]bool{
				"list metricchecks": true, "delete promotionactions": false, "create approvals": false, "create gateoverrides": false,
			} {
				verb, resource, _ := strings.Cut(right, " ")
				review := &authorizationv1.SelfSubjectAccessReview{}
				review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{Namespace: w.Namespace, Group: v1alpha1.GroupVersion.Group, Verb: verb, Resource: resource}
				if w.must(w.As("tenant").Create(w.ctx(), review)); review.Status.Allowed != want {
					t.Errorf("%s: allowed is %t", right, !want)
				}
			}
		})
	}
}
