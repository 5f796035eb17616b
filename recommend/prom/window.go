package prom

import (
	"cmp"
	"math"
	"slices"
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

// A stretch is a time in which a series kept one value, both ends included.
type stretch struct {
	from, to int64
	value    float64
}

func (s stretch) holds(t int64) bool { return s.from <= t && t <= s.to }

func stretches(samples []sample) []stretch {
	var all []stretch
	for _, s := range samples {
		if n := len(all); n > 0 && all[n-1].value == s.v && s.t-all[n-1].to <= maxGap {
			all[n-1].to = s.t
		} else {
			all = append(all, stretch{s.t, s.t, s.v})
		}
	}
	return all
}

// present returns when a series that signals by being 1 did so.
func present(samples []sample) []stretch {
	return slices.DeleteFunc(stretches(samples), func(s stretch) bool { return s.value == 0 })
}

// merge sorts stretches, and joins those of one value that overlap or are at most gap apart.
func merge(all []stretch, gap int64) []stretch {
	slices.SortFunc(all, func(a, b stretch) int {
		return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(a.value, b.value), cmp.Compare(a.to, b.to))
	})
	var merged []stretch
	for _, s := range all {
		if n := len(merged); n > 0 && merged[n-1].value == s.value && s.from-merged[n-1].to <= gap {
			merged[n-1].to = max(merged[n-1].to, s.to)
		} else {
			merged = append(merged, s)
		}
	}
	return merged
}

// A column is the part of a recommend.Series in which one pod has values.
type column struct {
	first  int
	values recommend.Series
}

// cover makes room for the steps from first to last.
func (c *column) cover(first, last int) {
	if c.values == nil {
		c.first = first
	}
	first, last = min(first, c.first), max(last, c.first+len(c.values)-1)
	if last-first+1 > len(c.values) {
		grown := recommend.NewSeries(last - first + 1)
		copy(grown[c.first-first:], c.values)
		c.first, c.values = first, grown
	}
}

func (c *column) has(i int) bool { return c.values.Has(i - c.first) }

// raiseToPeaks folds a gauge.
func (c *column) raiseToPeaks(w window, samples []sample) {
	c.cover(w.index(samples[0].t), w.index(samples[len(samples)-1].t))
	// Amounts are not negative, so their bits are in their order, and compare without a branch.
	var (
		peak uint64
		i    = w.index(samples[0].t)
		next = w.start + int64(i+1)*step
	)
	for _, s := range samples {
		if s.t >= next {
			c.values.Raise(i-c.first, math.Float64frombits(peak))
			i, peak = w.index(s.t), 0
			next = w.start + int64(i+1)*step
		}
		peak = max(peak, math.Float64bits(math.Abs(s.v)))
	}
	c.values.Raise(i-c.first, math.Float64frombits(peak))
}

func rate(a, b sample) float64 { return (b.v - a.v) * float64(second) / float64(b.t-a.t) }

// mergeInto raises a workload's series, which is nil until it has a value.
func (c *column) mergeInto(total *recommend.Series, w window) {
	if *total == nil {
		if covered(c.values) == 0 {
			return
		}
		*total = recommend.NewSeries(w.steps)
	}
	into := *total
	for i, v := range c.values {
		into.Raise(c.first+i, float64(v))
	}
}
