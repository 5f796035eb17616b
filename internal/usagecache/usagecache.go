// Package usagecache keeps what a prom.Reader has read, so that the next run asks the server only for what is new.
package usagecache

import (
	"context"
	"time"
)

// A Store holds records by name, and may lose any. It is safe for concurrent use.
type Store interface {
	// Load returns a record exactly as it was saved, or nil.
	Load(name string) []byte
	Save(name string, data []byte)
}

// A Cache is a store for the usage of one server, within one set of matchers.
type Cache struct {
	Store
	// Refresh is how often a whole window is read all the same. That finds the late samples that nothing hinted at.
	Refresh time.Duration
	Now     func() time.Time
}

type cacheKey struct{}

// With returns a context that has a prom.Reader use a cache, which may be nil. So the public API promises nothing about it.
func With(ctx context.Context, c *Cache) context.Context {
	return context.WithValue(ctx, cacheKey{}, c)
}

// Of returns what [With] was given, or nil.
func Of(ctx context.Context) *Cache {
	c, _ := ctx.Value(cacheKey{}).(*Cache)
	return c
}
