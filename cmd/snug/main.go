// Command snug right-sizes Kubernetes workloads through Git.
package main

import (
	"context"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/spf13/cobra"
)

// ballastSize spares the collector a run every few megabytes while the heap is
// small. The ballast is never touched, so it takes no memory itself.
const ballastSize = 32 << 20

// softMemoryLimit makes the collector work harder before a very large repository
// takes a small runner's gigabyte. GOMEMLIMIT overrides it.
const softMemoryLimit = 940 << 20

func main() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(softMemoryLimit)
	}
	cobra.EnableCommandSorting = false // the help has its own order
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal lets a write finish or undo itself; the second ends the process.
	context.AfterFunc(ctx, stop)
	p := &process{
		stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr,
		environ: os.Environ(), now: time.Now, ballast: make([]byte, ballastSize),
	}
	code := run(ctx, os.Args[1:], p)
	runtime.KeepAlive(p)
	os.Exit(code)
}
