package place

import (
	"sync"
	"sync/atomic"

	"github.com/snug-k8s/snug/render/internal/trace"
)

// Findings are what one edit learns that serves later edits of the same scope: a plan asks several times, and so does
// each pull request. The zero value is ready, and safe for concurrent use.
type Findings struct {
	inline inlineMaps
	// experiments has an experimentResult for each experimentKey.
	experiments sync.Map
	// numbers are those of the last edit. With the same probes, an app's render is in the cache.
	numbers atomic.Pointer[trace.Numbers]
}

// mostKeptNumbers leaves most of the range of probes to the next edit, and takes 4 MiB.
const mostKeptNumbers = 20_000

func (f *Findings) takeNumbers() *trace.Numbers {
	if last := f.numbers.Swap(nil); last != nil {
		return last
	}
	return &trace.Numbers{}
}

// Close ends the placer's use, and passes its probes' numbers on.
func (pl *Placer) Close() {
	if pl.numbers.Len() <= mostKeptNumbers {
		pl.Values.findings.numbers.Store(pl.numbers)
	}
}
