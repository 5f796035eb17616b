package linediff

import "strings"

// A run is adjacent changed lines, after so many unchanged ones.
// Where the lines around it repeat its own, it could stand in several places.
type run struct {
	side
	start, end, after int
}

// place joins the runs that can be joined. It moves each beside a change of the other side, or else to where it is a whole block.
func (s side) place(other side) {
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
			r.settle(changesAfter)
		}
	}
}

func (r *run) settle(changesAfter map[int]bool) {
	best := 0
	for length := 0; length != r.end-r.start; { // again if it has joined another
		length = r.end - r.start
		for r.canRise() {
			r.rise()
		}
		best = r.end
		for aligned, least := changesAfter[r.after], r.depth(); r.canSink(); {
			r.sink()
			if changesAfter[r.after] || !aligned && r.depth() <= least {
				best, aligned, least = r.end, changesAfter[r.after], r.depth()
			}
		}
	}
	for r.end > best {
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

// depth is how far the run's first line and the line after it are indented. A whole block of YAML has the least.
func (r *run) depth() int { return r.indent(r.start) + r.indent(r.end) }

// indent is that of the first line from i on that is not blank.
func (s side) indent(i int) int {
	const mostBlank = 20 // Git looks no further either
	for _, line := range s.lines[i:min(i+mostBlank, len(s.lines))] {
		if strings.TrimSpace(line) != "" {
			return len(line) - len(strings.TrimLeft(line, " \t"))
		}
	}
	return 0
}
