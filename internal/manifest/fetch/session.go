package fetch

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"sync"

	"github.com/sluice-cd/sluice/internal/manifest/render"
)

// Owner is whom a [Session] fetches for.
type Owner struct {
	// URL is the owner's repository, against which a submodule's relative URL is read.
	URL string
	// IsOwn reports whether a Git URL names that repository. It may be nil.
	IsOwn func(url string) bool
	// Follows, if set, reports whether a revision of that repository is the files at hand, whatever their branch.
	Follows func(revision string) bool
	// Root is the folder of the files at which that repository begins. It may be empty.
	Root string
	// DefaultBranch returns the name of its default branch, or "" if it has none. It may be nil.
	// It is called at most once, and only for a source that names the repository and no branch.
	DefaultBranch func(context.Context) (string, error)
	// Credentials may be nil. It is called once, and only when something is to be fetched.
	Credentials func(context.Context) []Credential
	// Share bounds its renderings. None holds a place while it waits for a download.
	Share render.Share
}

// Branch is the branch of the owner's repository that some files are from.
type Branch struct {
	// Name is empty if all that is known of it is that it is the default.
	Name string
	// IsDefault is set where it is known to be the default, so that nobody need ask.
	IsDefault bool
}

// Session is a run of renderings for one owner. It asks each remote question once, so
// that its renderings see the same branches and versions, and wait for a dead host once.
type Session struct {
	remotes *Remotes
	owner   Owner

	mu      sync.Mutex
	cache   *Cache
	answers map[string]answer
}

type answer struct {
	value any
	err   error
}

// For starts a session, which should not outlast one pass over a promotion.
func (r *Remotes) For(owner Owner) *Session {
	return &Session{remotes: r, owner: owner, answers: map[string]answer{}}
}

// AllowsAny reports whether any host may be fetched from.
func (s *Session) AllowsAny() bool { return s.remotes != nil && len(s.remotes.hosts) > 0 }

func (s *Session) isOwnRepository(url string) bool { return s.owner.IsOwn != nil && s.owner.IsOwn(url) }

func (s *Session) root() string { return cmp.Or(s.owner.Root, ".") }

func (s *Session) defaultBranch(ctx context.Context) (string, error) {
	if s.owner.DefaultBranch == nil {
		return "", nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	const key = "the default branch"
	known, ok := s.answers[key]
	if !ok {
		known.value, known.err = s.owner.DefaultBranch(ctx)
		s.answers[key] = known
	}
	return known.value.(string), known.err
}

// inquire puts a question to the host of an address, unless the session has its answer.
// The error is a refusal or an [*UnavailableError].
func inquire[T any](ctx context.Context, w *Workspace, address, question string, ask func(*Cache) (T, error)) (none T, _ error) {
	s := w.session
	parsed, err := url.Parse(address)
	if err != nil {
		return none, refusal("its address is not valid")
	}
	if err := s.remotes.admit(parsed); err != nil {
		return none, err
	}
	w.fetched = true

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cache == nil {
		var all credentials
		if s.owner.Credentials != nil {
			all = s.owner.Credentials(ctx)
		}
		s.cache = s.remotes.cache.with(all)
	}
	key := address + " " + question
	known, ok := s.answers[key]
	if !ok {
		if known.value, err = ask(s.cache); err != nil {
			known.err = &UnavailableError{s.cache.credentials.redact(err)}
		}
		s.answers[key] = known
	}
	return known.value.(T), known.err
}

// download returns a source's files. For Git, they are the whole repository's.
func (w *Workspace) download(ctx context.Context, source Source) (tree, error) {
	question := fmt.Sprint("files ", source.Kind, " ", source.Name, " ", source.Version)
	return inquire(ctx, w, source.URL, question, func(c *Cache) (tree, error) {
		chart, err := c.Chart(ctx, source)
		if err != nil {
			return nil, err
		}
		return chart.files, nil
	})
}
