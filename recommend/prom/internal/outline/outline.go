// Package outline lets a reading ask the server only for what an earlier one has not seen.
//
// An outline says when a series had samples and, for a state, what they were. It is a few intervals, however long the series.
// [Read] puts samples made from it between those that it reads, so that its callers work as on a whole window.
// Only the amounts of usage are then wrong, and package fold keeps those by workload.
package outline

import (
	"github.com/snug-k8s/snug/recommend/prom/internal/series"
	"github.com/snug-k8s/snug/recommend/prom/internal/timeline"
)

// A shape is what an outline keeps of a metric.
type shape int

const (
	// state keeps each value and its times.
	state shape = iota
	// gauge keeps the steps with a sample, and whether that was 0.
	gauge
	// counter keeps the gaps and resets, and every sample of the start-up after each.
	counter
)

var shapes = map[string]shape{
	series.MemoryMetric: gauge, series.RSSMetric: gauge,
	series.CPUMetric: counter, series.PeriodsMetric: counter, series.ThrottledMetric: counter,
}

func (k shape) outline(samples []series.Sample) []timeline.Interval {
	switch k {
	case gauge:
		return gaugeOutline(samples)
	case counter:
		return counterOutline(samples)
	}
	return timeline.Intervals(samples)
}

func gaugeOutline(samples []series.Sample) (all []timeline.Interval) {
	follows := func(a, b series.Sample) bool {
		return (a.V == 0) == (b.V == 0) && (b.T-a.T <= timeline.Step || b.T/timeline.Step-a.T/timeline.Step == 1)
	}
	for len(samples) > 0 {
		n := 1
		for n < len(samples) && follows(samples[n-1], samples[n]) {
			n++
		}
		s := timeline.Span(samples[:n])
		if samples[0].V != 0 {
			s.Value = 1
		}
		all, samples = append(all, s), samples[n:]
	}
	return all
}

func counterOutline(samples []series.Sample) (all []timeline.Interval) {
	point := func(s series.Sample) timeline.Interval { return timeline.Interval{From: s.T, To: s.T, Value: s.V} }
	for len(samples) > 0 {
		n := 1
		for n < len(samples) && samples[n].V >= samples[n-1].V && samples[n].T-samples[n-1].T <= timeline.MaxGap {
			n++
		}
		run, start := samples[:n], samples[0].T
		// One more than the start-up has, so that no made-up sample falls into it.
		for within := true; within && len(run) > 1; run = run[1:] {
			all, within = append(all, point(run[0])), run[0].T-start <= timeline.Startup
		}
		if len(run) > 1 {
			all = append(all, timeline.Interval{From: run[0].T, To: run[len(run)-2].T, Value: run[0].V})
		}
		all, samples = append(all, point(run[len(run)-1])), samples[n:]
	}
	return all
}

// appendSamples appends samples that have an outline, from one time until before another.
func (k shape) appendSamples(samples []series.Sample, outline []timeline.Interval, from, to int64) []series.Sample {
	stride := timeline.Step
	if k == state {
		stride = timeline.MaxGap
	}
	for _, s := range outline {
		first, last := max(s.From, from), min(s.To, to-1)
		if n := len(samples); n > 0 {
			first = max(first, samples[n-1].T+1)
			if k == counter && s.From < s.To { // A lower value than the real one before it would be a reset.
				s.Value = max(s.Value, samples[n-1].V)
			}
		}
		for t := first; t < last; t += stride {
			samples = append(samples, series.Sample{T: t, V: s.Value})
		}
		if first <= last {
			samples = append(samples, series.Sample{T: last, V: s.Value})
		}
	}
	return samples
}
