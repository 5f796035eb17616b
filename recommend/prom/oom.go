package prom

import (
	"slices"

	"github.com/snug-k8s/snug/recommend"
)

// longestBackOff is how long a kubelet may wait before it restarts a container.
const longestBackOff = 5 * minute

// terminations are what kube-state-metrics says about how a container ended.
// A reason is a state that persists, so a kill needs an event beside it: a new
// time of termination, a restart, or the state's own beginning.
type terminations struct {
	restarts   map[string][]stretch // by the pod's uid
	lastEnd    []stretch            // values are Unix seconds
	lastWasOOM []stretch
	hasReason  bool // of any kind
	isOOM      []stretch
	limits     []stretch
}

func (t *track) addRestarts(l labels, samples []sample) {
	if t.restarts == nil {
		t.restarts = map[string][]stretch{}
	}
	t.restarts[l["uid"]] = append(t.restarts[l["uid"]], stretches(samples)...)
}

func (t *track) addLastEnd(_ labels, s []sample) { t.lastEnd = append(t.lastEnd, stretches(s)...) }
func (t *track) addReason(_ labels, s []sample)  { t.isOOM = append(t.isOOM, present(s)...) }
func (t *track) addLimits(_ labels, s []sample)  { t.limits = append(t.limits, stretches(s)...) }

func (t *track) addLastReason(l labels, samples []sample) {
	t.hasReason = true
	if l["reason"] == "OOMKilled" {
		t.lastWasOOM = append(t.lastWasOOM, present(samples)...)
	}
}

// unexplainedRestart shows that the reason is not collected. Its absence alone
// does not: it has no series until a container has ended.
func (t *terminations) unexplainedRestart() bool {
	for _, counts := range t.restarts {
		if !t.hasReason && slices.ContainsFunc(counts, func(s stretch) bool { return s.value != counts[0].value }) {
			return true
		}
	}
	return false
}

func (t *terminations) kills(w window) []recommend.OOMKill {
	var kills []recommend.OOMKill
	limits := merge(t.limits, maxGap)
	add := func(at, limitAt int64) {
		kills = append(kills, recommend.OOMKill{Time: utc(at), Limit: valueAt(limits, limitAt)})
	}
	known := func(from, to int64) bool {
		return slices.ContainsFunc(kills, func(k recommend.OOMKill) bool { return stretch{from: from, to: to}.holds(k.Time.UnixMilli()) })
	}
	for _, end := range merge(t.lastEnd, w.end-w.start) {
		if at := int64(end.value) * second; anyHolds(t.lastWasOOM, end.from) && at >= w.start {
			add(min(at, end.from), at)
		}
	}
	for _, counts := range t.restarts {
		counts = merge(counts, w.end-w.start)
		for n := 1; n < len(counts); n++ {
			before, after := counts[n-1], counts[n]
			// The limit is the one before the restart: someone may have raised it at once.
			if after.value > before.value && anyHolds(t.lastWasOOM, after.from) && !anyHolds(t.lastEnd, after.from) {
				add(after.from, min(before.to, after.from))
			}
		}
	}
	// A container that is not restarted, as in a Job, has only its present state.
	for _, s := range merge(t.isOOM, lag) {
		if s.from > w.start+step && !known(s.from-lag, s.from+longestBackOff+lag) {
			add(s.from, s.from)
		}
	}
	return kills
}
