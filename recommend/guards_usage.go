package recommend

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/snug-k8s/snug/internal/threshold"
	"github.com/snug-k8s/snug/size"
)

const (
	// A day shows that a rise is more than start-up.
	raiseHistory = day
	// Jobs are counted in runs: a week of nightly ones to lower, enough to see a pattern to raise.
	lowerRuns, raiseRuns = 7, 3
	// coverageSlack forgives the steps lost at the window's ends and in restarts.
	coverageSlack = 0.99
	// workingDays is the share of days on which a workload that scales to zero must have run.
	workingDays = 5.0 / 7
)

func littleHistory(ch *change) string {
	need, runs, verb := cmp.Or(ch.pod.MinHistory, threshold.DaysToLower*day), lowerRuns, "lower"
	if !ch.lowers() {
		if ch.urgent {
			return ""
		}
		need, runs, verb = min(need, raiseHistory), raiseRuns, "raise"
	}
	need = min(need, ch.window())
	enough := time.Duration(coverageSlack * float64(need))
	seen := ch.seen()
	if seen.Covered >= enough || seen.Covered+ch.idle >= enough && float64(seen.Days) >= workingDays*float64(need/day) {
		return ""
	}
	if ch.history.Runs == 0 {
		return ch.wouldBut("usage covers %s of the %s asked for, and it takes %s to %s a value. "+
			"Wait, or check Prometheus' retention.",
			formatDuration(seen.Covered), formatDuration(ch.window()), formatDuration(need), verb)
	}
	// A run with no CPU rate was scraped only once, and its memory peak was probably missed.
	measurable, over := min(ch.history.Runs, ch.cpu.Samples), seen.Latest.Sub(seen.First)
	if measurable >= runs && over >= need-day {
		return ""
	}
	return ch.wouldBut("%d runs over %s could be measured, and it takes %d runs over %s to %s a value. Wait, or scrape more often.",
		measurable, formatDuration(over), runs, formatDuration(need), verb)
}

func partialData(ch *change) string {
	if !ch.lowers() || ch.pod.Usage.Partial == "" {
		return ""
	}
	return ch.wouldBut("the usage may be incomplete (%s). Run again once Prometheus answers in full.", ch.pod.Usage.Partial)
}

func missedLimitSignal(ch *change) string {
	gap := ch.gapIn(limitSignal(ch.res))
	if gap == nil || !ch.lowers() {
		return ""
	}
	return ch.wouldBut("it may have been %s. %s", byResource(ch.res, "throttled", "OOM-killed"), gap.Text)
}

// unknownSum holds what depends on the sum over a pod, if it has an injected container and the metrics show no requests.
func unknownSum(ch *change) string {
	dependsOnSum := ch.lowers()
	if !ch.isPodLevel() {
		dependsOnSum = slices.ContainsFunc(ch.scalings, func(s *scaling) bool { return s.Container == "" })
	}
	if !dependsOnSum || len(ch.pod.injected) == 0 {
		return ""
	}
	for _, h := range ch.pod.Usage.Containers {
		if h != nil && h.Requests != nil {
			return ""
		}
	}
	return ch.wouldBut("the pods also run a container %s, whose requests the metrics do not show. "+
		"Scrape kube_pod_container_resource_requests.", slices.Min(slices.Collect(maps.Keys(ch.pod.injected))))
}

// staleData allows for the time for which the workload is known to scale to zero.
func staleData(ch *change) string {
	latest := ch.seen().Latest
	if ch.history.Runs > 0 {
		latest = ch.pod.Usage.end()
	}
	age := ch.pod.Now.Sub(latest)
	if !ch.lowers() || age <= threshold.StaleAfter+ch.pod.Usage.longestIdle() {
		return ""
	}
	return ch.wouldBut("the newest sample is %s old. Check that the workload runs and is scraped.", formatDuration(age))
}

func missedUsage(ch *change) string {
	gap := ch.gapIn(usageSignal(ch.res))
	if gap == nil || !ch.lowers() {
		return ""
	}
	return ch.wouldBut("recent usage is missing. %s", gap.Text)
}

// missedAutoscaler holds raises too, as a known autoscaler does, but never an urgent one.
func missedAutoscaler(ch *change) string {
	gap := ch.gapIn(SignalAutoscalers)
	if gap == nil || ch.to.request == ch.from.request || ch.urgent {
		return ""
	}
	return ch.wouldBut("an autoscaler may scale on it. %s", gap.Text)
}

const (
	// From this share of the limit on, a buffered peak of page cache would push the limit up for ever.
	cacheFill = 0.8
	// This much page cache is more than a program's own files, and takes any room that it finds.
	largeCache = size.Gi
	// Kills at this many limits mean that three raises in a row did not help.
	futileKills = 4
	// A kill this many times above every sample comes from an allocation that no limit is likely to satisfy.
	futileRatio = 16
	// leakRoom is how many times its lowest use a leaking container is given. Restarts keep that low in view.
	leakRoom = 3
	// raiseStandsFor gives whoever raised a value time to see the load they expected.
	raiseStandsFor = 3 * day
)

