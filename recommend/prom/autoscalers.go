package prom

import (
	"cmp"
	"maps"
	"slices"

	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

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
	if last.supersedes(a.targets[target]) {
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
