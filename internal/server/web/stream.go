package web

import (
	"bytes"
	"context"
	"encoding/json"
	"html/template"
	"net/http"
	"sync"
	"time"

	"github.com/sluice-cd/sluice/internal/kube/access"
)

const (
	maxStreamsPerUser, maxRelaysPerUser = 32, 256
	// streamLife has the browser show its cookie again from time to time.
	streamLife = 5 * time.Minute
	// A page is also drawn again after this long, for its ages and for what cannot
	// be watched. That keeps proxies from closing the stream, and is how the script
	// knows that the page is fresh: its patience must be longer.
	refreshInterval = 15 * time.Second
	// After drawing, a stream rests this long and restFactor times what the drawing
	// took, so a busy cluster or a large page costs a bounded share of a core.
	minRest, restFactor = 200 * time.Millisecond, 4
	writeTimeout        = 30 * time.Second
)

// streams counts each user's open streams.
type streams struct {
	mu   sync.Mutex
	open map[string]int
}

// add changes a user's count, and returns it.
func (s *streams) add(user string, delta int) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open == nil {
		s.open = map[string]int{}
	}
	if s.open[user] += delta; s.open[user] == 0 {
		delete(s.open, user)
	}
	return s.open[user]
}

// stream sends the page's main part now and whenever it changes. Each drawing reads
// the cluster afresh as the caller, so a right that is taken away ends the view. So does
// the end of the session or of its token.
func (h *Handler) stream(w http.ResponseWriter, v *visit, p page, build pageFunc) {
	defer h.streams.add(v.name, -1)
	if h.streams.add(v.name, 1) > maxStreamsPerUser {
		h.failPage(w, v.Request, errFlood)
		return
	}
	ctx, cancel := context.WithTimeout(v.Context(), streamLife)
	defer cancel()
	changed := access.Changes(ctx, v.kube, p.sources)
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no")

	events := eventWriter{w: w}
	for rest := minRest; ; {
		main, err := p.main()
		if err != nil {
			h.options.Log.Error(err, "Could not draw a page", "route", v.Pattern)
			return
		}
		if events.send(main) != nil || !await(ctx, nil, rest) || !await(ctx, changed, refreshInterval-rest) {
			return
		}
		began := time.Now()
		who, err := h.signedIn(v.Request)
		if err != nil {
			return
		} else if who != v.caller {
			// A renewed token may have other groups.
			v = &visit{caller: who, Request: v.Request, rights: map[right]bool{}}
		}
		if p, err = h.build(v, build); err != nil {
			failure := problemOf(err)
			if failure.Status == http.StatusUnauthorized || failure.Status >= http.StatusInternalServerError {
				// The browser says that the page is stale, and tries again.
				return
			}
			p = problemPage(failure)
		}
		rest = minRest + restFactor*time.Since(began)
	}
}

// await waits for a signal or a time, and reports whether the context is still alive.
func await(ctx context.Context, signal <-chan struct{}, limit time.Duration) bool {
	select {
	case <-signal:
	case <-time.After(limit):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

type eventWriter struct {
	w    http.ResponseWriter
	last template.HTML
}

// send writes a page as a JSON string, in which no text can end the event. For a
// page that has not changed it writes an event that says so.
func (e *eventWriter) send(main template.HTML) error {
	control := http.NewResponseController(e.w)
	if err := control.SetWriteDeadline(time.Now().Add(writeTimeout)); err != nil {
		return err
	}
	event := bytes.NewBufferString("event: same\ndata:\n")
	if main != e.last {
		event = bytes.NewBufferString("data: ")
		encoder := json.NewEncoder(event)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(main); err != nil {
			return err
		}
	}
	e.last = main
	event.WriteByte('\n')
	if _, err := event.WriteTo(e.w); err != nil {
		return err
	}
	return control.Flush()
}
