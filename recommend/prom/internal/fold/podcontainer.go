package fold

import (
	"cmp"
	"path"
	"slices"

	"github.com/snug-k8s/snug/recommend/prom/internal/fetch"
	"github.com/snug-k8s/snug/recommend/prom/internal/owners"
	"github.com/snug-k8s/snug/recommend/prom/internal/series"
	"github.com/snug-k8s/snug/recommend/prom/internal/timeline"
	"github.com/snug-k8s/snug/size"
)

// A seriesFolder adds one series, of at least one sample, to a container.
type seriesFolder func(*podContainer, series.Labels, []series.Sample)

type containerMetric struct {
	name string
	only []fetch.Matcher
	fold seriesFolder
}

// limitMetrics are read only for the pods whose limits matter: see [Reading.readShard].
func limitMetrics(only ...fetch.Matcher) []containerMetric {
	return []containerMetric{
		{series.LimitsMetric, only, (*podContainer).addLimits},
		{series.InitLimitsMetric, only, (*podContainer).addLimits},
	}
}

// containerMetrics are read about every container.
var containerMetrics = []containerMetric{
	{series.CPUMetric, nil, (*podContainer).addCPU},
	{series.MemoryMetric, nil, func(pc *podContainer, _ series.Labels, s []series.Sample) { pc.memory.raiseToPeaks(pc.window, s) }},
	{series.PeriodsMetric, nil, func(pc *podContainer, l series.Labels, s []series.Sample) {
		pc.periods.raiseToRates(pc.window, l, s)
	}},
	{series.ThrottledMetric, nil, func(pc *podContainer, l series.Labels, s []series.Sample) {
		pc.throttled.raiseToRates(pc.window, l, s)
	}},
	{series.LastReasonMetric, nil, (*podContainer).addLastReason},
	{series.LastEndMetric, nil, (*podContainer).addLastEnd},
	{series.TerminatedMetric, []fetch.Matcher{fetch.Equal("reason", "OOMKilled")}, (*podContainer).addReason},
	{series.InitLastReasonMetric, nil, (*podContainer).addLastReason},
	{series.InitLastEndMetric, nil, (*podContainer).addLastEnd},
	{series.InitTerminatedMetric, []fetch.Matcher{fetch.Equal("reason", "OOMKilled")}, (*podContainer).addReason},
}

// A podContainerKey names a container of a pod, in the time in which the pod belonged to one workload.
type podContainerKey struct {
	pod, container string
	owners.Attribution
}

type podKey struct {
	workload size.WorkloadID
	pod      string
}

func (k podContainerKey) podKey() podKey { return podKey{k.Workload, k.pod} }

// A podContainer is what is known about one container of one pod, over all its
// restarts and however often it is scraped.
type podContainer struct {
	window                  timeline.Window
	memory, rss             column
	cpu, periods, throttled counter
	terminationSeries
	health *healthSeries // nil unless it is asked for

	began   map[string]cgroupStart // by cgroup
	started map[string]int64       // by cgroup
	runs    []run
	nodes   map[string]bool // what the series call the pod's node
	// sandboxed says that the working set was 0 in some step.
	sandboxed bool
	// createdInWindow says that the pod is newer than the oldest data of its workload.
	createdInWindow bool
	// statusExported and throttlingExported say that the server has those metrics for some pod.
	statusExported, throttlingExported bool

	limits   map[size.Resource][]timeline.Interval
	requests map[requestKey][]timeline.Interval
	born     int64 // of a pod whose requests were not read from its start, else 0
}

type requestKey struct {
	uid      string
	resource size.Resource
	isLimit  bool
}

func newPodContainer(w timeline.Window) *podContainer {
	return &podContainer{
		window: w, began: map[string]cgroupStart{}, started: map[string]int64{}, nodes: map[string]bool{},
		limits: map[size.Resource][]timeline.Interval{}, requests: map[requestKey][]timeline.Interval{},
	}
}

func (pc *podContainer) addCPU(l series.Labels, samples []series.Sample) {
	pc.cpu.raiseToRates(pc.window, l, samples)
	pc.addRuns(l, samples)
	pc.addNode(l)
	run := cgroupStart{first: samples[0]}
	for n := 1; n < len(samples) && samples[n].T-run.first.T <= timeline.Startup; n++ {
		run.peak = max(run.peak, rate(samples[n-1], samples[n]))
	}
	// A copy that begins later has not seen the start.
	known, ok := pc.began[l["id"]]
	if !ok || run.first.T < known.first.T || run.first.T == known.first.T && run.peak > known.peak {
		pc.began[l["id"]] = run
	}
}

// A cgroupStart is the first CPU sample of a cgroup, and the highest rate soon after.
type cgroupStart struct {
	first series.Sample
	peak  float64
	// These are set by [podContainer.capStarts].
	limit   float64
	boosted bool
}

// startupCPU includes what was used before the first scrape, where the time of
// the start is known.
func (pc *podContainer) startupCPU() float64 {
	var peak float64
	for cgroup, run := range pc.began {
		if cgroup == "" && len(pc.began) > 1 {
			continue // It repeats the others.
		}
		// A series also begins with the window. It is a start only if the
		// counter holds no more than a start could have used.
		if run.first.T > pc.window.Start+timeline.Step && run.first.V <= max(run.peak, 1)*float64(timeline.Startup/timeline.Second) {
			peak = max(peak, run.unboosted(run.peak))
		}
		// The start is in whole seconds, so a shorter time says little.
		if age := run.first.T - pc.started[cgroup]; age >= 5*timeline.Second && age <= timeline.Startup {
			peak = max(peak, run.unboosted(rate(series.Sample{T: run.first.T - age}, run.first)))
		}
	}
	return peak
}

