// Package linediff finds the lines in which two texts differ, and places them as git diff does.
package linediff

import (
	"slices"
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff"
	"github.com/go-git/go-git/v5/utils/diff"
)

// A Hunk replaces lines, from index Old in the first text, with others from index New in the second. Lines keep their ends.
type Hunk struct {
	Old, New       int
	Removed, Added []string
}

// Hunks returns the fewest lines to remove and add. With a timeout other than 0 they may be more, and past it they are coarse.
func Hunks(before, after string, timeout time.Duration) []Hunk {
	a, b := newSide(before), newSide(after)
	// A line that only one text has is changed. Leaving it out of the search makes that quick, and is what Git does.
	restOfA, textA := a.keepCommon(b)
	restOfB, textB := b.keepCommon(a)
	for _, d := range diff.DoWithTimeout(textA, textB, timeout) {
		for range strings.Lines(d.Text) {
			if d.Type <= 0 {
				a.changed[restOfA[0]], restOfA = d.Type < 0, restOfA[1:]
			}
			if d.Type >= 0 {
				b.changed[restOfB[0]], restOfB = d.Type > 0, restOfB[1:]
			}
		}
	}
	a.place(b)
	b.place(a)
	var hunks []Hunk
	for i, j := 0, 0; i < len(a.lines) || j < len(b.lines); i, j = i+1, j+1 {
		h := Hunk{Old: i, New: j}
		i, j = a.endOfRun(i), b.endOfRun(j)
		if h.Removed, h.Added = a.lines[h.Old:i], b.lines[h.New:j]; i > h.Old || j > h.New {
			hunks = append(hunks, h)
		}
	}
	return hunks
}

// Edits returns the hunks as replacements of bytes. udiff's own search gives up after 100 lines, and then replaces all in between.
func Edits(before, after string) []udiff.Edit {
	offsets := []int{0}
	for line := range strings.Lines(before) {
		offsets = append(offsets, offsets[len(offsets)-1]+len(line))
	}
	var edits []udiff.Edit
	for _, h := range Hunks(before, after, 0) {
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

// keepCommon returns the lines that the other side has too: their indexes, and their text.
func (s side) keepCommon(other side) (indexes []int, text string) {
	has := map[string]bool{}
	for _, line := range other.lines {
		has[line] = true
	}
	var b strings.Builder
	for i, line := range s.lines {
		if has[line] {
			indexes = append(indexes, i)
			b.WriteString(line)
		}
	}
	return indexes, b.String()
}

func (s side) endOfRun(i int) int {
	for i < len(s.lines) && s.changed[i] {
		i++
	}
	return i
}
