package sight

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion/ledger"
	"github.com/sluice-cd/sluice/internal/remote/git"
)

// followed has, by name, the UID of each Ledger that this process knows to have missed none
// of Sluice's commits. It is empty for one that has yet to be stored. Forgetting costs one log.
var followed = lru.New(1 << 16)

// missedCommits reports whether a Ledger that accounts for what the destination holds has
// still missed commits, which then undo each other. So it is with a backup from before a
// release and its rollback. That takes git's log, so it is asked once of each Ledger.
func missedCommits(l *v1alpha1.Ledger, head *git.View) (bool, error) {
	uid, known := followed.Get(client.ObjectKeyFromObject(l))
	if trusted := known && (uid == l.UID || uid == types.UID("")); !trusted && head != nil && head.Commit != "" && head.Commit != l.Record.Seen.Commit {
		views, err := head.Touching([]string{l.Spec.Destination.Path}, l.Record.Seen.Commit, maxCommits)
		if err != nil || slices.ContainsFunc(views, func(v *git.View) bool { return !ledger.Record(l.Record).Knows(v.Commit) }) {
			return true, err
		}
	}
	follow(l)
	return false, nil
}

func follow(l *v1alpha1.Ledger) { followed.Add(client.ObjectKeyFromObject(l), l.UID) }
