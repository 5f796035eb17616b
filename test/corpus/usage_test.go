//go:build corpus

package corpus

import (
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/snug-k8s/snug/internal/snapshot"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

// usedShare is how much of its request every container uses.
const usedShare = 0.3

// slack is too little to reclaim, in cores and in bytes.
var slack = map[string]float64{"cpu": 0.02, "memory": 32 << 20}

// request is in cores or bytes. As in Kubernetes, it defaults to the limit.
func (r resources) request(name string) float64 {
	if _, set := r.Requests[name]; set {
		return float64(r.Requests.milli(name)) / 1000
	}
	return float64(r.Limits.milli(name)) / 1000
}

// used gives a container without a request a little usage too.
func (r resources) used(name string) float64 {
	if r.request(name) == 0 {
		return usedShare * slack[name]
	}
	return usedShare * r.request(name)
}

// writeUsage writes a snapshot in which every container has run as the real tools render it, and returns its path.
func writeUsage(tb testing.TB, renderings []rendering) string {
	tb.Helper()
	const step = 5 * time.Minute
	const steps = int(recommend.Window / step)
	flat := func(value float64) recommend.Series { return slices.Repeat(recommend.Series{float32(value)}, steps) }
	s := snapshot.New(time.Now().Truncate(step))
	clusters := map[string]map[size.WorkloadID]*recommend.Usage{}
	start, never := s.At.Add(-recommend.Window), flat(0)
	for _, r := range renderings {
		if clusters[r.cluster] == nil {
			clusters[r.cluster] = map[size.WorkloadID]*recommend.Usage{}
		}
		cluster := clusters[r.cluster]
		for id, c := range r.containers {
			workload := size.WorkloadID{Namespace: c.namespace, Kind: id.kind, Name: id.workload}
			if cluster[workload] == nil {
				cluster[workload] = &recommend.Usage{Start: start, Step: step, Containers: map[string]*recommend.History{}}
			}
			var requests size.Resources
			for field, amount := range map[size.Field]float64{size.RequestCPU: 1000 * c.request("cpu"), size.RequestMemory: c.request("memory")} {
				if amount > 0 {
					requests = requests.With(field, int64(amount+0.5))
				}
			}
			memory := flat(c.used("memory"))
			history := &recommend.History{
				CPU: flat(c.used("cpu")), Memory: memory, RSS: memory, Throttled: never, OOMKnown: true,
				Pods:     slices.Repeat([]uint16{uint16(c.replicas)}, steps),
				Requests: []recommend.RequestChange{{Time: start, Requests: requests}}, Agreed: requests,
			}
			if id.kind == "Job" || id.kind == "CronJob" {
				history.Runs = int(recommend.Window / (24 * time.Hour))
			}
			cluster[workload].Containers[id.name] = history
		}
	}
	for name, found := range clusters {
		s.Add(name, found)
	}
	file := filepath.Join(tb.TempDir(), "usage.json.gz")
	must(tb, s.Save(file))
	return file
}