func (pc *podContainer) addRequests(l series.Labels, samples []series.Sample) {
	key := requestKey{uid: l["uid"], resource: size.Resource(l["resource"])}
	pc.requests[key] = append(pc.requests[key], timeline.Intervals(samples)...)
	pc.addNode(l)
}

func (pc *podContainer) addLimits(l series.Labels, samples []series.Sample) {
	resource := size.Resource(l["resource"])
	pc.limits[resource] = append(pc.limits[resource], timeline.Intervals(samples)...)
}

// lastLimits returns the last limits that were read for the pod.
func (pc *podContainer) lastLimits() (limits size.Resources) {
	for _, r := range []size.Resource{size.CPU, size.Memory} {
		if all := timeline.Merge(pc.limits[r], timeline.MaxGap); len(all) > 0 {
			limits = limits.With(r.Limit(), series.Amount(r, all[len(all)-1].Value))
		}
	}
	return limits
}

// dropZeros forgets the steps with a working set of 0. A sandboxed runtime, such
// as gVisor or Kata, reports that for containers whose usage the node cannot see.
func (pc *podContainer) dropZeros() {
	for n, bytes := range pc.memory.values {
		if bytes != 0 {
			continue
		}
		pc.sandboxed = true
		for _, c := range []*column{&pc.memory, &pc.rss, &pc.cpu.column} {
			c.forget(pc.memory.first + n)
		}
	}
}

func (pc *podContainer) addNode(l series.Labels) {
	name := l.Node()
	if !series.IsKubeState(l.Metric()) {
		name = cmp.Or(name, l["instance"]) // A kubelet that is scraped through the API server has its node's name there.
	}
	if name != "" {
		pc.nodes[name] = true
	}
}

// A run is the time from a container's start to its end, as one series of cAdvisor shows it.
type run struct {
	timeline.Interval
	cgroup string
	// reset says that the series began again from zero here.
	reset bool
}

func (pc *podContainer) addRuns(l series.Labels, samples []series.Sample) {
	current := run{Interval: timeline.Interval{From: samples[0].T}, cgroup: l["id"]}
	for n := 1; n < len(samples); n++ {
		// Replicas of a server that are merged into one series can make it step back a little.
		if samples[n].V < samples[n-1].V/2 {
			current.To = samples[n-1].T
			pc.runs = append(pc.runs, current)
			current.From, current.reset = samples[n].T, true
		}
	}
	current.To = samples[len(samples)-1].T
	pc.runs = append(pc.runs, current)
}

// namedRuns leaves out the series without a cgroup, if they only repeat the others.
func (pc *podContainer) namedRuns() []run {
	named := slices.DeleteFunc(slices.Clone(pc.runs), func(r run) bool { return r.cgroup == "" })
	if len(named) == 0 {
		return pc.runs
	}
	return named
}

// cgroupRestarts returns when cAdvisor saw the container start again. A pod that
// is made anew under the same name has another parent cgroup, and does not count.
func (pc *podContainer) cgroupRestarts() []int64 {
	if len(pc.runs) < 2 {
		return nil
	}
	runs := slices.SortedFunc(slices.Values(pc.namedRuns()), func(a, b run) int {
		return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.cgroup, b.cgroup))
	})
	var times []int64
	cgroups, parents := map[string]bool{}, map[string]bool{}
	for _, r := range runs {
		// Without a cgroup, a reset may as well be a new pod, which only kube-state-metrics can tell.
		if r.reset && (r.cgroup != "" || pc.restarts != nil) || !cgroups[r.cgroup] && parents[path.Dir(r.cgroup)] {
			times = append(times, r.From)
		}
		cgroups[r.cgroup], parents[path.Dir(r.cgroup)] = true, true
	}
	return times
}

// runningIntervals returns when the container ran, scraped or not.
func (pc *podContainer) runningIntervals() []timeline.Interval {
	byCgroup := map[string]timeline.Interval{}
	var all []timeline.Interval
	for _, r := range pc.namedRuns() {
		// One cgroup is one run, even if its series changed labels during an outage.
		if first, seen := byCgroup[r.cgroup]; seen && r.cgroup != "" && !r.reset {
			r.From, r.To = min(r.From, first.From), max(r.To, first.To)
		}
		byCgroup[r.cgroup] = r.Interval
		all = append(all, r.Interval)
	}
	return timeline.Merge(pc.window.ToSteps(timeline.Merge(all, timeline.MaxGap)), timeline.MaxGap)
}

// A recency orders pods by when they last ran.
type recency struct {
	last int64
	pod  string
}

func (pc *podContainer) recency(pod string) recency {
	return recency{max(pc.cpu.end(pc.window), pc.memory.end(pc.window)), pod}
}

func (r recency) after(other recency) bool {
	return cmp.Or(cmp.Compare(r.last, other.last), cmp.Compare(r.pod, other.pod)) > 0
}
