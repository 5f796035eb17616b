package prom

import (
	"bufio"
	"sync"
)

// A pool hands buffers from one request to the next. Fresh memory costs more
// to get from the system than to fill.
type pool[T any] struct{ free sync.Pool }

var (
	streams       pool[stream]
	readers       pool[bufio.Reader]
	sampleBuffers pool[[]sample]
)

func (p *pool[T]) get() *T {
	if used, ok := p.free.Get().(*T); ok {
		return used
	}
	return new(T)
}

func (p *pool[T]) put(used *T) { p.free.Put(used) }
