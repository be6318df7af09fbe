package git

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-cd/sluice/internal/remote/words"
)

var abbreviation = regexp.MustCompile(`^[0-9a-f]{7,40}$`)

// Commit returns a commit on any branch of the remote, by its ID or at least
// seven digits of it. It fetches only if the commit is not cached.
func (r *Repo) Commit(ctx context.Context, sha string) (*View, error) {
	sha = strings.ToLower(sha)
	if !abbreviation.MatchString(sha) {
		return nil, fail(CommitNotFound, "%.100q is not a commit ID of 7 to 40 hexadecimal digits", sha)
	}
	if objectID.MatchString(sha) {
		return r.At(ctx, "", sha)
	}
	matches, err := r.expand(ctx, sha)
	if err != nil || len(matches) != 1 {
		err = r.exclusively(ctx, func() error {
			return r.persisting(ctx, func() (err error) {
				if err = r.fetchAll(ctx); err == nil {
					matches, err = r.expand(ctx, sha)
				}
				return err
			})
		})
	}
	switch {
	case err != nil:
		return nil, err
	case len(matches) == 0:
		return nil, fail(CommitNotFound, "%s has no commit %s", r.remote.url, sha)
	case len(matches) > 1:
		return nil, fail(CommitNotFound, "%s has several commits that begin with %s: give more digits", r.remote.url, sha)
	}
	return r.At(ctx, "", matches[0])
}

// expand lists the cached commits whose IDs begin with prefix.
func (r *Repo) expand(ctx context.Context, prefix string) ([]string, error) {
	out, err := r.run(ctx, command{args: []string{"rev-parse", "--disambiguate=" + prefix}})
	return slices.DeleteFunc(strings.Fields(out), func(id string) bool {
		o, err := r.cached(id)
		return err != nil || o.kind != commitObject
	}), err
}

// Parent returns the commit's first parent, or an empty view if it has none.
func (v *View) Parent() (*View, error) {
	parent := v.repo.view(v.ctx, v.Branch, "", true)
	if v.Commit == "" {
		return parent, nil
	}
	commit, err := v.object(v.Commit, "")
	if err != nil {
		return nil, err
	}
	if parent.Commit = commit.parent(); parent.Commit == "" {
		return parent, nil
	}
	if commit, err = v.object(parent.Commit, ""); err != nil {
		return nil, err
	}
	parent.root, parent.unsaved, parent.from = commit.tree(), v.unsaved, v.from
	if v.Commit == v.from.commit { // Otherwise the parent may exist only in memory.
		parent.from.commit = parent.Commit
	}
	return parent, nil
}

// ChangedPaths returns the sorted paths of the files that differ between two
// commits. A rename is two paths. An empty from stands for no files.
func (r *Repo) ChangedPaths(ctx context.Context, from, to string) ([]string, error) {
	after, err := r.At(ctx, "", to)
	if err != nil {
		return nil, err
	}
	before := r.view(ctx, "", "", true)
	if from != "" {
		if before, err = r.At(ctx, "", from); err != nil {
			return nil, err
		}
	}
	return changedPaths(before, after)
}

// LogEntry is a commit in a Log.
type LogEntry struct {
	ID       string
	Author   Author
	Subject  string
	Trailers []Trailer
	// Time is when it was committed.
	Time time.Time
	// Paths are the files that differ from the first parent's, sorted.
	Paths []string
}

// Log returns to and its first parents, newest first, without from and its
// history. An empty from and a limit of zero set no bound.
func (r *Repo) Log(ctx context.Context, from, to string, limit int) ([]LogEntry, error) {
	if _, err := r.At(ctx, "", to); err != nil {
		return nil, err
	}
	args := []string{"rev-list", "--first-parent", to}
	if limit > 0 {
		args = append(args, "--max-count="+strconv.Itoa(limit))
	}
	needs := []source{{commit: to}}
	if from != "" {
		if _, err := r.At(ctx, "", from); err != nil {
			return nil, err
		}
		args, needs = append(args, "^"+from), append(needs, source{commit: from})
	}
	out, err := r.query(ctx, append(args, "--"), needs...)
	if err != nil {
		return nil, err
	}
	var log []LogEntry
	for id := range strings.FieldsSeq(out) {
		e, err := r.view(ctx, "", id, true).describe()
		if err != nil {
			return nil, err
		}
		log = append(log, e)
	}
	return log, nil
}

func (v *View) describe() (LogEntry, error) {
	commit, err := v.object(v.Commit, "")
	if err != nil {
		return LogEntry{}, err
	}
	parent, err := v.Parent()
	if err != nil {
		return LogEntry{}, err
	}
	subject, _, _ := strings.Cut(strings.TrimSpace(commit.message()), "\n\n")
	e := LogEntry{ID: v.Commit, Subject: words.OneLine(subject), Trailers: parseTrailers(commit.message())}
	e.Author, _ = commit.person("author")
	_, e.Time = commit.person("committer")
	e.Paths, err = changedPaths(parent, v)
	return e, err
}

