package object

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/snug-k8s/snug/render/internal/memo"
)

// A Step goes into a map by Key or, if InList, into a list by Index.
type Step struct {
	Key    string
	InList bool
	Index  int
	// Name, if set, is the name that the list's item must have. Patches
	// reorder containers, so an index alone can point at the wrong one.
	Name string
}

// A Path leads from the root of an object, or of a chart's values, to a value.
type Path []Step

// Keys returns a path that goes only through maps.
func Keys(keys ...string) Path { return Path(nil).Key(keys...) }

// Key returns a copy of the path that goes on through maps.
func (p Path) Key(keys ...string) Path {
	p = append(make(Path, 0, len(p)+len(keys)), p...)
	for _, key := range keys {
		p = append(p, Step{Key: key})
	}
	return p
}

// Item returns a copy of the path that goes on into a list. The name may be empty.
func (p Path) Item(index int, name string) Path {
	return append(slices.Clip(p), Step{InList: true, Index: index, Name: name})
}

var sharedPaths memo.Slices[Step]

// Shared returns a copy to keep, which shares its memory with equal paths and must not be changed.
func (p Path) Shared() Path { return sharedPaths.Share(p) }

// HasPrefix reports whether the path starts with prefix, ignoring names.
func (p Path) HasPrefix(prefix Path) bool {
	return len(p) >= len(prefix) && slices.EqualFunc(p[:len(prefix)], prefix, func(a, b Step) bool {
		return a.Key == b.Key && a.InList == b.InList && a.Index == b.Index
	})
}

// FirstList returns the position of the first step into a list, or -1.
func (p Path) FirstList() int { return slices.IndexFunc(p, func(s Step) bool { return s.InList }) }

// String returns the path as people write it: spec.containers[0].image.
func (p Path) String() string {
	var b strings.Builder
	for i, step := range p {
		switch {
		case step.InList:
			fmt.Fprintf(&b, "[%d]", step.Index)
		case i > 0:
			b.WriteString("." + step.Key)
		default:
			b.WriteString(step.Key)
		}
	}
	return b.String()
}

var pointerEscaper = strings.NewReplacer("~", "~0", "/", "~1")

// Pointer returns the path as a JSON Pointer, which unlike String is unambiguous.
func (p Path) Pointer() string {
	var b strings.Builder
	for _, step := range p {
		if step.InList {
			b.WriteString("/" + strconv.Itoa(step.Index))
		} else {
			b.WriteString("/" + pointerEscaper.Replace(step.Key))
		}
	}
	return b.String()
}

// Get returns the value at the path, or nil.
func (p Path) Get(value any) any {
	for _, step := range p {
		if !step.InList {
			m, _ := value.(map[string]any)
			value = m[step.Key]
			continue
		}
		list, _ := value.([]any)
		if step.Index >= len(list) {
			return nil
		}
		value = list[step.Index]
		if step.Name != "" && NameOf(value) != step.Name {
			return nil
		}
	}
	return value
}

// Map returns the map at the path, or nil.
func (p Path) Map(value any) map[string]any {
	m, _ := p.Get(value).(map[string]any)
	return m
}

// List returns the list at the path, or nil.
func (p Path) List(value any) []any {
	list, _ := p.Get(value).([]any)
	return list
}

// Text returns the scalar at the path as text, or "".
func (p Path) Text(value any) string { return Text(p.Get(value)) }

// Set returns root with value at the path, making maps and list items on the
// way. It copies what it passes through, so root is not changed.
func (p Path) Set(root, value any) any {
	if len(p) == 0 {
		return value
	}
	step := p[0]
	if step.InList {
		list, _ := root.([]any)
		list = append(slices.Clone(list), make([]any, max(0, step.Index+1-len(list)))...)
		list[step.Index] = p[1:].Set(list[step.Index], value)
		return list
	}
	old, _ := root.(map[string]any)
	m := make(map[string]any, len(old)+1)
	maps.Copy(m, old)
	m[step.Key] = p[1:].Set(m[step.Key], value)
	return m
}

// Walk visits value and all below it, in a fixed order, until visit returns false for a branch.
func Walk(path Path, value any, visit func(Path, any) bool) {
	if !visit(path, value) {
		return
	}
	switch v := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			Walk(path.Key(key), v[key], visit)
		}
	case []any:
		for i, item := range v {
			Walk(path.Item(i, NameOf(item)), item, visit)
		}
	}
}

// An Entry is a value and its path.
type Entry struct {
	Path  Path
	Value any
}
