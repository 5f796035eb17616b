// Package fold turns the series of pods' containers into each workload's usage: a value for each step,
// the OOM kills, the requests, and the gaps in what the series could have shown.
//
// [Read] takes the pods a shard at a time. It folds each series into a podContainer, and adds those up in a [Workload].
package fold

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/snug-k8s/snug/internal/containerusage"
	"github.com/snug-k8s/snug/internal/parallel"
	"github.com/snug-k8s/snug/recommend/prom/internal/fetch"
	"github.com/snug-k8s/snug/recommend/prom/internal/outline"
	"github.com/snug-k8s/snug/recommend/prom/internal/owners"
	"github.com/snug-k8s/snug/recommend/prom/internal/series"
	"github.com/snug-k8s/snug/recommend/prom/internal/timeline"
	"github.com/snug-k8s/snug/size"
)

// Options say what the usage is for.
type Options struct {
	// ForNow leaves out the older RSS of workloads for which it cannot change a decision at the window's end.
	ForNow bool
	// Health reads each container's [recommend.Health] too.
	Health bool
	// Replays and Columns are what an earlier reading kept. A workload has Columns if its replay has a span. Not for use with Health.
	Replays map[size.WorkloadID]*outline.Replay
	Columns map[size.WorkloadID]*Columns
	// Boosts says which containers have a cpu.boost, which is left out. It may be nil.
	Boosts containerusage.Boosts
	// Progress is told how many shards are done, one call at a time, the first with 0.
	Progress func(done, shards int)
}

// A Reading holds the containers' series of some workloads, folded into steps.
type Reading struct {
	// Workloads has every workload that was asked for.
	Workloads Workloads

	options       Options
	scope         *fetch.Scope
	window        timeline.Window
	index         *owners.Index
	laterPods     map[podKey]bool
	serverMetrics serverMetrics

	// mu guards the workloads and the fields below while shards are read.
	mu                     sync.Mutex
	coverage               podCoverage
	shardsDone, shardCount int
}

// Read reads the containers of all pods of an index. It fails if they ran in several clusters.
func Read(ctx context.Context, sc *fetch.Scope, index *owners.Index, options Options) (*Reading, error) {
	var unknown, kept []owners.Pod
	for _, p := range index.Pods {
		if len(p.Periods) == 1 && options.Columns[p.Periods[0].Workload] != nil {
			kept = append(kept, p)
		} else {
			unknown = append(unknown, p)
		}
	}
	parts, keptParts := shards(unknown, sc.Window, shardWindows), shards(kept, sc.Window, keptShards*shardWindows)
	rd := &Reading{
		Workloads: Workloads{}, options: options, scope: sc, window: sc.Window, index: index,
		laterPods: laterPods(index.Pods), coverage: podCoverage{}, shardCount: len(parts) + len(keptParts),
		serverMetrics: serverMetrics{known: map[string]bool{}},
	}
	for id := range index.Wanted {
		rd.Workloads[id] = &Workload{Window: sc.Window, containers: map[string]*workloadContainer{}, wholeRSS: !options.ForNow}
	}
	options.Progress(0, rd.shardCount)
	if err := parallel.Each(ctx, sc.Concurrency, parts, rd.readShard); err != nil {
		return nil, err
	}
	if err := parallel.Each(ctx, max(sc.Concurrency/keptShards, 1), keptParts, rd.readShard); err != nil {
		return nil, err
	}
	rd.restoreColumns()
	if options.ForNow {
		if err := rd.readRSS(ctx); err != nil {
			return nil, err
		}
	}
	rd.restoreRSS()
	if options.Health {
		if err := rd.completeHealth(ctx); err != nil {
			return nil, err
		}
	}
	if err := index.Clusters.Check(); err != nil {
		return nil, err
	}
	if err := rd.addFailedJobs(ctx); err != nil {
		return nil, err
	}
	return rd, nil
}