// query runs git on the histories of some commits, fetching any that the cache
// has lost. Status 1 with no complaint is git's way of answering "none".
func (r *Repo) query(ctx context.Context, args []string, needs ...source) (out string, err error) {
	failed := false
	err = r.repairing(ctx, needs[0], func() (err error) {
		for _, need := range needs[1:] {
			if failed {
				if err := r.repairing(ctx, need, func() error { _, err := r.reader.read(need.commit); return err }); err != nil {
					return err
				}
			}
		}
		out, err = r.run(ctx, command{args: args})
		if exit, ok := errors.AsType[*exitError](err); ok && exit.code == 1 && exit.stderr == "" {
			return nil
		}
		failed = err != nil
		return err
	})
	return out, err
}

func (h head) source() source { return source{h.branch, h.commit} }

// findCommit returns the newest commit in the history of h, and not in that of
// except, whose message matches the trailers; or "". except may be zero.
func (r *Repo) findCommit(ctx context.Context, h, except head, trailers []Trailer, matches func(string, []Trailer) bool) (string, error) {
	args, needs := []string{"log", "-z", "--format=%H%n%B", "--fixed-strings", "--all-match", h.commit}, []source{h.source()}
	for _, line := range trailerLines(trailers) {
		args = append(args, "--grep="+line)
	}
	if except.commit != "" {
		args, needs = append(args, "^"+except.commit), append(needs, except.source())
	}
	log, err := r.query(ctx, append(args, "--"), needs...)
	if err != nil {
		return "", err
	}
	for record := range strings.SplitSeq(log, "\x00") {
		if commit, message, _ := strings.Cut(strings.TrimSpace(record), "\n"); matches(message, trailers) {
			return commit, nil
		}
	}
	return "", nil
}

// Find returns the newest commit with these trailers, from a fresh look at the
// branch, or nil. It waits for no push: see Pushing.
func (r *Repo) Find(ctx context.Context, branch string, trailers []Trailer) (*View, error) {
	if err := errors.Join(checkBranch(branch), checkTrailers(trailers)); err != nil {
		return nil, err
	}
	h, _, err := r.headSince(ctx, branch, time.Now())
	if KindOf(err) == BranchNotFound {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	commit, err := r.findCommit(ctx, h, head{}, trailers, carries)
	if err != nil || commit == "" {
		return nil, err
	}
	return r.At(ctx, h.branch, commit)
}

// HasTrailers reports whether the commit's message ends in all of the trailers.
func (v *View) HasTrailers(trailers []Trailer) (bool, error) {
	commit, err := v.object(v.Commit, "")
	return err == nil && carries(commit.message(), trailers), err
}

// MadeFor reports whether Land or Propose made the commit for the change with these
// trailers, and nobody has amended, squashed or rebased it since.
func (v *View) MadeFor(trailers []Trailer) (bool, error) {
	commit, err := v.object(v.Commit, "")
	return err == nil && carries(commit.message(), trailers) && !commit.rewritten(), err
}

// Merged reports, from a fresh look at the branch base, whether a proposed commit
// has been merged into it: as it is, or by a rebase or squash that kept its
// trailers. landed is the commit with which base first held the change, so for a
// true merge it is the merge commit.
func (r *Repo) Merged(ctx context.Context, base, commit string, trailers []Trailer) (landed string, ok bool, err error) {
	if err := errors.Join(checkBranch(base), checkCommit(commit), checkTrailers(trailers)); err != nil {
		return "", false, err
	}
	h, _, err := r.headSince(ctx, base, time.Now())
	if err != nil {
		return "", false, err
	}
	if ok, err = r.IsAncestor(ctx, commit, h.commit); err != nil {
		return "", false, err
	}
	if !ok {
		var proposed head
		// The commit may be gone with its branch. It only shortens the search.
		if _, err := r.reader.read(commit); err == nil {
			proposed.commit = commit
		}
		if commit, err = r.findCommit(ctx, h, proposed, trailers, quotes); err != nil || commit == "" {
			return "", false, err
		}
	}
	landed, err = r.arrival(ctx, h, commit)
	return landed, err == nil, err
}

// arrival returns the oldest of h's first parents that has commit in its history.
func (r *Repo) arrival(ctx context.Context, h head, commit string) (string, error) {
	out, err := r.query(ctx, []string{"rev-list", "--ancestry-path", "--parents", h.commit, "^" + commit, "--"}, h.source())
	if err != nil {
		return "", err
	}
	firstParents := map[string]string{} // of the descendants of commit
	for line := range strings.Lines(out) {
		if ids := strings.Fields(line); len(ids) > 1 {
			firstParents[ids[0]] = ids[1]
		}
	}
	at := h.commit
	for firstParents[at] == commit || firstParents[firstParents[at]] != "" {
		at = firstParents[at]
	}
	return at, nil
}
