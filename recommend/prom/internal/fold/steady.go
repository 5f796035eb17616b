package fold

import (
	"slices"

	"github.com/snug-k8s/snug/recommend/prom/internal/owners"
	"github.com/snug-k8s/snug/recommend/prom/internal/series"
	"github.com/snug-k8s/snug/recommend/prom/internal/timeline"
)

// A container that never restarted has had one restart count and one start time all its life. So of a pod that
// still runs, only their last samples are read, and the rest only if anything hints at a restart.

var startMetrics = []containerMetric{
	{series.StartTimeMetric, nil, func(pc *podContainer, l series.Labels, s []series.Sample) {
		pc.started[l["id"]] = max(pc.started[l["id"]], int64(s[0].V)*timeline.Second)
	}},
}

var restartMetrics = []containerMetric{
	{series.RestartsMetric, nil, (*podContainer).addRestarts},
	{series.InitRestartsMetric, nil, (*podContainer).addRestarts},
}

// stillRunning sets apart the pods that have had one unbroken life, from before a time until well after it.
func (rd *Reading) stillRunning(pods []owners.Pod, t int64) (running, others []owners.Pod) {
	for _, p := range pods {
		// Health also needs to know when each count began.
		if r, ok := asReplica(p); ok && !rd.options.Health && r.life.From < t && r.life.To > t+timeline.MaxGap {
			running = append(running, p)
		} else {
			others = append(others, p)
		}
	}
	return running, others
}

// forgetRestarted returns those of some pods that may have restarted, and forgets the last samples that were read of them.
func forgetRestarted(pods []owners.Pod, podContainers map[podContainerKey]*podContainer) []owners.Pod {
	restarted := podsWith(pods, podContainers, (*podContainer).mayHaveRestarted)
	again := map[podKey]bool{}
	for _, p := range restarted {
		again[podKey{p.Periods[0].Workload, p.ID.Name}] = true
	}
	for key, pc := range podContainers {
		if again[key.podKey()] {
			pc.restarts = nil
			clear(pc.started)
		}
	}
	return restarted
}

// mayHaveRestarted does not trust a count of 0 alone: a kubelet can lose its count.
func (pc *podContainer) mayHaveRestarted() bool {
	if pc.restarts == nil || len(pc.lastEnd)+len(pc.lastWasOOM)+len(pc.lastWasOther)+len(pc.isOOM) > 0 {
		return true
	}
	for _, counts := range pc.restarts {
		if slices.ContainsFunc(counts, func(s timeline.Interval) bool { return s.Value != 0 }) {
			return true
		}
	}
	runs := pc.namedRuns()
	// Without its cgroup's name, one run may hide several.
	return slices.ContainsFunc(runs, func(r run) bool { return r.reset || r.cgroup == "" || r.cgroup != runs[0].cgroup })
}

// lacksStart is true of every container where an allow list drops the metric.
func (pc *podContainer) lacksStart() bool {
	return slices.ContainsFunc(pc.namedRuns(), func(r run) bool { return pc.started[r.cgroup] == 0 })
}