func (rd *Reading) readShard(ctx context.Context, pods []owners.Pod) error {
	podContainers := map[podContainerKey]*podContainer{}
	metrics := containerMetrics
	if !rd.options.ForNow {
		metrics = slices.Concat(metrics, rssMetrics)
	}
	start, lately := rd.window.Start, max(rd.window.Start, timeline.StepStart(rd.window.End-agreedFor-timeline.MaxGap))
	representatives, siblings := groupReplicas(pods)
	steady, others := rd.stillRunning(pods, lately)
	err := rd.readContainers(ctx, podContainers,
		podQuery{pods, metrics, start},
		podQuery{others, slices.Concat(startMetrics, restartMetrics), start},
		podQuery{steady, slices.Concat(startMetrics, restartMetrics), lately},
		podQuery{representatives, requestMetrics, start},
		podQuery{aliveSince(siblings, lately), requestMetrics, lately})
	if err != nil {
		return err
	}
	running, ended := newestPods(pods, podContainers, lately)
	restarted := forgetRestarted(steady, podContainers)
	err = rd.readContainers(ctx, podContainers,
		podQuery{restarted, restartMetrics, start},
		podQuery{podsWith(steady, podContainers, (*podContainer).lacksStart), startMetrics, start},
		podQuery{inheritRequests(siblings, podContainers), requestMetrics, start},
		podQuery{podsWith(pods, podContainers, (*podContainer).wasKilled), limitMetrics(fetch.Equal("resource", "memory")), start},
		podQuery{podsWith(pods, podContainers, (*podContainer).lacksThrottling), limitMetrics(fetch.Equal("resource", "cpu")), start},
		podQuery{rd.boostedPods(pods, podContainers), limitMetrics(fetch.Equal("resource", "cpu")), start},
		podQuery{running, limitMetrics(fetch.CPUAndMemory...), lately},
		podQuery{ended, limitMetrics(fetch.CPUAndMemory...), start})
	if err != nil {
		return err
	}
	if rd.options.Health {
		if err := rd.readHealth(ctx, pods, podContainers); err != nil {
			return err
		}
	}
	for key, pc := range podContainers {
		pc.dropZeros()
		pc.leaveOutBoost(rd.boostOf(key))
		pc.createdInWindow = rd.laterPods[key.podKey()]
	}
	if err := rd.noteServerMetrics(ctx, podContainers); err != nil {
		return err
	}
	rd.mu.Lock()
	defer rd.mu.Unlock()
	rd.coverage.add(podContainers)
	rd.Workloads.add(podContainers)
	rd.shardsDone++
	rd.options.Progress(rd.shardsDone, rd.shardCount)
	return nil
}

// podsWith returns the pods of which some container passes a test.
func podsWith(pods []owners.Pod, podContainers map[podContainerKey]*podContainer, test func(*podContainer) bool) []owners.Pod {
	passed := map[podKey]bool{}
	for key, pc := range podContainers {
		if test(pc) {
			passed[key.podKey()] = true
		}
	}
	return podsOfWorkloads(pods, func(p podKey) bool { return passed[p] })
}

// newestPods returns each workload's last pod to run, whose limits may not be Git's: those that ran after t, and those that had ended.
func newestPods(pods []owners.Pod, podContainers map[podContainerKey]*podContainer, t int64) (running, ended []owners.Pod) {
	newest := map[size.WorkloadID]recency{}
	for key, pc := range podContainers {
		if r := pc.recency(key.pod); r.after(newest[key.Workload]) {
			newest[key.Workload] = r
		}
	}
	ranAfter := func(want bool) []owners.Pod {
		return podsOfWorkloads(pods, func(p podKey) bool {
			r := newest[p.workload]
			return r.pod == p.pod && want == (r.last > t+timeline.MaxGap)
		})
	}
	return ranAfter(true), ranAfter(false)
}

// podsOfWorkloads returns the pods that pass a test with any of the workloads that they belonged to.
func podsOfWorkloads(pods []owners.Pod, test func(podKey) bool) []owners.Pod {
	return slices.DeleteFunc(slices.Clone(pods), func(p owners.Pod) bool {
		return !slices.ContainsFunc(p.Periods, func(x owners.Period) bool { return test(podKey{x.Workload, p.ID.Name}) })
	})
}

// serverMetrics remembers which metrics the server has for some pod, in any namespace.
type serverMetrics struct {
	mu    sync.Mutex
	known map[string]bool
}

