package linediff

import "cmp"

// A run is adjacent changed lines, after so many unchanged ones.
// Where the lines around it repeat its own, it could stand in several places.
type run struct {
	side
	start, end, after int
}

// A placement returns where a run that is as low as it can be should end, at highest or below.
type placement func(r *run, highest int) (end int)

// place joins the runs that can be joined. It moves each beside a change of the other side, or else to the chosen place.
func (s side) place(other side, choose placement) {
	changesAfter, unchanged := map[int]bool{}, 0
	for _, changed := range other.changed {
		if changed {
			changesAfter[unchanged] = true
		} else {
			unchanged++
		}
	}
	for r := (run{side: s}); r.start < len(s.lines); r.start, r.after = r.end+1, r.after+1 {
		if r.end = s.endOfRun(r.start); r.end > r.start {
			r.settle(changesAfter, choose)
		}
	}
}

func (r *run) settle(changesAfter map[int]bool, choose placement) {
	highest, beside := 0, 0
	for length := 0; length != r.end-r.start; { // again if it has joined another
		length, beside = r.end-r.start, 0
		for r.canRise() {
			r.rise()
		}
		for highest = r.end; ; r.sink() {
			if changesAfter[r.after] {
				beside = r.end
			}
			if !r.canSink() {
				break
			}
		}
	}
	for end := cmp.Or(beside, choose(r, highest)); r.end > end; {
		r.rise()
	}
}

func (r *run) canRise() bool { return r.start > 0 && r.lines[r.start-1] == r.lines[r.end-1] }

func (r *run) canSink() bool { return r.end < len(r.lines) && r.lines[r.start] == r.lines[r.end] }

func (r *run) rise() {
	r.start, r.end, r.after = r.start-1, r.end-1, r.after-1
	r.changed[r.start], r.changed[r.end] = true, false
	for r.start > 0 && r.changed[r.start-1] {
		r.start--
	}
}

func (r *run) sink() {
	r.changed[r.start], r.changed[r.end] = false, true
	r.start, r.end, r.after = r.start+1, r.endOfRun(r.end), r.after+1
}
