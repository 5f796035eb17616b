package tree

import (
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

// A cache remembers the renders of the untouched repository, and each app's
// latest trials. Each round of trials changes a few apps, and the others render as before.
type cache struct {
	mu       sync.Mutex
	baseline map[specHash][]*Result // one for each set of answers about the cluster
	trials   map[string][]trial     // by ID, the one used last first
	before   map[string]*Result     // by ID, the baseline that the app had last
}

// keptTrials covers the rounds of probes and proofs that one edit takes in a chart with many options, which the next edit repeats.
const keptTrials = 24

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

type trial struct {
	spec     specHash
	replaced digest // of the changes to what the render read
	result   *Result
}

type digest [sha256.Size]byte

// changes have a digest for each file of an overlay, and for each directory that it adds to.
// A new file thus changes the apps that list its directory.
type changes map[string]digest

func changesOf(files *repofs.FS, overlay map[string][]byte) changes {
	all := make(changes, len(overlay))
	for _, file := range slices.Sorted(maps.Keys(overlay)) {
		all[file] = sha256.Sum256(overlay[file])
		if overlay[file] == nil {
			all[file] = digest{} // deleted, which is not the same as empty
		}
		if dir, rest, ok := files.Missing(file); ok {
			earlier := all[dir]
			all[dir] = sha256.Sum256(append(earlier[:], rest...))
		}
	}
	return all
}

// seenBy returns a digest of the changes to what a render read. It is zero if there are none.
func (c changes) seenBy(result *Result) digest {
	var seen []byte
	for _, names := range [][]string{result.Reads, result.Listed} {
		for _, name := range names {
			if sum, ok := c[name]; ok {
				seen = append(append(append(seen, name...), 0), sum[:]...)
			}
		}
	}
	if seen == nil {
		return digest{}
	}
	return sha256.Sum256(seen)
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

func (c *cache) get(id string, key specHash, changed changes, view cluster.View) *Result {
	c.mu.Lock()
	defer c.mu.Unlock()
	if result := c.untouched(key, view); result != nil && changed.seenBy(result) == (digest{}) {
		if len(changed) == 0 {
			c.before[id] = result
		}
		return result
	}
	for i, t := range c.trials[id] {
		if t.spec == key && t.replaced == changed.seenBy(t.result) && t.result.inquiry.HoldsFor(view) {
			c.trials[id] = slices.Insert(slices.Delete(c.trials[id], i, i+1), 0, t)
			return t.result
		}
	}
	return nil
}

func (c *cache) putTrial(id string, key specHash, changed changes, result *Result) {
	t := trial{key, changed.seenBy(result), result}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.trials[id] = slices.Insert(c.trials[id][:min(len(c.trials[id]), keptTrials-1)], 0, t)
}

// putUntouched stores a result and returns the one to use, which is an earlier one if an equal app was stored first.
func (c *cache) putUntouched(id string, key specHash, view cluster.View, result *Result) *Result {
	c.mu.Lock()
	defer c.mu.Unlock()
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

func (c *cache) trim(ids map[string]bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.trials)
	maps.DeleteFunc(c.before, func(id string, _ *Result) bool { return !ids[id] })
	used := map[*Result]bool{}
	for _, result := range c.before {
		used[result] = true
	}
	for key, results := range c.baseline {
		c.baseline[key] = slices.DeleteFunc(results, func(result *Result) bool { return !used[result] })
	}
}
