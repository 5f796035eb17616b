package fold

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/snug-k8s/snug/recommend/prom/internal/fetch"
	"github.com/snug-k8s/snug/recommend/prom/internal/owners"
	"github.com/snug-k8s/snug/recommend/prom/internal/series"
	"github.com/snug-k8s/snug/recommend/prom/internal/timeline"
	"github.com/snug-k8s/snug/size"
)

// An unseenKill is a time at which a container may have been OOM-killed without the metrics showing it.
type unseenKill struct {
	at   int64
	text string
}

func newUnseenKill(at int64, key podContainerKey, what, metric string) unseenKill {
	// Without its status series, nothing says whether the container is a sidecar.
	return unseenKill{at, fmt.Sprintf(
		"Container %s of pod %s %s. Check that %s (for a sidecar, its init_container form) is scraped, "+
			"and wait for that time to leave the window.",
		key.container, key.pod, what, metric)}
}

// unseenKills checks each sign of a restart against the series that would say why.
func (pc *podContainer) unseenKills(key podContainerKey, terminations []termination) []unseenKill {
	var all []unseenKill
	for _, e := range terminations {
		if e.cause == unknownCause {
			all = append(all, newUnseenKill(e.at, key, "restarted with no reason on record", series.LastReasonMetric))
		}
	}
	for _, at := range pc.cgroupRestarts() {
		explained := slices.ContainsFunc(terminations, func(e termination) bool {
			return at-longestBackOff-timeline.Lag <= e.at && e.at <= at+timeline.Lag
		})
		if !explained && !pc.counted(at) {
			all = append(all, newUnseenKill(at, key, "restarted while its status was not scraped", series.RestartsMetric))
		}
	}
	// A restart before the first scrape is never seen as a change of the count.
	for _, counts := range pc.restarts {
		first := slices.MinFunc(counts, func(a, b timeline.Interval) int { return cmp.Compare(a.From, b.From) })
		dated := slices.ContainsFunc(terminations, func(e termination) bool { return e.at <= first.From })
		if pc.createdInWindow && first.Value > 0 && !dated && pc.causeWithin(first) != otherCause {
			all = append(all, newUnseenKill(first.From, key, "restarted at an unknown time", series.LastEndMetric))
		}
	}
	// A Job's pod is not restarted, so nothing else would show a kill at its end.
	tolerated := longWithoutUsage
	if key.Job != "" && pc.restarts != nil {
		tolerated = timeline.MaxGap + timeline.Step
	}
	if s := pc.uncounted(); s.To-s.From >= tolerated && (pc.restarts != nil || pc.statusExported || pc.wasKilled()) {
		// Both ends, since a verdict looks at a part of the window.
		for _, at := range []int64{s.From + tolerated, s.To} {
			all = append(all, newUnseenKill(at, key, "ran without status series", series.RestartsMetric))
		}
	}
	return all
}

// uncounted returns the time that the container ran on after the last sample of its restart count.
// An earlier gap hides nothing, as the next sample counts the restarts in it.
func (pc *podContainer) uncounted() timeline.Interval {
	s := timeline.Interval{From: pc.window.Start + int64(pc.memory.first)*timeline.Step, To: pc.memory.end(pc.window)}
	for _, counts := range pc.restarts {
		for _, count := range counts {
			s.From = max(s.From, timeline.StepStart(count.To)+timeline.Step)
		}
	}
	return s
}

func (pc *podContainer) lacksRestartCount() bool {
	s := pc.uncounted()
	return pc.restarts == nil && s.To-s.From >= longWithoutUsage
}

// counted reports whether a restart at some time would have shown as a change of the restart count.
func (pc *podContainer) counted(at int64) bool {
	for _, counts := range pc.restarts {
		before := slices.ContainsFunc(counts, func(s timeline.Interval) bool { return s.From < at })
		if slices.ContainsFunc(counts, func(s timeline.Interval) bool { return s.To >= at-timeline.Lag && (before || s.Value == 0) }) {
			return true
		}
	}
	return false
}

// laterPods returns the pods that were created after the oldest that the server has of their workload.
func laterPods(pods []owners.Pod) map[podKey]bool {
	first := map[size.WorkloadID]int64{}
	for _, p := range pods {
		if workload := p.Periods[0].Workload; !p.Unowned() {
			first[workload] = min(p.FirstSeen(), cmp.Or(first[workload], p.FirstSeen()))
		}
	}
	later := map[podKey]bool{}
	for _, p := range pods {
		workload := p.Periods[0].Workload
		later[podKey{workload, p.ID.Name}] = !p.Unowned() && p.FirstSeen() > first[workload]+timeline.MaxGap
	}
	return later
}

// addFailedJobs finds the pods of Jobs that failed with no reason on record. They are not restarted, so no count shows it.
func (rd *Reading) addFailedJobs(ctx context.Context) error {
	ofJobs := slices.DeleteFunc(slices.Clone(rd.index.Pods), func(p owners.Pod) bool {
		first := p.Periods[0]
		return first.Job == "" || p.Unowned() || !rd.coverage.started(podKey{first.Workload, p.ID.Name})
	})
	failedAt := map[size.WorkloadID]int64{}
	phase := []containerMetric{{name: series.PhaseMetric, only: []fetch.Matcher{fetch.Equal("phase", "Failed")}}}
	err := rd.readPodSeries(ctx, ofJobs, phase, func(pod size.WorkloadID, _ series.Labels, samples []series.Sample) {
		for _, s := range timeline.Present(samples) {
			failedAt[pod] = min(s.From, cmp.Or(failedAt[pod], s.From))
		}
	})
	if err != nil {
		return err
	}
	// One that had failed when the window began did not run in it.
	failed := slices.DeleteFunc(ofJobs, func(p owners.Pod) bool { return failedAt[p.ID] <= rd.window.Start+timeline.Step })
	reasons := []containerMetric{{name: series.TerminatedMetric}, {name: series.InitTerminatedMetric}}
	err = rd.readPodSeries(ctx, failed, reasons, func(pod size.WorkloadID, l series.Labels, samples []series.Sample) {
		if l["reason"] != "Completed" && len(timeline.Present(samples)) > 0 {
			delete(failedAt, pod)
		}
	})
	for _, p := range failed {
		at, unexplained := failedAt[p.ID]
		if !unexplained {
			continue
		}
		for name, wc := range rd.Workloads[p.Periods[0].Workload].containers {
			if name != size.PodLevel {
				where := podContainerKey{pod: p.ID.Name, container: name}
				kill := newUnseenKill(at, where, "failed with no reason on record", series.TerminatedMetric)
				wc.unseenKills = append(wc.unseenKills, kill)
			}
		}
	}
	return err
}
