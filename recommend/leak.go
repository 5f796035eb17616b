package recommend

import (
	"fmt"
	"math"
	"time"

	"github.com/snug-k8s/snug/size"
)

const (
	// A daily cycle rises in half of its hours; a leak in nearly all, but for restarts.
	risingHours = 0.8
	// Two days of hourly peaks show a fast leak, and a week of daily peaks a slow one in noise.
	leakHours, leakDays = 48, 7
	// leakGrowth is the least growth over that time, as a share of the peak, that is not a cache settling.
	leakGrowth = 0.15
	// leakRoom is how many times its lowest use a leaking container is given. Restarts keep that low in view.
	leakRoom = 3
	// Kills at this many limits mean that three raises in a row did not help.
	futileKills = 4
	// A kill this many times above every sample comes from an allocation that no limit is likely to satisfy.
	futileRatio = 16
)

// A trend says whether memory grows steadily, and from what.
type trend struct {
	growing bool
	// low is the lowest hourly peak.
	low int64
}

func (s span) trend() trend {
	hours := s.peaks(time.Hour)
	if !climbs(hours, leakHours, risingHours) && !climbs(s.peaks(day), leakDays, 1) {
		return trend{}
	}
	low := math.Inf(1)
	for _, v := range hours {
		low = min(low, v)
	}
	return trend{true, int64(low)}
}

// peaks returns the highest sample of each period that has one, newest first.
func (s span) peaks(period time.Duration) []float64 {
	var peaks []float64
	n := max(int(period/s.step), 1)
	for end := len(s.values); end > 0; end -= n {
		var peak float32
		for _, v := range s.values[max(end-n, 0):end] {
			if v > peak && usable(v) {
				peak = v
			}
		}
		if peak > 0 {
			peaks = append(peaks, float64(peak))
		}
	}
	return peaks
}

// climbs reports whether a share of the newest n peaks are above the one before,
// and by enough in all. The largest rise does not count: one step is no trend.
func climbs(peaks []float64, n int, share float64) bool {
	if len(peaks) <= n {
		return false
	}
	var rises, growth, largest, top float64
	for i, v := range peaks[:n] {
		if rise := v - peaks[i+1]; rise > 0 {
			rises, growth, largest = rises+1, growth+rise, max(largest, rise)
		}
		top = max(top, v)
	}
	return rises >= share*float64(n) && growth-largest >= leakGrowth*top
}

// unbounded reports whether this is a raise of memory that no configured max will stop.
func (m *move) unbounded() bool { return m.res == size.Memory && m.raises() && m.rule.Max == 0 }

func (m *move) leaks() bool { return m.trend.growing && m.history.Runs == 0 }

// leak lets a pull request raise the request alone: that feeds no leak, and tells the scheduler what is in use.
func leak(m *move) string {
	if requestOnly := !m.pod.Live && m.to.limit <= m.from.limit; requestOnly || !m.unbounded() || !m.leaks() || m.from.request < leakRoom*m.trend.low {
		return ""
	}
	return fmt.Sprintf("%s, but memory keeps growing from %s, which looks like a leak that would fill any size. Mend it, or set memory.max to be raised up to that.",
		m.would(), measured(m.res, m.trend.low))
}

func futileRaise(m *move) string {
	const remedy = "Find what takes the memory, or set memory.max to be raised up to that."
	switch {
	case !m.unbounded() || !m.limitHit():
	case m.killLimits >= futileKills:
		return fmt.Sprintf("%s, but the container was OOM-killed at %d different limits in 14 days, so raising does not help. %s", m.would(), m.killLimits, remedy)
	case m.seen.covered >= raiseHistory && m.killLimit >= futileRatio*int64(m.memory.peak):
		return fmt.Sprintf("%s, but the container was OOM-killed at %s while no sample is above %s, so raising is unlikely to help. %s",
			m.would(), measured(m.res, m.killLimit), m.summary.MemoryPeak(), remedy)
	}
	return ""
}
