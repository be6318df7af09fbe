package store

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
)

const (
	// gathering is how long a read waits for the rest of a batch, which would otherwise need a second one.
	gathering = 2 * time.Millisecond
	// sharedReadTimeout bounds a read that no one caller's context may end.
	sharedReadTimeout = time.Minute
)

// sharedRead lets the promotions of a batch, which all ask at once, share a read of the API server.
type sharedRead[T any] struct {
	flights singleflight.Group
	begun   atomic.Int64
}

// do returns what some read with this key has filled in, which must not be changed. One that
// began before the call may have missed a change, so it is followed by another.
func (r *sharedRead[T]) do(ctx context.Context, key string, read func(context.Context, *T) error) (*T, error) {
	type reading struct {
		value  T
		number int64
	}
	fly := func() (any, error) {
		time.Sleep(gathering)
		got := &reading{number: r.begun.Add(1)}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), sharedReadTimeout)
		defer cancel()
		return got, read(ctx, &got.value)
	}
	for earlier := r.begun.Load(); ; {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case result := <-r.flights.DoChan(key, fly):
			if got := result.Val.(*reading); got.number > earlier {
				return &got.value, result.Err
			}
		}
	}
}
