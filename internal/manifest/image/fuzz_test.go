package image_test

import (
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/sluice-cd/sluice/internal/manifest/chart"
	"github.com/sluice-cd/sluice/internal/manifest/image"
)

// FuzzReferences reads text as an image and as a chart. Both must print as they were written,
// and an image must be the one that the registry's client would ask for.
func FuzzReferences(f *testing.F) {
	for _, seed := range []string{
		"nginx", "docker.io/nginx:1", "index.docker.io/team/app", "registry-1.docker.io/library/nginx", "localhost:5000/app:v1@" + digestA,
		"[::1]:5000/app", "${REGISTRY:=a}/app:${TAG:=v1}", "oci://Registry.example:443/charts/app@v1.2.3-rc.1+b", "https://a@b/c@1.0.0",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if ref, err := chart.Parse(text); err == nil {
			same, err := chart.Parse(ref.Address() + "@" + chart.FromTag(chart.Tag(ref.Version)))
			if ref.String() != text || err != nil || same.Address() != ref.Address() || same.Version != ref.Version || same.Name() != ref.Name() {
				t.Errorf("the chart is %+v, and then %+v, %v", ref, same, err)
			}
		}
		if loose := image.Split(text); !strings.HasPrefix(text, loose.Repository) || !loose.SatisfiedBy(loose) {
			t.Errorf("it splits into %+v", loose)
		}
		ref, err := image.Parse(text)
		if err != nil {
			return
		}
		if full := image.Split(ref.Name()); ref.String() != text || full.Name() != ref.Name() {
			t.Errorf("the image is %+v, named %s and then %s", ref, ref.Name(), full.Name())
		}
		// The client refuses a few names that a container runtime takes, and has no rule for a host with no dot or port.
		theirs, err := name.ParseReference(text)
		host, _, _ := strings.Cut(ref.Name(), "/")
		if err != nil || !strings.ContainsAny(host, ".:") {
			return
		}
		if got := image.Split(theirs.Context().Name()).Name(); got != ref.Name() {
			t.Errorf("the image is named %s, and the client asks for %s", ref.Name(), got)
		}
		if version := theirs.Identifier(); version != ref.Digest && (ref.Digest != "" || version != ref.Tag && version != "latest") {
			t.Errorf("the image is %+v, and the client asks for %s", ref, version)
		}
	})
}
