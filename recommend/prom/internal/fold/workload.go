package fold

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/recommend/prom/internal/timeline"
	"github.com/snug-k8s/snug/size"
)

// Workloads joins the containers of all pods, in any order, by workload.
type Workloads map[size.WorkloadID]*Workload

// A Workload is what the pods of one workload add up to in a window.
type Workload struct {
	Window     timeline.Window
	containers map[string]*workloadContainer
	// wholeRSS says that the RSS was read for the whole window.
	wholeRSS bool
}

// A workloadContainer is one container of a workload, over all its pods.
type workloadContainer struct {
	history  recommend.History
	requests []podRequest
	jobs     map[string]bool
	byName   bool
	// sandboxed says that the working set was 0 at times.
	sandboxed bool
	// alive is when some pod ran the container, and newest the last pod to do so.
	alive  []timeline.Interval
	newest recency
	nodes  map[string]bool

	unseenKills      []unseenKill
	unseenThrottling recommend.Series
	health           *containerHealth
}

func (ws Workloads) add(podContainers map[podContainerKey]*podContainer) {
	pods := map[podContainerKey][]*podContainer{}
	// In order, since a sum of floats depends on it.
	byContainer := func(a, b podContainerKey) int { return cmp.Compare(a.container, b.container) }
	for _, key := range slices.SortedFunc(maps.Keys(podContainers), byContainer) {
		pc := podContainers[key]
		ws[key.Workload].container(key.container).add(key, pc)
		if pc.cpu.values != nil || pc.memory.values != nil || pc.rss.values != nil {
			key.container = size.PodLevel
			pods[key] = append(pods[key], pc)
		}
	}
	for key, containers := range pods {
		if len(containers) > 1 {
			ws[key.Workload].container(size.PodLevel).add(key, sumOf(containers))
		}
	}
}

func (w *Workload) container(name string) *workloadContainer {
	if w.containers[name] == nil {
		history := recommend.History{Pods: make([]uint16, w.Window.Steps)}
		w.containers[name] = &workloadContainer{history: history, jobs: map[string]bool{}, nodes: map[string]bool{}}
	}
	return w.containers[name]
}

func (wc *workloadContainer) add(key podContainerKey, pc *podContainer) {
	h, w, throttled := &wc.history, pc.window, pc.throttledShare()
	pc.cpu.mergeInto(&h.CPU, w)
	pc.memory.mergeInto(&h.Memory, w)
	pc.rss.mergeInto(&h.RSS, w)
	throttled.mergeInto(&h.Throttled, w)
	first, end := len(h.Pods), 0
	for _, c := range []column{pc.cpu.column, pc.memory} {
		if c.values != nil {
			first, end = min(first, c.first), max(end, c.first+len(c.values))
		}
	}
	for i := first; i < end; i++ {
		if !pc.cpu.has(i) && !pc.memory.has(i) {
			continue
		}
		h.Pods[i] = min(h.Pods[i], math.MaxUint16-1) + 1
		if key.Job != "" {
			wc.jobs[key.Job] = true
		}
	}
	terminations, alive := pc.terminations(), pc.runningIntervals()
	h.OOMKills = append(h.OOMKills, pc.kills(terminations)...)
	h.OOMKnown = h.OOMKnown || pc.restarts != nil
	wc.unseenKills = append(wc.unseenKills, pc.unseenKills(key, terminations)...)
	unseen := pc.unseenThrottling()
	unseen.mergeInto(&wc.unseenThrottling, w)
	wc.alive, wc.sandboxed = timeline.Merge(append(wc.alive, alive...), timeline.MaxGap), wc.sandboxed || pc.sandboxed
	maps.Copy(wc.nodes, pc.nodes)
	if r := pc.recency(key.pod); r.last > 0 && r.after(wc.newest) {
		wc.newest, h.Limits = r, pc.lastLimits()
	}
	h.StartupCPU = max(h.StartupCPU, pc.startupCPU())
	wc.requests = append(wc.requests, pc.podRequests(key.pod, pc.requests)...)
	wc.byName = wc.byName || key.ByName
	if pc.health != nil {
		wc.addHealth(key, pc, terminations)
	}
}

