package object

import (
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// A Delta turns one object into another, exactly. A render with an edit is kept as the few values in which it differs.
type Delta []Entry

// NewDelta returns what [Delta.Apply] needs to make after of before.
func NewDelta(before, after *unstructured.Unstructured) Delta {
	return appendDelta(nil, make(Path, 0, usualDepth), before.Object, after.Object)
}

// usualDepth is that of a CronJob's CPU request, and then some.
const usualDepth = 16

// appendDelta uses the spare capacity of path.
func appendDelta(d Delta, path Path, before, after any) Delta {
	switch now := after.(type) {
	case map[string]any:
		if old, ok := before.(map[string]any); ok && now != nil && old != nil && hasKeysOf(now, old) {
			for key, value := range now {
				if was, ok := old[key]; ok {
					d = appendDelta(d, append(path, Step{Key: key}), was, value)
				} else {
					d = append(d, Entry{append(path, Step{Key: key}).Shared(), value})
				}
			}
			return d
		}
	case []any:
		if old, ok := before.([]any); ok && len(old) == len(now) && len(now) > 0 {
			for i := range now {
				d = appendDelta(d, append(path, Step{InList: true, Index: i}), old[i], now[i])
			}
			return d
		}
	}
	if Equal(before, after) {
		return d
	}
	return append(d, Entry{path.Shared(), after})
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

// applyDelta copies each map and list on the way once. The entries share their first steps, up to depth,
// and those that share the next stand together.
func applyDelta(value any, d Delta, depth int) any {
	if len(d[0].Path) == depth {
		return d[0].Value
	}
	m, _ := value.(map[string]any)
	list, isList := value.([]any)
	m, list = maps.Clone(m), slices.Clone(list)
	for len(d) > 0 {
		step, n := d[0].Path[depth], 1
		for n < len(d) && d[n].Path[depth] == step {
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
