// Package linediff finds the lines in which two texts differ, and places and merges them as Git does.
package linediff

import (
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"github.com/snug-k8s/snug/internal/convert"
)

// A Hunk replaces lines, from index Old in the first text, with others from index New in the second. Lines keep their ends.
type Hunk struct {
	Old, New       int
	Removed, Added []string
}

// Hunks returns the lines to remove and add. Past a timeout other than 0, they are coarse.
//
// They can differ from Git's in texts of over 32,000 lines with hundreds of edits, where Git takes a further shortcut.
func Hunks(before, after string, timeout time.Duration) []Hunk {
	return hunks(before, after, timeout, (*run).neatestEnd)
}

func hunks(before, after string, timeout time.Duration, choose placement) []Hunk {
	a, b, numbers := newSide(before), newSide(after), map[string]int{}
	allOfA, allOfB := a.numbered(numbers), b.numbered(numbers)
	restOfA, restOfB := matchEnds(allOfA, allOfB)
	restOfA, restOfB = worthMatching(restOfA, len(allOfA), allOfB), worthMatching(restOfB, len(allOfB), allOfA)
	s := search{rounds: max(leastRounds, roughRoot(len(restOfA)+len(restOfB)))}
	if timeout != 0 {
		s.deadline = time.Now().Add(timeout)
	}
	s.match(restOfA, restOfB)
	a.place(b, choose)
	b.place(a, choose)
	var found []Hunk
	for i, j := 0, 0; i < len(a.lines) || j < len(b.lines); i, j = i+1, j+1 {
		h := Hunk{Old: i, New: j}
		i, j = a.endOfRun(i), b.endOfRun(j)
		if h.Removed, h.Added = a.lines[h.Old:i], b.lines[h.New:j]; i > h.Old || j > h.New {
			found = append(found, h)
		}
	}
	return found
}

// Edits returns the hunks as replacements of bytes. udiff's own search gives up after 100 lines, and then replaces all in between.
func Edits(before, after string) []udiff.Edit { return asEdits(before, Hunks(before, after, 0)) }

func asEdits(before string, all []Hunk) []udiff.Edit {
	offsets := []int{0}
	for line := range strings.Lines(before) {
		offsets = append(offsets, offsets[len(offsets)-1]+len(line))
	}
	var edits []udiff.Edit
	for _, h := range all {
		edits = append(edits, udiff.Edit{Start: offsets[h.Old], End: offsets[h.Old+len(h.Removed)], New: strings.Join(h.Added, "")})
	}
	return edits
}

// A side is one of the two texts.
type side struct {
	lines   []string
	changed []bool
}

func newSide(text string) side {
	lines := slices.Collect(strings.Lines(text))
	return side{lines, slices.Repeat([]bool{true}, len(lines))}
}

func (s side) numbered(numbers map[string]int) []line {
	lines := make([]line, len(s.lines))
	for i, text := range s.lines {
		if _, known := numbers[text]; !known {
			numbers[text] = len(numbers)
		}
		lines[i] = line{numbers[text], &s.changed[i]}
	}
	return lines
}

// worthMatching takes a part of a text of some length, and leaves out the lines that the other text lacks.
// As Git does, it also leaves out a line that is frequent there, such as a blank one, if it stands among many of those.
func worthMatching(part []line, length int, other []line) (kept []line) {
	const alwaysFrequent, farthest, lackingPerFrequent = 1024, 100, 3 // Git's
	counts, often := map[int]int{}, min(roughRoot(length), alwaysFrequent)
	for _, l := range other {
		counts[l.text]++
	}
	matches := convert.Slice(part, func(l line) int { return counts[l.text] })
	// Both count from line i itself to the nearest line that is neither.
	around := func(i, step int) (lacking, frequent int) {
		for j := i; j >= max(0, i-farthest) && j < min(len(part), i+farthest+1) && (matches[j] == 0 || matches[j] >= often); j += step {
			if matches[j] == 0 {
				lacking++
			} else {
				frequent++
			}
		}
		return lacking, frequent
	}
	for i, l := range part {
		if matches[i] == 0 {
			continue
		}
		above, frequentAbove := around(i, -1)
		below, frequentBelow := around(i, 1)
		if above == 0 || below == 0 || above+below <= lackingPerFrequent*(frequentAbove+frequentBelow) {
			kept = append(kept, l)
		}
	}
	return kept
}

// roughRoot is the first power of two above the square root.
func roughRoot(n int) int { return 1 << ((bits.Len(uint(n)) + 1) / 2) }

func (s side) endOfRun(i int) int {
	for i < len(s.lines) && s.changed[i] {
		i++
	}
	return i
}
