package main

import (
	"bytes"
	"io"
	"strings"
	"testing"
	"time"
)

func TestProgressShowsTheNewestTaskAndGivesWayToOutput(t *testing.T) {
	var screen bytes.Buffer
	pr := &progress{out: &screen, stopped: make(chan struct{})}
	expect := func(want string) {
		t.Helper()
		pr.redraw(time.Time{}.Add(1500 * time.Millisecond))
		if got := strings.ReplaceAll(screen.String(), eraseLine, "|"); got != want {
			t.Errorf("drew %q, want %q", got, want)
		}
		screen.Reset()
	}
	expect("")
	rendered, fetched := pr.begin("Rendering a\x1b"), pr.begin(strings.Repeat("x", 200))
	expect("|" + strings.Repeat("x", taskWidth-3) + "...  1s")
	fetched()
	expect("|Rendering a\ufffd  1s")
	_, _ = io.WriteString(pr.above(&screen), "half ")
	expect("|half ")
	_, _ = io.WriteString(pr.above(&screen), "a line\n")
	expect("a line\n|Rendering a\ufffd  1s")
	rendered()
	expect("")
	pr.stop()
	expect("|")
}
