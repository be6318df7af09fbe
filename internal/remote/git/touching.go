package git

import (
	"context"
	"errors"
	"io/fs"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-cd/sluice/internal/remote/words"
)

// ContentID returns Git's ID for what is at a path, with links followed. It is empty
// where the path leads nowhere.
func (s *snapshot) ContentID(name string) (string, error) {
	n, err := s.find(name, true)
	if err != nil {
		return "", unreadable(err)
	}
	return n.entry.id, nil
}

// unreadable returns an error that is about the repository, and nil for one about a path.
func unreadable(err error) error {
	if KindOf(err) != "" || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return nil
}

// Touching returns the commit and its first parents that change any of some paths, newest first
// and at most limit of them. It leaves out the history of since, if the remote still has that.
func (v *View) Touching(names []string, since string, limit int) ([]*View, error) {
	args := []string{"rev-list", "--first-parent", "--max-count=" + strconv.Itoa(limit), v.Commit}
	if since != "" {
		if _, err := v.repo.At(v.ctx, v.Branch, since); err == nil {
			args = append(args, "^"+since)
		} else if KindOf(err) != CommitNotFound {
			return nil, err
		}
	}
	args = append(args, "--")
	for _, name := range names {
		if !fs.ValidPath(name) {
			return nil, pathError("log", name, fs.ErrInvalid)
		}
		args = append(args, ":(literal)"+name)
		if n, err := v.find(name, true); err == nil && n.path != name {
			args = append(args, ":(literal)"+n.path)
		}
	}
	out, err := v.repo.query(v.ctx, args, v.from)
	var views []*View
	for id := range strings.FieldsSeq(out) {
		views = append(views, v.repo.view(v.ctx, v.Branch, id, true))
	}
	return views, err
}

// Note is what a commit says of itself.
type Note struct {
	Author  Author
	Subject string
	// Time is when it was committed.
	Time time.Time
	// Trailers are, for a merge that has none, those of the commit that it merged.
	Trailers []Trailer
}

// Note reads the commit's message. A squash may have indented the trailers whose keys
// begin with prefix, or put text after them, so those are taken from anywhere.
func (v *View) Note(prefix string) (Note, error) {
	commit, err := v.object(v.Commit, "")
	if err != nil {
		return Note{}, err
	}
	subject, _, _ := strings.Cut(strings.TrimSpace(commit.message()), "\n\n")
	note := Note{Subject: words.OneLine(subject), Trailers: trailersAnywhere(commit.message(), prefix)}
	note.Author, _ = commit.person("author")
	_, note.Time = commit.person("committer")

	header, _, _ := strings.Cut(string(commit.data), "\n\n")
	if parents := strings.Split(header, "\nparent "); len(parents) == 3 && len(note.Trailers) == 0 {
		id, _, _ := strings.Cut(parents[2], "\n")
		merged, err := v.object(id, "")
		if err != nil {
			return Note{}, err
		}
		note.Trailers = trailersAnywhere(merged.message(), prefix)
	}
	return note, nil
}

func trailersAnywhere(message, prefix string) []Trailer {
	var lines []string
	for line := range strings.Lines(message) {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, prefix) {
			lines = append(lines, line)
		}
	}
	return parseTrailers("subject\n\n" + strings.Join(lines, "\n"))
}
