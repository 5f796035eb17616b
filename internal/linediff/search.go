package linediff

import (
	"slices"
	"time"
)

// leastRounds is how long Git searches in texts of up to 32,000 lines, before it settles for a diff that may not be the shortest.
const leastRounds = 256

// A line is what the search sees of one.
type line struct {
	text    int // equal lines have the same number
	changed *bool
}

// A search is Myers' "An O(ND) Difference Algorithm", in its form for linear space.
// Libraries have that too, but of several equally short diffs they choose another than Git.
type search struct {
	rounds   int
	deadline time.Time // may be zero
}

// match marks the lines that stay.
func (s search) match(a, b []line) {
	a, b = matchEnds(a, b)
	if len(a) == 0 || len(b) == 0 || !s.deadline.IsZero() && time.Now().After(s.deadline) {
		return
	}
	x, y := s.middle(a, b)
	s.match(a[:x], b[:y])
	s.match(a[x:], b[y:])
}

// matchEnds marks the equal lines at the start, then those at the end, and returns the rest.
func matchEnds(a, b []line) (_, _ []line) {
	for len(a) > 0 && len(b) > 0 && a[0].text == b[0].text {
		*a[0].changed, *b[0].changed = false, false
		a, b = a[1:], b[1:]
	}
	for x, y := len(a)-1, len(b)-1; x >= 0 && y >= 0 && a[x].text == b[y].text; x, y = x-1, y-1 {
		*a[x].changed, *b[y].changed = false, false
		a, b = a[:x], b[:y]
	}
	return a, b
}

// middle returns how many lines of each text come before the middle of the diff.
// That is where the paths from both ends meet or, if they do not in time, where one has got furthest.
func (s search) middle(a, b []line) (x, y int) {
	rounds := min(s.rounds, len(a)+len(b))
	ahead, back := newFront(a, b, rounds, 1), newFront(a, b, rounds, -1)
	for round := 1; round <= rounds; round++ {
		if ahead.advance(round, back) {
			return ahead.best()
		}
		if back.advance(round, ahead) {
			return back.best()
		}
	}
	if ahead.x+ahead.y > back.x+back.y {
		return ahead.best()
	}
	return back.best()
}

// A front is the paths from one end of the texts. It counts lines from that end: x of a, and y of b.
type front struct {
	a, b      []line
	direction int   // 1 from the start, -1 from the end
	reach     []int // the highest x on each diagonal x-y, or -1; diagonal 0 is in the middle
	x, y      int   // the best point of the last round
}

func newFront(a, b []line, rounds, direction int) *front {
	f := &front{a: a, b: b, direction: direction, reach: slices.Repeat([]int{-1}, 2*rounds+1)}
	f.reach[rounds] = 0
	return f
}

// advance makes each path one edit longer, and reports whether one has met the other front.
// Of equally good points, it keeps the one with the most lines removed before it.
func (f *front) advance(round int, other *front) (met bool) {
	n, m := len(f.a), len(f.b)
	f.x, f.y = 0, 0
	for i := round; i >= -round; i -= 2 {
		diagonal := i * f.direction
		if diagonal > n || diagonal < -m {
			continue
		}
		x := min(max(f.on(diagonal-1)+1, f.on(diagonal+1)), n, m+diagonal)
		for x < n && x-diagonal < m && f.text(f.a, x) == f.text(f.b, x-diagonal) {
			x++
		}
		f.reach[len(f.reach)/2+diagonal] = x
		met = x+other.on(n-m-diagonal) >= n
		if y := x - diagonal; met || x+y > f.x+f.y {
			f.x, f.y = x, y
		}
		if met {
			break
		}
	}
	return met
}

func (f *front) on(diagonal int) int {
	if i := len(f.reach)/2 + diagonal; i >= 0 && i < len(f.reach) {
		return f.reach[i]
	}
	return -1
}

func (f *front) text(lines []line, i int) int {
	if f.direction < 0 {
		i = len(lines) - 1 - i
	}
	return lines[i].text
}

// best counts from the start.
func (f *front) best() (x, y int) {
	if f.direction < 0 {
		return len(f.a) - f.x, len(f.b) - f.y
	}
	return f.x, f.y
}
