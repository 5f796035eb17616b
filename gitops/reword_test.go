package gitops_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

func TestReasonsAreTrueOfWhatASharedKeyDoes(t *testing.T) {
	const step, steps = 5 * time.Minute, int(recommend.Window / (5 * time.Minute))
	end := time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC)
	files := fstest.MapFS{
		"shop/Chart.yaml":  {Data: []byte("apiVersion: v2\nname: shop\nversion: 1.0.0\n")},
		"shop/values.yaml": {Data: []byte("resources:\n  requests:\n    cpu: 50m\n    memory: 512Mi\n")},
	}
	for _, name := range []string{"api", "web"} {
		files["shop/templates/"+name+".yaml"] = &fstest.MapFile{Data: fmt.Appendf(nil, "apiVersion: apps/v1\nkind: Deployment\n"+
			"metadata: {name: %s}\nspec: {template: {spec: {containers: [{name: app, resources: {{ toJson .Values.resources }} }]}}}\n", name)}
	}
	for _, test := range []struct {
		apiMemory     float32
		changes       int
		says, neverIs string
	}{
		{900 << 20, 2, "requests.memory only comes along with another container's", "No change is due"},
		// The other container keeps the memory, so CPU has nothing to come along with.
		{100 << 20, 0, "By its own usage, requests.memory would go from 512Mi", "lower it to"},
	} {
		usage := func(_ context.Context, _ string, ids []size.WorkloadID, _ time.Time) (map[size.WorkloadID]*recommend.Usage, error) {
			found := map[size.WorkloadID]*recommend.Usage{}
			for _, id := range ids {
				memory := map[string]float32{"api": test.apiMemory, "web": 400 << 20}[id.Name]
				found[id] = &recommend.Usage{Start: end.Add(-recommend.Window), Step: step, Containers: map[string]*recommend.History{"app": {
					CPU: slices.Repeat(recommend.Series{0.039}, steps), Memory: slices.Repeat(recommend.Series{memory}, steps),
					Pods: slices.Repeat([]uint16{1}, steps), OOMKnown: true,
				}}}
			}
			return found, nil
		}
		plan, err := gitops.Build(t.Context(), files, gitops.Options{At: end, Usage: usage})
		if err != nil {
			t.Fatal(err)
		}
		text := fmt.Sprint(plan.Containers[0].Reasons, plan.Containers[1].Reasons)
		if n := plan.Count(recommend.Change); n != test.changes || !strings.Contains(text, test.says) || strings.Contains(text, test.neverIs) {
			t.Errorf("%d changes, want %d that say %q: %s", n, test.changes, test.says, text)
		}
	}
}
