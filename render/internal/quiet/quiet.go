// Package quiet keeps the warnings of the Helm and Kustomize libraries off the
// terminal. They would repeat with every render, and some quote secret values.
// Neither library takes a logger, so this has to touch process-wide state.
package quiet

import (
	"io"
	"log"
	"os"
	"runtime"
	"strings"
	"sync"
)

var logOnce sync.Once

// Log makes the standard logger, and so the default slog logger, drop the lines
// that the two libraries write. All other lines pass.
func Log() {
	logOnce.Do(func() { log.SetOutput(filter{log.Writer()}) })
}

type filter struct{ out io.Writer }

func (f filter) Write(line []byte) (int, error) {
	var callers [16]uintptr // log and slog together are under ten frames deep
	frames := runtime.CallersFrames(callers[:runtime.Callers(2, callers[:])])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if strings.HasPrefix(frame.Function, "helm.sh/") || strings.HasPrefix(frame.Function, "sigs.k8s.io/kustomize/") {
			return len(line), nil
		}
	}
	return f.out.Write(line)
}

var stderr struct {
	sync.Mutex
	holders int
	saved   *os.File
}

// Stderr clears the variable os.Stderr until restore is called, which must be
// soon. Writers that already hold the file, such as a command's, are unaffected.
func Stderr() (restore func()) {
	stderr.Lock()
	defer stderr.Unlock()
	if stderr.holders++; stderr.holders == 1 {
		stderr.saved, os.Stderr = os.Stderr, nil // a nil *os.File refuses writes
	}
	return sync.OnceFunc(func() {
		stderr.Lock()
		defer stderr.Unlock()
		if stderr.holders--; stderr.holders == 0 {
			os.Stderr = stderr.saved
		}
	})
}
