package prom

import (
	"cmp"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

// totals join the tracks of all pods, in any order, into one history for each
// container of each workload.
type totals struct {
	mu sync.Mutex
	of map[totalKey]*total
}

type totalKey struct {
	workload  size.WorkloadID
	container string
}

type total struct {
	history  recommend.History
	requests []podRequest
	jobs     map[string]bool
	byName   bool
	// unexplained: a restart may have been an OOM kill.
	unexplained bool
}

func (ts *totals) add(tracks map[trackKey]*track) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if ts.of == nil {
		ts.of = map[totalKey]*total{}
	}
	for key, t := range tracks {
		into := totalKey{key.workload, key.container}
		if ts.of[into] == nil {
			ts.of[into] = &total{history: recommend.History{Pods: make([]uint16, t.window.steps)}, jobs: map[string]bool{}}
		}
		ts.of[into].add(key, t)
	}
}

func (to *total) add(key trackKey, t *track) {
	h, w, throttled := &to.history, t.window, t.throttledShare()
	t.cpu.mergeInto(&h.CPU, w)
	t.memory.mergeInto(&h.Memory, w)
	t.rss.mergeInto(&h.RSS, w)
	throttled.mergeInto(&h.Throttled, w)
	for i := range h.Pods {
		if !t.cpu.has(i) && !t.memory.has(i) {
			continue
		}
		h.Pods[i] = min(h.Pods[i], math.MaxUint16-1) + 1
		if key.job != "" {
			to.jobs[key.job] = true
		}
	}
	h.OOMKills = append(h.OOMKills, t.kills(w)...)
	h.OOMKnown = h.OOMKnown || t.restarts != nil
	to.unexplained = to.unexplained || t.unexplainedRestart()
	h.StartupCPU = max(h.StartupCPU, t.startupCPU())
	to.requests = append(to.requests, t.podRequests(key.pod)...)
	to.byName = to.byName || key.byName
}

func (ts *totals) usage(w window) map[size.WorkloadID]*recommend.Usage {
	usage := map[size.WorkloadID]*recommend.Usage{}
	for key, to := range ts.of {
		h := to.history
		if h.CPU == nil && h.Memory == nil && h.OOMKills == nil {
			continue
		}
		h.OOMKnown = h.OOMKnown && !to.unexplained
		h.Requests, h.Runs = requestChanges(to.requests), len(to.jobs)
		slices.SortFunc(h.OOMKills, func(a, b recommend.OOMKill) int { return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Limit, b.Limit)) })
		u := usage[key.workload]
		if u == nil {
			u = &recommend.Usage{Start: utc(w.start), Step: time.Duration(step) * time.Millisecond, Containers: map[string]*recommend.History{}}
			usage[key.workload] = u
		}
		u.Containers[key.container], u.ByName = &h, u.ByName || to.byName
	}
	return usage
}
