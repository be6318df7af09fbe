package promotion_test

import (
	"fmt"
	"testing"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion"
)

func TestWhichCommitsAreCompared(t *testing.T) {
	p := newPast()
	p.Pipeline.Spec.Sources = []v1alpha1.Source{{Image: "docker.io/library/api"}, {Image: "web"}}
	release := func(name, commit string) *promotion.Release {
		r := p.release(name)
		r.Bundle.Spec.Provenance.CommitSHA = commit
		return r
	}
	want := func(why string, r *promotion.Release, want string) {
		t.Helper()
		var got string
		for _, b := range p.Builds(r, "prod") {
			got += fmt.Sprintf("%s..%s %v%s;", b.From, b.To, b.First, b.Unknown)
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", why, got, want)
		}
	}
	first := release("api:1 web:1 proxy:1", "a")
	want("a first release, and an image with no source", first, "..a true;..a true;")
	p.write(first, "prod", v1alpha1.StepVerified)

	second := release("api:2 web:1", "b")
	want("an image that stays", second, "a..b false;")
	p.write(second, "prod", v1alpha1.StepVerified)
	want("once it is written", second, "a..b false;")
	p.write(release("api:3", "c"), "prod", v1alpha1.StepFailed)
	want("after a failure, and for an image that was only carried along", release("api:4 web:2", "d"), "b..d false;a..d false;")
	want("with no commit", release("web:3", ""), "a.. falseno Bundle gives a provenance.commitSHA for web:3;")
}
