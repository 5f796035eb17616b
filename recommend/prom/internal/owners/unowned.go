package owners

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/snug-k8s/snug/internal/parallel"
	"github.com/snug-k8s/snug/recommend/prom/internal/fetch"
	"github.com/snug-k8s/snug/recommend/prom/internal/series"
	"github.com/snug-k8s/snug/recommend/prom/internal/timeline"
)

// readUnowned finds the pods that cAdvisor knows and kube-state-metrics does
// not. Where there is none, the server sends nothing.
func (ix *Index) readUnowned(ctx context.Context, sc *fetch.Scope) error {
	known := map[string][]string{}
	for id := range ix.of {
		if id.Kind == "Pod" {
			known[id.Namespace] = append(known[id.Namespace], id.Name)
		}
	}
	var (
		groups [][]fetch.Selector
		text   int
	)
	for _, namespace := range slices.Sorted(maps.Keys(ix.byNamespace)) {
		names := known[namespace]
		slices.Sort(names)
		length := len(strings.Join(names, "|"))
		if groups == nil || len(groups[len(groups)-1]) >= fetch.NamespacesPerRequest || text > 0 && text+length > sc.Source.MaxText() {
			groups, text = append(groups, nil), 0
		}
		group := &groups[len(groups)-1]
		text += length
		if length > 0 && length <= sc.Source.MaxText() {
			*group = append(*group, allExcept(sc, namespace, names))
		} else {
			*group = append(*group, ix.unownedSelectors(sc, namespace, names)...)
		}
	}
	return parallel.Each(ctx, sc.Concurrency, groups, func(ctx context.Context, group []fetch.Selector) error {
		return sc.Read(ctx, group, ix.addUnowned)
	})
}

// allExcept selects all pods but the known ones. The server answers that from its index, while it
// would try a pattern for names on every pod that it knows.
func allExcept(sc *fetch.Scope, namespace string, known []string) fetch.Selector {
	matchers := []fetch.Matcher{fetch.Equal("namespace", namespace), fetch.NamedContainers}
	for names := range slices.Chunk(known, fetch.IndexedNames) {
		matchers = append(matchers, fetch.NoneOf("pod", names...))
	}
	return sc.Selector(series.MemoryMetric, matchers...)
}

// unownedSelectors ask for pods that are named like the workloads', except the
// known ones. A known pod that does not fit in the query is read too, which only costs time.
func (ix *Index) unownedSelectors(sc *fetch.Scope, namespace string, known []string) []fetch.Selector {
	var (
		selectors        []fetch.Selector
		prefixes, except []string
		text             int
	)
	flush := func() {
		named, notKnown := fetch.StartsWith("pod", prefixes...), fetch.NoneOf("pod", except...)
		s := sc.Selector(series.MemoryMetric, fetch.Equal("namespace", namespace), named, notKnown, fetch.NamedContainers)
		s.InPieces = len(known) == 0
		selectors, prefixes, except, text = append(selectors, s), nil, nil, 0
	}
	for _, id := range ix.byNamespace[namespace] {
		if text > fetch.MaxQueryText/2 {
			flush()
		}
		prefix := podPrefix(id)
		prefixes, text = append(prefixes, prefix), text+len(prefix)+1
		i, _ := slices.BinarySearch(known, prefix)
		for ; i < len(known) && strings.HasPrefix(known[i], prefix) && text < fetch.MaxQueryText; i++ {
			except, text = append(except, known[i]), text+len(known[i])+1
		}
	}
	flush()
	return selectors
}

func (ix *Index) addUnowned(l series.Labels, samples []series.Sample) {
	id := l.Pod()
	if len(ix.of[id]) > 0 {
		return
	}
	ix.mu.Lock()
	defer ix.mu.Unlock()
	ix.unowned[id] = append(ix.unowned[id], timeline.Span(samples))
}
