// Package git reads and writes remote repositories through the git program,
// with one bare cache for each repository and credential and no work tree.
//
// Everything is safe for concurrent use, except that a Draft belongs to one
// goroutine. The cache may be deleted or damaged at any moment: the call that
// notices rebuilds it. Nothing is shared between repositories that a slow
// remote could hold up, and an idle engine has no goroutine and no process.
//
// One writer owns each branch. It takes every waiting Change, builds a commit
// for each in memory and pushes them together, on the condition that the branch
// is still where they were built. So a push only ever fast-forwards, and of two
// pushes built on one head at most one lands. The one exception is a proposal's
// branch, which is replaced or deleted while it holds nothing but its own change.
//
// No decision rests on git's wording. The causes in an Error come from exit
// codes, porcelain output, the remote's refs and a direct probe of the server.
package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/sluice-cd/sluice/internal/remote/outbound"
)

// DefaultMaxCacheBytes stands for a MaxCacheBytes of zero.
const DefaultMaxCacheBytes = 2 << 30

// Options configure an Engine.
type Options struct {
	// CacheDir holds the caches. Each engine needs its own.
	CacheDir string
	// AllowLocal admits file:// and plain http:// URLs, and remotes on loopback.
	AllowLocal bool
	// Outbound says which addresses remotes may have, and by which proxy they are reached.
	Outbound outbound.Policy
	// MaxCacheBytes is the size over which the caches used longest ago are
	// deleted. Zero means 2 GiB.
	MaxCacheBytes int64
	// Metrics, if set, is where the sluice_git_* metrics are registered.
	Metrics prometheus.Registerer
	Log     logr.Logger
}

// Engine owns the caches, the branch writers and every git process.
type Engine struct {
	options Options
	program string
	objects objectCache
	usage   usage
	metrics *metrics
	// authorities is [outbound.Authorities], read once, as Go reads them.
	authorities func() ([]byte, bool)
	// pushing holds, by pushKey, a channel that closes when the push of a change ends.
	pushing sync.Map

	// ctx bounds work that callers share, which must outlive any one of them.
	ctx  context.Context
	stop context.CancelCauseFunc
	work sync.WaitGroup

	mu      sync.Mutex
	repos   map[string]*Repo // by cache folder
	writers map[branchKey]*writer
}

// NewEngine returns an engine, which takes over the caches already in CacheDir.
func NewEngine(options Options) (*Engine, error) {
	if options.CacheDir == "" {
		return nil, errors.New("the git cache needs a folder")
	}
	if options.MaxCacheBytes < 0 {
		return nil, errors.New("the git cache's size limit is negative")
	}
	options.MaxCacheBytes = cmp.Or(options.MaxCacheBytes, DefaultMaxCacheBytes)
	program, err := exec.LookPath("git")
	if err != nil {
		return nil, fmt.Errorf("git 2.32 or later must be installed: %w", err)
	}
	if options.CacheDir, err = filepath.Abs(options.CacheDir); err != nil {
		return nil, fmt.Errorf("locating the git cache: %w", err)
	}
	options.Outbound.Loopback = options.Outbound.Loopback || options.AllowLocal
	e := &Engine{options: options, program: program, authorities: sync.OnceValues(outbound.Authorities), repos: map[string]*Repo{}, writers: map[branchKey]*writer{}}
	if e.metrics, err = newMetrics(options.Metrics); err != nil {
		return nil, fmt.Errorf("registering the git metrics: %w", err)
	}
	// A killed process may have left keys in its scratch folder.
	if err := errors.Join(os.MkdirAll(options.CacheDir, 0o700), os.RemoveAll(e.scratchRoot())); err != nil {
		return nil, fmt.Errorf("preparing the git cache: %w", err)
	}
	e.ctx, e.stop = context.WithCancelCause(context.Background())
	return e, nil
}

// Close ends all work and every process, and waits for them. The caches stay.
func (e *Engine) Close() error {
	e.mu.Lock()
	e.stop(ErrClosed)
	e.mu.Unlock()
	e.work.Wait()
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, r := range e.repos {
		r.reader.close()
	}
	return os.RemoveAll(e.scratchRoot())
}

// Check reports whether the engine accepts a URL. It does no I/O, so it judges a host only
// where the URL itself gives the address. A name is judged whenever git connects.
func (e *Engine) Check(url string) error {
	_, err := e.parse(url)
	return err
}

func (e *Engine) parse(url string) (remote, error) {
	r, err := parseRemote(url, e.options.AllowLocal)
	if err != nil {
		return r, err
	}
	if err := e.options.Outbound.CheckHost(r.host); err != nil {
		return r, refusedHost(err)
	}
	return r, nil
}

// Open returns the repository at url as the credentials see it. It does no I/O.
func (e *Engine) Open(url string, credentials Credentials) (*Repo, error) {
	remote, err := e.parse(url)
	if err != nil {
		return nil, err
	}
	if remote.scheme == "ssh" && credentials.secrets().identity == "" {
		return nil, fail(InvalidCredentials, "an SSH URL needs a Secret with identity and known_hosts")
	}
	dir := filepath.Join(e.options.CacheDir, digest(remote.url, remote.user, credentials.fingerprint())+".git")
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.repos[dir] == nil {
		e.repos[dir] = newRepo(e, remote, credentials, dir)
	}
	if credentials.secrets().appToken != "" {
		e.repos[dir].credentials.Store(&credentials)
	}
	return e.repos[dir], nil
}

// enter registers work that Close waits for. The caller ends it with e.work.Done.
func (e *Engine) enter() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.ctx.Err() != nil {
		return ErrClosed
	}
	e.work.Add(1)
	return nil
}

// background runs task in a goroutine that Close waits for.
func (e *Engine) background(task func()) error {
	if err := e.enter(); err != nil {
		return err
	}
	go func() {
		defer e.work.Done()
		task()
	}()
	return nil
}

// interrupted returns why work for ctx must stop, or nil.
func (e *Engine) interrupted(ctx context.Context) error {
	return cmp.Or(context.Cause(e.ctx), ctx.Err())
}

func (e *Engine) scratchRoot() string { return filepath.Join(e.options.CacheDir, "git-scratch") }

// scratch makes a private folder with the given files, for the caller to remove.
func (r *Repo) scratch(files map[string]string) (dir string, err error) {
	err = r.engine.withRoom(r, func() (err error) {
		dir, err = r.engine.newScratch(files)
		return err
	})
	return dir, err
}

func (e *Engine) newScratch(files map[string]string) (string, error) {
	if err := os.MkdirAll(e.scratchRoot(), 0o700); err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(e.scratchRoot(), "tmp_")
	if err != nil {
		return "", err
	}
	for name, data := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(data+"\n"), 0o600); err != nil {
			return "", errors.Join(err, os.RemoveAll(dir))
		}
	}
	return dir, nil
}
