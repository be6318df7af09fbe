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

// SharedOf returns the shared files of one entry, or zero. For an entry that names only its
// edit to the sources that is the nearest that is known, though a pull request was rendered earlier.
func SharedOf(e *Entry) v1alpha1.SharedFiles {
	if e.Shared != nil {
		return *e.Shared
	}
	return v1alpha1.SharedFiles{Commit: e.SourceCommit}
}
