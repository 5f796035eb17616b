package object

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// A Difference is one value that two renders of an app disagree on.
type Difference struct {
	Object   Key  // as named in the first render, if it is there
	Path     Path // empty if the whole object came or went
	Old, New any
}

// Place identifies where the difference is, whatever the values.
func (d Difference) Place() string {
	return fmt.Sprintf("%q%s", []string{d.Object.Group, d.Object.Kind, d.Object.Namespace, d.Object.Name}, d.Path.Pointer())
}

// String names the place but not the values, which may be secret.
func (d Difference) String() string {
	switch {
	case len(d.Path) > 0:
		return d.Path.String() + " of " + d.Object.String()
	case d.Old == nil:
		return "a new " + d.Object.String()
	default:
		return "the removal of " + d.Object.String()
	}
}

// Diff compares two renders. Objects pair up by key and, failing that, by kind
// and order, so that a generated name shows as a difference in that name.
// Absent, null and {} are the same, as they are to the API server.
func Diff(before, after []*unstructured.Unstructured) []Difference {
	var diffs []Difference
	root := make(Path, 0, usualDepth)
	taken := make([]bool, len(after))
	byKey := map[Key][]int{}
	for i, o := range after {
		byKey[KeyOf(o)] = append(byKey[KeyOf(o)], i)
	}
	var unpaired []*unstructured.Unstructured
	for _, o := range before {
		key := KeyOf(o)
		if len(byKey[key]) == 0 {
			unpaired = append(unpaired, o)
			continue
		}
		i := byKey[key][0]
		byKey[key], taken[i] = byKey[key][1:], true
		diffs = diffValues(diffs, key, root, o.Object, after[i].Object)
	}
	for _, o := range unpaired {
		var other any
		for i, candidate := range after {
			if !taken[i] && candidate.GetKind() == o.GetKind() {
				taken[i], other = true, candidate.Object
				break
			}
		}
		if other == nil {
			diffs = append(diffs, Difference{Object: KeyOf(o), Old: o.Object})
			continue
		}
		diffs = diffValues(diffs, KeyOf(o), root, o.Object, other)
	}
	for i, o := range after {
		if !taken[i] {
			diffs = append(diffs, Difference{Object: KeyOf(o), New: o.Object})
		}
	}
	return diffs
}

// diffValues uses the spare capacity of path.
func diffValues(diffs []Difference, key Key, path Path, before, after any) []Difference {
	if Equal(before, after) {
		return diffs
	}
	oldMap, wasMap := before.(map[string]any)
	newMap, isMap := after.(map[string]any)
	if (wasMap || before == nil) && (isMap || after == nil) {
		names := slices.AppendSeq(slices.Collect(maps.Keys(oldMap)), maps.Keys(newMap))
		slices.Sort(names)
		for _, name := range slices.Compact(names) {
			diffs = diffValues(diffs, key, append(path, Step{Key: name}), oldMap[name], newMap[name])
		}
		return diffs
	}
	oldList, wasList := before.([]any)
	newList, isList := after.([]any)
	if wasList && isList && len(oldList) == len(newList) {
		for i := range oldList {
			diffs = diffValues(diffs, key, append(path, Step{InList: true, Index: i}), oldList[i], newList[i])
		}
		return diffs
	}
	return append(diffs, Difference{key, path.Shared(), before, after})
}
