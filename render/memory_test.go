package render_test

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/snug-k8s/snug/render"
)

const plainDeployment = `---
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      containers:
        - {name: app, image: example.com/app, resources: {requests: {cpu: "1", memory: 1Gi}, limits: {memory: 2Gi}}}
`

func TestAFleetKeepsNoSyntaxTreesOrSecondRenders(t *testing.T) {
	const (
		apps, perApp = 75, 20
		caches       = 9 << 20 // their budgets, and a little
		perContainer = 8 << 10
	)
	live := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	fleet := files{}
	for i := range apps * perApp {
		fleet[fmt.Sprintf("app%d/all.yaml", i/perApp)] += fmt.Sprintf(plainDeployment, fmt.Sprint("service", i))
	}
	fsys := mapFS(fleet)
	before := live()
	repo := load(t, fsys, render.Options{})
	change := cutAll(t, repo)
	if took, most := live()-before, caches+apps*perApp*perContainer; took > most {
		t.Errorf("the repository and its change keep %d MiB, want at most %d", took>>20, most>>20)
	}
	if len(change.Files) != len(repo.Apps()) || len(change.Files) != apps {
		t.Errorf("edited %d files of %d apps, want %d", len(change.Files), len(repo.Apps()), apps)
	}
}
