package outline

import (
	"cmp"
	"maps"
	"slices"

	"github.com/snug-k8s/snug/recommend/prom/internal/fetch"
	"github.com/snug-k8s/snug/recommend/prom/internal/series"
	"github.com/snug-k8s/snug/recommend/prom/internal/timeline"
)

// mostSilences bounds what a flapping exporter costs. The longest are asked about.
const mostSilences = 8

// witnesses stand for their exporter: if it was silent and its samples are filled in, so are theirs.
var witnesses = []string{series.MemoryMetric, series.PodOwnerMetric, series.RestartsMetric}

func (s Span) from(k shape) int64 {
	if k == counter {
		return s.RatesFrom
	}
	return s.From
}

// about returns the query's selector for some of its subjects.
func (q *Query) about(asks []*ask) fetch.Selector {
	if len(asks) == len(q.Subjects) {
		return q.Selector
	}
	var namespaces, pods []string
	for _, a := range asks {
		namespaces, pods = append(namespaces, a.Namespace), append(pods, a.Pod)
	}
	s := q.Among("namespace", namespaces)
	if pods[0] != "" {
		s = s.Among("pod", pods)
	}
	return s
}

// beside returns selectors for the times before and after a span, and has the asks check the margins.
func (q *Query) beside(span Span, asks []*ask) []fetch.Selector {
	s, from := q.about(asks), span.from(shapes[q.Metric])
	// From a step earlier, since a source may not show that a state changed in the first.
	selectors := []fetch.Selector{s.Between(span.To-timeline.Step, s.To)}
	checks := []timeline.Interval{{From: span.To, To: span.To + Margin - 1}}
	if from > s.From {
		s.LongLived = s.LongLived && from-s.From > shortestSpan
		selectors = append(selectors, s.Between(s.From, from-1))
		checks = append(checks, timeline.Interval{From: from - Margin, To: from - 1})
	}
	for _, a := range asks {
		a.checks = slices.Clip(checks)
	}
	return selectors
}

// inSilences returns selectors for the times in a span in which all of a subject's series stopped, and then some went on.
// For a subject without any series, that is the whole span.
// Samples that arrive very late arrive there, and while none has, the answer is empty.
func (q *Query) inSilences(span Span, asks []*ask) (selectors []fetch.Selector) {
	if !slices.Contains(witnesses, q.Metric) {
		return nil
	}
	silent := map[timeline.Interval][]*ask{}
	for _, a := range asks {
		var heard []timeline.Interval
		for _, x := range a.found {
			for _, s := range x.outline {
				heard = append(heard, timeline.Interval{From: s.From, To: s.To})
			}
		}
		if heard == nil {
			all := timeline.Interval{From: span.From, To: span.To - 1}
			silent[all] = append(silent[all], a)
		}
		heard = timeline.Merge(heard, timeline.MaxGap)
		for n := 1; n < len(heard); n++ {
			from, to := timeline.StepStart(heard[n-1].To+timeline.MaxGap), timeline.StepStart(heard[n].From)
			if s := (timeline.Interval{From: max(from, span.From), To: min(to, span.To) - 1}); s.From < s.To {
				silent[s] = append(silent[s], a)
			}
		}
	}
	longest := slices.SortedFunc(maps.Keys(silent), func(a, b timeline.Interval) int {
		return cmp.Or(cmp.Compare(b.To-b.From, a.To-a.From), cmp.Compare(b.From, a.From))
	})
	for _, s := range longest[:min(len(longest), mostSilences)] {
		selectors = append(selectors, q.about(silent[s]).Between(s.From, s.To))
		for _, a := range silent[s] {
			a.checks = append(a.checks, s)
		}
	}
	return selectors
}
