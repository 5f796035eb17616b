// Package fetch gets samples from a server with Prometheus' API: as the server stores them where it can, or else by queries.
//
// A [Server] sends requests and retries them. A [Source] turns selectors into samples, and fails or says so
// unless its answers are whole. Callers read through a [Scope], which adds the window and the user's matchers.
package fetch

import (
	"context"
	"maps"
	"slices"

	"github.com/snug-k8s/snug/recommend/prom/internal/series"
	"github.com/snug-k8s/snug/recommend/prom/internal/timeline"
)

// A Source delivers samples, in at least the detail that each metric needs: by
// remote read, VictoriaMetrics' export, Thanos' Store API, or the query API.
type Source interface {
	read(ctx context.Context, selectors []Selector, visit Visitor) error
	// Partial says why the data read so far may be incomplete, or "".
	Partial() string
	// MaxText is how many bytes of names a request may hold.
	MaxText() int
}

// A Visitor takes one series that has samples. They are valid only during the call.
type Visitor func(series.Labels, []series.Sample)

// A Scope reads from one source, in one window and within the user's matchers.
type Scope struct {
	Source   Source
	Window   timeline.Window
	Matchers []Matcher
	// Concurrency is the most requests that its users may have under way.
	Concurrency int
	// OnSelector, if set, is called with each selector before it is read.
	OnSelector func(selector string)

	// renamed are the labels that kube-state-metrics' series have under an exported_ name.
	renamed map[string]bool
}

// Selector selects a metric over the whole window, within the user's matchers.
func (sc *Scope) Selector(metric string, matchers ...Matcher) Selector {
	return Selector{Metric: metric, matchers: slices.Concat(matchers, sc.Matchers), From: sc.Window.Start, To: sc.Window.End}
}

// Read calls visit for each series, one call at a time.
// Both the selectors and the series have labels under the names that their exporter gave them.
func (sc *Scope) Read(ctx context.Context, selectors []Selector, visit Visitor) error {
	var sent []Selector
	for _, s := range selectors {
		if series.IsKubeState(s.Metric) {
			s = s.withRenamed(sc.renamed)
		}
		if sc.OnSelector != nil {
			sc.OnSelector(s.String())
		}
		sent = append(sent, s)
	}
	return sc.Source.read(ctx, sent, func(l series.Labels, samples []series.Sample) {
		if len(sc.renamed) > 0 && series.IsKubeState(l.Metric()) {
			l = maps.Clone(l)
			for name := range sc.renamed {
				l[name] = l[series.ExportedPrefix+name]
				delete(l, series.ExportedPrefix+name)
			}
		}
		visit(l, samples)
	})
}

// FindRenamed reports whether the scrape has renamed labels of the owner series in some namespaces.
// Later reads undo that. No other read may be under way.
func (sc *Scope) FindRenamed(ctx context.Context, namespaces []string) (bool, error) {
	var selectors []Selector
	for group := range slices.Chunk(namespaces, NamespacesPerRequest) {
		renamed := OneOf(series.ExportedPrefix+"namespace", group...)
		selectors = append(selectors, sc.Selector(series.PodOwnerMetric, renamed).Last(timeline.MaxGap))
	}
	found := map[string]bool{}
	err := sc.Read(ctx, selectors, func(l series.Labels, _ []series.Sample) {
		found["namespace"] = true
		if l[series.ExportedPrefix+"pod"] != "" {
			found["pod"] = true
		}
		// An owner series has no container of its own, so this is the exporter's.
		if l["container"] != "" {
			found["container"] = true
		}
	})
	sc.renamed = found
	return len(found) > 0, err
}
