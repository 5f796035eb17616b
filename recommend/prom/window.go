package prom

import (
	"time"

	"github.com/snug-k8s/snug/recommend"
)

const (
	second int64 = 1000
	minute       = 60 * second
	hour         = 60 * minute
	day          = 24 * hour

	// step holds several scrapes, and keeps two weeks of a column in 16 KiB.
	step = 5 * minute
	// maxGap allows for one missed scrape at the slowest interval that Prometheus supports.
	maxGap = 10 * minute
	// lag is how far cAdvisor and kube-state-metrics may disagree on when something happened.
	lag = 2 * minute
)

// A window is cut into steps on the clock's own five minutes, so that two runs
// put a sample in the same step. The last step may be unfinished.
type window struct {
	start, end int64
	steps      int
}

func windowBefore(end time.Time) window {
	length := recommend.Window.Milliseconds()
	roundedUp := (end.UnixMilli() + step - 1) / step * step
	return window{roundedUp - length, end.UnixMilli(), int(length / step)}
}

func (w window) index(t int64) int { return min(int((t-w.start)/step), w.steps-1) }

func stepStart(t int64) int64 { return t / step * step }

func utc(t int64) time.Time { return time.UnixMilli(t).UTC() }
