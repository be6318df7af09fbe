package store

import (
	"context"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// writesAtOnce is how many writes one namespace may have under way. The API server queues all
// of the controller's requests as one user's, so a burst must wait here and not there.
const writesAtOnce = 16

// writer has each namespace's writes take turns, and notes them in a backlog.
type writer struct {
	client.Client
	backlog *backlog

	mu      sync.Mutex
	tenants map[string]*turns
}

// turns is a namespace's writes: all of them in count, and those under way in running.
type turns struct {
	count   int
	running chan struct{}
}

// InTurn makes a write once its namespace has room for one. Those of the store's client need no such call.
func (s *Store) InTurn(ctx context.Context, namespace string, write func() error) error {
	if s.writer == nil {
		return write()
	}
	return s.writer.inTurn(ctx, namespace, write)
}

func (w *writer) inTurn(ctx context.Context, namespace string, write func() error) error {
	running := w.count(namespace, 1)
	defer w.count(namespace, -1)
	select {
	case running <- struct{}{}:
		defer func() { <-running }()
		return write()
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (w *writer) count(namespace string, change int) chan struct{} {
	w.mu.Lock()
	defer w.mu.Unlock()
	t := w.tenants[namespace]
	if t == nil {
		t = &turns{running: make(chan struct{}, writesAtOnce)}
		w.tenants[namespace] = t
	}
	if t.count += change; t.count == 0 {
		delete(w.tenants, namespace)
	}
	return t.running
}

func (w *writer) write(ctx context.Context, object client.Object, deletes bool, request func() error) error {
	err := w.inTurn(ctx, object.GetNamespace(), request)
	if err == nil {
		w.backlog.add(object, deletes)
	}
	return err
}

func (w *writer) Create(ctx context.Context, object client.Object, options ...client.CreateOption) error {
	return w.write(ctx, object, false, func() error { return w.Client.Create(ctx, object, options...) })
}

func (w *writer) Update(ctx context.Context, object client.Object, options ...client.UpdateOption) error {
	return w.write(ctx, object, false, func() error { return w.Client.Update(ctx, object, options...) })
}

func (w *writer) Patch(ctx context.Context, object client.Object, patch client.Patch, options ...client.PatchOption) error {
	return w.write(ctx, object, false, func() error { return w.Client.Patch(ctx, object, patch, options...) })
}

func (w *writer) Delete(ctx context.Context, object client.Object, options ...client.DeleteOption) error {
	return w.write(ctx, object, true, func() error { return w.Client.Delete(ctx, object, options...) })
}

func (w *writer) Status() client.SubResourceWriter { return statusWriter{w.Client.Status(), w} }

type statusWriter struct {
	client.SubResourceWriter
	writer *writer
}

func (s statusWriter) Update(ctx context.Context, object client.Object, options ...client.SubResourceUpdateOption) error {
	return s.writer.write(ctx, object, false, func() error { return s.SubResourceWriter.Update(ctx, object, options...) })
}

func (s statusWriter) Patch(ctx context.Context, object client.Object, patch client.Patch, options ...client.SubResourcePatchOption) error {
	return s.writer.write(ctx, object, false, func() error { return s.SubResourceWriter.Patch(ctx, object, patch, options...) })
}
