package proof_test

import (
	"slices"
	"testing"

	"github.com/sluice-cd/sluice/internal/manifest/chart"
	"github.com/sluice-cd/sluice/internal/manifest/proof"
)

func TestATagBesideADigestIsAVersionToGoBackTo(t *testing.T) {
	ref := chart.Ref{Repository: "oci://registry.example/shop", Version: "1.0.0"}
	pins := chart.Pins{{Repository: ref.Repository, Version: "sha256:abc", Tag: ref.Version}}
	if held := (proof.Subject{}).HeldCharts(nil, pins, ref); !slices.Equal(held, []chart.Ref{ref}) {
		t.Errorf("got %v", held)
	}
}
