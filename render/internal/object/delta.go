package object

import (
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// A Delta turns one object into another, exactly. A render with an edit is kept as the few values in which it differs.
type Delta []change

// A change is a new value. Its path is the first steps of the change before it, and then the rest.
// Whole paths would take four times the memory where they lead through a name, as in an Application's values.
type change struct {
	sharedSteps int
	rest        Path
	value       any
}

// NewDelta returns what [Delta.Apply] needs to make after of before.
func NewDelta(before, after *unstructured.Unstructured) Delta {
	var b deltaBuilder
	b.compare(make(Path, 0, usualDepth), before.Object, after.Object)
	return b.delta
}

// usualDepth is that of a CronJob's CPU request, and then some.
const usualDepth = 16

type deltaBuilder struct {
	delta Delta
	last  Path // of the last change
}

func (b *deltaBuilder) add(path Path, value any) {
	shared := 0
	for shared < min(len(path), len(b.last)) && path[shared] == b.last[shared] {
		shared++
	}
	b.delta, b.last = append(b.delta, change{shared, path[shared:].Shared(), value}), append(b.last[:0], path...)
}

// compare uses the spare capacity of path.
func (b *deltaBuilder) compare(path Path, before, after any) {
	switch now := after.(type) {
	case map[string]any:
		if old, ok := before.(map[string]any); ok && now != nil && old != nil && hasKeysOf(now, old) {
			for key, value := range now {
				if was, ok := old[key]; ok {
					b.compare(append(path, Step{Key: key}), was, value)
				} else {
					b.add(append(path, Step{Key: key}), value)
				}
			}
			return
		}
	case []any:
		if old, ok := before.([]any); ok && len(old) == len(now) && len(now) > 0 {
			for i := range now {
				b.compare(append(path, Step{InList: true, Index: i}), old[i], now[i])
			}
			return
		}
	}
	if !Equal(before, after) {
		b.add(path, after)
	}
}

func hasKeysOf(m, other map[string]any) bool {
	for key := range other {
		if _, ok := m[key]; !ok {
			return false
		}
	}
	return true
}

// Apply returns the other object. It shares with before all that is the same.
func (d Delta) Apply(before *unstructured.Unstructured) *unstructured.Unstructured {
	if len(d) == 0 {
		return before
	}
	content, _ := applyDelta(before.Object, d, 0).(map[string]any) // an object is a map
	return &unstructured.Unstructured{Object: content}
}

// applyDelta copies each map and list on the way once. The changes share their first steps, up to depth,
// and those that share the next stand together.
func applyDelta(value any, d Delta, depth int) any {
	if d[0].sharedSteps+len(d[0].rest) == depth {
		return d[0].value
	}
	m, _ := value.(map[string]any)
	list, isList := value.([]any)
	m, list = maps.Clone(m), slices.Clone(list)
	for len(d) > 0 {
		step, n := d[0].rest[depth-d[0].sharedSteps], 1
		for n < len(d) && d[n].sharedSteps > depth {
			n++
		}
		if isList {
			list[step.Index] = applyDelta(list[step.Index], d[:n], depth+1)
		} else {
			m[step.Key] = applyDelta(m[step.Key], d[:n], depth+1)
		}
		d = d[n:]
	}
	if isList {
		return list
	}
	return m
}

// Equal is [reflect.DeepEqual] for decoded values, at a fraction of its cost.
func Equal(a, b any) bool {
	switch a := a.(type) {
	case nil, string, bool, int64, float64:
		return a == b
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && (reflect.ValueOf(a).Pointer() == reflect.ValueOf(b).Pointer() || (a == nil) == (b == nil) && maps.EqualFunc(a, b, Equal))
	case []any:
		b, ok := b.([]any)
		return ok && (a == nil) == (b == nil) && slices.EqualFunc(a, b, Equal)
	}
	return reflect.DeepEqual(a, b)
}
