package prom

import (
	"context"
	"maps"
	"slices"
	"strings"
)

// exported is put before a label of a series where the scrape configuration
// adds one of the same name, unless it has honor_labels.
const exported = "exported_"

// A renamed source undoes that for the series of kube-state-metrics.
type renamed struct {
	source
	labels map[string]bool
}

// findRenamed looks for owner series whose labels were renamed.
func (rd *reading) findRenamed(ctx context.Context, groups [][]string) (map[string]bool, error) {
	var selectors []selector
	for _, group := range groups {
		s := rd.selector(podOwnerMetric, oneOf(exported+"namespace", group...))
		s.from = s.to - maxGap
		selectors = append(selectors, s)
	}
	found := map[string]bool{}
	err := rd.source.read(ctx, selectors, func(l labels, _ []sample) {
		found["namespace"] = true
		if l[exported+"pod"] != "" {
			found["pod"] = true
		}
		// An owner series has no container of its own, so this is the exporter's.
		if l["container"] != "" {
			found["container"] = true
		}
	})
	return found, err
}

func (r renamed) read(ctx context.Context, selectors []selector, visit func(labels, []sample)) error {
	selectors = slices.Clone(selectors)
	for i, s := range selectors {
		selectors[i].matchers = slices.Clone(s.matchers)
		if fromState(s.metric) {
			selectors[i].renamed = r.labels
		}
		for n, m := range s.matchers {
			if fromState(s.metric) && r.labels[m.name] {
				selectors[i].matchers[n].name = exported + m.name
			}
		}
	}
	return r.source.read(ctx, selectors, func(l labels, samples []sample) {
		if fromState(l.metric()) {
			l = maps.Clone(l)
			for name := range r.labels {
				l[name] = l[exported+name]
				delete(l, exported+name)
			}
		}
		visit(l, samples)
	})
}

func fromState(metric string) bool { return strings.HasPrefix(metric, "kube_") }
