package git

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/sluice-cd/sluice/internal/remote/words"
)

// maxBetween bounds the commits that [Repo.Between] reads.
const maxBetween = 5000

// Range is what differs between the histories of two commits. Merges are left out.
type Range struct {
	// From and To are the two commits' whole IDs.
	From, To string
	// Added are the commits whose patch only To has, and Dropped those whose patch only
	// From has. Both run from the newest.
	Added, Dropped []Patch
}

// Patch is a commit in a [Range].
type Patch struct {
	ID, Author, Subject string

	files []fileEdit
}

// fileEdit is a path with what it held before and after a commit.
type fileEdit struct {
	path          string
	before, after entry
}

// Between compares the histories of two commits, given as for [Repo.Commit]. Two commits
// have the same patch if they add and remove the same lines in the same files, so a
// cherry-pick counts as its original. Only the paths that keep accepts are looked at.
func (r *Repo) Between(ctx context.Context, from, to string, keep func(path string) bool) (Range, error) {
	old, err := r.Commit(ctx, from)
	if err != nil {
		return Range{}, err
	}
	next, err := r.Commit(ctx, to)
	if err != nil {
		return Range{}, err
	}
	out, err := r.query(ctx, []string{
		"log", "-z", "--no-merges", "--date-order", "--left-right", "--raw", "--root", "--no-renames", "--no-abbrev", "--no-mailmap",
		"--format=%m%H%x00%an%x00%s", "--max-count=" + strconv.Itoa(maxBetween+1), old.Commit + "..." + next.Commit, "--",
	}, old.from, next.from)
	if err != nil {
		return Range{}, err
	}
	between := Range{From: old.Commit, To: next.Commit}
	if between.Dropped, between.Added, err = parseSides(out, keep); err != nil {
		return Range{}, err
	}

	var dropped []Patch
	fingerprints := map[string][sha256.Size]byte{}
	for _, live := range between.Dropped {
		i, err := r.findPatch(ctx, live, between.Added, fingerprints)
		switch {
		case err != nil:
			return Range{}, err
		case i >= 0:
			between.Added = slices.Delete(between.Added, i, i+1)
		default:
			dropped = append(dropped, live)
		}
	}
	between.Dropped = dropped
	return between, nil
}

// parseSides reads Between's log. It leaves out the commits that change no path that is kept.
func parseSides(log string, keep func(string) bool) (left, right []Patch, _ error) {
	fields := strings.Split(log, "\x00")
	for count := 1; len(fields) >= 3; count++ {
		head := strings.TrimSpace(fields[0])
		if count > maxBetween {
			return nil, nil, fmt.Errorf("more than %d commits lie between the two", maxBetween)
		} else if head == "" || !objectID.MatchString(head[1:]) {
			return nil, nil, errors.New("a commit's message cannot be read")
		}
		patch := Patch{ID: head[1:], Author: words.OneLine(fields[1]), Subject: words.OneLine(fields[2])}
		for fields = fields[3:]; len(fields) >= 2; fields = fields[2:] {
			raw, isFile := strings.CutPrefix(strings.TrimSpace(fields[0]), ":")
			words := strings.Fields(raw)
			if !isFile || len(words) < 4 {
				break
			}
			if keep(fields[1]) {
				patch.files = append(patch.files, fileEdit{fields[1], entry{mode: words[0], id: words[2]}, entry{mode: words[1], id: words[3]}})
			}
		}
		switch {
		case len(patch.files) == 0:
		case head[0] == '<':
			left = append(left, patch)
		default:
			right = append(right, patch)
		}
	}
	return left, right, nil
}

// findPatch returns the place of a commit with the same patch, or -1. It fetches files only
// for commits that change the very same paths.
func (r *Repo) findPatch(ctx context.Context, wanted Patch, among []Patch, known map[string][sha256.Size]byte) (int, error) {
	if i := slices.IndexFunc(among, func(p Patch) bool { return slices.Equal(p.files, wanted.files) }); i >= 0 {
		return i, nil
	}
	for i, other := range among {
		if !slices.EqualFunc(other.files, wanted.files, func(a, b fileEdit) bool { return a.path == b.path }) {
			continue
		}
		for _, p := range []Patch{wanted, other} {
			if _, ok := known[p.ID]; ok {
				continue
			}
			sum, err := r.fingerprint(ctx, p)
			if err != nil {
				return -1, err
			}
			known[p.ID] = sum
		}
		if known[wanted.ID] == known[other.ID] {
			return i, nil
		}
	}
	return -1, nil
}

// fingerprint sums the lines that a commit adds and removes, without their places or their
// neighbours. What has no lines counts by its content.
func (r *Repo) fingerprint(ctx context.Context, p Patch) ([sha256.Size]byte, error) {
	var all []byte
	for _, file := range p.files {
		all = append(append(all, file.path...), 0)
		if file.before.mode != file.after.mode {
			all = append(all, file.before.mode+file.after.mode...)
		}
		var texts [2][]byte
		lines := true
		for i, e := range []entry{file.before, file.after} {
			if !e.isRegular() {
				lines = lines && strings.Trim(e.mode, "0") == ""
				continue
			}
			blob, err := r.object(ctx, source{commit: p.ID}, e.id, file.path)
			if errors.Is(err, ErrTooLarge) {
				lines = false
				continue
			} else if err != nil {
				return [sha256.Size]byte{}, err
			}
			texts[i], lines = blob.data, lines && bytes.IndexByte(blob.data, 0) < 0
		}
		if !lines {
			all = append(all, file.after.id...)
			continue
		}
		for line := range bytes.Lines(diff.Diff("a", texts[0], "b", texts[1])) {
			if line[0] == '+' || line[0] == '-' {
				all = append(all, line...)
			}
		}
	}
	return sha256.Sum256(all), nil
}

// MergeBase returns the newest commit that both have in their histories, or an empty view.
func (v *View) MergeBase(other *View) (*View, error) {
	out, err := v.repo.query(v.ctx, []string{"merge-base", v.Commit, other.Commit}, v.from, other.from)
	return v.repo.view(v.ctx, v.Branch, strings.TrimSpace(out), true), err
}

// Empty returns a view with no files, as of a branch that has yet to be made.
func (r *Repo) Empty(ctx context.Context, branch string) *View { return r.view(ctx, branch, "", true) }
