package fetch

import (
	"slices"

	"github.com/prometheus/prometheus/prompb"

	"github.com/snug-k8s/snug/internal/convert"
	"github.com/snug-k8s/snug/recommend/prom/internal/series"
)

// A bundle is selectors that differ only in their metric, and are sent as one. The server then looks up
// their pods once, and Thanos asks its stores once. That is much of their cost, as most select nothing.
type bundle []Selector

func bundles(selectors []Selector) (all []bundle) {
	for _, s := range selectors {
		takes := func(b bundle) bool {
			return b[0].From == s.From && b[0].To == s.To && slices.Equal(b[0].matchers, s.matchers) && b.named(s.Metric) == nil
		}
		if i := slices.IndexFunc(all, takes); i >= 0 {
			all[i] = append(all[i], s)
		} else {
			all = append(all, bundle{s})
		}
	}
	return all
}

func (b bundle) named(metric string) *Selector {
	for i := range b {
		if b[i].Metric == metric {
			return &b[i]
		}
	}
	return nil
}

// selectorOf returns the selector that a series of the answer is for, or nil.
func (b bundle) selectorOf(l series.Labels) *Selector {
	if len(b) == 1 {
		return &b[0]
	}
	return b.named(l.Metric())
}

func (b bundle) labelMatchers() (all []*prompb.LabelMatcher) {
	name := Equal("__name__", b[0].Metric)
	if len(b) > 1 {
		name = OneOf("__name__", convert.Slice(b, func(s Selector) string { return s.Metric })...)
	}
	for _, m := range append([]Matcher{name}, b[0].matchers...) {
		all = append(all, &prompb.LabelMatcher{Type: m.kind, Name: m.name, Value: m.value})
	}
	return all
}
