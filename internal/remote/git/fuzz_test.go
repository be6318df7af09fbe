package git

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice-cd/sluice/internal/remote/giturl"
)

// offline returns an empty cache of a remote that is never asked.
func offline(f *testing.F) *Repo {
	r := open(f, newEngine(f, Options{}), "file:///nowhere", nil)
	ok(f, r.prepare())
	return r
}

// oracle runs git on a cache, with no way to reach a remote.
func oracle(r *Repo, stdin string, args ...string) (string, error) {
	cmd := exec.Command(r.engine.program, args...)
	cmd.Dir, cmd.Env, cmd.Stdin = "/", append(r.environment(command{}), "GIT_ALLOW_PROTOCOL=ssh", "GIT_SSH_COMMAND=false"), strings.NewReader(stdin)
	out, err := cmd.Output()
	return string(out), err
}

// FuzzObjects reads the same bytes as a commit and as a tree. Git must list a tree that Sluice
// accepts as Sluice does, and make the same index of the pack that holds it.
func FuzzObjects(f *testing.F) {
	id := strings.Repeat("\x01", 20)
	for _, seed := range []string{
		"", "100644 a.b\x00" + id + "40000 a\x00" + id, "120000 link\x00" + id + "160000 module\x00" + id, "100644 cut\x00\x01",
		"040000 padded\x00" + id, "40755 old\x00" + id, " no mode\x00" + id, "9 not octal\x00" + id, "120777 link\x00" + id,
		"tree " + emptyTree.id + "\nparent " + emptyTree.id + "\nauthor A <a@b> 1 +0000\ncommitter <> 99999999999999999999\n\nSubject\n\nKey: \"value\"\n",
	} {
		f.Add([]byte(seed))
	}
	r := offline(f)
	f.Fuzz(func(t *testing.T, data []byte) {
		commit := newObject(commitObject, data)
		commit.person("author")
		for _, id := range []string{commit.tree(), commit.parent()} {
			if id != "" && checkCommit(id) != nil {
				t.Errorf("%q is taken for an ID", id)
			}
		}
		entries, err := parseTree(data)
		if err != nil {
			return
		}
		tree := newObject(treeObject, data)
		again, err := parseTree(newTree(entries).data)
		if err != nil || len(again) != len(entries) || slices.ContainsFunc(entries, func(e entry) bool { return !slices.Contains(again, e) }) {
			t.Errorf("%q is written as %q, %v", entries, again, err)
		}

		pack, index, err := encodePack([]*object{tree, newObject(blobObject, data)})
		ok(t, err)
		base := filepath.Join(r.packDir(), "pack-fuzz")
		ok(t, os.WriteFile(base+".pack", pack, 0o600))
		defer func() { ok(t, os.RemoveAll(base+".idx")) }()
		_, err = oracle(r, "", "index-pack", "--no-rev-index", base+".pack")
		ok(t, err)
		if theirs, err := os.ReadFile(base + ".idx"); err != nil || !bytes.Equal(theirs, index) {
			t.Errorf("git makes another index (%v)", err)
		}

		listing, err := oracle(r, "", "ls-tree", "-z", tree.id)
		ok(t, err)
		var ours []string
		for _, e := range entries {
			kind := "160000 commit"
			switch mode := (&node{entry: e}).Mode(); {
			case e.isDir():
				kind = "040000 tree"
			case e.mode == modeLink:
				kind = "120000 blob"
			case mode.IsRegular():
				kind = fmt.Sprintf("100%o blob", mode)
			}
			ours = append(ours, kind+" "+e.id+"\t"+e.name)
		}
		theirs := strings.FieldsFunc(listing, func(r rune) bool { return r == 0 })
		if slices.Sort(theirs); !slices.Equal(slices.Sorted(slices.Values(ours)), theirs) {
			t.Errorf("Sluice reads %q, and git %q", ours, theirs)
		}
	})
}

