package ledger

import "github.com/sluice-cd/sluice/api/v1alpha1"

// Shared returns the shared files that the destination was last rendered from. It is zero
// where no entry says.
func (r Record) Shared() v1alpha1.SharedFiles {
	for e := range r.Backward() {
		if shared := SharedOf(e); shared.Commit != "" {
			return shared
		}
	}
	return v1alpha1.SharedFiles{}
}

// SharedOf returns the shared files of one entry, or zero. An entry that names only its
// edit to the sources was rendered from those as they stood.
func SharedOf(e *Entry) v1alpha1.SharedFiles {
	if e.Shared != nil {
		return *e.Shared
	}
	return v1alpha1.SharedFiles{Commit: e.SourceCommit}
}
