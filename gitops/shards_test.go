package gitops_test

import (
	"testing"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/recommend"
)

func TestAShardWithoutUsageStopsADecrease(t *testing.T) {
	files := repository("app/prometheus.yaml", `apiVersion: monitoring.coreos.com/v1
kind: Prometheus
metadata: {name: k8s, namespace: shop}
spec:
  shards: 2
  containers: [{name: app, image: app, resources: `+large+`}]
`)
	loads := map[string]load{"prometheus-k8s": {0.1, 200}}
	if c := build(t, files, gitops.Options{Usage: steady(loads)}).Containers[1]; c.Container != "app" || c.Changes() {
		t.Errorf("proposes %v for %s from one shard of two", c.Proposed, c.Container)
	}
	loads["prometheus-k8s-shard-1"] = load{0.1, 200}
	plan := build(t, files, gitops.Options{Usage: steady(loads)})
	c := plan.Containers[len(plan.Containers)-1]
	if expect(t, c, recommend.Change, ""); c.Replicas != 6 {
		t.Errorf("counts %v pods, want three in each shard", c.Replicas)
	}
}
