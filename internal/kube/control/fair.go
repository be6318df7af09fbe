package control

import (
	"sync"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Fair returns the options of a controller that gives one namespace at most half of its
// workers. The rest of that namespace's requests wait aside, and not in front of another's.
func Fair[K comparable](workers int, namespaceOf func(K) string) controller.TypedOptions[K] {
	return controller.TypedOptions[K]{
		MaxConcurrentReconciles: workers,
		NewQueue: func(name string, limiter workqueue.TypedRateLimiter[K]) workqueue.TypedRateLimitingInterface[K] {
			return &fairQueue[K]{
				PriorityQueue: priorityqueue.New(name, func(o *priorityqueue.Opts[K]) { o.RateLimiter = limiter }),
				limit:         workers / 2, namespaceOf: namespaceOf, tenants: map[string]*tenant[K]{},
			}
		},
	}
}

// FairByName is [Fair] for requests that name an object.
func FairByName(workers int) controller.Options {
	return Fair(workers, func(request reconcile.Request) string { return request.Namespace })
}

type fairQueue[K comparable] struct {
	priorityqueue.PriorityQueue[K]
	limit       int
	namespaceOf func(K) string

	mu      sync.Mutex
	tenants map[string]*tenant[K]
}

// tenant is a namespace that has work.
type tenant[K comparable] struct {
	// placed are with a worker, or back in the queue with a place kept for them.
	placed map[K]bool
	// The others wait, and the queue counts them as taken, so it hands out none twice.
	// Those of a low priority, as after a start, are in later.
	soon, later []request[K]
}

type request[K comparable] struct {
	key      K
	priority int
}

func (q *fairQueue[K]) Get() (K, bool) {
	key, _, shutdown := q.GetWithPriority()
	return key, shutdown
}

func (q *fairQueue[K]) GetWithPriority() (key K, priority int, shutdown bool) {
	for {
		if key, priority, shutdown = q.PriorityQueue.GetWithPriority(); shutdown || q.place(request[K]{key, priority}) {
			return key, priority, shutdown
		}
	}
}

// place reports whether a request may run now, and otherwise puts it aside.
func (q *fairQueue[K]) place(r request[K]) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	t := q.tenants[q.namespaceOf(r.key)]
	if t == nil {
		t = &tenant[K]{placed: map[K]bool{}}
		q.tenants[q.namespaceOf(r.key)] = t
	}
	switch {
	case t.placed[r.key] || len(t.placed) < q.limit:
		t.placed[r.key] = true
		return true
	case r.priority < 0:
		t.later = append(t.later, r)
	default:
		t.soon = append(t.soon, r)
	}
	return false
}

func (q *fairQueue[K]) Done(key K) {
	next, ok := q.vacate(key)
	q.PriorityQueue.Done(key)
	if ok {
		q.AddWithOpts(priorityqueue.AddOpts{Priority: &next.priority}, next.key)
		q.PriorityQueue.Done(next.key)
	}
}

// vacate gives a request's place to the next of its namespace, if one waits.
func (q *fairQueue[K]) vacate(key K) (next request[K], ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	t := q.tenants[q.namespaceOf(key)]
	delete(t.placed, key)
	for _, waiting := range []*[]request[K]{&t.soon, &t.later} {
		if len(*waiting) > 0 {
			next, *waiting = (*waiting)[0], (*waiting)[1:]
			t.placed[next.key] = true
			return next, true
		}
	}
	if len(t.placed) == 0 {
		delete(q.tenants, q.namespaceOf(key))
	}
	return next, false
}
