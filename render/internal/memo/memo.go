// Package memo computes results once. A [Cache] and a [Recent] keep recent ones in bounded memory, and a [Map] keeps all.
package memo

import (
	"bytes"
	"container/list"
	"crypto/sha256"
	"errors"
	"sync"
)

const (
	// cacheBudget holds the charts and values of some tens of apps, and is small beside what a large fleet needs anyway.
	cacheBudget = 12 << 20
	// textBudget holds some thousand documents. They have a budget of their own, so that a pass over all drives out no chart.
	textBudget = 4 << 20
	// keyWeight is what one key of YAML or JSON takes once it is decoded, as measured on manifests.
	keyWeight = 200
	// entryWeight is what a [Recent] takes for an entry of its own.
	entryWeight = 300
	// alwaysKept entries stay whatever they weigh, so that work on a few large files does not parse them in turns.
	alwaysKept = 8
)

// A Cache keeps the results for recently used texts. The zero value is ready, and nil keeps nothing.
// It is safe for concurrent use. Results are shared and must not be changed.
type Cache struct{ texts, decoded Recent[textKey, any] }

type textKey struct {
	kind   string
	digest [sha256.Size]byte
}

// Get returns compute(text). The result must depend on nothing but the text and the kind, which names the computation.
func Get[T any](c *Cache, kind string, text []byte, compute func([]byte) (T, error)) (T, error) {
	if c == nil {
		return compute(text)
	}
	recent, budget := &c.decoded, cacheBudget
	switch any(*new(T)).(type) {
	case string, []byte:
		recent, budget = &c.texts, textBudget
	}
	found, err := recent.Get(textKey{kind, sha256.Sum256(text)}, budget, func() (any, int, error) {
		result, err := compute(text)
		switch result := any(result).(type) {
		case string:
			return result, len(result), err
		case []byte:
			return result, cap(result), err
		}
		return result, len(text) + keyWeight*bytes.Count(text, []byte(":")), err
	})
	result, _ := found.(T) // fails only for a nil result
	return result, err
}

// Trim is [Recent.Trim].
func (c *Cache) Trim() {
	c.texts.Trim()
	c.decoded.Trim()
}

// A Recent keeps the results for the keys that were used last, be they failures.
// The zero value is ready, and safe for concurrent use. Results are shared and must not be changed.
type Recent[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]*list.Element
	order   list.List // of entries, the one used last first
	weight  int
	full    bool // it has been over its budget
}

type entry[K comparable, V any] struct {
	key    K
	weight int // as counted in the total
	outcome[V]
}

// Get returns the key's result, from compute if it is not kept. That also estimates the result's bytes, and the budget bounds their sum.
func (r *Recent[K, V]) Get(key K, budget int, compute func() (result V, weight int, err error)) (V, error) {
	e := r.use(key)
	return e.get(func() (V, error) {
		result, weight, err := compute()
		r.weigh(e, entryWeight+weight, budget)
		return result, err
	})
}

// An outcome takes less memory than [sync.OnceValues], and there are several for each file.
type outcome[V any] struct {
	once   sync.Once
	result V
	err    error
}

func (o *outcome[V]) get(compute func() (V, error)) (V, error) {
	o.once.Do(func() {
		o.err = errPanicked // for those who come after a panic
		o.result, o.err = compute()
	})
	return o.result, o.err
}

var errPanicked = errors.New("the parser failed on this text; check it with helm or kustomize itself")

func (r *Recent[K, V]) use(key K) *entry[K, V] {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.entries == nil {
		r.entries = map[K]*list.Element{}
	}
	element := r.entries[key]
	if element == nil {
		element = r.order.PushFront(&entry[K, V]{key: key})
		r.entries[key] = element
	}
	r.order.MoveToFront(element)
	return element.Value.(*entry[K, V])
}

// weigh counts a new result, and drops the idlest until the rest fit.
func (r *Recent[K, V]) weigh(e *entry[K, V], weight, budget int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if element := r.entries[e.key]; element == nil || element.Value != e {
		return // dropped while it was computed
	}
	e.weight = weight
	r.weight += weight
	r.full = r.full || r.weight > budget
	for r.weight > budget && r.order.Len() > alwaysKept {
		idle := r.order.Remove(r.order.Back()).(*entry[K, V])
		delete(r.entries, idle.key)
		r.weight -= idle.weight
	}
}

// Trim is for the end of a pass over all keys. If they did not fit, the next pass would
// drive out each result before it came to need it, so none is kept until then.
func (r *Recent[K, V]) Trim() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.full {
		r.entries, r.weight, r.full = nil, 0, false
		r.order = list.List{}
	}
}

// A Map computes the result for each key once, and keeps it, be it a failure.
// The zero value is ready, and safe for concurrent use. Results are shared and must not be changed.
type Map[K comparable, V any] struct {
	mu      sync.Mutex
	results map[K]*outcome[V]
}

// Get returns the key's result, from compute if it has none yet.
func (m *Map[K, V]) Get(key K, compute func() (V, error)) (V, error) {
	return m.outcomeOf(key).get(compute)
}

func (m *Map[K, V]) outcomeOf(key K) *outcome[V] {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.results == nil {
		m.results = map[K]*outcome[V]{}
	}
	if m.results[key] == nil {
		m.results[key] = &outcome[V]{}
	}
	return m.results[key]
}
