package web

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/sluice-cd/sluice/internal/kube/access"
)

// requestTimeout bounds the work for one answer, as the API server bounds its own.
const requestTimeout = time.Minute

var (
	//go:embed assets templates
	files embed.FS
	// templates are parsed on first use, which most runs of the CLI never come to.
	templates = sync.OnceValue(func() *template.Template {
		return template.Must(template.New("").Funcs(functions).ParseFS(files, "templates/*.html"))
	})
)

// page is a view, and what the layout around it needs.
type page struct {
	template string
	// sources are watched to keep the page up to date. With none it stays as it is.
	sources []access.Source
	// status is zero for OK.
	status int
	// chosen is true where Namespace is the one in the page's field, and worth remembering.
	chosen bool

	Title string
	// Section is the tab of the navigation that the page belongs to.
	Section string
	// Namespace is the one that the page is about, or empty for all.
	Namespace string
	// Reload has the browser ask for the page again at once, and Retry after a while.
	Reload, Retry bool
	View          any

	// These are filled in for the layout.
	User string
	Main template.HTML
}

// Live reports whether the page keeps itself up to date.
func (p page) Live() bool { return len(p.sources) > 0 && p.status < http.StatusBadRequest }

// visit is one caller's request for a page. A stream draws many pages for one visit.
type visit struct {
	*caller
	*http.Request
	now    time.Time
	rights map[right]bool
}

// right is a verb on one of Sluice's resources.
type right struct {
	verb, resource string
	object         types.NamespacedName
}

// may asks once a visit. Where there is no answer the action is offered, and the
// API server has the last word.
func (v *visit) may(ctx context.Context, r right) bool {
	allowed, asked := v.rights[r]
	if !asked {
		var err error
		if allowed, err = access.May(ctx, v.kube, r.verb, r.resource, r.object); err != nil {
			return true
		}
		v.rights[r] = allowed
	}
	return allowed
}

func (v *visit) query(name string) string { return v.URL.Query().Get(name) }

type pageFunc func(context.Context, *visit) (page, error)

func (h *Handler) routeUI() {
	h.mux.Handle("GET /{$}", h.page(overviewPage))
	h.mux.Handle("GET /pipelines/{namespace}/{pipeline}", h.page(pipelinePage))
	h.mux.Handle("GET /pipelines/{namespace}/{pipeline}/bundles/{bundle}/{environment}", h.page(promotionPage))
	h.mux.Handle("GET /pipelines/{namespace}/{pipeline}/{action}", h.page(actionPage))
	h.mux.HandleFunc("POST /pipelines/{namespace}/{pipeline}/{action}", h.submitAction)
	h.mux.Handle("GET /environments", h.page(environmentPage))
	h.mux.Handle("GET /environments/{environment}", h.page(environmentPage))
	h.mux.Handle("GET /environments/{environment}/timeline", h.page(timelinePage))
	h.mux.Handle("GET /clusters", h.page(clustersPage))

	h.mux.HandleFunc("GET /sign-in", h.followLink)
	if h.options.Tokens {
		h.mux.HandleFunc("POST /sign-in", h.signIn)
	}
	if h.options.Sessions != nil {
		h.mux.HandleFunc("GET "+beginPath, h.beginSignOn)
		h.mux.HandleFunc("GET "+CallbackPath, h.finishSignOn)
	}
	h.mux.HandleFunc("POST /sign-out", h.signOut)
	h.mux.HandleFunc("GET /assets/{name}", serveAsset)
	h.mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		h.failPage(w, r, refusal(http.StatusNotFound, "there is no such page"))
	})
}

func (h *Handler) visit(r *http.Request) (*visit, error) {
	who, err := h.admit(h.bySession(r))
	if err != nil {
		return nil, err
	}
	return &visit{caller: who, Request: r, rights: map[right]bool{}}, checkNamespace(r.PathValue("namespace"))
}

func (h *Handler) page(build pageFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		v, err := h.visit(r)
		if err != nil {
			h.failPage(w, r, err)
			return
		}
		p, err := h.build(v, build)
		switch {
		case err != nil:
			h.failPage(w, r, err)
		case p.Live() && r.Header.Get("Accept") == "text/event-stream":
			h.stream(w, v, p, build)
		default:
			if p.chosen && p.Namespace != "" {
				setCookie(w, r, "namespace", p.Namespace)
			}
			h.write(w, r, cmp.Or(p.status, http.StatusOK), p)
		}
	}
}

func (h *Handler) build(v *visit, build pageFunc) (page, error) {
	ctx, cancel := context.WithTimeout(v.Context(), requestTimeout)
	defer cancel()
	v.now = h.options.Clock.Now()
	p, err := build(ctx, v)
	p.User = v.name
	return p, err
}

func (h *Handler) failPage(w http.ResponseWriter, r *http.Request, err error) {
	p := h.report(w, r, err)
	// While the issuer is away, a token of the cluster's is still a way in.
	if p.Status == http.StatusUnauthorized || errors.Is(err, errNoSignOn) {
		h.write(w, r, p.Status, h.signInPage(w, r, p))
		return
	}
	failure := problemPage(p)
	failure.Retry = r.Method == http.MethodGet && p.Status >= http.StatusInternalServerError
	if p.Status != http.StatusTooManyRequests {
		// Whoever lacks a right may want to sign in as someone else.
		if who, err := h.bySession(r); err == nil {
			failure.User = who.name
		}
	}
	h.write(w, r, p.Status, failure)
}

func problemPage(p *problem) page {
	title := http.StatusText(p.Status)
	if p.Status >= http.StatusInternalServerError {
		title = "The cluster did not answer"
	}
	return page{template: "problem", Title: title, View: struct{ Title, Message string }{title, p.Message}}
}

// main draws the part of the page that changes.
func (p page) main() (template.HTML, error) {
	var out bytes.Buffer
	err := templates().ExecuteTemplate(&out, p.template, p.View)
	return template.HTML(out.String()), err // A template has escaped it.
}

// write sends all of a page or none of it.
func (h *Handler) write(w http.ResponseWriter, r *http.Request, status int, p page) {
	var out bytes.Buffer
	var err error
	if p.Main, err = p.main(); err == nil {
		err = templates().ExecuteTemplate(&out, "layout", p)
	}
	if err != nil {
		h.options.Log.Error(err, "Could not draw a page", "route", r.Pattern)
		http.Error(w, "the page could not be drawn", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = out.WriteTo(w)
}

func serveAsset(w http.ResponseWriter, r *http.Request) {
	content, err := fs.ReadFile(files, "assets/"+r.PathValue("name"))
	if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("ETag", fmt.Sprintf(`"%.12x"`, sha256.Sum256(content)))
	http.ServeContent(w, r, r.PathValue("name"), time.Time{}, bytes.NewReader(content))
}
