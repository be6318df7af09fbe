package git

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/sluice-cd/sluice/internal/remote/words"
)

const (
	maxSubject = 1 << 10
	maxBody    = 64 << 10
)

// Trailer is a "Key: Value" line at the end of a commit message. A value that
// would not survive as one line is written quoted, as Go does.
type Trailer struct{ Key, Value string }

// Author is who a commit is by. An empty field means Sluice's own.
type Author struct{ Name, Email string }

// Change is one commit to be made.
type Change struct {
	// Branch must exist, unless CreateBranch is set. Empty means the remote's HEAD.
	Branch string
	// CreateBranch starts a missing Branch with no history: Land with the
	// change's commit, and Propose with an empty one.
	CreateBranch bool
	// StartSubject, if set, is the subject of that empty commit.
	StartSubject string
	// Edit makes the change. It is redone on each new head, on top of the
	// batch's earlier commits, so it must depend only on what it reads.
	Edit func(ctx context.Context, d *Draft) error
	// Check, if set, is the last word: it is called after the commits are built
	// and just before every push attempt, concurrently across the batch, and
	// also when Edit changed nothing. An error drops this change alone.
	Check func(ctx context.Context) error

	Subject, Body string
	Author        Author
	// Trailers, all together, identify the change. It needs at least one.
	Trailers []Trailer
	// Notes are written after the Trailers, and play no part in finding the change.
	Notes []Trailer
	// MayHaveLanded says that an earlier process or call may have pushed the
	// change. Its trailers are then looked for in the branch's fresh history
	// before Edit and Check are called. That costs a fetch and a walk of the history.
	MayHaveLanded bool
}

// Landing is where a Change ended up.
type Landing struct {
	Commit string
	// Changed is false if there was no diff. Commit is then the head that
	// already held the content.
	Changed bool
}

var trailerKey = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9-]*$`)

func (c Change) validate() error {
	switch {
	case c.Edit == nil:
		return fail(InvalidChange, "the change has no edit")
	case words.OneLine(c.Subject) == "":
		return fail(InvalidChange, "the commit has no subject")
	case len(c.Subject) > maxSubject || len(c.Body) > maxBody:
		return fail(InvalidChange, "the commit's subject is over 1 KiB or its body over 64 KiB")
	}
	if err := checkTrailers(c.Trailers); err != nil || len(c.Notes) == 0 {
		return err
	}
	return checkTrailers(c.Notes)
}

func checkTrailers(trailers []Trailer) error {
	if len(trailers) == 0 {
		return fail(InvalidChange, "the commit has no trailer to identify it")
	}
	for _, t := range trailers {
		if !trailerKey.MatchString(t.Key) {
			return fail(InvalidChange, "%.100q is not a valid trailer key", t.Key)
		}
	}
	return nil
}

// trailerLines returns the trailers as they are written. Different values
// never give the same line.
func trailerLines(trailers []Trailer) []string {
	lines := make([]string, len(trailers))
	for i, t := range trailers {
		value := t.Value
		if value != words.OneLine(value) || value == "" || value[0] == '"' {
			value = strconv.Quote(value)
		}
		lines[i] = t.Key + ": " + value
	}
	return lines
}

// message ends in a paragraph of nothing but the trailers, and only the last
// paragraph counts as trailers.
func (c Change) message() string {
	text := words.OneLine(c.Subject) + "\n\n" + strings.Trim(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, c.Body), "\n")
	return endMarker.ReplaceAllString(strings.TrimSpace(text), " $0") + "\n\n" + strings.Join(trailerLines(slices.Concat(c.Trailers, c.Notes)), "\n") + "\n"
}

// endMarker matches the lines after which git stops looking for trailers.
var endMarker = regexp.MustCompile(`(?m)^(---(\s|$)|# -+ >8)`)

// findLanded returns the newest commit with each request's trailers, in the
// history of h back to the commit since ("" for all of it).
func (r *Repo) findLanded(ctx context.Context, h head, since string, requests []*request) (map[*request]string, error) {
	keys := map[string]bool{}
	for _, q := range requests {
		keys["--grep="+q.Trailers[0].Key+": "] = true
	}
	args := slices.AppendSeq([]string{"log", "-z", "--format=%H%n%B", "--fixed-strings", h.commit}, maps.Keys(keys))
	var log string
	err := r.repairing(ctx, source{h.branch, h.commit}, func() (err error) {
		bounds := []string{"--"}
		// A new cache lacks since if a force-push has removed it.
		if since != "" {
			if _, err := r.reader.read(since); err == nil {
				bounds = []string{"^" + since, "--"}
			}
		}
		log, err = r.run(ctx, command{args: slices.Concat(args, bounds)})
		return err
	})
	if err != nil {
		return nil, err
	}
	byLine := map[string][]*request{}
	for _, q := range requests {
		byLine[q.lines[0]] = append(byLine[q.lines[0]], q)
	}
	found := map[*request]string{}
	for record := range strings.SplitSeq(log, "\x00") {
		commit, message, _ := strings.Cut(strings.TrimSpace(record), "\n")
		lines := lastParagraph(message)
		for _, line := range lines {
			for _, q := range byLine[line] {
				if found[q] == "" && containsAll(lines, q.lines) {
					found[q] = commit
				}
			}
		}
	}
	return found, nil
}
