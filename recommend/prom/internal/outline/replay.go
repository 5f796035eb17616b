package outline

import (
	"math"
	"sync"

	"github.com/snug-k8s/snug/recommend/prom/internal/series"
	"github.com/snug-k8s/snug/recommend/prom/internal/timeline"
	"github.com/snug-k8s/snug/size"
)

const (
	// Margin is the time beside a [Span] that is both read and kept. A rate needs the samples that far around its step.
	Margin = timeline.MaxGap + timeline.Step
	// head is the time in which rates depend on where a window begins: a series seems to start there, perhaps with a boost.
	head = 30 * timeline.Minute
	// shortestSpan is where the two reads beside a span begin to cost less than one across it.
	shortestSpan = 6 * timeline.Hour
)

// A Span is the part of a window that is not read again. The zero Span is empty.
type Span struct {
	From, To int64
	// RatesFrom is From for counters.
	RatesFrom int64
}

// SpanOf returns the span of a window, if an earlier reading is good from one time to another.
func SpanOf(w timeline.Window, from, to int64) Span {
	s := Span{From: w.Start, RatesFrom: max(w.Start, from) + head + Margin}
	s.To = timeline.StepStart(min(to, w.End-timeline.Lateness)) - Margin
	if from > w.Start {
		s.From = s.RatesFrom
	}
	if s.To-s.RatesFrom < shortestSpan {
		return Span{}
	}
	return s
}

// A Replay takes the outlines of an earlier reading, and collects those of this one. It is safe for concurrent use.
type Replay struct {
	Span Span

	mu          sync.Mutex
	old         Set
	next        writer
	first, last int64 // of the samples in next
	changed     bool
}

// Replays are those of one reading. Whatever has none is read whole, and not outlined.
type Replays struct {
	Workloads  map[size.WorkloadID]*Replay
	Namespaces map[string]*Replay
	Nodes      *Replay
}

// NewReplay takes over a set, which stands for the server's series in a span.
func NewReplay(old Set, span Span) *Replay {
	if span == (Span{}) {
		old = Set{}
	}
	return &Replay{Span: span, old: old, next: writer{symbols: map[string]int64{}}, first: math.MaxInt64}
}

// Set returns the outlines of all that this reading asked for, and the times of their first and last sample.
func (r *Replay) Set() (s Set, first, last int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.next.Set, r.first, r.last
}

// MarkChanged notes that the server's past is no longer what was kept.
func (r *Replay) MarkChanged() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.changed = true
}

// Changed reports whether the reading must be made again, without what was kept.
func (r *Replay) Changed() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.changed
}

// A labelled is a [Series] at work.
type labelled struct {
	labels  series.Labels
	outline []timeline.Interval
	samples []series.Sample // those that were read beside the span
}

// take notes an ask, and hands out its old outlines by their labels' key.
func (r *Replay) take(a *ask) (found map[string]*labelled, kept bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.next.write(a.Pod, a.query.what, nil, nil)
	if r.old.unpack(); len(r.old.Series) == 0 {
		r.old = Set{}
		return nil, false
	}
	key := seriesKey(a.Pod, a.query.what)
	all, kept := r.old.Series[key]
	delete(r.old.Series, key)
	found = make(map[string]*labelled, len(all))
	for _, x := range all {
		l := make(series.Labels, len(x.Labels)/2)
		for i := 0; i < len(x.Labels); i += 2 {
			l[r.old.Symbols[x.Labels[i]]] = r.old.Symbols[x.Labels[i+1]]
		}
		// A state may have been delivered in pieces.
		whole := seriesIn(found, l)
		if whole.outline = append(whole.outline, x.Outline...); shapes[a.query.Metric] == state {
			whole.outline = timeline.Merge(whole.outline, timeline.MaxGap)
		}
	}
	return found, kept
}

func seriesIn(found map[string]*labelled, l series.Labels) *labelled {
	key := l.Key()
	if found[key] == nil {
		found[key] = &labelled{labels: l}
	}
	return found[key]
}

// put keeps the outline of a series that answers an ask.
func (r *Replay) put(a *ask, l series.Labels, outline []timeline.Interval) {
	if len(outline) == 0 {
		return // It has left the window.
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.next.write(a.Pod, a.query.what, l, outline)
	r.first, r.last = min(r.first, outline[0].From), max(r.last, outline[len(outline)-1].To)
}
