package tree

import (
	"bytes"
	"reflect"
	"slices"
	"sync"

	"github.com/snug-k8s/snug/render/internal/spec"
)

// recentRenders is how many experiments are kept for each app. A search changes
// a few apps in each round, and the others repeat their last one.
const recentRenders = 1

// A cache remembers each app's render from the untouched repository, and its latest experiments.
type cache struct {
	mu       sync.Mutex
	baseline map[string][]entry
	recent   map[string][]entry
}

type entry struct {
	app      spec.App
	replaced map[string][]byte // the overlay's files that the render read
	result   *Result
}

func (e entry) matches(app spec.App, overlay map[string][]byte) bool {
	if e.app.Namespace != app.Namespace || !reflect.DeepEqual(e.app.Sources, app.Sources) {
		return false
	}
	for _, file := range e.result.Reads {
		then, wasReplaced := e.replaced[file]
		now, isReplaced := overlay[file]
		if wasReplaced != isReplaced || !bytes.Equal(then, now) {
			return false
		}
	}
	return true
}

func (c *cache) get(app spec.App, overlay map[string][]byte) *Result {
	c.mu.Lock()
	entries := slices.Concat(c.baseline[app.Name], c.recent[app.Name])
	c.mu.Unlock()
	for _, e := range entries {
		if e.matches(app, overlay) {
			return e.result
		}
	}
	return nil
}

func (c *cache) put(app spec.App, overlay map[string][]byte, result *Result) {
	e := entry{app: app, result: result, replaced: map[string][]byte{}}
	for _, file := range result.Reads {
		if data, ok := overlay[file]; ok {
			e.replaced[file] = data
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.baseline == nil {
		c.baseline, c.recent = map[string][]entry{}, map[string][]entry{}
	}
	if len(overlay) == 0 {
		c.baseline[app.Name] = append(c.baseline[app.Name], e)
		return
	}
	recent := append(c.recent[app.Name], e)
	c.recent[app.Name] = slices.Clone(recent[max(0, len(recent)-recentRenders):])
}
