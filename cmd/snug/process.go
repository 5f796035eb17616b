package main

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/snug-k8s/snug/internal/actions"
)

// A process is what a command has from outside. Data goes to stdout, and
// everything else to stderr.
type process struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	environ        []string
	now            func() time.Time

	color       bool // stdout takes colours
	interactive bool // stderr takes a line that is drawn again and again

	step    *actions.Step // nil outside GitHub Actions
	ballast []byte        // see ballastSize
}

func (p *process) getenv(name string) string {
	for _, entry := range slices.Backward(p.environ) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// statusf writes one line for a person to stderr.
func (p *process) statusf(format string, args ...any) {
	_, _ = fmt.Fprintf(p.stderr, format+"\n", args...) // there is nowhere left to report a failure
}

func (p *process) isTerminal(stream io.Writer) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && p.getenv("TERM") != "dumb"
}

func (p *process) wantsColor() bool { return p.isTerminal(p.stdout) && p.getenv("NO_COLOR") == "" }
