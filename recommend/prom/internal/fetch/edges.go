package fetch

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/snug-k8s/snug/recommend/prom/internal/series"
	"github.com/snug-k8s/snug/recommend/prom/internal/timeline"
)

// LongLife is the mean life of pods from which it pays to read only one sample of their counters for each step.
// The minutes after each start must then be read separately, which costs more than it saves for shorter lives.
const LongLife = 3 * timeline.Day

// scrapeTimes are the times of the last sample of each step, by [scrapeOf].
type scrapeTimes map[string][]series.Sample

// scrapeOf is the same for all metrics of a cgroup: cAdvisor gives them one time.
func scrapeOf(l series.Labels) string { return l.Key("__name__", "cpu") }

// readEdges reads the last sample of each step of a counter, and every sample
// where those are not enough: around a start, an end, a gap or a reset.
func (q *queryAPI) readEdges(ctx context.Context, s Selector, tail int64, times scrapeTimes, visit Visitor) error {
	edges, whole := matrix{}, s.Between(s.From, tail-1)
	began := time.Now()
	if err := q.query(ctx, query{whole, lastValues}, edges); err != nil {
		return err
	}
	if slices.ContainsFunc(slices.Collect(maps.Values(edges)), func(x *timeSeries) bool { return times[scrapeOf(x.labels)] == nil }) {
		err := q.readTimes(ctx, whole, time.Since(began), times)
		if errors.Is(err, errSlowTimes) {
			q.slowTimes.Store(true)
			return q.readRaw(ctx, s, visit)
		}
		if err != nil {
			return err
		}
	}
	ranges := rawRanges{}
	for _, x := range edges {
		x.restoreTimes(times[scrapeOf(x.labels)], func(end int64) {
			ranges.add(x.labels[s.subject()], end-timeline.Step, min(end+timeline.Startup, tail))
		})
	}
	found := matrix{}
	for _, raw := range append(ranges.selectors(s), s.Between(tail, s.To)) {
		if err := q.query(ctx, query{Selector: raw}, found); err != nil {
			return err
		}
	}
	for key, x := range found {
		if edges[key] == nil {
			edges[key] = &timeSeries{labels: x.labels}
		}
	}
	var buffer []series.Sample
	for key, x := range edges {
		var raw []series.Sample
		if found[key] != nil {
			raw = found[key].samples
		}
		buffer = interleave(buffer[:0], x.samples, raw)
		if kept := s.keepUsable(buffer); len(kept) > 0 {
			visit(x.labels, kept)
		}
	}
	return nil
}

var errSlowTimes = errors.New("timestamp() is too slow")

// readTimes gives up where the times take far longer than the values did. Before Prometheus 2.47, and
// in servers with an engine of that age, timestamp() reads a series from its start again at each step.
// A version number would not tell, since each server has its own.
func (q *queryAPI) readTimes(ctx context.Context, s Selector, valuesTook time.Duration, times scrapeTimes) error {
	const (
		// A newer engine takes about as long for both, and an older one over ten times as long.
		slower = 4
		// stall lets a busy server pause without being taken for an old one.
		stall = 3 * time.Second
	)
	limited, cancel := context.WithTimeout(ctx, stall+slower*valuesTook)
	defer cancel()
	found := matrix{}
	err := q.query(limited, query{s, lastTimes}, found)
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		return errSlowTimes
	}
	for _, x := range found {
		times[scrapeOf(x.labels)] = x.samples
	}
	return err
}

// interleave appends samples that are in order, and a few more, in order of time.
func interleave(into, many, few []series.Sample) []series.Sample {
	slices.SortFunc(few, func(a, b series.Sample) int { return cmp.Compare(a.T, b.T) })
	for _, s := range many {
		for ; len(few) > 0 && few[0].T <= s.T; few = few[1:] {
			into = append(into, few[0])
		}
		into = append(into, s)
	}
	return append(into, few...)
}

// restoreTimes moves each step's last value from the step's end to its own time. It
// drops those that do not follow on from the step before, and reports their steps.
func (x *timeSeries) restoreTimes(sampleTimes []series.Sample, needsRaw func(end int64)) {
	// Only a series that does not name its cgroup outlives a restart, which may hide between two edges.
	if x.labels["id"] == "" {
		sampleTimes = nil
	}
	kept, before := x.samples[:0], series.Sample{}
	for _, last := range x.samples {
		end := last.T
		for len(sampleTimes) > 0 && sampleTimes[0].T < end {
			sampleTimes = sampleTimes[1:]
		}
		last.T = 0
		if len(sampleTimes) > 0 && sampleTimes[0].T == end && last.V >= 0 && last.V <= series.MaxValue {
			last.T = int64(math.Round(sampleTimes[0].V * float64(timeline.Second)))
		}
		if endsIn(last, end) && endsIn(before, end-timeline.Step) && last.V >= before.V {
			kept = append(kept, last)
		} else {
			needsRaw(end)
		}
		before = last
	}
	x.samples = kept
}

func endsIn(s series.Sample, end int64) bool { return end-timeline.Step < s.T && s.T <= end }

// rawRanges are times that need every sample. They are gathered by the day, so
// that the number of requests does not grow with the number of pods.
type rawRanges map[int64]*rawRange

type rawRange struct {
	from, to int64
	names    map[string]bool
}

func (all rawRanges) add(name string, from, to int64) {
	d := all[from/timeline.Day]
	if d == nil {
		d = &rawRange{from, to, map[string]bool{}}
		all[from/timeline.Day] = d
	}
	d.from, d.to, d.names[name] = min(d.from, from), max(d.to, to), true
}

func (all rawRanges) selectors(s Selector) []Selector {
	var selectors []Selector
	for _, n := range slices.Sorted(maps.Keys(all)) {
		d := all[n]
		selectors = append(selectors, s.narrowed(OneOf(s.subject(), slices.Collect(maps.Keys(d.names))...)).Between(d.from, d.to))
	}
	return selectors
}
