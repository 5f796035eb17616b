package yamldiff

import (
	"strings"
	"testing"
)

func TestOverlaps(t *testing.T) {
	const file = "a: &a {cpu: 1, memory: 2}\nb: {<<: *a, x: {y: 3}}\nd: {e: *a}\n---\nc: [{cpu: 4}, {cpu: 5}]\n"
	edit := func(change string) Diff {
		old, replacement, _ := strings.Cut(change, " => ")
		return Of([]byte(file), []byte(strings.Replace(file, old, replacement, 1)))
	}
	for _, tc := range []struct {
		one, other string
		want       bool
	}{
		{"cpu: 1 => cpu: 9", "memory: 2 => memory: 9", false},
		{"cpu: 1 => cpu: 9", "cpu: 1 => cpu: '1'", true},
		{"cpu: 4 => cpu: 4, memory: 9", "cpu: 5 => cpu: 5, memory: 9", false},
		{"cpu: 1 => cpu: 9", "cpu: 4 => cpu: 9", false},
		{"<<: *a => cpu: 1, memory: 2", "y: 3} => y: 3}, cpu: 9", true},
		{"<<: *a => cpu: 1", "y: 3 => y: 9", true},
		{"e: *a => e: {cpu: 1, memory: 2}", "cpu: 1 => cpu: 9", true},
		{"e: *a => e: *a, f: 9", "cpu: 1 => cpu: 9", false},
		{"y: 3} => y: 3}, cpu: 9", "memory: 2 => memory: 9", true},
		{"y: 3} => y: 3}, cpu: 9", "e: *a => e: {cpu: 9, memory: 2}", false},
		{"5}] => 5}, {}]", "cpu: 4 => cpu: 9", true},
		{"cpu: 1 => cpu: }}", "cpu: 5 => cpu: 9", true},
		{"cpu: 1 => cpu:   1", "cpu: 1 => cpu: 9", false},
	} {
		if one, other := edit(tc.one), edit(tc.other); one.Overlaps(other) != tc.want || other.Overlaps(one) != tc.want {
			t.Errorf("%q changes %v and %q changes %v, want an overlap of %t", tc.one, one, tc.other, other, tc.want)
		}
	}
}
