package prom

import (
	"math"

	"github.com/snug-k8s/snug/size"
)

const (
	cpuMetric       = "container_cpu_usage_seconds_total"
	memoryMetric    = "container_memory_working_set_bytes"
	periodsMetric   = "container_cpu_cfs_periods_total"
	throttledMetric = "container_cpu_cfs_throttled_periods_total"

	// startup is long enough for a JVM to warm up.
	startup = 5 * minute
)

// A fold adds one series, of at least one sample, to a track.
type fold func(*track, labels, []sample)

var (
	onlyOOM      = []matcher{equal("reason", "OOMKilled")}
	onlyMemory   = []matcher{equal("resource", "memory")}
	cpuAndMemory = []matcher{oneOf("resource", "cpu", "memory")}
)

type containerMetric struct {
	name string
	only []matcher
	fold fold
}

// limitMetrics are read only for pods that had an OOM kill.
var limitMetrics = []containerMetric{
	{"kube_pod_container_resource_limits", onlyMemory, (*track).addLimits},
	{"kube_pod_init_container_resource_limits", onlyMemory, (*track).addLimits},
}

// containerMetrics are read about every container. Native sidecars
// are reported as init containers.
var containerMetrics = []containerMetric{
	{cpuMetric, nil, (*track).addCPU},
	{memoryMetric, nil, func(t *track, _ labels, s []sample) { t.memory.raiseToPeaks(t.window, s) }},
	{periodsMetric, nil, func(t *track, l labels, s []sample) { t.periods.raiseToRates(t.window, l, s) }},
	{throttledMetric, nil, func(t *track, l labels, s []sample) { t.throttled.raiseToRates(t.window, l, s) }},
	{"container_start_time_seconds", nil, func(t *track, l labels, s []sample) {
		t.started[l["id"]] = max(t.started[l["id"]], int64(s[0].v)*second)
	}},
	{"kube_pod_container_status_last_terminated_reason", nil, (*track).addLastReason},
	{"kube_pod_container_status_last_terminated_timestamp", nil, (*track).addLastEnd},
	{"kube_pod_container_status_terminated_reason", onlyOOM, (*track).addReason},
	{"kube_pod_init_container_status_last_terminated_reason", nil, (*track).addLastReason},
	{"kube_pod_init_container_status_last_terminated_timestamp", nil, (*track).addLastEnd},
	{"kube_pod_init_container_status_terminated_reason", onlyOOM, (*track).addReason},
}

// A track is what is known about one container of one pod, over all its
// restarts and however often it is scraped.
type track struct {
	window                  window
	memory, rss             column
	cpu, periods, throttled counter
	terminations

	began   map[string]beginning // by cgroup
	started map[string]int64     // by cgroup
	lastCPU int64                // the time of the last sample

	requests map[requestKey][]stretch
	born     int64 // of a pod whose requests were not read from its start, else 0
}

type requestKey struct {
	uid      string
	resource size.Resource
}

func newTrack(w window) *track {
	return &track{window: w, began: map[string]beginning{}, started: map[string]int64{}, requests: map[requestKey][]stretch{}}
}

func (t *track) addCPU(l labels, samples []sample) {
	t.cpu.raiseToRates(t.window, l, samples)
	t.lastCPU = max(t.lastCPU, samples[len(samples)-1].t)
	run := beginning{first: samples[0]}
	for n := 1; n < len(samples) && samples[n].t-run.first.t <= startup; n++ {
		run.peak = max(run.peak, rate(samples[n-1], samples[n]))
	}
	// A copy that begins later has not seen the start.
	if known, ok := t.began[l["id"]]; !ok || run.first.t < known.first.t || run.first.t == known.first.t && run.peak > known.peak {
		t.began[l["id"]] = run
	}
}

// A beginning is the first CPU sample of a cgroup, and the highest rate soon after.
type beginning struct {
	first sample
	peak  float64
}

// startupCPU includes what was used before the first scrape, where the time of
// the start is known.
func (t *track) startupCPU() float64 {
	var peak float64
	for cgroup, run := range t.began {
		if cgroup == "" && len(t.began) > 1 {
			continue // It repeats the others.
		}
		// A series also begins with the window. It is a start only if the
		// counter holds no more than a start could have used.
		if run.first.t > t.window.start+step && run.first.v <= max(run.peak, 1)*float64(startup/second) {
			peak = max(peak, run.peak)
		}
		// The start is in whole seconds, so a shorter time says little.
		if age := run.first.t - t.started[cgroup]; age >= 5*second && age <= startup {
			peak = max(peak, rate(sample{t: run.first.t - age}, run.first))
		}
	}
	return peak
}

// throttledShare is 0 for a step in which no period ran.
func (t *track) throttledShare() column {
	var share column
	for n, throttled := range t.throttled.values {
		if i := t.throttled.first + n; t.throttled.has(i) && t.periods.has(i) {
			share.cover(t.throttled.first, t.throttled.first+len(t.throttled.values)-1)
			share.values.Raise(n, min(1, float64(throttled)/max(float64(t.periods.values[i-t.periods.first]), math.SmallestNonzeroFloat32)))
		}
	}
	return share
}

func (t *track) addRequests(l labels, samples []sample) {
	key := requestKey{l["uid"], size.Resource(l["resource"])}
	t.requests[key] = append(t.requests[key], stretches(samples)...)
}
