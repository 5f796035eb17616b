package prom

import (
	"context"
	"slices"

	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

const (
	hpaInfoMetric   = "kube_horizontalpodautoscaler_info"
	hpaTargetMetric = "kube_horizontalpodautoscaler_spec_target_metric"
	// hpaMemory outlasts an outage of kube-state-metrics, yet soon forgets a deleted autoscaler.
	hpaMemory = hour
)

// addSurroundings adds the autoscalers and quotas that exist at the end of the window, and
// the largest node within it: a node pool may be scaled to zero just now.
func (rd *reading) addSurroundings(ctx context.Context, namespaces []string, usage map[size.WorkloadID]*recommend.Usage) error {
	if len(usage) == 0 {
		return nil
	}
	nodes := rd.selector("kube_node_status_allocatable", cpuAndMemory...)
	nodes.inPieces = true
	selectors := []selector{nodes}
	for group := range slices.Chunk(namespaces, namespacesPerRequest) {
		for _, metric := range []string{hpaInfoMetric, hpaTargetMetric, quotaMetric} {
			s := rd.selector(metric, oneOf("namespace", group...))
			s.from = s.to - hpaMemory
			selectors = append(selectors, s)
		}
	}
	var largest size.Resources
	found, rooms := autoscalers{}, quotas{}
	err := rd.source.read(ctx, selectors, func(l labels, samples []sample) {
		switch r := size.Resource(l["resource"]); {
		case rd.clusters.foreign(l):
		case l.metric() == nodes.metric:
			for _, s := range stretches(samples) {
				largest = largest.With(r.Request(), max(largest.Get(r.Request()), amount(r, s.value)))
			}
		case l.metric() == quotaMetric:
			rooms.add(l, samples[len(samples)-1])
		default:
			found.add(l, samples[len(samples)-1])
		}
	})
	for id, u := range usage {
		u.LargestNode, u.Autoscalers, u.Quotas = largest, found.of(id), rooms.of(id.Namespace)
	}
	return err
}
