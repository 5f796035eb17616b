// Package objects adds to a workload's usage what other objects mean for its size:
// autoscalers, quotas, nodes, and the actuator's report.
package objects

import (
	"context"
	"slices"

	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/recommend/prom/internal/fetch"
	"github.com/snug-k8s/snug/recommend/prom/internal/fold"
	"github.com/snug-k8s/snug/recommend/prom/internal/outline"
	"github.com/snug-k8s/snug/recommend/prom/internal/owners"
	"github.com/snug-k8s/snug/recommend/prom/internal/series"
	"github.com/snug-k8s/snug/recommend/prom/internal/timeline"
	"github.com/snug-k8s/snug/size"
)

// objectMemory outlasts a restart of kube-state-metrics, yet soon forgets a deleted autoscaler or quota.
const objectMemory = timeline.Hour

// Add completes the usage of workloads. The replay is that of the nodes, and may be nil.
func Add(
	ctx context.Context, sc *fetch.Scope, index *owners.Index, folded fold.Workloads, usage map[size.WorkloadID]*recommend.Usage,
	replay *outline.Replay,
) error {
	if len(usage) == 0 {
		return nil
	}
	if err := addActuator(ctx, sc, index, usage); err != nil {
		return err
	}
	nodes, err := readNodes(ctx, sc, index, replay)
	if err != nil {
		return err
	}
	for id, u := range usage {
		nodes.fill(u, id, folded[id].Nodes())
	}
	return addClusterObjects(ctx, sc, index, folded, usage)
}

// readNodes looks at the whole window: a node pool may be scaled to zero just now.
func readNodes(ctx context.Context, sc *fetch.Scope, index *owners.Index, replay *outline.Replay) (nodeSizes, error) {
	q := outline.Query{Selector: sc.Selector(series.AllocatableMetric, fetch.CPUAndMemory...), Subjects: []outline.Subject{{Replay: replay}}}
	q.InPieces = true
	nodes := nodeSizes{}
	err := outline.Read(ctx, sc, []outline.Query{q}, func(l series.Labels, samples []series.Sample) {
		if !index.Clusters.IsForeign(l) {
			nodes.add(l, samples)
		}
	})
	return nodes, err
}

// addClusterObjects adds the autoscalers and quotas that exist at the end of the window.
func addClusterObjects(
	ctx context.Context, sc *fetch.Scope, index *owners.Index, folded fold.Workloads, usage map[size.WorkloadID]*recommend.Usage,
) error {
	var selectors []fetch.Selector
	// An autoscaler counts as deleted only if kube-state-metrics went on reporting its namespace without it.
	lastSeen := index.LastSeen()
	since := func(namespace string) int64 {
		if last, seen := lastSeen[namespace]; seen {
			return min(last, sc.Window.End) - objectMemory
		}
		return sc.Window.End - objectMemory
	}
	for group := range slices.Chunk(index.Namespaces, fetch.NamespacesPerRequest) {
		quota := sc.Selector(series.QuotaMetric, fetch.OneOf("namespace", group...)).Last(objectMemory)
		selectors = append(selectors, quota)
		for _, metric := range hpaMetrics {
			s := quota
			s.Metric = metric
			for _, namespace := range group {
				s.From = min(s.From, since(namespace))
			}
			selectors = append(selectors, s)
		}
	}
	found, rooms := autoscalers{}, quotas{}
	err := sc.Read(ctx, selectors, func(l series.Labels, samples []series.Sample) {
		switch last := samples[len(samples)-1]; {
		case index.Clusters.IsForeign(l):
		case l.Metric() == series.QuotaMetric:
			rooms.add(l, last)
		case last.T >= since(l["namespace"]):
			found.add(l, last)
		}
	})
	for id, u := range usage {
		u.Autoscalers, u.Quotas = found.of(id), rooms.of(id.Namespace)
		u.Gaps = slices.Concat(u.Gaps, found.gaps(id), silentExporter(id, lastSeen[id.Namespace], folded[id].LastUsage()))
	}
	return err
}
