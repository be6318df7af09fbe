package fetch

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"

	"github.com/sluice-cd/sluice/internal/manifest/render"
	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// fileKept is how long a single file stays cached. It has no version to tell a change by.
const fileKept = 5 * time.Minute

const unsupported = refusal("only resources, components and chart dependencies are fetched, over HTTPS and without credentials")

// addBase fetches a kustomization's first remote entry, and points the entry at the copy.
func (r *Remotes) addBase(ctx context.Context, files *overlay, missing *render.RemoteError) error {
	name, file, err := files.parse(missing.File)
	if err != nil {
		return err
	}
	for _, field := range []string{"resources", "bases", "components"} {
		for i, entry := range file.At(yamldoc.Path{0, field}).Items() {
			if !render.IsRemote(entry.Text()) {
				continue
			}
			local, err := r.copyBase(ctx, files, path.Dir(missing.File), entry.Text())
			if err != nil {
				return err
			}
			edited, err := file.Set(yamldoc.Change{Path: yamldoc.Path{0, field, i}, Value: local})
			if err != nil {
				return err
			}
			files.write(name, edited.Bytes())
			return nil
		}
	}
	return unsupported
}

// copyBase puts a remote file or repository in dir, and returns the path to use from there.
func (r *Remotes) copyBase(ctx context.Context, files *overlay, dir, entry string) (string, error) {
	entry = strings.TrimPrefix(entry, "git::")
	if strings.HasPrefix(entry, "github.com/") {
		entry = "https://" + entry
	}
	address, err := url.Parse(entry)
	if err != nil || address.User != nil || address.Scheme != "https" && address.Scheme != "http" {
		return "", unsupported
	}
	local := fmt.Sprintf("%s-%.6x", vendored, sha256.Sum256([]byte(entry)))
	if slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(address.Path)) {
		data, err := r.file(ctx, address)
		files.write(path.Join(dir, local), data)
		// The query may hold a token.
		files.origins[path.Join(dir, local)] = address.Scheme + "://" + address.Host + address.Path
		return local, err
	}
	source := gitBase(address)
	if !fs.ValidPath(source.Path) {
		return "", errors.New("a remote base names a folder outside its repository")
	}
	fetched, err := r.download(ctx, source)
	if err != nil {
		return "", err
	}
	files.mount(path.Join(dir, local), fetched.files, root, source.location())
	return path.Join(local, source.Path), nil
}

// gitBase splits an address as Kustomize does: at "//", after ".git", or else after OWNER/NAME.
func gitBase(address *url.URL) Source {
	repository, folder, found := strings.Cut(address.Path, "//")
	if !found {
		if repository, folder, found = strings.Cut(address.Path, ".git/"); found {
			repository += ".git"
		} else if parts := strings.SplitN(address.Path, "/", 4); len(parts) == 4 && !strings.HasSuffix(address.Path, ".git") {
			repository, folder = strings.Join(parts[:3], "/"), parts[3]
		}
	}
	location, query := url.URL{Scheme: address.Scheme, Host: address.Host, Path: repository}, address.Query()
	return Source{Kind: Git, URL: location.String(), Path: path.Clean(folder), Version: cmp.Or(query.Get("ref"), query.Get("version"), "HEAD")}
}

func (r *Remotes) file(ctx context.Context, address *url.URL) ([]byte, error) {
	if err := r.admit(address); err != nil {
		return nil, err
	}
	key := fmt.Sprint(address, " ", time.Now().Truncate(fileKept).Unix())
	if data, ok := r.cache.trees.Get(key); ok {
		return data.([]byte), nil
	}
	data, err := r.cache.get(ctx, address.String())
	if failed, ok := errors.AsType[*url.Error](err); ok {
		// The whole address may hold a token in its query.
		err = fmt.Errorf("fetching %s%s: %w", address.Host, address.Path, failed.Err)
	}
	if err != nil {
		return nil, &UnavailableError{err}
	}
	r.cache.trees.Add(key, data)
	return data, nil
}

// addDependency does for one dependency what `helm dependency build` would.
func (r *Remotes) addDependency(ctx context.Context, files *overlay, missing *render.RemoteError) error {
	if path.Base(missing.File) != "Chart.yaml" {
		return unsupported
	}
	dir, name := path.Dir(missing.File), path.Base(missing.Source)
	version, err := exactVersion(files, name, missing.File, path.Join(dir, "Chart.lock"))
	if err != nil {
		return err
	}
	source, err := Parse(missing.Source, version)
	if err != nil {
		return refusal(err.Error())
	}
	fetched, err := r.download(ctx, source)
	if err != nil {
		return err
	}
	files.mount(path.Join(dir, "charts", name), fetched.files, fetched.Dir, missing.Source)
	return nil
}

// exactVersion returns a dependency's version from the first of the files in which
// it is no range. To Helm, 2.x.x and 2.1 are ranges too.
func exactVersion(files *overlay, dependency string, names ...string) (string, error) {
	for _, name := range names {
		_, file, err := files.parse(name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return "", err
		}
		for _, entry := range file.At(yamldoc.Path{0, "dependencies"}).Items() {
			version := strings.TrimLeft(entry.Get("version").Text(), "= ")
			if _, err := semver.StrictNewVersion(strings.TrimPrefix(version, "v")); err == nil && entry.Get("name").Text() == dependency {
				return version, nil
			}
		}
	}
	return "", refusal("give the dependency an exact version, or commit Chart.lock")
}
