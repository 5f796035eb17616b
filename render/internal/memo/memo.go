// Package memo remembers what was computed: from a text, in bounded memory, or for a key, for good.
package memo

import "sync"

// generationSize bounds the text behind one generation of a cache. Parsed YAML
// takes about ten times its text, so a full cache stays near 80 MiB.
const generationSize = 4 << 20

// A Cache keeps the results for recently used texts. The zero value is ready,
// and safe for concurrent use. Results are shared and must not be changed.
type Cache[T any] struct {
	mu           sync.Mutex
	young, older map[string]func() (T, error)
	size         int
}

// Get returns compute(text). The result must depend on nothing but text.
func (c *Cache[T]) Get(text []byte, compute func([]byte) (T, error)) (T, error) {
	return c.entry(text, compute)()
}

func (c *Cache[T]) entry(text []byte, compute func([]byte) (T, error)) func() (T, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if result, ok := c.young[string(text)]; ok {
		return result
	}
	result, ok := c.older[string(text)]
	if !ok {
		result = sync.OnceValues(func() (T, error) { return compute(text) })
	}
	if c.young == nil || c.size > generationSize {
		c.older, c.young, c.size = c.young, map[string]func() (T, error){}, 0
	}
	c.young[string(text)] = result
	c.size += len(text)
	return result
}
