package fetch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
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

// resolve replaces a tag or a branch by its commit, and the URL by where it redirects to.
func (c *Cache) resolve(ctx context.Context, source Source) (Source, error) {
	_, answered, err := c.gitRequest(ctx, http.MethodGet, source.URL+"/info/refs?service=git-upload-pack", nil)
	if err != nil {
		return source, err
	}
	final := *answered.URL
	final.Path, final.RawQuery = strings.TrimSuffix(final.Path, "/info/refs"), ""
	source.URL = final.String()
	if IsCommit(source.Version) {
		return source, nil
	}
	names := []string{"refs/tags/" + source.Version, "refs/heads/" + source.Version, source.Version}
	lines, err := c.gitCommand(ctx, source, "ls-refs", "peel", "ref-prefix "+names[0], "ref-prefix "+names[1], "ref-prefix "+names[2])
	if err != nil {
		return source, err
	}
	for _, name := range names {
		for _, line := range lines {
			fields := strings.Fields(string(line))
			if len(fields) < 2 || fields[1] != name {
				continue
			}
			commit, peeled := strings.CutPrefix(fields[len(fields)-1], "peeled:")
			if !peeled {
				commit = fields[0]
			}
			if !IsCommit(commit) {
				return source, errNotGit
			}
			source.Version = commit
			return source, nil
		}
	}
	return source, notFound{errors.New("the repository has no such tag or branch")}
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
	packet := func(line string) string { return fmt.Sprintf("%04x%s\n", len(line)+5, line) }
	message := packet("command="+command) + "0001"
	for _, argument := range arguments {
		message += packet(argument)
	}
	answer, _, err := c.gitRequest(ctx, http.MethodPost, source.URL+"/git-upload-pack", []byte(message+"0000"))
	if err != nil {
		return nil, err
	}
	var packets [][]byte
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
	return files, err
}
