package recommend

import (
	"cmp"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/snug-k8s/snug/size"
)

const (
	// A week shows every weekday, and fits servers that keep only ten days.
	lowerHistory = 7 * day
	// A day shows that a rise is more than start-up.
	raiseHistory = day
	// Jobs are counted in runs: a week of nightly ones to lower, enough to see a pattern to raise.
	lowerRuns, raiseRuns = 7, 3
	// coverageSlack forgives the steps lost at the window's ends and in restarts.
	coverageSlack = 0.99
	// staleAfter lets a workload scale to zero overnight.
	staleAfter = day
	// raiseRespect gives whoever raised a value time to see the load they expected.
	raiseRespect = 3 * day
	// With more steps than this throttled, the p90 itself may be cut off.
	throttledShare = 0.10
	// From this share of the limit on, a buffered peak of page cache would push the limit up for ever.
	cacheFill = 0.8
	// This much page cache is more than a program's own files, and takes any room that it finds.
	largeCache = size.Gi
)

// A guard holds one resource of one container by returning a text.
type guard struct {
	code  string
	check func(*move) string
	// always shows the hold even where the gate would have kept the value.
	always bool
}

// guards are asked in order, and the first hold is the one shown.
var guards = []guard{
	{CodeModeOff, switchedOff, true},
	{CodeVPA, underVPA, true},
	{CodeHPA, underHPA, true},
	{CodeNotLive, notLive, false},
	{CodeLittleHistory, littleHistory, false},
	{CodePartialData, partialData, false},
	{CodeStaleData, staleData, false},
	{CodeOOMKilled, unexplainedKill, true},
	{CodePageCache, pageCache, true},
	{CodeOOMRepeats, futileRaise, true},
	{CodeLeak, leak, false},
	{CodeBelowUse, belowUse, true},
	{CodeThrottled, throttling, false},
	{CodeRecentRaise, recentRaise, false},
	{CodeNotDeployed, notDeployed, false},
	{CodeBestEffort, bestEffort, false},
	{CodeGuaranteed, guaranteed, false},
	{CodeLimitUnseen, unseenLimit, false},
	{CodeHeap, derivedHeap, false},
}

func (m *move) guard(list []guard) bool {
	for _, g := range list {
		if !m.open() {
			break
		}
		if text := g.check(m); text != "" {
			m.held, m.heldAlways = &Reason{g.code, text}, g.always
			return true
		}
		m.traceCleared(g.code)
	}
	return false
}

var modeOff = Reason{CodeModeOff, "The mode is off, so the recommendation is only shown. Set mode: manifest to act on it."}

func switchedOff(m *move) string {
	if m.policy.Mode != ModeOff {
		return ""
	}
	return modeOff.Text
}

func notLive(m *move) string {
	switch {
	case !m.pod.Live, m.onlyCovers():
		return ""
	case !m.policy.Mode.IsLive():
		return "The workload has not opted in to live resizing. Set mode: in-place and live: true."
	case m.runsOnce():
		return "An init container that has finished cannot be resized. Change it in Git."
	case m.policy.Live == LiveRaise && m.lowers():
		return fmt.Sprintf("%s, but live is raise. Set live: true to lower running pods too.", m.would())
	case m.policy.Live != LiveRaise && m.policy.Live != LiveOn:
		return "The container has not opted in to live resizing. Set live: true or live: raise."
	}
	return ""
}

func littleHistory(m *move) string {
	need, runs, verb := cmp.Or(m.pod.MinHistory, lowerHistory), lowerRuns, "lower"
	if !m.lowers() {
		if m.urgent {
			return ""
		}
		need, runs, verb = min(need, raiseHistory), raiseRuns, "raise"
	}
	need = min(need, m.window())
	if m.seen.covered >= time.Duration(coverageSlack*float64(need)) {
		return ""
	}
	if m.history.Runs == 0 {
		return fmt.Sprintf("%s, but usage covers %s of the %s asked for, and it takes %s to %s a value. Wait, or check Prometheus' retention.",
			m.would(), spell(m.seen.covered), spell(m.window()), spell(need), verb)
	}
	// A run with no CPU rate was scraped only once, and its memory peak was probably missed.
	seen, over := min(m.history.Runs, m.cpu.samples), m.seen.latest.Sub(m.seen.first)
	if seen >= runs && over >= need-day {
		return ""
	}
	return fmt.Sprintf("%s, but %d runs over %s were long enough to measure, and it takes %d over %s to %s a value. Wait, or scrape more often.",
		m.would(), seen, spell(over), runs, spell(need), verb)
}

func partialData(m *move) string {
	if !m.lowers() || m.pod.Usage.Partial == "" {
		return ""
	}
	return fmt.Sprintf("%s, but the usage may be incomplete (%s). Run again once Prometheus answers in full.", m.would(), m.pod.Usage.Partial)
}

func staleData(m *move) string {
	latest := m.seen.latest
	if m.history.Runs > 0 {
		latest = m.pod.Usage.end()
	}
	if age := m.pod.Now.Sub(latest); m.lowers() && age > staleAfter {
		return fmt.Sprintf("%s, but the newest sample is %s old. Check that the workload runs and is scraped.", m.would(), spell(age))
	}
	return ""
}

// unexplainedKill covers a kill with no limit on record, where the scrapes may have missed the real peak.
func unexplainedKill(m *move) string {
	if m.res != size.Memory || !m.lowers() || m.kills == 0 || m.killLimit > 0 {
		return ""
	}
	return fmt.Sprintf("%s, but the container was OOM-killed, so its real peak is unknown. Memory is not lowered for 14 days after such a kill.", m.would())
}

