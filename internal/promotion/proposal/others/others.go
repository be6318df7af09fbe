// Package others keeps a required sluice/gates from blocking the pull requests that are not Sluice's.
package others

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/sluice-cd/sluice/internal/promotion/convention"
	"github.com/sluice-cd/sluice/internal/remote/forge"
)

// withOwnCI is how long a repository is left alone once a status has been found to pass for its CI.
const withOwnCI = time.Hour

// Passer reports success on the pull requests to one base that are not Sluice's, which a
// required sluice/gates would otherwise block. What is Sluice's is told from the repository
// alone, so it holds for other namespaces and clusters too. The zero value is ready for use.
type Passer struct {
	// settled are the heads that need nothing more. It only saves requests.
	settled map[forge.Head]bool
}

// Pass makes one round, and returns how long to wait at least before the next.
func (o *Passer) Pass(ctx context.Context, host forge.Forge, base string) (rest time.Duration, err error) {
	heads, err := host.Heads(ctx, base)
	if err != nil {
		return host.Rest(false), err
	}
	settled := map[forge.Head]bool{}
	for _, head := range heads {
		settled[head] = o.settled[head]
	}
	o.settled = settled
	r := round{host: host, heads: heads}
	waiting := slices.DeleteFunc(slices.Clone(heads), func(head forge.Head) bool { return settled[head] || r.isSluices(head) })
	if len(waiting) == 0 {
		return host.Rest(false), nil
	}

	if passes, err := host.PassesForCI(ctx, base, convention.GatesContext); err != nil {
		return host.Rest(false), err
	} else if passes {
		return withOwnCI, nil
	}
	// These are read after the heads, so they have every commit that Sluice had pushed by then.
	tips, err := host.Tips(ctx, convention.BranchPrefix)
	if err != nil {
		return host.Rest(false), err
	}
	maps.DeleteFunc(tips, func(branch, _ string) bool { return !convention.ReviewBranches.MatchString(branch) })
	r.gated = slices.Collect(maps.Values(tips))

	var first error
	for _, head := range waiting {
		if rest := host.Rest(true); rest > 0 {
			return rest, first
		}
		settled[head], err = r.pass(ctx, head)
		if !errors.Is(err, forge.ErrUnseen) {
			first = cmp.Or(first, err)
		}
	}
	return host.Rest(false), first
}

// round is one look at the heads that wait for a base.
type round struct {
	host  forge.Forge
	heads []forge.Head
	// gated are the commits that Sluice's branches are at. A status belongs to a commit,
	// so one for another pull request from there would count for Sluice's too.
	gated []string
}

// isSluices reports whether a head, or the pull request whose merge group it is, is one that gates decide on.
func (r round) isSluices(head forge.Head) bool {
	return slices.ContainsFunc(r.heads, func(h forge.Head) bool {
		return (h.Number == head.Number || h.Commit == head.Commit) && (convention.ReviewBranches.MatchString(h.Branch) || slices.Contains(r.gated, h.Commit))
	})
}

// pass never replaces a status, and reports whether the head is settled.
func (r round) pass(ctx context.Context, head forge.Head) (settled bool, err error) {
	if r.isSluices(head) {
		return false, nil
	}
	if free, err := r.clearAhead(ctx, head); err != nil || !free {
		return false, err
	}
	state, err := r.host.Status(ctx, head, convention.GatesContext)
	if err == nil && state == "" {
		err = r.host.SetStatus(ctx, head, forge.Status{Context: convention.GatesContext, State: forge.Success, Description: "Not a promotion, so no gate applies"})
	}
	// What the forge will never take, as on some forks, is not asked for again.
	reason := forge.ReasonOf(err)
	return err == nil || reason == forge.NotFound || reason == forge.RequestRejected, err
}

// clearAhead reports whether the gates have passed each promotion that a merge group is built on.
func (r round) clearAhead(ctx context.Context, group forge.Head) (bool, error) {
	for range r.heads {
		i := slices.IndexFunc(r.heads, func(h forge.Head) bool { return h.After != "" && h.Commit == group.After })
		if i < 0 {
			break
		}
		if group = r.heads[i]; r.isSluices(group) {
			if state, err := r.host.Status(ctx, group, convention.GatesContext); err != nil || state != forge.Success {
				return false, err
			}
		}
	}
	return true, nil
}
