package gitops_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"testing/fstest"
	"time"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/render"
	"github.com/snug-k8s/snug/size"
)

var end = time.Date(2026, time.January, 15, 12, 0, 0, 0, time.UTC)

func deployment(name, resources string) string {
	return fmt.Sprintf(`apiVersion: apps/v1
kind: Deployment
metadata: {name: %s, namespace: shop}
spec:
  replicas: 2
  template:
    spec:
      containers:
        - name: app
          image: example.com/app
          resources: %s
---
`, name, resources)
}

func hpa(name string) string {
	return fmt.Sprintf(`apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: %s, namespace: shop}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: %[1]s}
  metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}}]
---
`, name)
}

const large = "{requests: {cpu: 2, memory: 2Gi}}"

// repository takes pairs of path and content.
func repository(pairs ...string) fstest.MapFS {
	files := fstest.MapFS{}
	for pair := range slices.Chunk(pairs, 2) {
		files[pair[0]] = &fstest.MapFile{Data: []byte(pair[1])}
	}
	return files
}

// sharedKey is a chart in which one key sizes the Deployments a and b.
func sharedKey(resources, more string) fstest.MapFS {
	const value = "{{ toJson .Values.resources }}"
	return repository("chart/Chart.yaml", "apiVersion: v2\nname: chart\nversion: 1.0.0\n",
		"chart/values.yaml", "resources: "+resources+"\n",
		"chart/templates/all.yaml", deployment("a", value)+deployment("b", value)+more)
}

func applied(files fstest.MapFS, change *render.Change) fstest.MapFS {
	for _, f := range change.Files {
		files[f.Path] = &fstest.MapFile{Data: f.New}
	}
	return files
}

type load struct{ cores, mebibytes float32 }

// steady gives each named workload three pods with a flat load.
func steady(loads map[string]load) gitops.UsageFunc {
	return func(_ context.Context, _ string, ids []size.WorkloadID, end time.Time) (map[size.WorkloadID]*recommend.Usage, error) {
		const step = 5 * time.Minute
		const n = int(recommend.Window / step)
		usage := map[size.WorkloadID]*recommend.Usage{}
		for _, id := range ids {
			if l, ok := loads[id.Name]; ok {
				usage[id] = &recommend.Usage{Start: end.Add(-recommend.Window), Step: step, Containers: map[string]*recommend.History{"app": {
					CPU:    slices.Repeat(recommend.Series{l.cores}, n),
					Memory: slices.Repeat(recommend.Series{l.mebibytes * (1 << 20)}, n),
					Pods:   slices.Repeat([]uint16{3}, n), OOMKnown: true,
				}}}
			}
		}
		return usage, nil
	}
}

func build(t *testing.T, files fstest.MapFS, opts gitops.Options) *gitops.Plan {
	t.Helper()
	opts.At = end
	plan, err := gitops.Build(t.Context(), files, opts)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func entry(t *testing.T, plan *gitops.Plan, name string) gitops.Container {
	t.Helper()
	i := slices.IndexFunc(plan.Containers, func(c gitops.Container) bool { return c.Name == name })
	if i < 0 {
		t.Fatalf("no entry for %s in %+v", name, plan)
	}
	return plan.Containers[i]
}

// expect checks an entry's action and, unless code is empty, returns that reason's text.
func expect(t *testing.T, c gitops.Container, action recommend.Action, code string) string {
	t.Helper()
	if c.Action != action || c.Changes() != (action == recommend.Change) {
		t.Errorf("%s: %s from %v to %v because %v; want %s", c.Name, c.Action, c.Current, c.Proposed, c.Reasons, action)
	}
	for _, r := range c.Reasons {
		if r.Code == code {
			return r.Text
		}
	}
	if code != "" {
		t.Errorf("%s: reasons %v lack %s", c.Name, c.Reasons, code)
	}
	return ""
}
