package web

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/utils/clock"
)

const (
	linkLife, sessionLife = time.Hour, 24 * time.Hour
	maxLinks              = 256
)

// links holds the one-time codes and the sessions that they became, by their hashes.
// All of them stand for the Handler's own credentials.
type links struct {
	clock clock.Clock
	// file keeps the sessions for the next start. It may be empty.
	file  string
	codes *cache.LRUExpireCache

	mu sync.Mutex
	// own is nil until the first link is made.
	own *caller
	// sessions has the time at which each ends.
	sessions map[string]time.Time
}

func newLinks(clock clock.Clock, file string) *links {
	l := &links{clock: clock, file: file, codes: cache.NewLRUExpireCacheWithClock(maxLinks, clock)}
	// Without a sound file, browsers have to sign in again, and that is all.
	if text, err := os.ReadFile(file); err != nil || json.Unmarshal(text, &l.sessions) != nil || l.sessions == nil {
		l.sessions = map[string]time.Time{}
	}
	return l
}

func hash(secret string) [sha256.Size]byte { return sha256.Sum256([]byte(secret)) }

func sessionID(session string) string { return fmt.Sprintf("%x", hash(session)) }

// Link returns a path that signs one browser in with the Handler's own
// credentials. It works once, within an hour.
func (h *Handler) Link(ctx context.Context) (string, error) {
	if !h.options.Links {
		return "", errors.New("this server does not lend its credentials")
	}
	who, err := h.callers.connect(ctx, h.callers.own)
	if err != nil {
		return "", err
	}
	if h.options.Namespace != "" {
		who.home = h.options.Namespace
	}
	h.links.mu.Lock()
	defer h.links.mu.Unlock()
	code := rand.Text()
	h.links.own = who
	h.links.codes.Add(hash(code), nil, linkLife)
	return "/sign-in?code=" + code, nil
}

// redeem trades a code for a session, once. The session is empty for any other code.
func (l *links) redeem(r *http.Request, code string) (session string, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, ok := l.codes.Get(hash(code)); !ok {
		return "", nil
	}
	session = rand.Text()
	l.sessions[sessionID(heldBy(r, session))] = l.clock.Now().Add(sessionLife)
	if err := l.save(); err != nil {
		return "", err
	}
	l.codes.Remove(hash(code))
	return session, nil
}

// owner returns whom a session stands for, or nil.
func (l *links) owner(session string) *caller {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.clock.Now().Before(l.sessions[sessionID(session)]) {
		return l.own
	}
	return nil
}

func (l *links) end(session string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, known := l.sessions[sessionID(session)]; !known {
		return nil
	}
	delete(l.sessions, sessionID(session))
	return l.save()
}

func (l *links) save() error {
	maps.DeleteFunc(l.sessions, func(_ string, end time.Time) bool { return !l.clock.Now().Before(end) })
	if l.file == "" {
		return nil
	}
	text, err := json.Marshal(l.sessions)
	if err == nil {
		err = os.WriteFile(l.file, text, 0o600)
	}
	if err != nil {
		return refusal(http.StatusInternalServerError, "the sessions cannot be saved: %v", err)
	}
	return nil
}

// wantedCookie keeps the page that a browser asked for until it comes back by a link. It is
// not strict, since a link may be opened from a file or another site.
func wantedCookie(r *http.Request, page string) *http.Cookie {
	return &http.Cookie{
		Name: cookieName(r, "next"), Value: url.QueryEscape(page), Path: "/sign-in",
		HttpOnly: true, Secure: r.TLS != nil, SameSite: http.SameSiteLaxMode, MaxAge: int(linkLife.Seconds()),
	}
}

// takeWanted returns the page that was asked for while signed out, or "", and forgets it.
func takeWanted(w http.ResponseWriter, r *http.Request) string {
	page, _ := url.QueryUnescape(cookie(r, "next"))
	if page != "" {
		expire(w, *wantedCookie(r, ""))
	}
	return page
}
