package git

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	noBlobs = "blob:none"
	// smallBlobs saves later fetches a second round trip for the files that changed.
	smallBlobs = "blob:limit=256k"

	maxBulk = 20000
)

// manifestExtensions mark the files that a reader of one file will likely want next.
var manifestExtensions = []string{".yaml", ".yml", ".json", ".tpl", ".env", ".properties", ".txt"}

// source says where a lost object can be had again.
type source struct{ branch, commit string }

// exclusively runs task as the only one that fetches into or repairs the cache.
func (r *Repo) exclusively(ctx context.Context, task func() error) error {
	select {
	case r.fetching <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	defer func() { <-r.fetching }()
	defer r.use()()
	return task()
}

// fetchHead brings a branch, or the remote's HEAD, into the cache.
func (r *Repo) fetchHead(ctx context.Context, branch string) (h head, err error) {
	err = r.exclusively(ctx, func() error {
		return r.persisting(ctx, func() (err error) {
			if h = (head{branch: branch}); branch == "" {
				if h, err = r.defaultHead(ctx); err != nil || r.has(h) {
					return err
				}
			}
			h.commit, err = r.fetchBranch(ctx, h.branch)
			return err
		})
	})
	return h, err
}

// has reports whether a head needs no fetch. No ref names the commit of a push that has
// landed and is not yet answered, nor one that a later push has followed meanwhile.
func (r *Repo) has(h head) bool {
	if h.commit == r.readRef(fetchedRef(h.branch)) || h.commit == r.readRef(pushedRef(h.branch)) {
		return true
	}
	_, err := r.reader.read(h.commit)
	return err == nil
}

// persisting runs a conversation with the remote. While it fails and the remote
// seems well, the cache is suspected: first its lock files, then all of it.
func (r *Repo) persisting(ctx context.Context, task func() error) error {
	var err error
	for _, repair := range []func() error{r.prepare, r.unlock, r.reset} {
		if err = repair(); err == nil {
			err = task()
		}
		if r.final(ctx, err) {
			return err
		}
		if cause := r.probe(ctx, reading); cause != nil {
			return cause
		}
	}
	return r.cacheFailed(err)
}

// final reports whether err is an outcome that no repair would change.
func (r *Repo) final(ctx context.Context, err error) bool {
	return err == nil || KindOf(err) != "" || errors.Is(err, ErrTooLarge) || r.engine.interrupted(ctx) != nil
}

func (r *Repo) cacheFailed(err error) error {
	return fail(CacheFailed, "cannot keep a copy of %s: %s", r.remote.url, r.quote(err.Error()))
}

func (r *Repo) fetchBranch(ctx context.Context, branch string) (string, error) {
	ref, filter := fetchedRef(branch), smallBlobs
	if r.readRef(ref) == "" {
		filter = noBlobs
	}
	if err := r.fetch(ctx, filter, []string{"+refs/heads/" + branch + ":" + ref}); err != nil {
		if !r.final(ctx, err) {
			if _, cause := r.list(ctx, branch); KindOf(cause) != "" {
				return "", cause
			}
		}
		return "", err
	}
	if commit := r.readRef(ref); commit != "" {
		return commit, nil
	}
	return "", errMissing
}

func (r *Repo) fetch(ctx context.Context, filter string, wants []string, config ...string) error {
	defer r.tidy()
	args := []string{"fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules", "--stdin"}
	config = append(config, "fetch.unpackLimit=1")
	if !r.unfiltered.Load() {
		args = append(args, "--filter="+filter)
		config = append(config, "remote.origin.promisor=true", "remote.origin.partialCloneFilter="+noBlobs)
	}
	args = append(args, "origin")
	defer r.sweep()
	return r.engine.withRoom(r, func() error {
		r.sweep()
		began := time.Now()
		_, err := r.run(ctx, command{args: args, stdin: strings.Join(wants, "\n") + "\n", config: config, online: true})
		r.engine.metrics.fetched(err, began)
		return err
	})
}

// fetchAll brings every branch into the cache. Pruning keeps the name of a
// deleted branch from standing in the way of a new one.
func (r *Repo) fetchAll(ctx context.Context) error {
	return r.fetch(ctx, noBlobs, []string{"+refs/heads/*:refs/all/*"}, "fetch.prune=true")
}

// list asks the remote where a branch, or its HEAD, is.
func (r *Repo) list(ctx context.Context, branch string) (head, error) {
	out, err := r.run(ctx, command{args: []string{"ls-remote", "--symref", "origin", "HEAD", "refs/heads/*"}, online: true, timeout: listTimeout})
	if err != nil {
		return head{}, err
	}
	commits := map[string]string{}
	for line := range strings.Lines(out) {
		value, ref, _ := strings.Cut(strings.TrimSpace(line), "\t")
		if target, symbolic := strings.CutPrefix(value, "ref: refs/heads/"); symbolic {
			if ref == "HEAD" && branch == "" && checkBranch(target) == nil {
				branch = target
			}
		} else if name, ok := strings.CutPrefix(ref, "refs/heads/"); ok {
			commits[name] = value
		}
	}
	switch commit := commits[branch]; {
	case len(commits) == 0:
		return head{}, fail(RepositoryEmpty, "%s is empty: push a first commit to it", r.remote.url)
	case branch == "":
		return head{}, fail(BranchNotFound, "%s has no default branch: name a branch", r.remote.url)
	case commit == "":
		return head{}, fail(BranchNotFound, "%s has no branch %q", r.remote.url, branch)
	case !objectID.MatchString(commit):
		return head{}, fail(InvalidURL, "%s uses SHA-256 object IDs, which are not supported", r.remote.url)
	default:
		return head{branch: branch, commit: commit}, nil
	}
}

// repairing runs a task that reads the cache. If it fails, the commit is
// fetched; if it fails again, the cache is built anew.
func (r *Repo) repairing(ctx context.Context, from source, task func() error) error {
	defer r.use()()
	for attempt := 0; ; attempt++ {
		generation := r.generation.Load()
		err := task()
		if r.final(ctx, err) {
			return err
		}
		if attempt == 3 {
			return r.cacheFailed(err)
		}
		err = r.exclusively(ctx, func() error {
			// Callers that met the same damage need only one new cache.
			if attempt > 0 && generation == r.generation.Load() {
				if err := r.reset(); err != nil {
					return r.cacheFailed(err)
				}
			}
			return r.persisting(ctx, func() error { return r.fetchCommit(ctx, from) })
		})
		if err != nil {
			return err
		}
	}
}

// fetchCommit brings a commit into the cache: by its branch, which every server
// allows, or else by its ID.
func (r *Repo) fetchCommit(ctx context.Context, from source) error {
	if _, err := r.reader.read(from.commit); !errors.Is(err, errMissing) {
		return err
	}
	branch := from.branch
	if branch == "" {
		branch = r.known("").branch
	}
	if branch != "" {
		if _, err := r.fetchBranch(ctx, branch); err != nil && KindOf(err) != BranchNotFound {
			return err
		}
		if _, err := r.reader.read(from.commit); !errors.Is(err, errMissing) {
			return err
		}
	}
	err := r.fetch(ctx, noBlobs, []string{from.commit})
	if r.final(ctx, err) {
		return err
	}
	// Fetching every branch tells a commit that is gone from a fetch that failed.
	if err := r.fetchAll(ctx); err != nil {
		return err
	}
	if _, err := r.reader.read(from.commit); !errors.Is(err, errMissing) {
		return err
	}
	return fail(CommitNotFound, "%s has no commit %s", r.remote.url, from.commit)
}

// fetchBlobs fetches a blob of the commit, and with it the blobs likely to be read next.
func (r *Repo) fetchBlobs(ctx context.Context, commit, id, name string) error {
	return r.exclusively(ctx, func() error {
		if _, err := r.reader.read(id); !errors.Is(err, errMissing) {
			return err
		}
		wants, err := r.likelyBlobs(ctx, commit, id, name)
		if err != nil {
			return err
		}
		for range 2 {
			if err = r.fetch(ctx, noBlobs, wants, "fetch.negotiationAlgorithm=noop"); r.final(ctx, err) {
				return err
			}
			if cause := r.probe(ctx, reading); cause != nil {
				return cause
			}
		}
		if _, intact := r.reader.read(commit); intact == nil {
			r.unfiltered.Store(true)
			return errors.Join(err, r.reset())
		}
		return err
	})
}

// likelyBlobs lists id and the commit's absent manifests, symlinks and
// neighbours of name.
func (r *Repo) likelyBlobs(ctx context.Context, commit, id, name string) ([]string, error) {
	objects, err := r.run(ctx, command{args: []string{"rev-list", "--objects", "--no-object-names", "--missing=print", "--no-walk", commit, "--"}})
	if err != nil {
		return nil, err
	}
	absent := map[string]bool{}
	for line := range strings.FieldsSeq(objects) {
		if other, ok := strings.CutPrefix(line, "?"); ok && other != id {
			absent[other] = true
		}
	}
	files, err := r.run(ctx, command{args: []string{"ls-tree", "-r", "-z", commit}})
	if err != nil {
		return nil, err
	}
	near, far := []string{id}, []string(nil)
	for line := range strings.SplitSeq(files, "\x00") {
		meta, file, _ := strings.Cut(line, "\t")
		fields := strings.Fields(meta)
		switch {
		case len(fields) != 3 || !absent[fields[2]]:
			continue
		case path.Dir(file) == path.Dir(name):
			near = append(near, fields[2])
		case fields[0] == modeLink || slices.Contains(manifestExtensions, path.Ext(file)):
			far = append(far, fields[2])
		default:
			continue
		}
		delete(absent, fields[2])
	}
	wants := slices.Concat(near, far)
	return wants[:min(len(wants), maxBulk)], nil
}

// The cache's refs tell servers what we have. They are named by digest, because
// branch names can clash as file names.
func fetchedRef(branch string) string { return "refs/fetched/" + digest(branch) }
func pushedRef(branch string) string  { return "refs/pushed/" + digest(branch) }

// readRef returns a ref's commit, or "". The cache's refs are never packed.
func (r *Repo) readRef(ref string) string {
	data, _ := os.ReadFile(filepath.Join(r.dir, ref))
	return objectID.FindString(strings.TrimSpace(string(data)))
}
