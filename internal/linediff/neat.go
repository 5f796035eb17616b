package linediff

import (
	"cmp"
	"strings"
)

// The weights and bounds are those of Git's indent heuristic, by Michael Haggerty.
const (
	deeperCost, blankAboveCost, blankBelowCost = 60, -30, -24
	startOfTextCost, endOfTextCost             = 1, 21
	farthestRise, mostBlanks                   = 100, 20
)

// neatestEnd is the placement that makes a run a whole block: with little indent, and at blank lines. Lower wins a tie.
func (r *run) neatestEnd(highest int) (best int) {
	length, bestDepth, bestCost := r.end-r.start, 0, 0
	for end := max(highest, r.end-min(length+1, farthestRise)); end <= r.end; end++ {
		topDepth, topCost := r.cutAbove(end - length)
		depth, cost := r.cutAbove(end)
		depth, cost = depth+topDepth, cost+topCost
		if best == 0 || cost+deeperCost*cmp.Compare(depth, bestDepth) <= bestCost {
			best, bestDepth, bestCost = end, depth, cost
		}
	}
	return best
}

// cutAbove judges the place above line i as an edge of a run.
func (s side) cutAbove(i int) (depth, cost int) {
	above, blanksAbove := s.nextIndent(i-1, -1)
	depth, blanksBelow := s.nextIndent(i, 1)
	cost = blankAboveCost*blanksAbove + blankBelowCost*blanksBelow
	spaced := blanksAbove+blanksBelow > 0
	switch inner, _ := s.nextIndent(i+1, 1); {
	case i == 0:
		cost += startOfTextCost
	case i == len(s.lines): // which counts as a blank line too
		cost += endOfTextCost + blankBelowCost
	case above < 0 || depth < 0 || depth == above:
	case depth > above && spaced:
		cost += 10
	case depth > above:
		cost -= 4
	case spaced:
		cost += 17
	case inner > depth:
		cost += 24
	default:
		cost += 23
	}
	return depth, cost
}

// nextIndent steps from line i to one that is not blank. Its indent is -1 if there is none.
func (s side) nextIndent(i, step int) (indent, blanks int) {
	const tab = 8
	for ; i >= 0 && i < len(s.lines); i, blanks = i+step, blanks+1 {
		if blanks == mostBlanks {
			return 0, blanks
		}
		if strings.TrimSpace(s.lines[i]) != "" {
			for _, c := range s.lines[i] {
				switch c {
				case ' ':
					indent++
				case '\t':
					indent += tab - indent%tab
				default:
					return indent, blanks
				}
			}
		}
	}
	return -1, blanks
}
