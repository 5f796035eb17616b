package prom

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

var errMissingMetric = errors.New("a metric is missing")

// checkMetrics tells workloads that did not run from a server that cannot know.
func (rd *reading) checkMetrics(ctx context.Context, havePods bool, usage map[size.WorkloadID]*recommend.Usage) error {
	if !havePods && !rd.owners.knowPods() {
		return rd.require(ctx, podOwnerMetric, "scrape kube-state-metrics")
	}
	var cpu, memory bool
	for _, u := range usage {
		for _, h := range u.Containers {
			cpu, memory = cpu || h.CPU != nil, memory || h.Memory != nil
		}
	}
	const remedy = "scrape the kubelets' /metrics/cadvisor"
	if havePods && !cpu {
		if err := rd.require(ctx, cpuMetric, remedy); err != nil {
			return err
		}
	}
	if havePods && !memory {
		return rd.require(ctx, memoryMetric, remedy)
	}
	return nil
}

func (o *owners) knowPods() bool {
	for id := range o.of {
		if id.Kind == "Pod" {
			return true
		}
	}
	return false
}

// require looks for a metric in any namespace, and so only at the window's end.
func (rd *reading) require(ctx context.Context, metric, remedy string) error {
	s := rd.selector(metric)
	s.from = s.to - maxGap
	var usable, renamed bool
	err := rd.source.read(ctx, []selector{s}, func(l labels, _ []sample) {
		if l["exported_namespace"] != "" {
			renamed = true
		} else if l["namespace"] != "" && l["pod"] != "" {
			usable = true
		}
	})
	switch {
	case err != nil || usable:
		return err
	case renamed:
		return fmt.Errorf("%w: %s has exported_namespace in place of namespace: set honor_labels: true in its scrape configuration", errMissingMetric, metric)
	case len(rd.matchers) > 0:
		remedy = "check prometheus.matchers, or " + remedy
	}
	return fmt.Errorf("%w: no %s with namespace and pod labels at %s: %s", errMissingMetric, s, utc(s.to).Format(time.RFC3339), remedy)
}
