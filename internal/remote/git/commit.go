package git

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"

	"github.com/sluice-cd/sluice/internal/remote/words"
)

func signingKey(text string) (ssh.Signer, error) {
	signer, err := ssh.ParsePrivateKey([]byte(text))
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
		return nil, badSecret("signingKey must have no passphrase")
	}
	if err != nil {
		return nil, badSecret("signingKey is not an SSH private key")
	}
	return signer, nil
}

// newCommit encodes a commit, signed if the credentials have a key. A root has no parent.
func (r *Repo) newCommit(tree, parent string, author Author, message string, now time.Time) (*object, error) {
	clean := func(text string) string { return words.OneLine(strings.NewReplacer("<", "", ">", "").Replace(text)) }
	who := fmt.Sprintf("%s <%s> %d +0000", cmp.Or(clean(author.Name), "Sluice"), cmp.Or(clean(author.Email), "sluice@localhost"), now.Unix())
	headers := "tree " + tree + "\n"
	if parent != "" {
		headers += "parent " + parent + "\n"
	}
	headers += "author " + who + "\ncommitter " + who + "\n"
	if signer := r.credentials.Load().secrets().signer; signer != nil {
		signature, err := sshsig.Sign(strings.NewReader(headers+"\n"+message), signer, sshsig.HashSHA512, "git")
		if err != nil {
			return nil, badSecret("signingKey is not an Ed25519, ECDSA or RSA key that can sign")
		}
		headers += "gpgsig " + strings.ReplaceAll(strings.TrimSpace(string(sshsig.Armor(signature))), "\n", "\n ") + "\n"
	}
	return newObject(commitObject, []byte(headers+"\n"+message)), nil
}

// header returns the first value of one of a commit's headers, or "".
func (o *object) header(name string) string {
	headers, _, _ := bytes.Cut(o.data, []byte("\n\n"))
	for line := range strings.SplitSeq(string(headers), "\n") {
		if value, ok := strings.CutPrefix(line, name+" "); ok {
			return value
		}
	}
	return ""
}

// parent returns a commit's first parent, or "" for a root.
func (o *object) parent() string { return objectID.FindString(o.header("parent")) }

// rewritten reports whether a commit of newCommit's has since been amended or
// rebased, which gives it another committer or time.
func (o *object) rewritten() bool { return o.header("committer") != o.header("author") }

func (o *object) message() string {
	_, message, _ := bytes.Cut(o.data, []byte("\n\n"))
	return string(message)
}

var person = regexp.MustCompile(`^(.*?) ?<([^>]*)> (\d+)`)

// person reads a commit's author or committer. What is malformed reads as zero.
func (o *object) person(role string) (Author, time.Time) {
	m := person.FindStringSubmatch(o.header(role))
	if m == nil {
		return Author{}, time.Time{}
	}
	seconds, err := strconv.ParseInt(m[3], 10, 64)
	if err != nil {
		return Author{Name: m[1], Email: m[2]}, time.Time{}
	}
	return Author{Name: m[1], Email: m[2]}, time.Unix(seconds, 0).UTC()
}

// lastParagraph returns the lines of a message that may be trailers.
func lastParagraph(message string) []string {
	message = strings.TrimSpace(message)
	start := strings.LastIndex(message, "\n\n")
	if start < 0 {
		return nil
	}
	return strings.Split(message[start+2:], "\n")
}

// parseTrailers undoes trailerLines.
func parseTrailers(message string) (trailers []Trailer) {
	for _, line := range lastParagraph(message) {
		key, value, found := strings.Cut(line, ": ")
		if !found || !trailerKey.MatchString(key) {
			continue
		}
		if plain, err := strconv.Unquote(value); err == nil && value[0] == '"' {
			value = plain
		}
		trailers = append(trailers, Trailer{key, value})
	}
	return trailers
}

func containsAll(lines, wanted []string) bool {
	return !slices.ContainsFunc(wanted, func(want string) bool { return !slices.Contains(lines, want) })
}

// carries reports whether a message is that of the change with these trailers.
func carries(message string, trailers []Trailer) bool {
	return containsAll(lastParagraph(message), trailerLines(trailers))
}

// quotes is carries for a message that a squash may have indented or added to.
// The body of another change, which ends in the same keys, does not count.
func quotes(message string, trailers []Trailer) bool {
	own := parseTrailers(message)
	lacks := func(t Trailer) bool { return !slices.ContainsFunc(own, func(o Trailer) bool { return o.Key == t.Key }) }
	if !slices.ContainsFunc(trailers, lacks) {
		return carries(message, trailers)
	}
	lines := strings.Split(message, "\n")
	for i := range lines {
		lines[i] = strings.TrimSpace(lines[i])
	}
	return containsAll(lines, trailerLines(trailers))
}
