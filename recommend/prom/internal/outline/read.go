package outline

import (
	"cmp"
	"context"
	"slices"
	"sort"

	"github.com/snug-k8s/snug/recommend/prom/internal/fetch"
	"github.com/snug-k8s/snug/recommend/prom/internal/series"
	"github.com/snug-k8s/snug/recommend/prom/internal/timeline"
)

// A Query is a selector, and what it lists.
type Query struct {
	fetch.Selector
	// Only are its matchers that name no subject.
	Only     []fetch.Matcher
	Subjects []Subject
	// Variant tells apart queries that differ in any other way.
	Variant string

	// what is the same for the queries of two readings that ask the same of a subject.
	what string
}

// A Subject is a pod, a namespace or, with neither name, everything.
type Subject struct {
	Namespace, Pod string
	// Replay may be nil.
	Replay *Replay
}

// An ask is a query about one subject.
type ask struct {
	Subject
	query *Query
	found map[string]*labelled
	// checks are the times that are read although they were kept, to see that the past still stands.
	checks []timeline.Interval
}

type askKey struct{ namespace, pod string }

// A request has selectors, and the asks that their series are for.
type request struct {
	selectors []fetch.Selector
	asks      map[askKey][]*ask
}

// Read is [fetch.Scope.Read]. Where a subject's replay has the answer, it reads only beside the span.
// It gives each replay the new outlines, if the query is for the whole window.
func Read(ctx context.Context, sc *fetch.Scope, queries []Query, visit fetch.Visitor) error {
	whole, beside := request{asks: map[askKey][]*ask{}}, request{asks: map[askKey][]*ask{}}
	for i := range queries {
		split(&queries[i], sc.Window, &whole, &beside)
	}
	if err := whole.readWhole(ctx, sc, visit); err != nil {
		return err
	}
	return beside.readBeside(ctx, sc, visit)
}

// split adds each subject of a query to one of two requests.
func split(q *Query, w timeline.Window, whole, beside *request) {
	q.what = q.Metric + q.Variant
	for _, m := range q.Only {
		q.what += " " + m.Key()
	}
	var (
		asks    = make([]ask, len(q.Subjects))
		unknown = make([]*ask, 0, len(asks))
		bySpan  = map[Span][]*ask{}
	)
	for i, s := range q.Subjects {
		if q.From != w.Start {
			s.Replay = nil
		}
		asks[i] = ask{Subject: s, query: q}
		a, kept := &asks[i], false
		if s.Replay != nil {
			if whole.has(a) || beside.has(a) {
				continue
			}
			a.found, kept = s.Replay.take(a)
		}
		if kept {
			bySpan[s.Replay.Span] = append(bySpan[s.Replay.Span], beside.add(a))
		} else {
			unknown = append(unknown, whole.add(a))
		}
	}
	if len(unknown) > 0 {
		whole.selectors = append(whole.selectors, q.about(unknown))
	}
	for span, asks := range bySpan {
		beside.selectors = slices.Concat(beside.selectors, q.beside(span, asks), q.inSilences(span, asks))
	}
}

func (a *ask) place() askKey { return askKey{a.Namespace, a.Pod} }

func (r *request) add(a *ask) *ask {
	r.asks[a.place()] = append(r.asks[a.place()], a)
	return a
}

func (r *request) has(a *ask) bool {
	return slices.ContainsFunc(r.asks[a.place()], func(b *ask) bool { return b.Replay != nil && b.query.what == a.query.what })
}

// asksFor returns the asks that a series answers. A selector also matches a pod's namesake in another of its namespaces.
func (r *request) asksFor(l series.Labels) (asks []*ask) {
	metric := l.Metric()
	for _, place := range [...]askKey{{l["namespace"], l["pod"]}, {l["namespace"], ""}, {}} {
		for _, a := range r.asks[place] {
			if a.query.Metric == metric && !slices.ContainsFunc(a.query.Only, func(m fetch.Matcher) bool { return !m.Admits(l) }) {
				asks = append(asks, a)
			}
		}
		if asks != nil {
			break
		}
	}
	return asks
}

func (r *request) readWhole(ctx context.Context, sc *fetch.Scope, visit fetch.Visitor) error {
	if r.selectors == nil {
		return nil
	}
	return sc.Read(ctx, r.selectors, func(l series.Labels, samples []series.Sample) {
		asks := r.asksFor(l)
		for _, a := range asks {
			if a.Replay != nil {
				a.Replay.put(a, l, shapes[a.query.Metric].outline(samples))
			}
		}
		if asks != nil {
			visit(l, samples)
		}
	})
}

func (r *request) readBeside(ctx context.Context, sc *fetch.Scope, visit fetch.Visitor) error {
	if r.selectors == nil {
		return nil
	}
	err := sc.Read(ctx, r.selectors, func(l series.Labels, samples []series.Sample) {
		for _, a := range r.asksFor(l) {
			x := seriesIn(a.found, l)
			x.samples = append(x.samples, samples...)
		}
	})
	if err != nil {
		return err
	}
	var buffer []series.Sample
	for _, asks := range r.asks {
		for _, a := range asks {
			for _, x := range a.found {
				if buffer = a.join(buffer[:0], x); len(buffer) > 0 {
					visit(x.labels, buffer)
				}
				a.Replay.put(a, x.labels, x.outline)
			}
			a.found = nil
		}
	}
	return nil
}

// join appends the samples of a series in the whole window, and gives it their outline.
func (a *ask) join(samples []series.Sample, x *labelled) []series.Sample {
	slices.SortFunc(x.samples, func(a, b series.Sample) int { return cmp.Or(cmp.Compare(a.T, b.T), cmp.Compare(b.V, a.V)) })
	read := slices.CompactFunc(x.samples, func(a, b series.Sample) bool { return a.T == b.T })
	before := func(t int64) int { return sort.Search(len(read), func(i int) bool { return read[i].T >= t }) }
	for _, check := range a.checks {
		_, had := timeline.FirstWithin(x.outline, check)
		if has := before(check.From) < before(check.To+1); has != had {
			a.Replay.MarkChanged()
		}
	}
	k := shapes[a.query.Metric]
	from, to := a.Replay.Span.from(k), a.Replay.Span.To
	samples = append(samples, read[:before(from)]...)
	samples = k.appendSamples(samples, x.outline, from, to)
	samples = append(samples, read[before(to):]...)
	x.outline, x.samples = k.outline(samples), nil
	return samples
}