// Usage returns the history of each container that has data, and its gaps. Without any, it is empty.
func (w *Workload) Usage() *recommend.Usage {
	u := &recommend.Usage{Containers: map[string]*recommend.History{}}
	var (
		alive      []timeline.Interval
		isJob      bool
		containers []*recommend.History // without the pod's own
	)
	for name, wc := range w.containers {
		h := wc.history
		if h.CPU == nil && h.Memory == nil && h.OOMKills == nil && !wc.sandboxed {
			continue
		}
		h.OOMKnown = h.OOMKnown && len(wc.unseenKills) == 0
		h.Requests, h.Runs = requestChanges(wc.requests), len(wc.jobs)
		h.OtherRequests, h.Agreed = otherRequests(wc.requests, h.Requests), agreedRequests(wc.requests, w.Window.End)
		h.RequestsStale = requestsEndBefore(wc.requests, min(wc.newest.last, w.Window.End))
		h.Health = wc.health.health(wc.unseenKills)
		slices.SortFunc(h.OOMKills, compareKills)
		u.Containers[name], u.ByName = &h, u.ByName || wc.byName
		if name != size.PodLevel {
			u.Gaps = append(u.Gaps, wc.gaps(name)...)
			containers = append(containers, &h)
		}
		alive, isJob = append(alive, wc.alive...), isJob || h.Runs > 0
	}
	if len(u.Containers) == 0 {
		return &recommend.Usage{}
	}
	u.Start, u.Step = timeline.UTC(w.Window.Start), timeline.Milliseconds(timeline.Step)
	if !isJob {
		u.Idle = idleTimes(alive)
		u.Gaps = append(u.Gaps, recentUsageGaps(alive, u.Idle, w.Window.End)...)
	}
	if whole := u.Containers[size.PodLevel]; whole != nil {
		completePodLevel(whole, containers, w.Window)
	}
	return u
}

// Nodes returns the names of the nodes that the pods ran on.
func (w *Workload) Nodes() map[string]bool {
	nodes := map[string]bool{}
	for _, wc := range w.containers {
		maps.Copy(nodes, wc.nodes)
	}
	return nodes
}

// LastUsage returns when the last pod ended, or 0.
func (w *Workload) LastUsage() (last int64) {
	for _, wc := range w.containers {
		last = max(last, wc.newest.last)
	}
	return last
}

// sumOf adds up the containers of one pod, step by step.
func sumOf(containers []*podContainer) *podContainer {
	sum := newPodContainer(containers[0].window)
	for _, pc := range containers {
		sum.cpu.add(pc.cpu.column)
		sum.memory.add(pc.memory)
		sum.rss.add(pc.rss)
	}
	return sum
}

// completePodLevel adds what needs no sum: the pods that ran one container
// only, and what is true of a pod if it is true of any container in it.
func completePodLevel(pod *recommend.History, containers []*recommend.History, w timeline.Window) {
	pod.OOMKnown = true
	for _, h := range containers {
		(&column{values: h.CPU}).mergeInto(&pod.CPU, w)
		(&column{values: h.Memory}).mergeInto(&pod.Memory, w)
		(&column{values: h.RSS}).mergeInto(&pod.RSS, w)
		(&column{values: h.Throttled}).mergeInto(&pod.Throttled, w)
		for i, n := range h.Pods {
			pod.Pods[i] = max(pod.Pods[i], n)
		}
		// A container without a limit of its own was killed at the pod's.
		for _, kill := range h.OOMKills {
			if kill.Limit == 0 {
				pod.OOMKills = append(pod.OOMKills, kill)
			}
		}
		pod.OOMKnown = pod.OOMKnown && h.OOMKnown
		pod.StartupCPU, pod.Runs = max(pod.StartupCPU, h.StartupCPU), max(pod.Runs, h.Runs)
	}
	slices.SortFunc(pod.OOMKills, func(a, b recommend.OOMKill) int { return a.Time.Compare(b.Time) })
}
