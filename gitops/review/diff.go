package review

import (
	"bytes"
	"errors"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/snug-k8s/snug/internal/convert"
	"github.com/snug-k8s/snug/internal/linediff"
)

const (
	// maxFileBytes is the most that a render reads of one file.
	maxFileBytes = 16 << 20
	// diffTimeout is for a file that was rewritten whole. Past it, hunks are coarser.
	diffTimeout = 2 * time.Second
)

// A fileEdit is a text file that the head adds or changes.
type fileEdit struct {
	file  string
	lines []string // in the head
	hunks []hunk
}

func (e fileEdit) isConfig() bool {
	name := path.Base(e.file)
	return name == ".snug.yaml" || name == ".snug.yml"
}

// A hunk replaces lines, from oldLine in the base, with others from line in the head.
type hunk struct {
	oldLine, line  int
	removed, added []string
}

func diffFiles(base, head fs.FS) ([]fileEdit, error) {
	var edits []fileEdit
	err := fs.WalkDir(head, ".", func(file string, d fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrPermission): // no render can read it either
			return nil
		case err != nil:
			return err
		case d.IsDir() && (d.Name() == ".git" || d.Name() == "node_modules"):
			return fs.SkipDir
		}
		if after := readText(head, file); after != "" {
			if before := readText(base, file); before != after {
				edits = append(edits, fileEdit{file, splitLines(after), hunks(before, after)})
			}
		}
		return nil
	})
	return edits, err
}

// readText returns "" for anything but a text file, and for a symlink.
func readText(files fs.FS, file string) string {
	if info, err := fs.Lstat(files, file); err != nil || !info.Mode().IsRegular() || info.Size() > maxFileBytes {
		return ""
	}
	data, err := fs.ReadFile(files, file)
	if err != nil || bytes.IndexByte(data, 0) >= 0 {
		return ""
	}
	return plainText(data)
}

// plainText evens out a byte order mark and line ends, which a checkout may change.
func plainText(data []byte) string {
	return strings.TrimSuffix(strings.ReplaceAll(strings.TrimPrefix(string(data), "\ufeff"), "\r\n", "\n"), "\n") + "\n"
}

func splitLines(text string) []string { return strings.Split(strings.TrimSuffix(text, "\n"), "\n") }

func hunks(before, after string) []hunk {
	trim := func(line string) string { return strings.TrimSuffix(line, "\n") }
	return convert.Slice(linediff.Hunks(before, after, diffTimeout), func(h linediff.Hunk) hunk {
		return hunk{oldLine: h.Old + 1, line: h.New + 1, removed: convert.Slice(h.Removed, trim), added: convert.Slice(h.Added, trim)}
	})
}

// Relocate renumbers the lines of a review of a test merge as they are in the pull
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
			f.Line = move(f.File, f.Line)
			if f.Line == 0 {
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
			line = move(file, line)
			if line > 0 {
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
