package linediff

import (
	"slices"

	"github.com/aymanbagabas/go-udiff"
)

// MergeEdits are [Edits] as a merge sees them. Git leaves them as low as they can be there, however that cuts a block.
func MergeEdits(before, after string) []udiff.Edit {
	return asEdits(before, hunks(before, after, 0, func(r *run, _ int) int { return r.end }))
}

// Join puts some sides' [MergeEdits] together. Edits that touch conflict, unless they are the same.
func Join(sides ...[]udiff.Edit) (all []udiff.Edit, clean bool) {
	for _, side := range sides {
		earlier := all
		for _, a := range side {
			switch {
			case slices.Contains(earlier, a):
			case slices.ContainsFunc(earlier, func(b udiff.Edit) bool { return a.Start <= b.End && b.Start <= a.End }):
				return nil, false
			default:
				all = append(all, a)
			}
		}
	}
	return all, true
}

// Merge is what Git makes of two sides' texts.
func Merge(ancestor, ours, theirs string) (merged string, clean bool) {
	edits, clean := Join(MergeEdits(ancestor, ours), MergeEdits(ancestor, theirs))
	merged, err := udiff.Apply(ancestor, edits)
	return merged, clean && err == nil
}
