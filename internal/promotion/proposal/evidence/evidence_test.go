package evidence

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion"
)

func TestTheBodyWarnsFirstAndKeepsTextAsText(t *testing.T) {
	now := time.Date(2026, 3, 4, 5, 6, 0, 0, time.UTC)
	meta := metav1.ObjectMeta{Namespace: "team", Name: "shop"}
	e := Evidence{
		Pipeline: &v1alpha1.Pipeline{ObjectMeta: meta}, Environment: "prod", Replaces: "1", Checked: true,
		Bundle: &v1alpha1.Bundle{ObjectMeta: meta, Spec: v1alpha1.BundleSpec{
			Images:     []v1alpha1.Image{{Repository: "registry.example/shop", Tag: "2"}},
			Provenance: v1alpha1.Provenance{Author: "@all |\n`x`", CIRunURL: "https://ci.example/run/7"},
		}},
		Stops: []Stop{{Environment: "test", Result: "Verified", At: now, Commit: "0123456789"}, {Environment: "uat", Result: "Unchecked", At: now}},
		Diff:  "+ ```\n",
	}
	closed := Gate{&v1alpha1.PolicyGate{ObjectMeta: meta}, promotion.Answer{}}
	closed.Reason, closed.OpensAt = "it is *Friday*", now.Add(time.Hour)

	body := e.Text([]Gate{closed}, now)
	rest := body
	for _, want := range []string{
		"takes `shop` in `prod` from `1` to `2`.",
		"**Do not merge yet.** Gate `team/shop` is closed: `it is *Friday*`. It opens at 2026-03-04 06:06 UTC.",
		"**unchecked** in `uat`; verified in `test`", "0 of 1 open", "**not reviewed**", "becomes healthy",
		"| Author | `` @all \\| `x` `` |", "| Build | <https://ci.example/run/7> |", "| `test` | Verified | 2026-03-04 05:06 UTC | `0123456` |",
		"````diff\n+ ```\n````", "sluice rollback shop --env prod -n team",
	} {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("%q is missing or out of order in:\n%s", want, body)
		}
	}
}
