package review

import (
	"fmt"
	"testing"
	"testing/fstest"
)

func TestRelocate(t *testing.T) {
	merge := fstest.MapFS{"a": {Data: []byte("base\none\ntwo\nbase's\nthree\n")}, "moved": {Data: []byte("one\n")}}
	branch := fstest.MapFS{"a": {Data: []byte("one\r\ngone\r\ntoo\r\ntwo\r\nold\r\nthree")}}
	r := &Result{added: map[string][]int{"a": {2, 4, 5}, "moved": {1}}, Changes: []Change{{}}}
	r.Findings = []Finding{{File: "moved", Line: 1, Suggestion: &Suggestion{Line: 1}}, {}}
	for line := 1; line <= 5; line++ {
		r.Changes[0].Findings = append(r.Changes[0].Findings, Finding{File: "a", Line: line, Suggestion: &Suggestion{Line: line}})
	}
	r.Relocate(merge, branch, "commit")
	var lines []int
	for _, m := range r.Remarks() {
		if lines = append(lines, m.Line); (m.Suggestion == nil) != (m.Line == 0) || m.Line > 0 && m.Suggestion.Line != m.Line {
			t.Errorf("line %d has the suggestion %v", m.Line, m.Suggestion)
		}
	}
	if got, want := fmt.Sprint(lines, r.added), "[0 0 0 1 4 0 6] map[a:[1 6] moved:[]]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