// FuzzMessages writes users' text into a commit. It must come back, and add no trailer or header.
func FuzzMessages(f *testing.F) {
	f.Add("Subject", "Body\n\nKey: forged\n---\n", "A <b>\nparent c", "plain")
	f.Add("\n", "\r\n\x00", "", "\"quoted\"\n\xff")
	f.Add("Key: x", "", "<", " ")
	r, now := offline(f), time.Unix(1e9, 0).UTC()
	f.Fuzz(func(t *testing.T, subject, body, author, value string) {
		parseTrailers(body)
		trailersAnywhere(body, "Key")
		_, _, _ = parseSides("<"+emptyTree.id+"\x00"+author+"\x00"+body, func(string) bool { return true })
		change := Change{Subject: subject, Body: body, Trailers: []Trailer{{"Key", value}}, Notes: []Trailer{{"Note", author}}, Edit: setFile("a", "").Edit}
		if change.validate() != nil {
			return
		}
		commit, err := r.newCommit(emptyTree.id, "", Author{author, author}, change.message(), now)
		ok(t, err)
		message := commit.message()
		if got := parseTrailers(message); !slices.Equal(got, slices.Concat(change.Trailers, change.Notes)) {
			t.Errorf("%q has the trailers %q", message, got)
		}
		if !carries(message, change.Trailers) || !quotes(message, change.Trailers) || carries(message, []Trailer{{"Key", value + "x"}}) {
			t.Errorf("%q is not recognised as this change alone", message)
		}
		_, at := commit.person("committer")
		if commit.tree() != emptyTree.id || commit.parent() != "" || commit.rewritten() || !at.Equal(now) || bytes.IndexByte(commit.data, 0) >= 0 {
			t.Errorf("the commit is %q", commit.data)
		}
	})
}

// FuzzRefs reads text as a server's packets and as a branch. Git must accept each branch that Sluice does.
func FuzzRefs(f *testing.F) {
	packet := func(line string) string { return fmt.Sprintf("%04x%s\n", len(line)+5, line) }
	answer := func(branch string) string {
		return packet(emptyTree.id+" HEAD symref-target:refs/heads/"+branch) + "0000"
	}
	for _, seed := range []string{"main", "env/é", "a.lock/b", "a@{", "-a", "0003", "ffff", "00040000", answer("main"), answer("a..b")} {
		f.Add(seed)
	}
	r := offline(f)
	f.Fuzz(func(t *testing.T, text string) {
		if h, found := parseHead(text); found {
			if checkCommit(h.commit) != nil || checkBranch(h.branch) != nil || !strings.Contains(text, h.branch) {
				t.Errorf("the head is %+v", h)
			}
			if _, found := parseHead(text[:len(text)-1]); found {
				t.Error("an answer that was cut short is believed")
			}
		}
		if text == "" || checkBranch(text) != nil {
			return
		}
		if h, found := parseHead(answer(text)); !found || h.branch != text {
			t.Errorf("the branch comes back as %q", h.branch)
		}
		if _, err := oracle(r, "", "check-ref-format", "refs/heads/"+text); err != nil {
			t.Errorf("git refuses the branch: %v", err)
		}
	})
}

// FuzzURLs holds that the host which Sluice has checked is the one that git would connect to.
func FuzzURLs(f *testing.F) {
	for _, seed := range []string{
		"https://user@Git.example:8443/team/deploy.git/", "ssh://git@[2001:db8::1]:2222/~/deploy", "git.example:team/deploy", "git@[2001:db8::1]:a",
		"file:///srv/a%20b", "https://user:secret@git.example/a", "https://org.visualstudio.com/DefaultCollection/_git/a", "ssh://-oProxyCommand=x/a",
		"ssh://git.example/a@[other.example]/b", "ssh://git.example/a%40%5Bother.example%5D/b", "git@git.example:a@[other.example]:b",
	} {
		f.Add(seed)
	}
	repo := offline(f)
	f.Fuzz(func(t *testing.T, raw string) {
		lenient := giturl.Parse(raw)
		lenient.Repository()
		r, err := parseRemote(raw, true)
		if err != nil {
			wantKind(t, err, InvalidURL)
			return
		}
		again, err := parseRemote(r.url, true)
		if err != nil && len(r.url) <= 2048 || err == nil && (again.url != r.url || again.identity() != r.identity()) {
			t.Errorf("%+v is read again as %+v, %v", r, again, err)
		}
		if !giturl.Same(raw, r.url) || !strings.EqualFold(strings.Trim(lenient.Host, "[]"), r.host) {
			t.Errorf("%+v is %+v to giturl", r, lenient)
		}
		if r.scheme != "ssh" {
			return
		}
		// This prints git's reading of the URL, and connects to nothing.
		out, err := oracle(repo, "", "fetch-pack", "--diag-url", r.url)
		ok(t, err)
		if want := "userandhost=" + r.user + "@" + r.host + "\nDiag: port=" + cmp.Or(r.port, "NONE") + "\n"; !strings.Contains(out, want) {
			t.Errorf("Sluice reads %+v, and git:\n%s", r, out)
		}
	})
}
