package terminal

import (
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
)

func TestLongTextFitsAndLosesNothing(t *testing.T) {
	for _, long := range []string{strings.Repeat("x", 253), strings.Repeat("界", 90), strings.Repeat("a-b/c ", 60)} {
		for _, got := range []string{Wrap("    ", long), Painter(false).Table([]Row{{Cells: []string{"", long}}})} {
			for line := range strings.SplitSeq(got, "\n") {
				if ansi.StringWidth(line) > Width {
					t.Errorf("too wide: %q", line)
				}
			}
			if strings.Join(strings.Fields(got), "") != strings.ReplaceAll(long, " ", "") {
				t.Errorf("text was lost:\n%s", got)
			}
		}
	}
}

func TestTableAlignsAndPaints(t *testing.T) {
	got := Painter(true).Table([]Row{{Cells: []string{"A", "B"}, Style: Bold}, {Cells: []string{"界界", "1\n2"}}})
	if want := "\x1b[1mA     B\x1b[0m\n界界  1\n      2\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