// serverHas tells a series that was lost from a metric that the whole server lacks.
func (rd *Reading) serverHas(ctx context.Context, metric string) (bool, error) {
	rd.serverMetrics.mu.Lock()
	defer rd.serverMetrics.mu.Unlock()
	if found, asked := rd.serverMetrics.known[metric]; asked {
		return found, nil
	}
	s := rd.scope.Selector(metric).Last(timeline.MaxGap)
	s.Exact = true
	found := false
	err := rd.scope.Read(ctx, []fetch.Selector{s}, func(l series.Labels, _ []series.Sample) {
		found = found || !rd.index.Clusters.IsForeign(l)
	})
	if err != nil {
		return false, err
	}
	rd.serverMetrics.known[metric] = found
	return found, nil
}

// noteServerMetrics tells each container that lacks a metric whether other pods have it.
func (rd *Reading) noteServerMetrics(ctx context.Context, podContainers map[podContainerKey]*podContainer) error {
	all := slices.Collect(maps.Values(podContainers))
	elsewhere := func(metric string, has, lacks func(*podContainer) bool) (bool, error) {
		if !slices.ContainsFunc(all, lacks) || slices.ContainsFunc(all, has) {
			return true, nil
		}
		return rd.serverHas(ctx, metric)
	}
	hasRestartCount := func(pc *podContainer) bool { return pc.restarts != nil }
	status, err := elsewhere(series.RestartsMetric, hasRestartCount, (*podContainer).lacksRestartCount)
	if err != nil {
		return err
	}
	throttling, err := elsewhere(series.PeriodsMetric, (*podContainer).hasThrottling, (*podContainer).limitedWithoutThrottling)
	for _, pc := range all {
		pc.statusExported, pc.throttlingExported = status, throttling
	}
	return err
}

// recentRSS lies within the shortest window of any gate, and holds a run of most CronJobs.
const recentRSS = 6 * timeline.Hour

// rssMetrics tell page cache from memory that is needed.
var rssMetrics = []containerMetric{
	{series.RSSMetric, nil, func(pc *podContainer, _ series.Labels, s []series.Sample) { pc.rss.raiseToPeaks(pc.window, s) }},
}

// readRSS reads the last hours of RSS, and the rest only for workloads
// where those leave open whether the peak was page cache.
func (rd *Reading) readRSS(ctx context.Context) error {
	from := max(timeline.StepStart(rd.window.End-recentRSS), rd.window.Start)
	var lately []owners.Pod
	for _, p := range rd.index.Pods {
		if p.Unowned() || p.SeenSince(from) {
			p.Lifetime = min(p.Lifetime, recentRSS)
			lately = append(lately, p)
		}
	}
	if err := rd.addRSS(ctx, lately, from); err != nil {
		return err
	}
	unclear := rd.Workloads.perhapsPageCache()
	for id, w := range rd.Workloads {
		w.wholeRSS = unclear[id]
	}
	return rd.addRSS(ctx, podsOfWorkloads(rd.index.Pods, func(p podKey) bool { return unclear[p.workload] }), rd.window.Start)
}

func (rd *Reading) addRSS(ctx context.Context, pods []owners.Pod, from int64) error {
	parts := shards(pods, rd.window, shardWindows)
	return parallel.Each(ctx, rd.scope.Concurrency, parts, func(ctx context.Context, shard []owners.Pod) error {
		podContainers := map[podContainerKey]*podContainer{}
		if err := rd.readContainers(ctx, podContainers, podQuery{shard, rssMetrics, from}); err != nil {
			return err
		}
		rd.mu.Lock()
		defer rd.mu.Unlock()
		rd.Workloads.add(podContainers)
		return nil
	})
}

// perhapsPageCache returns the workloads whose peak may be page cache. It includes those of the same kind and
// namespace that have a container of the same name: one block may size them all, and their usage is then joined.
func (ws Workloads) perhapsPageCache() map[size.WorkloadID]bool {
	type group struct{ namespace, kind, container string }
	unclear := map[group]bool{}
	for id, w := range ws {
		for name, wc := range w.containers {
			if wc.history.Memory != nil && !wc.history.MostlyResident() {
				unclear[group{id.Namespace, id.Kind, name}] = true
			}
		}
	}
	open := map[size.WorkloadID]bool{}
	for id, w := range ws {
		for name := range w.containers {
			open[id] = open[id] || unclear[group{id.Namespace, id.Kind, name}]
		}
	}
	return open
}
