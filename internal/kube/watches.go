package kube

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/ptr"
)

const (
	// streamSeconds makes the server end a stream that a proxy may have dropped in silence.
	streamSeconds = 600
	// The pause before a stream is opened again grows between these while that fails.
	minPause, maxPause = 250 * time.Millisecond, 30 * time.Second
)

// source is what a watch follows, and as whom.
type source struct {
	cluster  *Cluster
	resource resource
	query    Query
}

// stream is one watch request.
type stream struct {
	events watch.Interface
	cancel context.CancelFunc
}

// open starts a stream that lasts as long as life. Setup bounds only its opening.
func (s source) open(life, setup context.Context, version string) (*stream, error) {
	setup, cancelSetup := context.WithTimeout(setup, requestTimeout)
	defer cancelSetup()
	life, cancel := context.WithCancel(life)
	defer context.AfterFunc(setup, cancel)()
	options := s.query.options()
	options.ResourceVersion, options.AllowWatchBookmarks, options.TimeoutSeconds = version, true, ptr.To[int64](streamSeconds)
	events, err := s.resource.in(s.cluster.streams, s.query.Namespace).Watch(life, options)
	if err != nil {
		cancel()
		return nil, err
	}
	return &stream{events, cancel}, nil
}

func (s source) currentVersion(ctx context.Context) (string, error) {
	options := s.query.options()
	options.Limit = 1
	list, err := s.resource.in(s.cluster.objects, s.query.Namespace).List(ctx, options)
	if err != nil {
		return "", err
	}
	return list.GetResourceVersion(), nil
}

// watches holds the running watches by subscriber.
type watches struct {
	mu sync.Mutex
	// running is nil once closed.
	running map[string]map[source]*watcher
}

func newWatches() *watches {
	return &watches{running: map[string]map[source]*watcher{}}
}

// renew hands a new wake to a subscriber's watch, and reports whether it has one that works.
func (ws *watches) renew(subscriber string, from source, wake func()) bool {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	w := ws.running[subscriber][from]
	if w == nil {
		return false
	}
	w.wake.Store(&wake)
	return !w.broken.Load()
}

// start watches from a version on, in place of any watch that the subscriber
// had. It opens the first stream itself, so that the caller learns of a refusal.
func (ws *watches) start(ctx context.Context, subscriber string, from source, version string, wake func()) error {
	life, cancel := context.WithCancel(context.Background())
	first, err := from.open(life, ctx, version)
	if err != nil {
		cancel()
		return err
	}
	w := &watcher{from: from, version: version, cancel: cancel, done: make(chan struct{})}
	w.wake.Store(&wake)
	go w.run(life, first)

	ws.mu.Lock()
	defer ws.mu.Unlock()
	if ws.running == nil {
		w.stop()
		return errClosed
	}
	if ws.running[subscriber] == nil {
		ws.running[subscriber] = map[source]*watcher{}
	}
	// A replaced credential gives another connection, whose watch takes the place of the last.
	for other, earlier := range ws.running[subscriber] {
		if other.query == from.query && other.cluster.host == from.cluster.host && other.cluster.account == from.cluster.account {
			earlier.stop()
			delete(ws.running[subscriber], other)
		}
	}
	ws.running[subscriber][from] = w
	return nil
}

func (ws *watches) forget(subscriber string) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, w := range ws.running[subscriber] {
		w.stop()
	}
	delete(ws.running, subscriber)
}

func (ws *watches) close() {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, watchers := range ws.running {
		for _, w := range watchers {
			w.stop()
		}
	}
	ws.running = nil
}

// watcher keeps one source under watch. It holds no objects, only the version
// up to which the subscriber has been told.
type watcher struct {
	from    source
	version string
	wake    atomic.Pointer[func()]
	// broken is set while changes can go unreported.
	broken atomic.Bool
	cancel context.CancelFunc
	done   chan struct{}
}

func (w *watcher) stop() {
	w.cancel()
	<-w.done
}

func (w *watcher) notify() {
	(*w.wake.Load())()
}

func (w *watcher) run(life context.Context, s *stream) {
	defer close(w.done)
	for s != nil {
		s = w.reopen(life, w.drain(s))
	}
}

// drain reports whether the stream ended in a way that lets another go on from there.
func (w *watcher) drain(s *stream) bool {
	defer s.cancel()
	defer s.events.Stop()
	for event := range s.events.ResultChan() {
		object, err := meta.Accessor(event.Object)
		if event.Type == watch.Error || err != nil {
			return false
		}
		w.version = object.GetResourceVersion()
		if event.Type != watch.Bookmark {
			w.notify()
		}
	}
	return true
}

// reopen returns no stream once life has ended.
func (w *watcher) reopen(life context.Context, resumable bool) *stream {
	for pause := minPause; ; pause = min(2*pause, maxPause) {
		select {
		case <-life.Done():
			return nil
		case <-time.After(wait.Jitter(pause, 0.5)):
		}
		var err error
		if !resumable {
			w.version, err = w.from.currentVersion(life)
		}
		if err == nil {
			if s, err := w.from.open(life, life, w.version); err == nil {
				if !resumable {
					w.broken.Store(false)
					w.notify()
				}
				return s
			}
		}
		resumable = false
		if life.Err() == nil && !w.broken.Swap(true) {
			w.notify()
		}
	}
}
