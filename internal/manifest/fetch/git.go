package fetch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing/fstest"
)

// The git program cannot be made to use our HTTP client. So this file speaks the
// two requests of Git's protocol 2 that a shallow clone takes, and leaves the
// pack to git.

var (
	commitHash = regexp.MustCompile(`^[0-9a-f]{40}$`)
	errNotGit  = errors.New("the server does not speak Git's protocol 2 over HTTP")
)

// IsCommit reports whether a version is a whole commit hash.
func IsCommit(version string) bool { return commitHash.MatchString(version) }

// commitOf returns the commit that a source's version names.
func (c *Cache) commitOf(ctx context.Context, source Source) (string, error) {
	if IsCommit(source.Version) {
		return source.Version, nil
	}
	names := []string{"refs/tags/" + source.Version, "refs/heads/" + source.Version, source.Version}
	commits, err := c.refs(ctx, source, names...)
	if err != nil {
		return "", err
	}
	for _, name := range names {
		if commit, ok := commits[name]; ok {
			return commit, nil
		}
	}
	return "", notFound{errors.New("the repository has no such tag or branch")}
}

func (c *Cache) gitTags(ctx context.Context, source Source) (tags []string, _ error) {
	commits, err := c.refs(ctx, source, "refs/tags/")
	for _, name := range slices.Sorted(maps.Keys(commits)) {
		tags = append(tags, strings.TrimPrefix(name, "refs/tags/"))
	}
	return tags, err
}

// refs returns the commit of each ref that starts with one of the prefixes.
func (c *Cache) refs(ctx context.Context, source Source, prefixes ...string) (map[string]string, error) {
	arguments := []string{"peel"}
	for _, prefix := range prefixes {
		arguments = append(arguments, "ref-prefix "+prefix)
	}
	lines, err := c.gitCommand(ctx, source, "ls-refs", arguments...)
	if err != nil {
		return nil, err
	}
	commits := map[string]string{}
	for _, line := range lines {
		fields := strings.Fields(string(line))
		if len(fields) < 2 {
			continue
		}
		commit, peeled := strings.CutPrefix(fields[len(fields)-1], "peeled:")
		if !peeled {
			commit = fields[0]
		}
		if !IsCommit(commit) {
			return nil, errNotGit
		}
		commits[fields[1]] = commit
	}
	return commits, nil
}

func (c *Cache) fromGit(ctx context.Context, source Source) (tree, error) {
	lines, err := c.gitCommand(ctx, source, "fetch", "no-progress", "ofs-delta", "deepen 1", "want "+source.Version, "done")
	if err != nil {
		return nil, err
	}
	const packBand = 1
	var pack []byte
	for _, line := range lines {
		if len(line) > 0 && line[0] == packBand {
			pack = append(pack, line[1:]...)
		}
	}
	if len(pack) == 0 {
		return nil, notFound{errors.New("the repository has no such commit")}
	}
	return checkOut(ctx, pack, source.Version)
}

// gitCommand returns the packets of the answer.
func (c *Cache) gitCommand(ctx context.Context, source Source, command string, arguments ...string) ([][]byte, error) {
	// Only this first request may be redirected, as when a repository has been renamed.
	_, answered, err := c.gitRequest(ctx, http.MethodGet, source.URL+"/info/refs?service=git-upload-pack", nil)
	if err != nil {
		return nil, err
	}
	final := *answered.URL
	final.Path, final.RawQuery = strings.TrimSuffix(final.Path, "/info/refs")+"/git-upload-pack", ""

	packet := func(line string) string { return fmt.Sprintf("%04x%s\n", len(line)+5, line) }
	message := packet("command="+command) + "0001"
	for _, argument := range arguments {
		message += packet(argument)
	}
	answer, _, err := c.gitRequest(ctx, http.MethodPost, final.String(), []byte(message+"0000"))
	if err != nil {
		return nil, err
	}
	return splitPackets(answer)
}

// splitPackets reads pkt-lines. A flush or a delimiter is an empty packet.
func splitPackets(answer []byte) (packets [][]byte, _ error) {
	for len(answer) > 0 {
		size, err := strconv.ParseUint(string(answer[:min(4, len(answer))]), 16, 16)
		end := max(4, int(size))
		if err != nil || end > len(answer) {
			return nil, errNotGit
		}
		packets, answer = append(packets, answer[4:end]), answer[end:]
	}
	return packets, nil
}

func (c *Cache) gitRequest(ctx context.Context, method, address string, body []byte) ([]byte, *http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, nil, err
	}
	request.Header.Set("Git-Protocol", "version=2")
	request.Header.Set("Content-Type", "application/x-git-upload-pack-request")
	return c.do(request)
}

// checkOut returns the files of a commit in a pack.
func checkOut(ctx context.Context, pack []byte, commit string) (_ tree, err error) {
	dir, err := os.MkdirTemp("", "sluice-chart-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	git := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, "git", args...)
		cmd.Env = []string{"GIT_DIR=" + dir, "GIT_CONFIG_NOSYSTEM=1", "GIT_ALLOC_LIMIT=" + strconv.Itoa(maxUnpacked), "PATH=" + os.Getenv("PATH")}
		return cmd
	}
	index := git("index-pack", "--stdin")
	index.Stdin = bytes.NewReader(pack)
	for _, cmd := range []*exec.Cmd{git("init", "--bare", "--template="), index} {
		if out, err := cmd.CombinedOutput(); err != nil {
			return nil, fmt.Errorf("git %s: %w: %.200s", cmd.Args[1], err, out)
		}
	}
	// The repository's own attributes could drop or rewrite files in an archive.
	attributes := filepath.Join(dir, "info", "attributes")
	if err := errors.Join(os.MkdirAll(filepath.Dir(attributes), 0o700), os.WriteFile(attributes, []byte("* -export-ignore -export-subst -text\n"), 0o600)); err != nil {
		return nil, err
	}
	archive := git("archive", "--prefix="+root+"/", commit)
	out, err := archive.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := archive.Start(); err != nil {
		return nil, err
	}
	files, err := unpack(out)
	if err != nil {
		cancel()
	}
	if exit := archive.Wait(); err == nil && exit != nil {
		return nil, fmt.Errorf("git archive: %w", exit)
	}
	if err != nil || files[path.Join(root, ".gitmodules")] == nil {
		return files, err
	}
	listing, err := git("ls-tree", "-r", "-z", commit).Output()
	if err != nil {
		return nil, fmt.Errorf("git ls-tree: %w", err)
	}
	markSubmodules(files, string(listing))
	return files, nil
}

// markSubmodules adds a folder for each submodule in the output of ls-tree. An archive lacks their commits.
func markSubmodules(files tree, listing string) {
	for line := range strings.SplitSeq(listing, "\x00") {
		entry, name, _ := strings.Cut(line, "\t")
		if commit, ok := strings.CutPrefix(entry, "160000 commit "); ok && fs.ValidPath(name) {
			files[path.Join(root, name)] = &fstest.MapFile{Mode: fs.ModeDir, Sys: pinned(commit)}
		}
	}
}
