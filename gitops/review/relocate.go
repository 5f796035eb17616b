package review

import "io/fs"

// Relocate renumbers the lines of a review of a trial merge as they are in the pull
// request's own commit, which is what a forge shows. A finding on a line that only
// the merge has keeps its file, and loses its line and its suggestion.
func (r *Result) Relocate(merge, branch fs.FS, commit string) {
	diffs := map[string][]hunk{}
	move := func(file string, line int) int {
		if _, known := diffs[file]; !known {
			diffs[file] = hunks(readText(merge, file), readText(branch, file))
		}
		return lineAfter(diffs[file], line)
	}
	moveAll := func(findings []Finding) {
		for i := range findings {
			f := &findings[i]
			if f.Line == 0 {
				continue
			}
			if f.Line = move(f.File, f.Line); f.Line == 0 {
				f.Suggestion = nil
			} else if f.Suggestion != nil {
				f.Suggestion.Line = f.Line
			}
		}
	}
	moveAll(r.Findings)
	for _, c := range r.Changes {
		moveAll(c.Findings)
	}
	for file, lines := range r.added {
		r.added[file] = nil
		for _, line := range lines {
			if line = move(file, line); line > 0 {
				r.added[file] = append(r.added[file], line)
			}
		}
	}
	r.LinesOf = commit
}

// lineAfter returns where a line stands once the hunks are applied, or 0 if they replace it.
func lineAfter(all []hunk, line int) int {
	shift := 0
	for _, h := range all {
		switch {
		case line < h.oldLine:
			return line + shift
		case line < h.oldLine+len(h.removed):
			return 0
		}
		shift += len(h.added) - len(h.removed)
	}
	return line + shift
}
