package web

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/sluice-cd/sluice/internal/server/ratelimit"
)

const (
	// A browser keeps 4 KiB in a cookie, and a token with many groups is longer.
	cookieParts, cookiePartSize = 4, 3800
)

var errSignedOut = refusal(http.StatusUnauthorized, "")

// cookieName has the port in it, since browsers share a host's cookies among its ports.
func cookieName(r *http.Request, purpose string) string {
	if _, port, err := net.SplitHostPort(r.Host); err == nil {
		return "sluice-" + port + "-" + purpose
	}
	return "sluice-" + purpose
}

func cookie(r *http.Request, purpose string) string {
	c, err := r.Cookie(cookieName(r, purpose))
	if err != nil {
		return ""
	}
	return c.Value
}

// setCookie sets a cookie for the browser's session, or removes it if the value is empty.
func setCookie(w http.ResponseWriter, r *http.Request, purpose, value string) {
	c := &http.Cookie{
		Name: cookieName(r, purpose), Value: value, Path: "/", HttpOnly: true, SameSite: http.SameSiteStrictMode,
		// A proxy in front may be where TLS ends.
		Secure: r.TLS != nil || strings.HasPrefix(r.Header.Get("Origin"), "https://") || r.Header.Get("X-Forwarded-Proto") == "https",
	}
	if value == "" {
		if cookie(r, purpose) == "" {
			return
		}
		c.MaxAge = -1
	}
	http.SetCookie(w, c)
}

// startSession replaces whatever session the browser had, and goes on to a page. A token stays
// in the browser and not here, so that every replica knows it and a restart loses nothing.
func (h *Handler) startSession(w http.ResponseWriter, r *http.Request, session, token, next string) {
	ended := h.links.end(heldBy(r, cookie(r, "session")))
	setCookie(w, r, "session", session)
	setCookie(w, r, "namespace", "")
	for part := range cookieParts {
		size := min(len(token), cookiePartSize)
		setCookie(w, r, fmt.Sprint("token", part), token[:size])
		token = token[size:]
	}
	if err := cmp.Or(h.endSignOn(w, r), ended); err != nil {
		h.failPage(w, r, err)
		return
	}
	http.Redirect(w, r, localPath(next), http.StatusSeeOther)
}

// bySession returns whom the browser is signed in as.
func (h *Handler) bySession(r *http.Request) (*caller, error) {
	if key := h.signOnKey(r); key != "" && !h.admitKey(r, key) {
		return nil, errFlood
	}
	return h.signedIn(r)
}

// signedIn is bySession for a request that has been admitted already.
func (h *Handler) signedIn(r *http.Request) (*caller, error) {
	// This comes first: the way back from the issuer shows no strict cookie, so it removes none.
	if key := h.signOnKey(r); key != "" {
		return h.byKey(r, key)
	}
	if who := h.links.owner(heldBy(r, cookie(r, "session"))); who != nil {
		return who, nil
	}
	var token string
	for part := range cookieParts {
		token += cookie(r, fmt.Sprint("token", part))
	}
	if token != "" && h.options.Tokens {
		return h.byToken(r, token)
	}
	if !h.strangers.Allow(ratelimit.Address(r)) {
		return nil, errFlood
	}
	return nil, errSignedOut
}

// followLink serves the sign-in page, and the one-time links.
func (h *Handler) followLink(w http.ResponseWriter, r *http.Request) {
	code := r.URL.Query().Get("code")
	// A link checker's HEAD must not use the link up.
	if r.Method == http.MethodGet {
		if session, err := h.links.redeem(r, code); err != nil {
			h.failPage(w, r, err)
			return
		} else if session != "" {
			h.startSession(w, r, session, "", takeWanted(w, r))
			return
		}
	}
	_, err := h.bySession(r)
	switch {
	case err == nil:
		http.Redirect(w, r, "/", http.StatusSeeOther)
	case code != "" && errors.Is(err, errSignedOut):
		h.failPage(w, r, refusal(http.StatusUnauthorized, "this link has been used or has expired; sluice ui makes a new one"))
	default:
		h.failPage(w, r, err)
	}
}

func (h *Handler) signIn(w http.ResponseWriter, r *http.Request) {
	if err := parseForm(r); err != nil {
		h.failPage(w, r, err)
		return
	}
	token := strings.TrimPrefix(strings.TrimSpace(r.PostFormValue("token")), "Bearer ")
	if len(token) > cookieParts*cookiePartSize {
		h.failPage(w, r, refusal(http.StatusUnauthorized, "this token is too long for a browser to keep"))
		return
	}
	if _, err := h.admit(h.byToken(r, token)); errors.Is(err, errNoToken) {
		h.failPage(w, r, refusal(http.StatusUnauthorized, "paste a token first"))
		return
	} else if err != nil {
		h.failPage(w, r, err)
		return
	}
	h.startSession(w, r, "", token, r.PostFormValue("next"))
}

func (h *Handler) signOut(w http.ResponseWriter, r *http.Request) {
	h.startSession(w, r, "", "", "/")
}

// localPath returns the address if it is a page of this server, and else the first page.
func localPath(address string) string {
	_, err := url.Parse(address)
	if err != nil || !strings.HasPrefix(address, "/") || strings.HasPrefix(address, "//") || strings.Contains(address, `\`) {
		return "/"
	}
	return address
}

func parseForm(r *http.Request) error {
	err := r.ParseForm()
	if err != nil && !is[*http.MaxBytesError](err) {
		return refusal(http.StatusBadRequest, "the form cannot be read: %v", err)
	}
	return err
}

// signInView is the sign-in page.
type signInView struct {
	Tokens bool
	// SignOn is the link to the issuer, if there is one.
	SignOn  string
	Next    string
	Problem string
}

func (h *Handler) signInPage(w http.ResponseWriter, r *http.Request, p *problem) page {
	next := localPath(r.PostFormValue("next"))
	if r.Method == http.MethodGet && r.URL.Path != "/sign-in" {
		next = r.URL.RequestURI()
	}
	form := h.signInForm(next, p.Message)
	// A browser holds the cookie back from a link on another site, such as a chat.
	// It sends it once this page has asked for the address itself.
	form.Reload = r.Method == http.MethodGet && r.Header.Get("Sec-Fetch-Site") == "cross-site"
	if h.options.Links && r.Method == http.MethodGet && next != "/" && len(next) <= maxNext && !form.Reload {
		http.SetCookie(w, wantedCookie(r, next))
	}
	return form
}

func (h *Handler) signInForm(next, problem string) page {
	return page{template: "signin", Title: "Sign in", View: signInView{Tokens: h.options.Tokens, SignOn: h.signOnLink(next), Next: next, Problem: problem}}
}
