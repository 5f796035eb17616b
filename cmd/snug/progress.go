package main

import (
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/snug-k8s/snug/internal/terminal"
)

const (
	// The bar and the longest label fit 80 columns: a line that wraps cannot be drawn over.
	barWidth, longestClusterName = 24, 24
	eraseLine                    = "\r\x1b[K"
)

// A progressBar draws over one line of a terminal, and does nothing elsewhere.
type progressBar struct {
	out   io.Writer
	label string

	mu    sync.Mutex
	drawn string
}

func newProgressBar(p *process, cluster string) *progressBar {
	b := &progressBar{out: io.Discard, label: "Reading usage"}
	if p.interactive {
		b.out = p.stderr
	}
	if cluster != "" {
		b.label += fmt.Sprintf(" of %.*s", longestClusterName, terminal.Line(cluster))
	}
	b.show(0, 1)
	return b
}

func (b *progressBar) show(done, total int) {
	percent := min(100, 100*done/max(total, 1))
	b.draw(fmt.Sprintf("%s [%-*s] %3d%%", b.label, barWidth, strings.Repeat("=", barWidth*percent/100), percent))
}

func (b *progressBar) clear() { b.draw("") }

func (b *progressBar) draw(line string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if line != b.drawn {
		b.drawn = line
		_, _ = io.WriteString(b.out, eraseLine+line) // there is nowhere to report a failure
	}
}
