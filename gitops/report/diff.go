package report

import (
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/snug-k8s/snug/internal/linediff"
	"github.com/snug-k8s/snug/internal/secret"
	"github.com/snug-k8s/snug/render"
)

// Diff returns the edits as a unified diff, which git apply takes at the repository's root.
// It quotes the files as they are, secrets and control characters too: the other formats are the ones to publish.
func Diff(files []render.File) string {
	var b strings.Builder
	for _, f := range files {
		from, to := label("a/"+f.Path), label("b/"+f.Path)
		if f.Create {
			from = "/dev/null"
		}
		if f.Delete {
			to = "/dev/null"
		}
		// It fails only for edits that overlap or lie outside the text.
		text, _ := udiff.ToUnified(from, to, string(f.Old), linediff.Edits(string(f.Old), string(f.New)), udiff.DefaultContextLines)
		b.WriteString(text)
	}
	return b.String()
}

// label quotes a path that could pass for more lines of the diff.
func label(path string) string {
	if quoted := strconv.Quote(path); quoted != `"`+path+`"` {
		return quoted
	}
	return path
}

// terminalDiff is [Diff] without the values that the files mark as secrets.
func terminalDiff(files []render.File) string {
	var b strings.Builder
	for _, f := range files {
		b.WriteString(secret.HideInDiff(Diff([]render.File{f}), f.Path, f.Old, f.New))
	}
	return b.String()
}

// publishedDiff is for readers who may not see the files. A secret need not be marked as one, so a changed
// line shows only its keys, sizes and names. A context line that holds anything else is masked whole.
func publishedDiff(files []render.File) string {
	var b strings.Builder
	for _, f := range files {
		inHunks := false
		for line := range strings.Lines(terminalDiff([]render.File{f})) {
			mark, text := line[:1], strings.TrimRight(line[1:], "\r\n")
			inHunks = inHunks || mark == "@"
			if !inHunks || mark == "@" || mark == `\` {
				b.WriteString(line)
				continue
			}
			shown := secret.OnlySizes(text)
			if mark == " " && strings.Contains(shown, secret.Mask) {
				indent := len(text) - len(strings.TrimLeft(text, " "))
				shown = text[:indent] + secret.Mask
			}
			b.WriteString(mark + shown + "\n")
		}
	}
	return b.String()
}
