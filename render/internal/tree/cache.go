package tree

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/snug-k8s/snug/render/internal/cluster"
	"github.com/snug-k8s/snug/render/internal/repofs"
	"github.com/snug-k8s/snug/render/internal/spec"
)

// A cache remembers every render of the untouched repository, and each app's
// latest trial. Each round of trials changes a few apps, and the others render as before.
type cache struct {
	mu       sync.Mutex
	baseline map[specHash][]*Result // one for each set of answers about the cluster
	latest   map[string]entry       // by ID
	before   map[string]*Result     // by ID, the baseline that the app had last
}

type specHash [sha256.Size]byte

// fingerprint is the same for two apps that render the same from the same files.
func fingerprint(app spec.App) specHash {
	parts := []any{app.Namespace, app.Sources, app.WithNulls, fmt.Sprint(app.Problem)}
	for _, src := range app.Sources {
		parts = append(parts, fmt.Sprintf("%T", src.Options)) // the options of two kinds may encode alike
	}
	data, _ := json.Marshal(parts) // plain data always encodes
	return sha256.Sum256(data)
}

type entry struct {
	spec     specHash
	replaced map[string][]byte // the overlay's files that the render read
	result   *Result
}

// withListings returns the overlay, and for each directory that it adds to, the new names as that directory's content.
// A new file thus changes the apps that list its directory.
func withListings(files *repofs.FS, overlay map[string][]byte) map[string][]byte {
	changes := maps.Clone(overlay)
	for _, file := range slices.Sorted(maps.Keys(overlay)) {
		if dir, rest, ok := files.Missing(file); ok {
			changes[dir] = fmt.Appendln(changes[dir], rest)
		}
	}
	return changes
}

// holdsFor reports whether the overlay leaves each file that the render read as it was then.
func (e entry) holdsFor(overlay map[string][]byte) bool {
	if e.result == nil {
		return false
	}
	for _, file := range slices.Concat(e.result.Reads, e.result.listed) {
		then, wasReplaced := e.replaced[file]
		now, isReplaced := overlay[file]
		if wasReplaced != isReplaced || !bytes.Equal(then, now) {
			return false
		}
	}
	return true
}

// untouched returns the render of the untouched repository that holds in a cluster, or nil. The caller has the lock.
func (c *cache) untouched(key specHash, view cluster.View) *Result {
	for _, result := range c.baseline[key] {
		if result.inquiry.HoldsFor(view) {
			return result
		}
	}
	return nil
}

func (c *cache) get(id string, key specHash, overlay map[string][]byte, view cluster.View) *Result {
	c.mu.Lock()
	entries := []entry{{spec: key, result: c.untouched(key, view)}, c.latest[id]}
	if len(overlay) == 0 && entries[0].result != nil {
		c.before[id] = entries[0].result
	}
	c.mu.Unlock()
	for _, e := range entries {
		if e.spec == key && e.holdsFor(overlay) && e.result.inquiry.HoldsFor(view) {
			return e.result
		}
	}
	return nil
}

// put stores a result and returns the one to use, which is an earlier one if an equal app was stored first.
func (c *cache) put(id string, key specHash, overlay map[string][]byte, view cluster.View, result *Result) *Result {
	e := entry{spec: key, result: result, replaced: map[string][]byte{}}
	for _, file := range slices.Concat(result.Reads, result.listed) {
		if data, ok := overlay[file]; ok {
			e.replaced[file] = data
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.baseline == nil {
		c.baseline, c.latest, c.before = map[specHash][]*Result{}, map[string]entry{}, map[string]*Result{}
	}
	if len(overlay) > 0 {
		c.latest[id] = e
		return result
	}
	if earlier := c.untouched(key, view); earlier != nil {
		result = earlier
	} else {
		c.baseline[key] = append(c.baseline[key], result)
	}
	c.before[id] = result
	return result
}

// lastUntouched returns an app's last render of the untouched repository, or nil.
func (c *cache) lastUntouched(id string) *Result {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.before[id]
}
