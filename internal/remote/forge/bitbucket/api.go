package bitbucket

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"

	"k8s.io/utils/lru"

	"github.com/sluice-cd/sluice/internal/remote/forge"
)

// pageSize is the most that a list of pull requests gives.
const pageSize = 50

type object = map[string]any

type links struct{ HTML struct{ Href string } }

type commit struct{ Hash string }

type driver struct {
	rest forge.REST
	// repository is its address in the API, and name its workspace and slug.
	repository, name string
	// permissions is the address of its users' permissions.
	permissions string
	// hashes has the whole of each short one that has been seen.
	hashes *lru.Cache
	// tasks has, by pull request, the ID of a merge that was left running.
	tasks sync.Map
}

func open(client *http.Client, api, repository string) (forge.Driver, error) {
	workspace, slug, _ := strings.Cut(escape(repository), "/")
	return &driver{
		rest: forge.REST{Client: client}, repository: api + "/repositories/" + escape(repository), name: repository,
		permissions: api + "/workspaces/" + workspace + "/permissions/repositories/" + slug, hashes: lru.New(1024),
	}, nil
}

// escape keeps a path's slashes.
func escape(path string) string { return strings.ReplaceAll(url.PathEscape(path), "%2F", "/") }

func pull(number int64) string { return "/pullrequests/" + strconv.FormatInt(number, 10) }

func (d *driver) call(ctx context.Context, method, path string, in, out any) error {
	_, err := d.rest.Call(ctx, method, d.repository+path, in, out)
	return err
}

// list takes only the query from the link to the next page, so that a gateway stays in between.
func list[T any](ctx context.Context, d *driver, path string, filter url.Values) ([]*T, error) {
	query := strings.TrimSuffix("pagelen="+strconv.Itoa(pageSize)+"&"+filter.Encode(), "&")
	return forge.Pages(func(int) ([]*T, bool, error) {
		var page struct {
			Values []*T
			Next   string
		}
		err := d.call(ctx, http.MethodGet, path+"?"+query, nil, &page)
		_, query, _ = strings.Cut(page.Next, "?")
		return page.Values, page.Next != "", err
	})
}

// whole returns the ID of a commit, of which a pull request gives only 12 characters.
// It is empty for one that the repository does not have.
func (d *driver) whole(ctx context.Context, short commit) (string, error) {
	if short.Hash == "" || len(short.Hash) == 40 {
		return short.Hash, nil
	}
	if known, ok := d.hashes.Get(short); ok {
		return known.(string), nil
	}
	var found commit
	switch err := d.call(ctx, http.MethodGet, "/commit/"+url.PathEscape(short.Hash), nil, &found); {
	case forge.StatusOf(err) == http.StatusNotFound:
		return "", nil
	case err != nil:
		return "", err
	}
	d.hashes.Add(short, found.Hash)
	return found.Hash, nil
}