func pageCache(m *move) string {
	fills := m.from.limit > 0 && m.estimate > scale(m.from.limit, cacheFill)
	if m.res != size.Memory || !m.raises() || m.kills > 0 || m.rssPeak == 0 || mostlyResident(m.rssPeak, m.memory.peak) {
		return ""
	}
	if !fills {
		if int64(m.memory.peak-m.rssPeak) < largeCache {
			return ""
		}
		return fmt.Sprintf("%s, but only %s of the %s working set is resident: the rest is page cache, which grows into any free memory. Size memory by hand.",
			m.would(), measured(m.res, int64(m.rssPeak)), m.summary.MemoryPeak())
	}
	return fmt.Sprintf("The working set reached %s of a %s limit, but only %s is resident: the rest is page cache, which grows to fill any limit. Size memory by hand.",
		m.summary.MemoryPeak(), m.res.Format(m.from.limit), measured(m.res, int64(m.rssPeak)))
}

// belowUse stops a max, from the policy or a LimitRange, from taking what the container needs.
func belowUse(m *move) string {
	if m.to.request >= m.from.request {
		return ""
	}
	remedy := fmt.Sprintf("Raise %s.max or the LimitRange's max, or lower the request by hand.", m.res)
	if m.to.request < m.estimate {
		return fmt.Sprintf("%s, which is less than it uses. %s. %s", m.would(), m.use(), remedy)
	}
	if heap, setting := m.heap(); m.res == size.Memory && m.to.request < heap {
		return fmt.Sprintf("%s, which is less than the heap of %s. %s", m.would(), setting, remedy)
	}
	return ""
}

func throttling(m *move) string {
	if m.res != size.CPU || !m.lowers() || m.throttled <= throttledShare {
		return ""
	}
	return fmt.Sprintf("%s, but it was throttled %.0f%% of the time, which hides demand. Raise or remove the CPU limit first.", m.would(), 100*m.throttled)
}

func recentRaise(m *move) string {
	changes, base := m.history.Requests, m.raiseBase()
	for i := len(changes) - 1; i > 0 && m.lowers(); i-- {
		before, after := changes[i-1].Requests.Request(m.res), changes[i].Requests.Request(m.res)
		// A raise of running pods above this value says nothing about it.
		if age := m.pod.Now.Sub(changes[i].Time); age >= 0 && age < raiseRespect && after > before && before < base {
			return fmt.Sprintf("%s, but it was raised to %s only %s ago. A raise stands for three days.", m.would(), m.res.Format(after), spell(age))
		}
	}
	return ""
}

// notDeployed looks at the whole window, since pods that were lowered live also run below Git's value.
func notDeployed(m *move) string {
	if m.pod.Live || m.to.request >= m.from.request || len(m.history.Requests) == 0 {
		return ""
	}
	switch deployed := m.report().Template.Request(m.res); {
	case deployed >= m.from.request:
		return ""
	case deployed > 0:
		return fmt.Sprintf("%s, but the cluster's template has %s: the raise in Git is not deployed yet. Deploy it or revert it.", m.would(), m.res.Format(deployed))
	}
	var most int64
	for _, change := range m.history.Requests {
		most = max(most, change.Requests.Request(m.res))
	}
	if most >= m.from.request {
		return ""
	}
	return fmt.Sprintf("%s, but no pod has run with more than %s: the raise in Git is not deployed yet. Deploy it or revert it.", m.would(), m.res.Format(most))
}

func bestEffort(m *move) string {
	if !m.pod.Live || m.pod.class != corev1.PodQOSBestEffort {
		return ""
	}
	return "A running BestEffort pod cannot be given requests. Set the first ones in Git."
}

func guaranteed(m *move) string {
	switch {
	case !m.tied():
		return ""
	case !m.ownsLimit():
		return fmt.Sprintf("%s, but the pod is Guaranteed through a LimitRange's defaults. Give the container a limit of its own.", m.would())
	case m.rule.Limit == LimitManage:
		return ""
	case m.lowers():
		return fmt.Sprintf("%s, saving %s a pod, but the pod is Guaranteed and its limit would have to follow. Set %s.limit: manage to allow that.",
			m.would(), measured(m.res, m.from.request-m.to.request), m.res)
	case m.rule.Limit == LimitFixed, m.pod.Live && !m.urgent:
		return fmt.Sprintf("%s, but the pod is Guaranteed and its limit would have to follow. Set %s.limit: manage to allow that.", m.would(), m.res)
	}
	return ""
}

// unseenLimit covers a Guaranteed pod, whose request cannot go down without its limit.
func unseenLimit(m *move) string {
	if m.to.limit >= m.from.limit || m.blindSpot() == "" {
		return ""
	}
	return fmt.Sprintf("%s, but its limit would follow, and the metrics cannot show %s. Scrape the series that do.", m.would(), m.blindSpot())
}

func derivedHeap(m *move) string {
	if m.res != size.Memory || m.to.limit == m.from.limit || !m.heapFollowsLimit() {
		return ""
	}
	if m.to.limit > m.from.limit {
		if !m.feedsHeap() {
			return ""
		}
		return fmt.Sprintf("%s, but the heap is sized from the limit and would fill a larger one too. Raise it by hand, or set memory.max to be raised up to that.", m.would())
	}
	return fmt.Sprintf("%s, but the heap is sized from the limit and would shrink with it. Lower it by hand.", m.would())
}
