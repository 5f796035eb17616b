package prom

// A counter is a column of rates. Several series may count the same thing, and
// the highest would favour a copy that saw only the busy part of a step, so
// each step is taken from the series that saw it best.
type counter struct {
	column
	views []view // beside the values
}

// A view says how well a series saw a step; higher is better. From the highest
// bit down: it names its cgroup, as /metrics/resource does not; the time that it
// covers; the number of its intervals; and how little they reach beyond the step.
type view uint64

func viewOf(named bool, covered, intervals, span int64) view {
	const bits, most = 21, 1<<21 - 1 // a step and two gaps, in milliseconds
	v := view(covered)<<(2*bits) | view(intervals)<<bits | view(most-span)
	if named {
		v |= 1 << (3 * bits)
	}
	return v
}

// raiseToRates folds a series: each step gets the mean rate of the time that
// the series covers in it. Nothing is assumed across a gap or a reset.
func (c *counter) raiseToRates(w window, l labels, samples []sample) {
	c.grow(w.index(samples[0].t), w.index(samples[len(samples)-1].t))
	var (
		named                    = l["id"] != ""
		current                  int
		end                      int64 // of the current step
		sum                      float64
		covered, intervals, span int64
	)
	flush := func() {
		if covered > 0 {
			c.offer(current-c.first, viewOf(named, covered, intervals, span), sum/float64(covered))
		}
		sum, covered, intervals, span = 0, 0, 0, 0
	}
	for n := 1; n < len(samples); n++ {
		a, b := samples[n-1], samples[n]
		if b.v < a.v || b.t-a.t > maxGap {
			continue
		}
		if b.t <= end { // within the step, as most are
			sum, covered = sum+(b.v-a.v)*float64(second), covered+b.t-a.t
			intervals, span = intervals+1, span+b.t-a.t
			continue
		}
		perSecond := rate(a, b)
		for t := a.t; t < b.t; {
			if t >= end {
				flush()
				current = w.index(t)
				end = w.start + int64(current+1)*step
			}
			until := min(b.t, end)
			sum, covered = sum+perSecond*float64(until-t), covered+until-t
			intervals, span, t = intervals+1, span+b.t-a.t, until
		}
	}
	flush()
}

func (c *counter) grow(first, last int) {
	before, empty := c.first, c.values == nil
	c.cover(first, last)
	if len(c.views) < len(c.values) {
		views := make([]view, len(c.values))
		if !empty {
			copy(views[before-c.first:], c.views)
		}
		c.views = views
	}
}

// offer takes the higher rate of two series that saw the step equally well.
func (c *counter) offer(i int, v view, rate float64) {
	if v > c.views[i] && c.values.Has(i) {
		c.values[i] = 0
	}
	if v >= c.views[i] {
		c.views[i] = v
		c.values.Raise(i, rate)
	}
}
