package yamldiff

import (
	"strings"
	"testing"
)

func TestOverlap(t *testing.T) {
	const file = "a: &a {cpu: 1, memory: 2}\nb: {<<: *a, x: {y: 3}}\n---\nc: [{cpu: 4}, {cpu: 5}]\n"
	edit := func(change string) Nodes {
		old, replacement, _ := strings.Cut(change, " => ")
		return Changed([]byte(file), []byte(strings.Replace(file, old, replacement, 1)))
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
		{"5}] => 5}, {}]", "cpu: 4 => cpu: 9", true},
		{"cpu: 1 => cpu: }}", "cpu: 5 => cpu: 9", true},
		{"cpu: 1 => cpu:   1", "cpu: 1 => cpu: 9", false},
	} {
		if one, other := edit(tc.one), edit(tc.other); one.Overlap(other) != tc.want || other.Overlap(one) != tc.want {
			t.Errorf("%q changes %v and %q changes %v, want an overlap of %t", tc.one, one, tc.other, other, tc.want)
		}
	}
}
