package git

import (
	"context"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const (
	// headRequest is ls-refs of gitprotocol-v2(5), for HEAD alone.
	headRequest = "0014command=ls-refs\n0001000csymrefs\n0014ref-prefix HEAD\n0000"
	// askTimeout is short because git is asked next, and knows why a remote is slow.
	askTimeout = 5 * time.Second
	maxAnswer  = 64 << 10
)

// The states of Repo.direct.
const (
	// unproven: git has not reached the remote since the last request that got no answer.
	unproven = iota
	reachable
	// unsupported: the server answers git, and not the request for its HEAD alone.
	unsupported
)

// defaultHead returns the remote's HEAD. Every promotion with no branch of its own waits for
// that, so it is asked for in one request, where git takes three processes and two requests
// and lists every branch. Git settles whatever that request does not, errors included.
func (r *Repo) defaultHead(ctx context.Context) (head, error) {
	refused := false
	if r.direct.Load() == reachable {
		status, answer := r.askForHead(ctx)
		if h, ok := parseHead(answer); ok && status == http.StatusOK {
			return h, nil
		}
		refused = status != 0 && status < http.StatusInternalServerError && status != http.StatusTooManyRequests
		r.direct.Store(unproven)
	}
	h, err := r.list(ctx, "")
	switch {
	case err != nil || !strings.HasPrefix(r.remote.scheme, "http"):
	case refused:
		r.direct.Store(unsupported)
	default:
		r.direct.CompareAndSwap(unproven, reachable)
	}
	return h, err
}

// askForHead returns a status of zero where there was no answer.
func (r *Repo) askForHead(ctx context.Context) (status int, answer string) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	request, err := r.newRequest(ctx, http.MethodPost, r.location()+"/"+string(reading), strings.NewReader(headRequest))
	if err != nil {
		return 0, ""
	}
	request.Header.Set("Content-Type", "application/x-git-upload-pack-request")
	request.Header.Set("Accept", "application/x-git-upload-pack-result")
	response, err := r.httpClient().Do(request)
	if err != nil {
		return 0, ""
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	if err != nil {
		return 0, ""
	}
	return response.StatusCode, string(body)
}

// parseHead reads the packets of an answer to headRequest. It accepts only a whole answer,
// in which HEAD is a branch with a commit.
func parseHead(answer string) (h head, ok bool) {
	const flush, prefix = "0000", 4
	for answer != flush {
		size, err := strconv.ParseUint(answer[:min(len(answer), prefix)], 16, 16)
		if err != nil || size < prefix || int(size) > len(answer) {
			return head{}, false
		}
		fields := strings.Split(strings.TrimSuffix(answer[prefix:size], "\n"), " ")
		if answer = answer[size:]; len(fields) > 2 && fields[1] == "HEAD" {
			h.commit = fields[0]
			h.branch, ok = strings.CutPrefix(fields[2], "symref-target:refs/heads/")
		}
	}
	return h, ok && h.branch != "" && checkBranch(h.branch) == nil && objectID.MatchString(h.commit)
}
