package memo

import "sync"

// A Map computes the result for each key once, and keeps it, be it a failure.
// The zero value is ready, and safe for concurrent use. Results are shared and must not be changed.
type Map[K comparable, V any] struct{ results sync.Map }

// Get returns the key's result, from compute if it has none yet.
func (m *Map[K, V]) Get(key K, compute func() (V, error)) (V, error) {
	result, ok := m.results.Load(key)
	if !ok {
		result, _ = m.results.LoadOrStore(key, sync.OnceValues(compute))
	}
	return result.(func() (V, error))()
}
