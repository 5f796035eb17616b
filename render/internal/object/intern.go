package object

import (
	"hash/maphash"
	"sync"
)

// An Interner makes equal parts of objects share memory. Apps repeat each other's keys, labels, probes and variables.
// The zero value is ready, and safe for concurrent use.
type Interner struct {
	mu    sync.Mutex
	parts map[uint64]any
}

// maxParts keeps the table near 4 MiB. When it is full it starts anew, which costs one more copy of each common part.
const maxParts = 100_000

var seed = maphash.MakeSeed()

// Share replaces the parts of an object with equal ones seen before. Nobody may change the object afterwards.
func (in *Interner) Share(object map[string]any) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.parts == nil || len(in.parts) > maxParts {
		in.parts = map[uint64]any{}
	}
	in.shareEntries(object)
}

// Forget frees the table. What has been shared stays so.
func (in *Interner) Forget() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.parts = nil
}

func (in *Interner) shareEntries(m map[string]any) (hash uint64) {
	for key, child := range m {
		sharedKey, keyHash := in.share(key)
		shared, childHash := in.share(child)
		m[sharedKey.(string)] = shared                                  // this replaces the key too
		hash += maphash.Comparable(seed, [2]uint64{keyHash, childHash}) // a sum has no order
	}
	return hash
}

func (in *Interner) share(value any) (shared any, hash uint64) {
	switch v := value.(type) {
	case map[string]any:
		hash = in.shareEntries(v)
	case []any:
		hash = 1
		for i, child := range v {
			var h uint64
			v[i], h = in.share(child)
			hash = maphash.Comparable(seed, [2]uint64{hash, h})
		}
	default:
		hash = maphash.String(seed, Text(value))
	}
	known, ok := in.parts[hash]
	if ok && Equal(known, value) {
		return known, hash
	}
	if !ok {
		in.parts[hash] = value
	}
	return value, hash
}
