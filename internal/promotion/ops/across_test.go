package ops

import (
	"testing"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion/ledger"
)

func TestAChangeIsFromTheSameImagesVersion(t *testing.T) {
	entry := func(kind v1alpha1.ArtifactKind, name, version string) ledger.Entry {
		return ledger.Entry{Artifacts: []v1alpha1.Artifact{{Kind: kind, Name: name, Version: version}}}
	}
	record := ledger.Record{Entries: []ledger.Entry{
		entry(v1alpha1.ArtifactImage, "web", "7.0"), entry(v1alpha1.ArtifactImage, "api", "1.1"),
		entry(v1alpha1.ArtifactImage, "web", "7.1"), entry(v1alpha1.ArtifactConfig, "", "abc1234"),
	}}
	for i, want := range []string{"", "", "7.0", ""} {
		if got := replacedBy(record, &record.Entries[i]); got != want {
			t.Errorf("entry %d is from %q, want %q", i, got, want)
		}
	}
}
