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

// A Set has the outlines of the series about one workload's pods, a namespace or the nodes. It is stored.
type Set struct {
	// Symbols are the names and values of labels.
	Symbols []string
	// Series are by what was asked. An entry without any says that the server had none.
	Series map[string][]Series
}

// A Series is the outline of one series.
type Series struct {
	Labels  []uint32 // in Symbols, each name before its value
	Outline []timeline.Interval
}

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

	mu        sync.Mutex
	old, next Set
	symbols   map[string]uint32 // of next
	changed   bool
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
	return &Replay{Span: span, old: old, next: Set{Series: map[string][]Series{}}, symbols: map[string]uint32{}}
}

// Set returns the outlines of all that this reading asked for, and the times of their first and last sample.
func (r *Replay) Set() (s Set, first, last int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	first = math.MaxInt64
	for _, all := range r.next.Series {
		for _, x := range all {
			first, last = min(first, x.Outline[0].From), max(last, x.Outline[len(x.Outline)-1].To)
		}
	}
	return r.next, first, last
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

// take hands out the old outlines of what is asked, by their labels' key.
func (r *Replay) take(key string) (found map[string]*labelled, kept bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	all, kept := r.old.Series[key]
	delete(r.old.Series, key)
	found = make(map[string]*labelled, len(all))
	for _, x := range all {
		l := make(series.Labels, len(x.Labels)/2)
		for i := 0; i < len(x.Labels); i += 2 {
			l[r.old.Symbols[x.Labels[i]]] = r.old.Symbols[x.Labels[i+1]]
		}
		found[l.Key()] = &labelled{labels: l, outline: x.Outline}
	}
	return found, kept
}

func (r *Replay) put(key string, found map[string]*labelled) {
	r.mu.Lock()
	defer r.mu.Unlock()
	all := make([]Series, 0, len(found))
	for _, x := range found {
		if len(x.outline) == 0 {
			continue // It has left the window.
		}
		labels := make([]uint32, 0, 2*len(x.labels))
		for name, value := range x.labels {
			labels = append(labels, r.symbol(name), r.symbol(value))
		}
		all = append(all, Series{labels, x.outline})
	}
	r.next.Series[key] = all
}

func (r *Replay) symbol(text string) uint32 {
	n, known := r.symbols[text]
	if !known {
		n = uint32(len(r.next.Symbols))
		r.symbols[text], r.next.Symbols = n, append(r.next.Symbols, text)
	}
	return n
}