// unexplainedKill covers a kill with no limit on record, where the scrapes may have missed the real peak.
func unexplainedKill(ch *change) string {
	if ch.res != size.Memory || !ch.lowers() || !ch.killedWithoutLimit {
		return ""
	}
	return ch.wouldBut("the container was OOM-killed, so its real peak is unknown. "+
		"Memory is not lowered for %s after such a kill.", formatDuration(ch.wholeWindow()))
}

func pageCache(ch *change) string {
	const remedy = "Size memory by hand."
	if ch.res != size.Memory || !ch.raises() || ch.kills > 0 || !ch.mostlyPageCache() {
		return ""
	}
	peak, resident := ch.summary.MemoryPeak(), measured(ch.res, int64(ch.rssPeak))
	switch {
	case ch.from.limit > 0 && ch.estimate > scale(ch.from.limit, cacheFill):
		return fmt.Sprintf("The working set reached %s of a %s limit, but only %s is resident: "+
			"the rest is page cache, which grows to fill any limit. %s", peak, ch.format(ch.from.limit), resident, remedy)
	case int64(ch.memory.Peak-ch.rssPeak) >= largeCache:
		return ch.wouldBut("only %s of the %s working set is resident: the rest is page cache, which grows into any free memory. %s",
			resident, peak, remedy)
	}
	return ""
}

// raisesMemoryWithoutMax reports a raise of memory that no configured max will stop.
func raisesMemoryWithoutMax(ch *change) bool {
	return ch.res == size.Memory && ch.raises() && ch.rule.Max == 0
}

func repeatedKills(ch *change) string {
	const remedy = "Find what takes the memory, or set memory.max to be raised up to that."
	switch {
	case !raisesMemoryWithoutMax(ch) || !ch.limitHit():
	case ch.killLimits >= futileKills:
		return ch.wouldBut("the container was OOM-killed at %d different limits in %s, so raising does not help. %s",
			ch.killLimits, formatDuration(ch.wholeWindow()), remedy)
	case ch.memory.Covered >= raiseHistory && ch.killLimit >= futileRatio*int64(ch.memory.Peak):
		return ch.wouldBut("the container was OOM-killed at %s while no sample is above %s, so raising is unlikely to help. %s",
			measured(ch.res, ch.killLimit), ch.summary.MemoryPeak(), remedy)
	}
	return ""
}

// leaking lets a pull request raise the request alone: that feeds no leak, and tells the scheduler what is in use.
func leaking(ch *change) string {
	requestOnly := !ch.pod.Live && ch.to.limit <= ch.from.limit
	if requestOnly || !raisesMemoryWithoutMax(ch) || !ch.leaks() || ch.from.request < leakRoom*ch.trend.Low {
		return ""
	}
	return ch.wouldBut("memory keeps growing from %s, which looks like a leak that would fill any size. "+
		"Mend it, or set memory.max to be raised up to that.", measured(ch.res, ch.trend.Low))
}

// belowUse stops a max, from the policy or a LimitRange, from taking what the container needs.
func belowUse(ch *change) string {
	if ch.to.request >= ch.from.request {
		return ""
	}
	remedy := fmt.Sprintf("Raise %s.max or the LimitRange's max, or lower the request by hand.", ch.res)
	if ch.to.request < ch.estimate {
		return fmt.Sprintf("%s, which is less than it uses. %s. %s", ch.describeChange(), ch.describeUse(), remedy)
	}
	if ch.to.request < ch.heap.bytes && !ch.movesHeap() {
		return fmt.Sprintf("%s, which is less than the heap of %s. %s", ch.describeChange(), ch.heap.setting, remedy)
	}
	return ""
}

func throttled(ch *change) string {
	if ch.res != size.CPU || !ch.lowers() || ch.throttled <= threshold.ThrottledSteps {
		return ""
	}
	return ch.wouldBut("it was throttled %.0f%% of the time, which hides demand. Raise or remove the CPU limit first.",
		100*ch.throttled)
}

func recentRaise(ch *change) string {
	changes, base := ch.history.Requests, raiseBase(ch)
	for i := len(changes) - 1; i > 0 && ch.lowers(); i-- {
		before, after := changes[i-1].Requests.Request(ch.res), changes[i].Requests.Request(ch.res)
		// A raise of running pods above this value says nothing about it.
		age := ch.pod.Now.Sub(changes[i].Time)
		if age >= 0 && age < raiseStandsFor && after > before && before < base {
			return ch.wouldBut("it was raised to %s only %s ago. A raise stands for three days.",
				ch.format(after), formatDuration(age))
		}
	}
	return ""
}
