package memo

import (
	"hash/maphash"
	"slices"
	"sync/atomic"
)

// Slices makes equal slices share memory, as the paths into most workloads are. The zero value is ready, and safe for concurrent use.
type Slices[T comparable] struct {
	// seen has the last slice with each hash. A repository has some hundred paths that repeat.
	seen [1 << 12]atomic.Pointer[[]T]
}

var seed = maphash.MakeSeed()

// Share returns an equal slice with no spare capacity, which must not be changed. The caller keeps its own.
func (s *Slices[T]) Share(items []T) []T {
	if len(items) == 0 {
		return nil
	}
	var hash uint64
	for _, item := range items {
		hash = 31*hash + maphash.Comparable(seed, item)
	}
	slot := &s.seen[hash%uint64(len(s.seen))]
	if known := slot.Load(); known != nil && slices.Equal(*known, items) {
		return *known
	}
	own := slices.Clip(slices.Clone(items))
	slot.Store(&own)
	return own
}
