// Package parallel works on several items at once.
package parallel

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// Cores is the limit for work that waits for nothing.
func Cores() int { return runtime.GOMAXPROCS(0) }

var errPanicked = errors.New("panicked")

// Each calls do for each item, at most limit at a time, and stops at the first error.
// A panic goes on in the caller's goroutine, where a command reports it.
func Each[T any](ctx context.Context, limit int, items []T, do func(context.Context, T) error) error {
	var (
		started  atomic.Int64
		panicked atomic.Pointer[any]
	)
	group, ctx := errgroup.WithContext(ctx)
	// A goroutine for each item would grow its stack anew.
	for range min(max(limit, 1), len(items)) {
		group.Go(func() (err error) {
			defer func() {
				if cause := recover(); cause != nil {
					panicked.Store(&cause)
					err = errPanicked
				}
			}()
			for i := started.Add(1) - 1; err == nil && i < int64(len(items)); i = started.Add(1) - 1 {
				if err = ctx.Err(); err == nil {
					err = do(ctx, items[i])
				}
			}
			return err
		})
	}
	err := group.Wait()
	if cause := panicked.Load(); cause != nil {
		panic(*cause)
	}
	return err
}

// Map returns f of each item, in order, from all cores. It fails only if ctx ends.
func Map[A, B any](ctx context.Context, items []A, f func(A) B) ([]B, error) {
	results, places := make([]B, len(items)), make([]int, len(items))
	for i := range places {
		places[i] = i
	}
	return results, Each(ctx, Cores(), places, func(_ context.Context, i int) error {
		results[i] = f(items[i])
		return nil
	})
}
