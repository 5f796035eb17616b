package prom

import (
	"cmp"
	"context"
	"maps"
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

// autoscalers are keyed by namespace and name.
type autoscalers map[[2]string]*autoscaler

type autoscaler struct {
	scales  map[size.WorkloadID]bool
	targets map[recommend.UtilizationTarget]sample // the key's Percent is 0
}

func (all autoscalers) add(l labels, last sample) {
	key := [2]string{l["namespace"], l["horizontalpodautoscaler"]}
	if all[key] == nil {
		all[key] = &autoscaler{map[size.WorkloadID]bool{}, map[recommend.UtilizationTarget]sample{}}
	}
	a, r := all[key], size.Resource(l["metric_name"])
	if l.metric() == hpaInfoMetric {
		a.scales[size.WorkloadID{Namespace: l["namespace"], Kind: l["scaletargetref_kind"], Name: l["scaletargetref_name"]}] = true
		return
	}
	if l["metric_target_type"] != "utilization" || r != size.CPU && r != size.Memory {
		return
	}
	target := recommend.UtilizationTarget{Resource: r, Container: l["container"]}
	// Scrape configurations often add the name of the exporter's own container.
	if exported := l["exported_container"]; exported != "" || target.Container == "kube-state-metrics" || target.Container == "kube-rbac-proxy-main" {
		target.Container = exported
	}
	if known := a.targets[target]; cmp.Or(cmp.Compare(last.t, known.t), cmp.Compare(last.v, known.v)) > 0 {
		a.targets[target] = last
	}
}

func (all autoscalers) of(id size.WorkloadID) []recommend.Autoscaler {
	var found []recommend.Autoscaler
	for key, a := range all {
		if !a.scales[id] {
			continue
		}
		targets := slices.SortedFunc(maps.Keys(a.targets), func(a, b recommend.UtilizationTarget) int {
			return cmp.Or(cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Container, b.Container))
		})
		for i, target := range targets {
			targets[i].Percent = int(a.targets[target].v)
		}
		found = append(found, recommend.Autoscaler{Kind: "HorizontalPodAutoscaler", Name: key[1], Targets: targets})
	}
	slices.SortFunc(found, func(a, b recommend.Autoscaler) int { return cmp.Compare(a.Name, b.Name) })
	return found
}
